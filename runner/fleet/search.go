package fleet

import (
	"context"
	"fmt"
	"strings"

	"hostmux/runner"
	"hostmux/runner/policy"
	"hostmux/runner/shell"
)

const (
	// searchScanLimit is how much of grep's output travels; matches whose lines
	// are long use much more of it than they take in the result.
	searchScanLimit = 512 << 10
	// matchTextLimit is the most of one line that a match shows.
	matchTextLimit = 400
	patternLimit   = 16 << 10
)

// A SearchRequest asks for the lines that match, in a file or a tree.
type SearchRequest struct {
	Host, Path string
	// Pattern is an extended regular expression, or plain text if Literal.
	Pattern             string
	Literal, IgnoreCase bool
	// Include is a glob that file names must match.
	Include string
}

// A SearchResult is the first matches.
type SearchResult struct {
	Matches []shell.Match `json:"matches"`
	// Truncated is true where there are more.
	Truncated bool `json:"truncated,omitempty"`
	// InvalidUTF8 is true where bytes had to be replaced by U+FFFD.
	InvalidUTF8 bool `json:"invalid_utf8,omitempty"`
	// Note tells what was cut or could not be searched.
	Note string `json:"note,omitempty"`
}

// Search looks through text files. It follows no link below the path.
func (f *Fleet) Search(ctx context.Context, request SearchRequest) (SearchResult, error) {
	op := operation{Operation: policy.Operation{Kind: policy.Search}, path: request.Path}
	return gate(ctx, f, request.Host, op, func(ctx context.Context, c *call) (SearchResult, error) {
		if err := request.validate(); err != nil {
			return SearchResult{}, err
		}
		root, err := c.clearPath(ctx)
		if err != nil {
			return SearchResult{}, err
		}
		query := shell.Query{Pattern: request.Pattern, Literal: request.Literal, IgnoreCase: request.IgnoreCase, Include: request.Include}
		output, err := c.tryScript(ctx, shell.Search(root.path, query, searchScanLimit), nil)
		switch {
		case err != nil:
			return SearchResult{}, err
		case output.status == shell.BadPatternStatus:
			return SearchResult{}, invalid("pattern is not an extended regular expression: %s", strings.TrimSpace(output.stderr)).
				WithHint("Escape its special characters, or search for it as plain text")
		case output.status != 0:
			return SearchResult{}, shell.Failure("search "+request.Path, output.stderr)
		}
		result := gatherMatches(output, root, c.host.MaxOutputBytes)
		c.outcome.Stdout = fmt.Sprintf("%d matches for %s", len(result.Matches), request.Pattern)
		return result, nil
	})
}

func (r SearchRequest) validate() error {
	switch {
	case r.Pattern == "" || strings.ContainsAny(r.Pattern, "\x00\n"):
		return invalid("pattern is empty, or holds a newline or NUL").WithHint("A search matches within one line")
	case strings.ContainsAny(r.Include, "\x00/"):
		return invalid("include holds a slash or NUL").WithHint("Give a glob for file names, such as *.conf")
	case len(r.Pattern)+len(r.Include) > patternLimit:
		return runner.Errorf(runner.TooLarge, "pattern and include have more than the limit of %d bytes", patternLimit).WithHint("Search for a part")
	}
	return nil
}

func gatherMatches(output scriptOutput, root clearedPath, budget int) SearchResult {
	result := SearchResult{Matches: []shell.Match{}, Truncated: len(output.stdout) >= searchScanLimit}
	var notes []string
	longLines := false
	for _, match := range shell.ParseMatches(output.stdout) {
		if root.denies(match.Path) {
			continue
		}
		if len(match.Text) > matchTextLimit {
			match.Text, longLines = runner.CutEnd(match.Text, matchTextLimit)+" [...]", true
		}
		const labels = 32
		if budget -= len(match.Path) + len(match.Text) + labels; budget < 0 && len(result.Matches) > 0 {
			result.Truncated = true
			break
		}
		result.InvalidUTF8 = makeValid(&match.Path, &match.Text) || result.InvalidUTF8
		result.Matches = append(result.Matches, match)
	}
	if result.Truncated {
		notes = append(notes, "there are more matches: narrow the path, the pattern or the file names")
	}
	if longLines {
		notes = append(notes, "lines that end in [...] are cut: read the file at that line for the rest")
	}
	if unread := unreadable(output.stderr); len(unread) > 0 {
		notes = append(notes, fmt.Sprintf("%d paths could not be searched, the first being: %s", len(unread), unread[0]))
	}
	result.Note = strings.Join(notes, "; ")
	return result
}

// unreadable drops what tells only that the limit stopped the search.
func unreadable(stderr string) (lines []string) {
	for line := range strings.Lines(strings.ToValidUTF8(stderr, "\uFFFD")) {
		if !strings.Contains(line, "Broken pipe") && !strings.Contains(line, "signal 13") {
			lines = append(lines, strings.TrimSpace(line))
		}
	}
	return lines
}
