//go:build !linux

package runner

// awaitExit leaves the waiting to os/exec.
func awaitExit(int) bool { return false }
