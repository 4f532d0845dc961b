package config

import (
	"strings"

	"hostmux/runner"
)

// Validation refuses the keys that a stranger's config may not have at all.
// These guards cover keys that it may have, but could turn against this machine.

// guardNetworkPath refuses a UNC path: Windows would hand the user's
// credentials to whichever server it names.
func (l *loader) guardNetworkPath(n *node) {
	if !l.origin.untrusted {
		return
	}
	path := strings.ReplaceAll(n.asText(), `\`, "/")
	if strings.HasPrefix(path, "/??/") || strings.HasPrefix(path, "//") && (!strings.HasPrefix(path, "//./pipe/") || strings.Contains(path, "..")) {
		l.add(n, runner.UntrustedConfig, "is a network path, and this config may come from a stranger", trustHint)
	}
}

// guardAutoConnect keeps a host such as "${TOKEN}.example.com" from sending a
// variable to a name server merely because the server started.
func (l *loader) guardAutoConnect(host *Host, address *node) {
	if l.origin.untrusted && host.AutoConnect && address.substituted() && !isOneReference(address.raw) {
		host.AutoConnect = false
		l.warn("%s joins ${VAR} with other text, so autoConnect is ignored unless the config is passed with --config", address.path())
	}
}
