package fleet

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"hostmux/runner/policy"
	"hostmux/runner/shell"
)

const wholeEitherWay = "The file is whole, with its old content or its new. Read it to see which"

// A WriteRequest gives a file its whole content.
type WriteRequest struct {
	Host, Path, Content string
	// Mode is octal, as in "644". Empty keeps the file's mode.
	Mode string
	Sudo bool
}

// A WriteResult is a file that was written.
type WriteResult struct {
	Bytes int `json:"bytes"`
	// InPlace is true where the file's bytes were overwritten, because it could
	// not be renamed over without changing its owner or its hard links.
	InPlace bool `json:"in_place,omitempty"`
}

// Write replaces a file whole or not at all, and creates missing parents. It
// keeps the mode and the owner, and writes through a symlink.
func (f *Fleet) Write(ctx context.Context, request WriteRequest) (WriteResult, error) {
	op := operation{Operation: policy.Operation{Kind: policy.Write, Sudo: request.Sudo}, path: request.Path}
	return gate(ctx, f, request.Host, op, func(ctx context.Context, c *call) (WriteResult, error) {
		mode, err := parseMode(request.Mode)
		if err != nil {
			return WriteResult{}, err
		}
		if strings.HasSuffix(request.Path, "/") {
			return WriteResult{}, invalid("path %s names a directory", request.Path).WithHint("Add the file's name")
		}
		file, err := c.clearPath(ctx)
		if err != nil {
			return WriteResult{}, err
		}
		size := len(request.Content)
		stdout, err := c.script(ctx, "write "+request.Path, shell.Write(file.path, int64(size), mode), []byte(request.Content))
		if err != nil {
			return WriteResult{}, withInterruptionHint(err, wholeEitherWay)
		}
		c.outcome.Stdout = fmt.Sprintf("%d bytes written", size)
		return WriteResult{Bytes: size, InPlace: shell.WroteInPlace(stdout)}, nil
	})
}

// parseMode returns a mode as chmod takes it, or nothing for nothing.
func parseMode(mode string) (string, error) {
	if mode == "" {
		return "", nil
	}
	bits, err := strconv.ParseUint(strings.TrimPrefix(mode, "0o"), 8, 12)
	if err != nil {
		return "", invalid("mode %q is not an octal file mode", mode).WithHint(`Give one such as "644" or "0755"`)
	}
	return strconv.FormatUint(bits, 8), nil
}

// MakeDirectory creates a directory and its parents, if they are missing.
func (f *Fleet) MakeDirectory(ctx context.Context, alias, path string) error {
	op := operation{Operation: policy.Operation{Kind: policy.MakeDir}, path: path}
	_, err := gate(ctx, f, alias, op, func(ctx context.Context, c *call) ([]byte, error) {
		directory, err := c.clearPath(ctx)
		if err != nil {
			return nil, err
		}
		return c.script(ctx, "create "+path, shell.MakeDirectory(directory.path), nil)
	})
	return err
}
