package shell

import (
	"bytes"
	"crypto/rand"
)

// Write replaces a file with the size bytes of its input. An empty mode keeps
// the file's own; any other is octal.
func Write(path string, size int64, mode string) Invocation {
	return fileTool(script("files.sh", "resolve.sh", "write.sh", "write_in_place.sh"), pathWord(path), textWord(".hostmux-"+rand.Text()), numberWord(size), textWord(mode))
}

// Rewrite replaces a file's content, before, with after, unless its checksum is
// no longer the one that Snapshot gave. Only the returned input, the span that
// differs, has to travel.
func Rewrite(path, checksum string, before, after []byte) (inv Invocation, input []byte) {
	shorter := min(len(before), len(after))
	start, end := 0, 0
	for start < shorter && before[start] == after[start] {
		start++
	}
	for start+end < shorter && before[len(before)-1-end] == after[len(after)-1-end] {
		end++
	}
	inv = Write(path, int64(len(after)), "")
	inv.args = append(inv.args, textWord(checksum), numberWord(int64(start)), numberWord(int64(len(before)-end+1)))
	return inv, after[start : len(after)-end]
}

// WroteInPlace reads from a write's output whether it overwrote the file's
// bytes, because a rename was not possible or would have changed its owner or
// parted it from its hard links.
func WroteInPlace(stdout []byte) bool {
	return bytes.HasPrefix(stdout, []byte("in place"))
}

// MakeDirectory creates a directory and its missing parents.
func MakeDirectory(path string) Invocation {
	return fileTool(`LC_ALL=C exec mkdir -p "$1"`, pathWord(path))
}
