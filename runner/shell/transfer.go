package shell

import (
	"crypto/rand"
	"fmt"
	"io/fs"
	"strings"
	"time"

	"hostmux/runner"
)

// A Kind is what a path names, once links are followed.
type Kind string

// The kinds.
const (
	Missing   Kind = "missing"
	Directory Kind = "directory"
	Other     Kind = "other"
)

// A Location is an absolute path with no link in it, and what is there.
type Location struct {
	Path string
	Kind Kind
}

// Locate prints the Location of each path.
func Locate(paths []string) Invocation {
	return Invocation{Script: script("files.sh", "resolve.sh", "transfer_locate.sh"), args: pathWords(paths)}
}

// ParseLocations returns the count locations that Locate printed.
func ParseLocations(stdout []byte, count int) ([]Location, error) {
	fields := strings.Split(string(stdout), "\x00")
	if len(fields) != 2*count+1 {
		return nil, runner.Errorf(runner.OperationFailed, "the host did not say what the path names").WithHint("Try again")
	}
	locations := make([]Location, count)
	for i := range locations {
		locations[i] = Location{fields[2*i], Kind(fields[2*i+1])}
	}
	return locations, nil
}

// ReceiveFile is Write, and then gives the file its time where the account may.
func ReceiveFile(path string, size int64, mode string, modified time.Time) Invocation {
	inv := Write(path, size, mode)
	inv.Script = "stamp=$1; shift; (\n" + inv.Script + `) || exit; TZ=UTC0 touch -c -m -t "$stamp" "$1" 2>/dev/null || :`
	inv.args = append([]word{textWord(modified.UTC().Format("200601021504.05"))}, inv.args...)
	return inv
}

// The archive for ReceiveTree holds the directory ArchiveTop; the file
// ArchiveReadOnly, with the name of each read-only directory and a NUL; and last
// the empty file ArchiveEnd, which shows that nothing was cut off.
const ArchiveTop, ArchiveReadOnly, ArchiveEnd = "tree", "read-only", "end"

// ReceiveTree merges the content of an archive's ArchiveTop into a directory,
// which is an absolute path and need not exist.
func ReceiveTree(directory string) Invocation {
	return Invocation{
		Script: script("files.sh", "transfer_tar.sh", "transfer_receive.sh"),
		args:   []word{pathWord(directory), textWord(".hostmux-" + rand.Text()), ArchiveTop, ArchiveReadOnly, ArchiveEnd},
	}
}

// Send prints an Offer that ends in a NUL, then a file's bytes or a directory's
// archive. If limit is not 0 it measures a tree first.
func Send(path string, limit int64) Invocation {
	return Invocation{
		Script: script("files.sh", "resolve.sh", "transfer_tar.sh", "transfer_send.sh"),
		args:   []word{pathWord(path), numberWord(limit)},
	}
}

// An Offer is what a host is about to send.
type Offer struct {
	// Path is absolute, and has no link in it.
	Path   string
	IsTree bool
	// Size is 0 for a tree that was not measured.
	Size int64
	// Mode and Modified are a file's.
	Mode     fs.FileMode
	Modified time.Time
}

// ParseOffer reads what Send printed first, with its NUL.
func ParseOffer(line []byte) (Offer, error) {
	facts, path, _ := strings.Cut(string(line), "\n")
	path, ended := strings.CutSuffix(path, "\x00")
	var kind string
	var size, modified int64
	var mode uint32
	if _, err := fmt.Sscanf(facts, "%s %d %o %d", &kind, &size, &mode, &modified); err != nil || !ended || size < 0 {
		return Offer{}, runner.Errorf(runner.OperationFailed, "the host described the path as %q", runner.CutEnd(facts, 200)).
			WithHint("Check that its stat is that of GNU, BusyBox or a BSD")
	}
	return Offer{Path: path, IsTree: kind == "tree", Size: size, Mode: fs.FileMode(mode).Perm(), Modified: time.Unix(modified, 0)}, nil
}

// TransferGap finds, in what a transfer that succeeded has printed, a member
// that tar left out with no more than a warning.
func TransferGap(action, stderr string) error {
	for line := range strings.Lines(stderr) {
		if line = cleanLine(line); strings.HasSuffix(line, "socket ignored") || strings.Contains(line, "cannot archive sockets") {
			return runner.Errorf(runner.Unsupported, "cannot %s: %s", action, line).
				WithHint("Only files, directories and links are copied. Name a directory without it")
		}
	}
	return nil
}

// TransferFailure is Failure for the scripts of transfers. It keeps tar's own
// line, which names the member.
func TransferFailure(action, stderr string) *runner.Error {
	const (
		changed = "Nothing was written. Copy it aside on the host first, or try again when it is at rest"
		noSudo  = "Transfers do not use sudo: go through a path that the account may use"
		full    = "The old content is whole. Free some space and try again"
	)
	for line := range strings.Lines(stderr) {
		line = cleanLine(line)
		for _, known := range []struct {
			text string
			code runner.Code
			hint string
		}{
			{"changed as we read it", runner.FileChanged, changed},
			{": File shrank by ", runner.FileChanged, changed},
			{": File removed before we read it", runner.FileChanged, changed},
			{"tar: short read", runner.FileChanged, changed},
			{": Wrote only ", runner.DiskFull, full},
			{"tar: short write", runner.DiskFull, full},
			{": Couldn't visit directory", runner.PermissionDenied, noSudo},
			{" is in the way", runner.AlreadyExists, "Nothing was written. Remove it first, or choose another remote_path"},
			{"tar is not installed", runner.ProgramMissing, "Install tar on the host, or copy single files"},
		} {
			if strings.Contains(line, known.text) {
				return runner.Errorf(known.code, "cannot %s: %s", action, line).WithHint("%s", known.hint)
			}
		}
		if err := Failure(action, line); err.Code != runner.OperationFailed {
			err.Message = fmt.Sprintf("cannot %s: %s", action, line)
			if err.Code == runner.PermissionDenied {
				return err.WithHint(noSudo)
			}
			return err
		}
	}
	return Failure(action, runner.CutEnd(stderr, 1000))
}

func cleanLine(line string) string {
	return strings.ToValidUTF8(strings.TrimSpace(line), "\uFFFD")
}
