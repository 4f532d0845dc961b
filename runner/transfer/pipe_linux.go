package transfer

import (
	"io"
	"syscall"

	"golang.org/x/sys/unix"
)

// WidenPipe lets a pipe hold more, so that its two ends wake each other less
// often. Where it cannot, the pipe works as before.
func WidenPipe(pipe io.Writer) {
	file, ok := pipe.(syscall.Conn)
	if !ok {
		return
	}
	if conn, err := file.SyscallConn(); err == nil {
		_ = conn.Control(func(fd uintptr) { _, _ = unix.FcntlInt(fd, unix.F_SETPIPE_SZ, 1<<20) })
	}
}
