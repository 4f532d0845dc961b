package shell

import (
	"cmp"
	"strconv"
	"strings"
	"unicode"
)

// A Query is what Search looks for.
type Query struct {
	Pattern string
	// Literal takes Pattern as plain text and not as an extended expression.
	Literal    bool
	IgnoreCase bool
	// Include is a glob that file names must match; empty means all.
	Include string
}

// BadPatternStatus is how Search exits when grep refuses the pattern.
const BadPatternStatus = 2

// Search prints at most limit bytes of the matches in the text files under path.
func Search(path string, query Query, limit int) Invocation {
	flags := "-E"
	if query.Literal {
		flags = "-F"
	}
	if query.IgnoreCase {
		flags += "i"
	}
	// The C locale is the fastest and reads any bytes, but knows no letter
	// beyond ASCII.
	locale := "C"
	if strings.ContainsFunc(query.Pattern, func(r rune) bool { return r > unicode.MaxASCII }) {
		locale = "C.UTF-8"
	}
	return fileTool(script("files.sh", "search.sh"),
		pathWord(path), numberWord(int64(limit)), textWord(cmp.Or(query.Include, "*")), textWord(locale),
		textWord(flags), "-e", textWord(query.Pattern))
}

// A Match is one line that a search found.
type Match struct {
	Path string `json:"path"`
	Line int    `json:"line"`
	Text string `json:"text"`
}

// ParseMatches returns the matches that Search printed, bytes unchanged. The
// text of the last one may be cut by the limit.
func ParseMatches(stdout []byte) []Match {
	var matches []Match
	for rest := string(stdout); ; {
		path, tail, _ := strings.Cut(rest, "\x00")
		var line string
		line, rest, _ = strings.Cut(tail, "\n")
		number, text, whole := strings.Cut(line, ":")
		lineNumber, err := strconv.Atoi(number)
		if !whole || err != nil {
			return matches
		}
		matches = append(matches, Match{strings.TrimPrefix(path, "./"), lineNumber, text})
	}
}
