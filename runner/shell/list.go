package shell

import (
	"strconv"
	"strings"

	"hostmux/runner"
)

// An Entry is one name in a directory.
type Entry struct {
	Name string `json:"name"`
	// Type is "file", "directory", "symlink" or "other".
	Type string `json:"type"`
	// Size is a file's length in bytes.
	Size int64 `json:"size"`
	// Target is where a symlink points.
	Target string `json:"target,omitempty"`
}

// List prints limit entries of a directory, after the first offset.
func List(path string, offset, limit int) Invocation {
	return fileTool(script("files.sh", "list.sh"), pathWord(path), numberWord(int64(offset)), numberWord(int64(limit)))
}

// ParseList returns the entries that List printed, with their names' bytes
// unchanged, and the count of all entries in the directory.
func ParseList(stdout []byte) (entries []Entry, total int, err error) {
	fields := strings.Split(string(stdout), "\x00")
	if len(fields) < 3 || fields[1] != strconv.Itoa(len(fields)/3-1) {
		return nil, 0, runner.Errorf(runner.OperationFailed, "the host's listing is incomplete").WithHint("Try again")
	}
	if total, err = strconv.Atoi(fields[0]); err != nil {
		return nil, 0, runner.Errorf(runner.OperationFailed, "the host's listing has no count: %w", err)
	}
	sizes := parseSizes(fields[len(fields)-1])
	entries = []Entry{}
	for rest := fields[2:]; len(rest) > 3; rest = rest[3:] {
		entries = append(entries, Entry{
			Type: rest[0], Name: rest[1], Size: sizes[rest[1]], Target: strings.TrimSuffix(rest[2], "\n"),
		})
	}
	return entries, total, nil
}

// parseSizes reads lines of SIZE/./NAME/. A name may hold anything but a slash.
func parseSizes(text string) map[string]int64 {
	sizes := map[string]int64{}
	for fields := strings.Split(text, "/"); len(fields) > 3; fields = fields[3:] {
		if size, err := strconv.ParseInt(strings.TrimSpace(fields[0]), 10, 64); err == nil {
			sizes[fields[2]] = size
		}
	}
	return sizes
}
