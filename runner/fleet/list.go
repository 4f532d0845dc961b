package fleet

import (
	"context"
	"fmt"

	"hostmux/runner"
	"hostmux/runner/policy"
	"hostmux/runner/shell"
)

// listLimit is the most entries that one call gives.
const listLimit = 500

// A ListRequest asks for a directory's entries.
type ListRequest struct {
	Host, Path string
	// Offset is the number of entries to pass over.
	Offset int
}

// A ListResult is a page of a directory.
type ListResult struct {
	Entries []shell.Entry `json:"entries"`
	Total   int           `json:"total"`
	// NextOffset is set where there are more entries.
	NextOffset int `json:"next_offset,omitempty"`
	// InvalidUTF8 is true where bytes of a name had to be replaced by U+FFFD.
	InvalidUTF8 bool `json:"invalid_utf8,omitempty"`
}

// List gives a directory's entries, hidden ones first. It follows no link among them.
func (f *Fleet) List(ctx context.Context, request ListRequest) (ListResult, error) {
	op := operation{Operation: policy.Operation{Kind: policy.List}, path: request.Path}
	return gate(ctx, f, request.Host, op, func(ctx context.Context, c *call) (result ListResult, err error) {
		if request.Offset < 0 {
			return result, invalid("offset is %d", request.Offset).WithHint("Give the number of entries to pass over")
		}
		directory, err := c.clearPath(ctx)
		if err != nil {
			return result, err
		}
		stdout, err := c.script(ctx, "list "+request.Path, shell.List(directory.path, request.Offset, listLimit), nil)
		if err != nil {
			return result, err
		}
		if result.Entries, result.Total, err = shell.ParseList(stdout); err != nil {
			return result, err
		}
		for i := range result.Entries {
			result.InvalidUTF8 = makeValid(&result.Entries[i].Name, &result.Entries[i].Target) || result.InvalidUTF8
		}
		if next := request.Offset + len(result.Entries); next < result.Total {
			result.NextOffset = next
		}
		c.outcome.Stdout = fmt.Sprintf("%d entries listed", len(result.Entries))
		return result, nil
	})
}

// makeValid applies runner.ValidText to each text, and says whether any changed.
func makeValid(texts ...*string) (changed bool) {
	for _, text := range texts {
		var replaced bool
		*text, replaced = runner.ValidText(*text)
		changed = changed || replaced
	}
	return changed
}
