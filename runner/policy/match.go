package policy

import "strings"

// matchGlob reports whether the whole of text matches pattern, in which * stands
// for any run of characters and everything else for itself. It never
// backtracks: taking the earliest place for each piece loses no match.
func matchGlob(pattern, text string) bool {
	head, rest, wild := strings.Cut(pattern, "*")
	if !wild {
		return pattern == text
	}
	text, found := strings.CutPrefix(text, head)
	for found {
		var piece string
		if piece, rest, wild = strings.Cut(rest, "*"); !wild {
			return strings.HasSuffix(text, piece)
		}
		_, text, found = strings.Cut(text, piece)
	}
	return false
}

// matchCommand is matchGlob, except that a final " *" also matches no arguments.
func matchCommand(pattern, text string) bool {
	if matchGlob(pattern, text) {
		return true
	}
	bare, optional := strings.CutSuffix(pattern, " *")
	return optional && matchGlob(bare, text)
}

// tidy evens out the blanks in a rule, so that a stray one does not void it.
func tidy(rule string) string {
	if strings.Contains(rule, "  ") || strings.Contains(rule, "\t") {
		return strings.Join(strings.Fields(rule), " ")
	}
	return strings.TrimSpace(rule)
}

// listed reports whether name is in a list of names separated by spaces.
func listed(list, name string) bool {
	if name == "" || strings.Contains(name, " ") {
		return false
	}
	for from := 0; ; from++ {
		at := strings.Index(list[from:], name)
		if at < 0 {
			return false
		}
		from += at
		if end := from + len(name); (from == 0 || list[from-1] == ' ') && (end == len(list) || list[end] == ' ') {
			return true
		}
	}
}
