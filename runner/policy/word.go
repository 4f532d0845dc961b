package policy

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"mvdan.cc/sh/v3/syntax"
)

// Marks stand, in a word's text, for what only the host can fill in. They are
// bytes that UTF-8 never uses, and the parser accepts nothing but UTF-8.
const (
	anyText = "\xff" // an expansion: any characters
	anyName = "\xfe" // a wildcard: any characters but a slash
)

// While a word is being resolved, these stand for its unquoted special characters.
const (
	braceOpen   = "\xf5"
	braceClose  = "\xf6"
	braceComma  = "\xf7"
	bracketOpen = "\xf8"
	homeTilde   = "\xf9"
	anyWords    = "\xfa" // an expansion that the shell may split
)

// maxBraceWords bounds brace expansion, which is exponential.
const maxBraceWords = 256

// A word is an argument as its program will get it, as far as that is known.
type word struct {
	source string
	text   string
	// splits means that an expansion may turn the word into several, or none.
	splits bool
	// home means that the text starts with a ~ that the shell will expand.
	home bool
}

func literal(text string) word { return word{source: text, text: text} }

func (w word) isPattern() bool { return strings.Contains(w.text, anyName) }

func (w word) isKnown() bool { return !w.isPattern() && !strings.Contains(w.text, anyText) }

// mayBeFlag reports whether the word can reach its program with a leading dash.
func (w word) mayBeFlag() bool {
	return w.text != "-" && (strings.HasPrefix(w.text, "-") || strings.HasPrefix(w.text, anyName) || strings.HasPrefix(w.text, anyText))
}

// A command is a program and its arguments. It is never empty.
type command []word

func (c command) underSudo() command { return append(command{literal("sudo")}, c...) }

func (c command) join(show func(word) string) string {
	var joined strings.Builder
	for i, w := range c {
		if i > 0 {
			joined.WriteByte(' ')
		}
		joined.WriteString(show(w))
	}
	return joined.String()
}

// source is the command as its caller wrote it, with single blanks.
func (c command) source() string {
	return strings.TrimSpace(c.join(func(w word) string { return w.source }))
}

func (c command) text() string {
	return c.join(func(w word) string { return w.text })
}

// spelling is the command without quotes, for allow rules. Only a rule's * can
// match a quoted blank or ~, so one argument cannot pose as two, or as the home.
func (c command) spelling() string {
	return c.join(func(w word) string {
		if !w.home && strings.HasPrefix(w.text, "~") {
			return `\` + w.text
		}
		return strings.ReplaceAll(w.text, " ", "\x00")
	})
}

func sourceOf(script string, node syntax.Node) string {
	end := min(int(node.End().Offset()), len(script))
	return script[min(int(node.Pos().Offset()), end):end]
}

// appendWords resolves the quotes, backslashes and braces of a parsed word.
func appendWords(cmd command, script string, parsed *syntax.Word) command {
	source, marked := sourceOf(script, parsed), markParts(parsed.Parts)
	if !strings.Contains(marked, braceOpen) {
		return append(cmd, finishWord(source, marked))
	}
	expanded, ok := expandBraces(marked)
	if !ok {
		return append(cmd, word{source: source, text: anyText, splits: true})
	}
	for _, text := range expanded {
		if text != "" {
			cmd = append(cmd, finishWord(source, text))
			source = ""
		}
	}
	return cmd
}

func markParts(parts []syntax.WordPart) string {
	if lit, ok := parts[0].(*syntax.Lit); ok && len(parts) == 1 && !strings.ContainsAny(lit.Value, `\{},[~*?`) {
		return lit.Value
	}
	var marked strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			markUnquoted(&marked, part.Value)
		case *syntax.SglQuoted:
			if part.Dollar {
				marked.WriteString(decodeDollarQuotes(part.Value))
			} else {
				marked.WriteString(part.Value)
			}
		case *syntax.DblQuoted:
			markDoubleQuoted(&marked, part.Parts)
		case *syntax.ProcSubst, *syntax.ArithmExp:
			marked.WriteString(anyText)
		default:
			marked.WriteString(anyWords)
		}
	}
	return marked.String()
}

func markUnquoted(marked *strings.Builder, text string) {
	const special, marks = "{},[~*?", braceOpen + braceClose + braceComma + bracketOpen + homeTilde + anyName + anyName
	for i := 0; i < len(text); i++ {
		char := text[i]
		if at := strings.IndexByte(special, char); at >= 0 {
			char = marks[at]
		} else if char == '\\' && i+1 < len(text) {
			i++
			char = text[i]
		}
		marked.WriteByte(char)
	}
}

func markDoubleQuoted(marked *strings.Builder, parts []syntax.WordPart) {
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			for text := part.Value; text != ""; text = text[1:] {
				if len(text) > 1 && text[0] == '\\' && strings.IndexByte("$`\"\\", text[1]) >= 0 {
					text = text[1:]
				}
				marked.WriteByte(text[0])
			}
		case *syntax.ParamExp:
			if part.Index != nil || part.Names != 0 || part.Param == nil || part.Param.Value == "@" {
				marked.WriteString(anyWords)
			} else {
				marked.WriteString(anyText)
			}
		default:
			marked.WriteString(anyText)
		}
	}
}

// decodeDollarQuotes reads the escapes of $'...' that bash and Go share, and
// gives up on the rest.
func decodeDollarQuotes(text string) string {
	var decoded strings.Builder
	for text != "" {
		char, _, rest, err := strconv.UnquoteChar(text, '\'')
		if err != nil || char == 0 || text[0] == '\\' && char >= utf8.RuneSelf {
			return decoded.String() + anyText
		}
		decoded.WriteRune(char)
		text = rest
	}
	return decoded.String()
}

// expandBraces does bash's brace expansion, innermost first, which gives bash's
// words, with repeats where braces nest. A sequence becomes a wildcard.
func expandBraces(marked string) (words []string, ok bool) {
	if strings.Count(marked, braceOpen) > maxBraceWords {
		return nil, false
	}
	for pending := []string{marked}; len(pending) > 0; {
		text := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		head, tail, closed := strings.Cut(text, braceClose)
		if !closed {
			words = append(words, text)
			continue
		}
		open := strings.LastIndex(head, braceOpen)
		if open < 0 {
			// Bash pairs a stray } with an earlier { if a comma lies between.
			if strings.Contains(head, braceComma) && strings.Contains(head, "{") {
				return nil, false
			}
			pending = append(pending, head+"}"+tail)
			continue
		}
		choices := strings.Split(head[open+1:], braceComma)
		if len(choices) == 1 && strings.Contains(choices[0], "..") {
			choices[0] = anyName
		} else if len(choices) == 1 {
			choices[0] = "{" + choices[0] + "}"
		}
		if count := len(words) + len(pending) + len(choices); count > maxBraceWords || count*len(text) > maxCommandBytes {
			return nil, false
		}
		for _, choice := range slices.Backward(choices) {
			pending = append(pending, head[:open]+choice+tail)
		}
	}
	return words, true
}

// finishWord turns the marks that had no effect back into characters.
func finishWord(source, marked string) word {
	if utf8.ValidString(marked) {
		return word{source: source, text: marked}
	}
	const marks, plain = braceOpen + braceClose + braceComma + bracketOpen + homeTilde + anyWords, "{},[~" + anyText
	w := word{source: source, splits: strings.Contains(marked, anyWords), home: strings.HasPrefix(marked, homeTilde)}
	names := strings.Split(marked, "/")
	for i, name := range names {
		if open, end := strings.Index(name, bracketOpen), strings.LastIndexByte(name, ']'); open >= 0 && end > open {
			names[i] = name[:open] + anyName + name[end+1:]
		}
	}
	text := []byte(strings.Join(names, "/"))
	for i, char := range text {
		if at := strings.IndexByte(marks, char); at >= 0 {
			text[i] = plain[at]
		}
	}
	w.text = string(text)
	return w
}
