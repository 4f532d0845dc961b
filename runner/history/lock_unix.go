//go:build unix

package history

import (
	"os"

	"golang.org/x/sys/unix"
)

// lock uses flock, not fcntl: it holds against this process's probes too, and
// outlasts the closing of their descriptors.
func lock(file *os.File) error {
	return unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB)
}

// unlocked probes with a shared lock, so that probes do not see each other.
func unlocked(file *os.File) bool {
	return unix.Flock(int(file.Fd()), unix.LOCK_SH|unix.LOCK_NB) == nil
}
