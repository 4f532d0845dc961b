package history

import (
	"os"

	"golang.org/x/sys/windows"
)

func lock(file *os.File) error {
	return lockFirstByte(file, windows.LOCKFILE_EXCLUSIVE_LOCK|windows.LOCKFILE_FAIL_IMMEDIATELY)
}

// unlocked probes with a shared lock, so that probes do not see each other.
func unlocked(file *os.File) bool {
	return lockFirstByte(file, windows.LOCKFILE_FAIL_IMMEDIATELY) == nil
}

func lockFirstByte(file *os.File, flags uint32) error {
	return windows.LockFileEx(windows.Handle(file.Fd()), flags, 0, 1, 0, new(windows.Overlapped))
}
