package fleet

import (
	"context"
	"fmt"

	"github.com/aymanbagabas/go-udiff"

	"hostmux/runner"
	"hostmux/runner/policy"
	"hostmux/runner/shell"
)

const (
	// editLimit is the size of the largest file that can be edited.
	editLimit = 16 << 20
	// replacementLimit bounds an edit's memory.
	replacementLimit = 1_000_000
	// diffedLimit is how many replacements a diff shows. udiff reads the file
	// from its start for each.
	diffedLimit = 500
)

// An EditRequest replaces text in a file.
type EditRequest struct {
	Host, Path       string
	OldText, NewText string
	// ReplaceAll allows OldText to occur more than once.
	ReplaceAll bool
	Sudo       bool
}

// An EditResult is an edit that was made.
type EditResult struct {
	// Diff is a unified diff, cut in the middle if it is long.
	Diff         string `json:"diff"`
	Replacements int    `json:"replacements"`
	// InPlace is as in WriteResult.
	InPlace bool `json:"in_place,omitempty"`
	// InvalidUTF8 is true where the diff shows U+FFFD for bytes that the file keeps.
	InvalidUTF8 bool `json:"invalid_utf8,omitempty"`
}

// Edit reads a file and writes it back changed, in two round trips. Every byte
// outside the match stays, and a write by someone else in between fails it.
func (f *Fleet) Edit(ctx context.Context, request EditRequest) (EditResult, error) {
	op := operation{Operation: policy.Operation{Kind: policy.Edit, Sudo: request.Sudo}, path: request.Path}
	return gate(ctx, f, request.Host, op, func(ctx context.Context, c *call) (EditResult, error) {
		if request.OldText == "" || request.OldText == request.NewText {
			return EditResult{}, invalid("old_text is empty, or the same as new_text").WithHint("Give the text to replace, and what it is to become")
		}
		file, err := c.clearPath(ctx)
		if err != nil {
			return EditResult{}, err
		}
		unlock, err := c.lockEdits(ctx)
		if err != nil {
			return EditResult{}, err
		}
		defer unlock()
		result, err := c.edit(ctx, file.path, request)
		// The diff is file content, which history does not keep.
		if err == nil {
			c.outcome.Stdout = fmt.Sprintf("%d replacements", result.Replacements)
		}
		return result, err
	})
}

func (c *call) edit(ctx context.Context, path string, request EditRequest) (EditResult, error) {
	action := "edit " + request.Path
	stdout, err := c.script(ctx, action, shell.Snapshot(path, editLimit+1), nil)
	if err != nil {
		return EditResult{}, err
	}
	checksum, before := shell.ParseSnapshot(stdout)
	if len(before) > editLimit {
		return EditResult{}, tooLargeToEdit(request.Path)
	}
	content := string(before)
	edits, err := planEdits(content, request)
	if err != nil {
		return EditResult{}, err
	}
	after, err := udiff.Apply(content, edits)
	if err != nil {
		return EditResult{}, err
	}
	diff, err := udiff.ToUnified(request.Path, request.Path, content, edits[:min(len(edits), diffedLimit)], udiff.DefaultContextLines)
	if err != nil {
		return EditResult{}, err
	}

	rewrite, input := shell.Rewrite(path, checksum, before, []byte(after))
	if stdout, err = c.script(ctx, action, rewrite, input); err != nil {
		return EditResult{}, withInterruptionHint(err, wholeEitherWay)
	}
	result := EditResult{Replacements: len(edits), InPlace: shell.WroteInPlace(stdout)}
	result.Diff, _ = runner.CutMiddle(diff, c.host.MaxOutputBytes)
	if len(edits) > diffedLimit {
		result.Diff += fmt.Sprintf("[... this shows the first %d of %d replacements; read the file for the rest ...]\n", diffedLimit, len(edits))
	}
	result.InvalidUTF8 = makeValid(&result.Diff)
	return result, nil
}

func tooLargeToEdit(path string) error {
	return runner.Errorf(runner.TooLarge, "%s is, or would become, larger than the limit of %d MiB for an edit", path, editLimit>>20).
		WithHint("Change it with a command such as sed")
}
