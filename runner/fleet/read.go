package fleet

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"strings"

	"hostmux/runner"
	"hostmux/runner/history"
	"hostmux/runner/policy"
	"hostmux/runner/shell"
)

const (
	// readLimit is the most content that one read gives of one file.
	readLimit = 64 << 10
	// multiReadLimit and multiReadFiles bound a read of several files.
	multiReadLimit = 256 << 10
	multiReadFiles = 100
)

// A ReadRequest asks for lines of a file.
type ReadRequest struct {
	Host, Path string
	// Offset is the first line, from 1, or from the end if negative. Zero means 1.
	Offset int
	// Limit is the most lines; zero means as many as fit.
	Limit int
	Sudo  bool
}

// A ReadResult is part of a file.
type ReadResult struct {
	Content string `json:"content"`
	// NextOffset is set where the file goes on: it is the Offset to read on from.
	NextOffset int `json:"next_offset,omitempty"`
	// InvalidUTF8 is true where bytes had to be replaced by U+FFFD.
	InvalidUTF8 bool `json:"invalid_utf8,omitempty"`
	// Note tells of a line that was too long to give whole.
	Note string `json:"note,omitempty"`
}

// Read gives whole lines, as far as they fit readLimit.
func (f *Fleet) Read(ctx context.Context, request ReadRequest) (ReadResult, error) {
	op := operation{Operation: policy.Operation{Kind: policy.Read, Sudo: request.Sudo}, path: request.Path}
	return gate(ctx, f, request.Host, op, func(ctx context.Context, c *call) (ReadResult, error) {
		if request.Limit < 0 {
			return ReadResult{}, invalid("limit is %d", request.Limit).WithHint("Give a number of lines, or leave it out")
		}
		file, err := c.clearPath(ctx)
		if err != nil {
			return ReadResult{}, err
		}
		offset := cmp.Or(request.Offset, 1)
		output, err := c.tryScript(ctx, shell.ReadLines(file.path, offset, readLimit+1), nil)
		if err != nil {
			return ReadResult{}, err
		}
		// A pipeline's status is its last command's, so a failed read may show only on stderr.
		if output.status != 0 || len(output.stdout) == 0 && output.stderr != "" && !request.Sudo {
			return ReadResult{}, shell.Failure("read "+request.Path, output.stderr)
		}
		content, start := shell.ParseLines(output.stdout, offset)
		result := page(content, start, request.Limit, readLimit)
		c.outcome.Stdout = fmt.Sprintf("%d bytes read", len(result.Content))
		return result, nil
	})
}

// page takes whole lines from content, which begins at line start and is longer
// than maxBytes if the file goes on past that.
func page(content []byte, start, maxLines, maxBytes int) ReadResult {
	var result ReadResult
	size, lines := 0, 0
	for line := range bytes.Lines(content) {
		if size+len(line) > maxBytes || maxLines > 0 && lines == maxLines {
			break
		}
		size += len(line)
		lines++
	}
	text := string(content[:size])
	if size < len(content) {
		if lines == 0 {
			text, lines = runner.CutEnd(string(content), maxBytes), 1
			result.Note = fmt.Sprintf("line %d is cut after %d bytes; download the file, or use a command such as cut -b, for the rest", start, len(text))
		}
		result.NextOffset = start + lines
	}
	result.Content, result.InvalidUTF8 = runner.ValidText(text)
	return result
}

// A FileContent is one file of a ReadMany.
type FileContent struct {
	Path string `json:"path"`
	ReadResult
	// Error is "CODE: what happened. What to do." for a file that was not read.
	Error string `json:"error,omitempty"`
}

// ReadMany reads the start of several files in one round trip. A file that
// cannot be read does not fail the others.
func (f *Fleet) ReadMany(ctx context.Context, alias string, paths []string) ([]FileContent, error) {
	op := operation{Operation: policy.Operation{Kind: policy.ReadMany}, path: strings.Join(paths, "\n")}
	return gate(ctx, f, alias, op, func(ctx context.Context, c *call) ([]FileContent, error) {
		if len(paths) == 0 {
			return nil, invalid("paths is empty").WithHint("Give at least one path")
		}
		if len(paths) > multiReadFiles {
			return nil, runner.Errorf(runner.TooLarge, "paths has %d entries, and the limit is %d", len(paths), multiReadFiles).
				WithHint("Read them in several calls")
		}
		cleared, err := c.clearPaths(ctx, paths)
		if err != nil {
			return nil, err
		}
		var allowed []string
		for _, file := range cleared {
			if file.denial == nil {
				allowed = append(allowed, file.path)
			} else {
				c.outcome.Status = history.Denied
			}
		}
		read := shell.ReadMany(allowed, readLimit+1)
		output, err := c.tryScript(ctx, read.Invocation, nil)
		if err != nil {
			return nil, err
		}
		parts := read.Parse(output.stdout, output.stderr)
		if len(parts) != len(allowed) {
			return nil, shell.Failure("read the files", output.stderr)
		}
		files := gatherFiles(paths, cleared, parts)
		for _, file := range files {
			if file.Error != "" {
				c.outcome.Stderr += file.Error + "\n"
			}
		}
		return files, nil
	})
}

// gatherFiles pairs the paths that were not denied with their parts, in order.
func gatherFiles(paths []string, cleared []clearedPath, parts []shell.FilePart) []FileContent {
	files := make([]FileContent, len(paths))
	room := multiReadLimit
	for i, path := range paths {
		files[i].Path = path
		if cleared[i].denial != nil {
			files[i].Error = cleared[i].denial.Error()
			continue
		}
		part := parts[0]
		parts = parts[1:]
		switch {
		case part.Stderr != "":
			files[i].Error = shell.Failure("read "+path, part.Stderr).Error()
		case min(len(part.Content), readLimit) > room:
			files[i].Error = runner.Errorf(runner.TooLarge, "the files before it filled the limit of %d bytes a call", multiReadLimit).
				WithHint("Read it in another call").Error()
		default:
			files[i].ReadResult = page(part.Content, 1, 0, readLimit)
			room -= len(files[i].Content)
		}
	}
	return files
}
