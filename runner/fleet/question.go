package fleet

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"hostmux/runner"
)

// shownInput is how many bytes of a command's input a question shows.
const shownInput = 2000

// question shows all that the person would be agreeing to.
func (op operation) question(hosts string) string {
	command := op.Command
	if op.Sudo {
		command = "sudo " + command
	}
	var question strings.Builder
	fmt.Fprintf(&question, "Run this command on %s?\n\n%s", hosts, visible(command))
	if op.dir != "" {
		question.WriteString("\n\nDirectory: " + visible(op.dir))
	}
	for _, name := range slices.Sorted(maps.Keys(op.env)) {
		question.WriteString("\n\nEnvironment: " + visible(name+"="+op.env[name]))
	}
	if op.stdin != "" {
		fmt.Fprintf(&question, "\n\nInput (%d bytes): %s", len(op.stdin), visible(runner.CutEnd(op.stdin, shownInput)))
	}
	if len(op.stdin) > shownInput {
		// An answer is bound to its question, which must therefore differ for any other input.
		fmt.Fprintf(&question, "\n[... the rest is not shown; the SHA-256 of it all is %x ...]", sha256.Sum256([]byte(op.stdin)))
	}
	return question.String()
}

// title names a host to the person, with the destination that ssh is given: the
// caller may have chosen the alias, and hostmux's config may change while the
// question is open.
func (h *host) title() string {
	destination := cmp.Or(h.Target.Host, h.Distro)
	if h.User != "" {
		destination = h.User + "@" + destination
	}
	if h.Port != 0 {
		destination += ":" + strconv.Itoa(h.Port)
	}
	if h.added != nil {
		destination = h.added.destination
	}
	if destination == "" || destination == h.Alias {
		return h.Alias
	}
	return h.Alias + " (" + visible(destination) + ")"
}

// visible spells out text that could otherwise hide part of itself on a screen.
func visible(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) && r != '\n' && r != '\t' }) {
		return strconv.Quote(text)
	}
	return text
}
