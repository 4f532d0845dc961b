//go:build unix

package runner

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"syscall"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
)

// watcher leaves a subshell reading a pipe that only we can write to, then
// becomes the program. However we end, the pipe closes and the group goes.
const watcher = `(trap '' TERM; read -r _ <&3; kill -s TERM 0; sleep 1; kill -s KILL 0) </dev/null >/dev/null 2>&1 &
exec "$@" 3<&-`

type processGroup struct {
	id       int
	lifeline []*os.File
}

func startGroup(cmd *exec.Cmd, program Program) (*processGroup, error) {
	// A new session has no controlling terminal, so nothing in it can prompt on ours.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	group := &processGroup{}
	if program.Watched {
		read, write, err := os.Pipe()
		if err != nil {
			return nil, err
		}
		defer func() { _ = read.Close() }()
		group.lifeline = []*os.File{write}
		cmd.ExtraFiles = []*os.File{read}
		cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", watcher, "hostmux-watcher"}, cmd.Args...)
	}
	if err := cmd.Start(); err != nil {
		group.release()
		return nil, err
	}
	group.id = cmd.Process.Pid
	return group, nil
}

func (g *processGroup) terminate() { _ = syscall.Kill(-g.id, syscall.SIGTERM) }
func (g *processGroup) kill()      { _ = syscall.Kill(-g.id, syscall.SIGKILL) }
func (g *processGroup) release()   { closeFiles(g.lifeline) }

func (p *LocalProcess) openTerminal(size TerminalSize) error {
	blocking, child, err := pty.Open()
	if err != nil {
		return err
	}
	defer func() { _ = blocking.Close() }()
	p.theirs = append(p.theirs, child)
	if err := pty.Setsize(child, &pty.Winsize{Rows: uint16(size.Rows), Cols: uint16(size.Columns)}); err != nil {
		return err
	}
	// Close interrupts a read only on a file that was non-blocking when it was made.
	fd, err := unix.FcntlInt(blocking.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return err
	}
	err = unix.SetNonblock(fd, true)
	file := os.NewFile(uintptr(fd), "terminal")
	p.ours = append(p.ours, file)
	p.stdin, p.stdout = terminal{file}, terminal{file}
	p.cmd.Stdin, p.cmd.Stdout = child, child
	return err
}

// A terminal makes our side of a pty act like a pair of pipes.
type terminal struct{ file *os.File }

func (t terminal) Read(data []byte) (int, error) {
	n, err := t.file.Read(data)
	if errors.Is(err, syscall.EIO) { // Linux's way of saying that the other side has closed.
		err = io.EOF
	}
	return n, err
}

func (t terminal) Write(data []byte) (int, error) { return t.file.Write(data) }

// Close types Ctrl-D, the only end of input that a terminal has.
func (t terminal) Close() error {
	_, err := t.file.Write([]byte{4})
	return err
}
