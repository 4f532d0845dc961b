package openssh

import (
	"context"
	"strings"

	"hostmux/runner"
)

// Version returns the client's own description, such as "OpenSSH_9.2p1 ...".
func Version(ctx context.Context) (string, error) {
	ssh, err := findProgram("ssh")
	if err != nil {
		return "", err
	}
	_, stderr, err := runHelper(ctx, new(runner.ProcessSet), runner.Program{Path: ssh, Args: []string{"-V"}})
	return strings.TrimSpace(stderr), err
}
