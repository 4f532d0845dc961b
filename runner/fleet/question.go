package fleet

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"hostmux/runner"
)

// question shows all that the person would be agreeing to.
func (op operation) question(hosts string) string {
	command := op.Command
	if op.Sudo {
		command = "sudo " + command
	}
	question := fmt.Sprintf("Run this command on %s?\n\n%s", hosts, visible(command))
	if op.dir != "" {
		question += "\n\nDirectory: " + visible(op.dir)
	}
	for _, name := range slices.Sorted(maps.Keys(op.env)) {
		question += "\n\nEnvironment: " + visible(name+"="+op.env[name])
	}
	if op.stdin != "" {
		question += fmt.Sprintf("\n\nInput (%d bytes): %s", len(op.stdin), visible(runner.CutEnd(op.stdin, 2000)))
	}
	return question
}

// visible spells out text that could otherwise hide part of itself on a screen.
func visible(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) && r != '\n' && r != '\t' }) {
		return strconv.Quote(text)
	}
	return text
}
