//go:build !linux

package lane

import "hostmux/runner"

// holdsUnreadInput has no proof to offer where a pipe's writer cannot ask.
func holdsUnreadInput(runner.Process) bool { return false }

// widenPipes does nothing: only Linux can change a pipe's size.
func widenPipes(runner.Process) {}
