package openssh

import (
	"net"
	"runtime"
	"slices"
	"strings"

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

// drivesJumps reports whether we spell out the ProxyJump ourselves. ssh hands a
// jump host none of its options, so left alone one could hide why it failed, or
// become the master that other hosts' connections then depend on. Windows has
// no masters, and no sh to quote for; %-tokens are ssh's to expand.
func (r *route) drivesJumps() bool {
	return len(r.settings.jumps) > 0 && runtime.GOOS != "windows" &&
		!strings.Contains(strings.Join(r.settings.jumps, ""), "%")
}

// jumpCommand is the ProxyCommand that ssh would make of jumps, under supervision.
func (r *route) jumpCommand(jumps []string, marks marks, logFile string) string {
	nearer, last := jumps[:len(jumps)-1], parseJump(jumps[len(jumps)-1])
	// ControlMaster=no still uses a live master of the user's.
	settings := append(r.supervision(marks.jump), "BatchMode=yes", "ControlMaster=no")
	if len(nearer) > 0 {
		settings = append(settings, "ProxyCommand="+r.jumpCommand(nearer, marks, logFile))
	}
	words := slices.Concat([]string{r.ssh}, r.configFlags(), logFlags(logFile), options(settings...))
	if last.user != "" {
		words = append(words, "-l", last.user)
	}
	if last.port != "" {
		words = append(words, "-p", last.port)
	}
	for i, word := range words {
		words[i] = shell.Quote(word)
	}
	return escapeTokens(strings.Join(words, " ")) + " -W '[%h]:%p' -- " + shell.Quote(last.host)
}
