package mcp

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"hostmux/runner"
	"hostmux/runner/history"
)

func historyTool() *tool {
	return &tool{
		name: "ssh_history", effect: recalls, handler: handle(sshHistory),
		description: "Past operations from every client, newest first, with status and output.",
	}
}

type historyPage struct {
	Limit    int   `arg:"limit" range:"1:1000" help:"Default 20"`
	BeforeID int64 `arg:"before_id" help:"Only older entries"`
}

type historyArguments struct {
	Host   string `arg:"host"`
	Status string `arg:"status" help:"success, error, denied, timeout, running or interrupted"`
	Search string `arg:"search" help:"Text in the command, path or output"`
	historyPage
}

type historyResult struct {
	Entries []history.Entry `json:"entries"`
	// NextBeforeID is set where there may be older entries.
	NextBeforeID int64    `json:"next_before_id,omitempty"`
	Note         string   `json:"note,omitempty"`
	Problems     []string `json:"problems,omitempty"`
}

func sshHistory(ctx context.Context, c *call, a historyArguments) (historyResult, error) {
	status, err := history.ParseStatus(a.Status)
	if err != nil {
		return historyResult{}, err
	}
	limit := cmp.Or(a.Limit, history.DefaultLimit)
	// One more than is wanted tells whether there is another page.
	filter := history.Filter{Status: status, Search: a.Search, BeforeID: a.BeforeID, Limit: min(limit+1, history.MaxLimit)}
	served := c.aliases()
	switch {
	case a.Host != "":
		filter.Hosts = []string{a.Host}
		if _, err := c.fleet.Host(a.Host); err != nil && a.Search != "" {
			return historyResult{}, err
		}
	case a.Search != "":
		// What a search finds would give withheld output away. With no host, the
		// empty name keeps the filter from meaning all.
		filter.Hosts = append([]string{""}, served...)
	}
	entries, err := c.fleet.History().Query(ctx, filter)
	if err == nil && len(entries) == 0 && a.Host != "" && a.BeforeID == 0 {
		// A host that is gone may have a history, but a misspelt one has none.
		_, err = c.fleet.Host(a.Host)
	}
	if err != nil {
		return historyResult{}, err
	}
	wanted := entries[:min(limit, len(entries))]
	withheld := withholdOutput(wanted, served)
	result := pageOfHistory(wanted)
	if withheld {
		result.Note += when(result.Note != "", "; ") + "output is withheld where the host is not one of this server's"
	}
	if shown := len(result.Entries); shown < len(entries) || shown == history.MaxLimit {
		result.NextBeforeID = result.Entries[shown-1].ID
	}
	result.Problems = c.problems()
	return result, nil
}

// withholdOutput keeps a model from reading, in the history that all servers
// share, what hosts printed that it was not given.
func withholdOutput(entries []history.Entry, served []string) (withheld bool) {
	for i := range entries {
		if e := &entries[i]; (e.Stdout != "" || e.Stderr != "") && !slices.Contains(served, e.Host) {
			e.Stdout, e.Stderr, withheld = "", "", true
		}
	}
	return withheld
}

// pageOfHistory shares the budget among the entries. One on its own is whole.
func pageOfHistory(entries []history.Entry) historyResult {
	if len(entries) <= 1 {
		return historyResult{Entries: orEmpty(entries)}
	}
	var result historyResult
	share, size := max(listBudget/len(entries)/2, 300), 0
	for _, e := range entries {
		var omitted int64
		for _, field := range []*string{&e.Command, &e.Stdout, &e.Stderr, &e.Error} {
			kept, cut := runner.CutMiddle(*field, share)
			*field, omitted = kept, omitted+cut
		}
		if size += len(encode(e)); size > listBudget && len(result.Entries) > 0 {
			break
		}
		if omitted > 0 {
			result.Note = "long entries were cut; for entry N whole, give limit=1 and before_id=N+1"
		}
		result.Entries = append(result.Entries, e)
	}
	return result
}

func (r historyResult) text() string {
	var p page
	for _, e := range r.Entries {
		outcome := string(e.Status)
		if e.ExitCode != nil {
			outcome += fmt.Sprintf(", exit %d", *e.ExitCode)
		}
		p.line("#%d %s %s %s (%s): %s, %d ms", e.ID, e.Time.UTC().Format(time.RFC3339), e.Host, e.Operation+when(e.Sudo, " with sudo"), e.Tool, outcome, e.DurationMS)
		if e.Command != "" {
			p.line("$ %s", oneLine(e.Command))
		}
		if e.Path != "" {
			p.line("path: %s", oneLine(e.Path))
		}
		if e.Error != "" {
			p.line("%s", e.Error)
		}
		p.streams(e.Stdout, e.Stderr)
	}
	p.notes(when(len(r.Entries) == 0, "no entries"), r.Note)
	if r.NextBeforeID != 0 {
		p.note("for older entries, give before_id=%d", r.NextBeforeID)
	}
	p.problems(r.Problems)
	return p.String()
}
