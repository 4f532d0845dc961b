package lane

import (
	"io"
	"syscall"

	"golang.org/x/sys/unix"
)

// holdsUnreadBytes reports whether a pipe still holds some of what was written
// to it. That proves that a request sent just as a master died never ran.
func holdsUnreadBytes(pipe io.Writer) bool {
	file, ok := pipe.(syscall.Conn)
	if !ok {
		return false
	}
	raw, err := file.SyscallConn()
	if err != nil {
		return false
	}
	var unread int
	_ = raw.Control(func(fd uintptr) { unread, _ = unix.IoctlGetInt(int(fd), unix.TIOCINQ) }) // No count is no proof.
	return unread > 0
}
