package shell

import (
	"bytes"
	"strconv"
	"strings"
)

// ReadLines prints at most limit bytes of a file from line offset, which
// counts from 1, or from the end if negative.
func ReadLines(path string, offset, limit int) Invocation {
	return fileTool(script("files.sh", "read.sh"), pathWord(path), numberWord(int64(offset)), numberWord(int64(limit)))
}

// ParseLines returns the content that ReadLines printed and the line it really
// starts at: a file may have fewer lines than a negative offset asks for.
func ParseLines(stdout []byte, offset int) (content []byte, start int) {
	if offset > 0 {
		return stdout, offset
	}
	header, content, _ := bytes.Cut(stdout, []byte("\n"))
	count, _ := strconv.Atoi(string(bytes.TrimSpace(header))) // An empty file prints no count.
	return content, -count
}

// Snapshot prints a file's checksum and at most limit bytes of it.
func Snapshot(path string, limit int) Invocation {
	return fileTool(script("files.sh", "snapshot.sh"), pathWord(path), numberWord(int64(limit)))
}

// ParseSnapshot splits what Snapshot printed.
func ParseSnapshot(stdout []byte) (checksum string, content []byte) {
	header, content, _ := bytes.Cut(stdout, []byte("\n"))
	return string(header), content
}

// Resolve prints two forms of each path: absolute as written, and with every
// link followed.
func Resolve(paths []string) Invocation {
	const each = `for path; do resolve "$path"; case $path in /*) ;; *) path=$PWD/$path ;; esac; ` +
		`printf '%s\0%s\0' "$path" "$resolved"; done`
	return fileTool(script("files.sh", "resolve.sh")+each, pathWords(paths)...)
}

// A ResolvedPath is one path in the two forms that Resolve prints.
type ResolvedPath struct{ Written, Physical string }

// ParseResolved returns the paths in the order that Resolve was given them.
func ParseResolved(stdout []byte) []ResolvedPath {
	fields := strings.Split(string(stdout), "\x00")
	paths := make([]ResolvedPath, (len(fields)-1)/2)
	for i := range paths {
		paths[i] = ResolvedPath{fields[2*i], fields[2*i+1]}
	}
	return paths
}
