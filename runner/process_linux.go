package runner

import (
	"os"

	"golang.org/x/sys/unix"
)

// awaitExit waits in the runtime's poller, so that a thousand children do not
// hold a thousand threads, and leaves the child unreaped. It reports false
// where it cannot, as before Linux 5.10.
func awaitExit(pid int) bool {
	fd, err := unix.PidfdOpen(pid, unix.PIDFD_NONBLOCK)
	if err != nil {
		return false
	}
	file := os.NewFile(uintptr(fd), "pidfd")
	defer func() { _ = file.Close() }()
	conn, err := file.SyscallConn()
	if err != nil {
		return false
	}
	var waitErr error
	err = conn.Read(func(fd uintptr) bool {
		var info unix.Siginfo
		waitErr = unix.Waitid(unix.P_PIDFD, int(fd), &info, unix.WEXITED|unix.WNOWAIT, nil)
		return waitErr != unix.EAGAIN
	})
	return err == nil && waitErr == nil
}
