// Package shell holds all that hostmux says to a POSIX shell: the one quoting
// function, the scripts behind the tools, and parsers of their output. It does
// no I/O.
package shell

import "strings"

// Quote returns text as one word of a POSIX shell. No word can hold a NUL, so
// callers refuse text with one first.
func Quote(text string) string {
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
