// Package shell holds all that hostmux says to a POSIX shell: the one quoting
// function, the scripts behind the tools, and parsers of their output. It does
// no I/O.
package shell

import (
	"fmt"
	"strconv"
	"strings"
)

// Quote returns text as one word of a POSIX shell. No word can hold a NUL, so
// callers refuse text with one first.
func Quote(text string) string {
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// A word is one argument, ready to stand in a command line.
type word string

// textWord is the word that stands for text exactly.
func textWord(text string) word { return word(Quote(text)) }

// numberWord is the word for n.
func numberWord(n int64) word { return word(strconv.FormatInt(n, 10)) }

// pathWord is the word for a remote path. A leading ~ or ~name is that home
// directory, and a relative path gains "./" so that it cannot pass for a flag.
func pathWord(path string) word {
	first, rest, hasRest := strings.Cut(path, "/")
	var home string
	switch {
	case first == "" && hasRest:
		return textWord(path)
	case first == "~":
		home = `"$HOME"`
	case strings.HasPrefix(first, "~") && isAccountName(first[1:]):
		home = `"$(hm_home ` + Quote(first[1:]) + `)"`
	default:
		return textWord("./" + path)
	}
	if !hasRest {
		return word(home)
	}
	return word(home + Quote("/"+rest))
}

func pathWords(paths []string) []word {
	words := make([]word, len(paths))
	for i, path := range paths {
		words[i] = pathWord(path)
	}
	return words
}

const letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_"

func consistsOf(text, allowed string) bool {
	return text != "" && strings.Trim(text, allowed) == ""
}

func isAccountName(name string) bool {
	return consistsOf(name, letters+"0123456789.-") && consistsOf(name[:1], letters)
}

// IsVariableName reports whether a shell can export a variable of this name.
func IsVariableName(name string) bool {
	return consistsOf(name, letters+"0123456789") && consistsOf(name[:1], letters)
}

// printCommand returns a command that writes data exactly, NULs included.
func printCommand(data []byte) string {
	// Where printf is no builtin, each piece has to fit in one argument.
	const pieceSize = 16 << 10
	var command strings.Builder
	command.WriteString("{ :")
	for len(data) > 0 {
		piece := data[:min(len(data), pieceSize)]
		data = data[len(piece):]
		command.WriteString(" && printf " + Quote(printfFormat(piece)))
	}
	command.WriteString("; }")
	return command.String()
}

// printfFormat keeps to ASCII, so that no locale can read it another way.
func printfFormat(data []byte) string {
	format := make([]byte, 0, len(data)+len(data)/8)
	for i, b := range data {
		switch {
		case b == '\n':
			format = append(format, `\n`...)
		case b < ' ' || b > '~' || b == '%' || b == '\\' || b == '\'' || (b == '-' && i == 0):
			format = fmt.Appendf(format, `\%03o`, b)
		default:
			format = append(format, b)
		}
	}
	return string(format)
}

// oneLine turns a command whose newlines all stand inside quoted words into the
// single line that a booted shell reads.
func oneLine(command string) string {
	return strings.ReplaceAll(command, "\n", `'"$hm_nl"'`) + "\n"
}
