package transfer

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"runtime"
	"syscall"

	"hostmux/runner"
)

// ErrCut means that the stream to or from the host ended early. Only the way in
// which the host's side ended can tell why.
var ErrCut = errors.New("the stream ended early")

// Changed is the error for a file that was written to while it was copied.
func Changed(path string) error {
	return runner.Errorf(runner.FileChanged, "%s changed while it was being copied; nothing was written", path).
		WithHint("Copy it aside first, or try again when it is at rest")
}

func special(path string) error {
	return runner.Errorf(runner.Unsupported, "%s is a device, a pipe or a socket; nothing was written", path).
		WithHint("Only files, directories and links are copied. Name a path without it")
}

func inTheWay(path string, existing fs.FileInfo) error {
	kind := "file"
	if existing.IsDir() {
		kind = "directory"
	} else if existing.Mode()&fs.ModeSymlink != 0 {
		kind = "link"
	}
	return runner.Errorf(runner.AlreadyExists, "the local %s %s is in the way; nothing was written", kind, path).
		WithHint("Remove it first, or choose another local_path")
}

// localError gives a code to the failure of an action, such as "read", on a path.
func localError(action, path string, err error) error {
	if _, coded := errors.AsType[*runner.Error](err); coded || err == nil || errors.Is(err, ErrCut) {
		return err
	}
	// These name the staging directory, which means nothing to the caller.
	if wrapper, ok := errors.AsType[*fs.PathError](err); ok {
		err = wrapper.Err
	} else if wrapper, ok := errors.AsType[*os.LinkError](err); ok {
		err = wrapper.Err
	}
	code, hint := runner.OperationFailed, "Check what the path names on this machine"
	switch {
	case errors.Is(err, fs.ErrNotExist):
		code, hint = runner.NotFound, "Check local_path; a relative one starts at hostmux's working directory"
	case errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS):
		code, hint = runner.PermissionDenied, "Use a path that the local account may use"
	case errors.Is(err, fs.ErrExist):
		code, hint = runner.AlreadyExists, "Look for names that differ only in case, which this file system may not tell apart"
	case errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ENAMETOOLONG) || errors.Is(err, syscall.ELOOP):
		code = runner.InvalidArgument
	case isDiskFull(err):
		code, hint = runner.DiskFull, "The old content is whole. Free some local space and try again"
	}
	return runner.Errorf(code, "cannot %s the local path %s: %w", action, path, err).WithHint("%s", hint)
}

func isDiskFull(err error) bool {
	errno, _ := errors.AsType[syscall.Errno](err)
	if runtime.GOOS == "windows" {
		const handleDiskFull, diskFull = 39, 112
		return errno == handleDiskFull || errno == diskFull
	}
	return errno == syscall.ENOSPC || errno == syscall.EDQUOT || errno == syscall.EFBIG
}

func isEnd(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}
