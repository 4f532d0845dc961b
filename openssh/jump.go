package openssh

import (
	"context"
	"net"
	"runtime"
	"slices"
	"strings"
	"unicode"

	"hostmux/runner/shell"
)

// A jump is one host of a ProxyJump.
type jump struct{ user, host, port string }

// parseJump reads "[ssh://][user@]host[:port]".
func parseJump(spec string) jump {
	var j jump
	j.host = strings.TrimPrefix(spec, "ssh://")
	if at := strings.LastIndexByte(j.host, '@'); at >= 0 {
		j.user, j.host = j.host[:at], j.host[at+1:]
	}
	if host, port, err := net.SplitHostPort(j.host); err == nil {
		j.host, j.port = host, port
	}
	j.host = trimBrackets(j.host)
	return j
}

func (j jump) flags() (flags []string) {
	if j.user != "" {
		flags = append(flags, "-l", j.user)
	}
	if j.port != "" {
		flags = append(flags, "-p", j.port)
	}
	return flags
}

// needsExpanding reports whether ssh or its shell would read more into a jump
// than parseJump does, as in %r@host, $USER@host or CORP\\ann@host.
func needsExpanding(spec string) bool {
	return strings.ContainsFunc(strings.TrimPrefix(spec, "ssh://"), func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("._-+@:[]", r)
	})
}

// drivesJumps reports whether we spell out the ProxyJump ourselves. ssh hands a
// jump host none of its options, so left alone one could hide why it failed, or
// become the master that other hosts' connections then depend on. Windows has
// no masters, and no sh to quote for. Under CanonicalizeHostname, a proxy on
// the command line would change which Host blocks apply.
func (r *route) drivesJumps() bool {
	return len(r.settings.jumps) > 0 && runtime.GOOS != "windows" &&
		!r.settings.canonicalizes && !slices.ContainsFunc(r.settings.jumps, needsExpanding)
}

// jumpSocket is where plain ssh would look for the master of the jump host at
// index i. It is empty if ssh cannot tell, and then the login says why.
func (t *Transport) jumpSocket(ctx context.Context, r route, i int) string {
	j := parseJump(r.settings.jumps[i])
	flags := append(r.configFlags(), j.flags()...)
	if i > 0 {
		flags = append(flags, "-J", strings.Join(r.settings.jumps[:i], ","))
	}
	r.host = j.host
	s, _ := t.readSettings(ctx, &r, flags)
	return s.controlPath
}

// jumpsShared counts the jump hosts up to the last that the user has a master
// for. A login gets past those with no mark.
func (l *link) jumpsShared(ctx context.Context) int {
	for i := range slices.Backward(l.settings.jumps) {
		if socket := l.transport.jumpSocket(ctx, *l.route, i); socket != "" && masterAnswers(ctx, socket) {
			return i + 1
		}
	}
	return 0
}

// proxySettings lead an ssh through jumps, as ProxyJump would.
func (r *route) proxySettings(jumps []string, marks marks, logFile string) []string {
	return []string{"ProxyUseFdpass=no", "ProxyCommand=" + r.jumpCommand(jumps, marks, logFile)}
}

// jumpCommand is the ProxyCommand that ssh would make of jumps, under supervision.
func (r *route) jumpCommand(jumps []string, marks marks, logFile string) string {
	nearer, last := jumps[:len(jumps)-1], parseJump(jumps[len(jumps)-1])
	// ControlMaster=no still uses a live master of the user's.
	settings := append(r.supervision(marks.jump), "BatchMode=yes", "ControlMaster=no")
	if len(nearer) > 0 {
		settings = append(settings, r.proxySettings(nearer, marks, logFile)...)
	}
	words := slices.Concat([]string{r.ssh}, r.configFlags(), logFlags(logFile), options(settings...), last.flags())
	// Newer clients hash a hop's ProxyJump into %C, and we have replaced that.
	if len(nearer) > 0 && r.jumpSockets[len(nearer)-1] != "" {
		words = append(words, "-S", escapeTokens(r.jumpSockets[len(nearer)-1]))
	}
	for i, word := range words {
		words[i] = shell.Quote(word)
	}
	return escapeTokens(strings.Join(words, " ")) + " -W '[%h]:%p' -- " + shell.Quote(last.host)
}
