package main

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"hostmux/runner"
	"hostmux/runner/config"
	"hostmux/runner/history"
)

type historyCommand struct {
	Host   string `placeholder:"SELECTOR" help:"Only these hosts. Plain names need not be in the config."`
	Status string `placeholder:"STATUS" help:"Only success, error, denied, timeout, running or interrupted."`
	Search string `placeholder:"TEXT" help:"Only entries with this text in the host, command, path, error or output."`
	Since  string `placeholder:"WHEN" help:"Only since an age such as 90m or 7d, a date, or an RFC 3339 time."`
	Before int64  `placeholder:"ID" help:"Go on after the entry with this id."`
	Limit  int    `short:"n" default:"20" placeholder:"N" help:"How many entries, up to 1000 (default: 20)."`
	Output bool   `help:"Show each entry's output and error."`
	JSON   bool   `name:"json" help:"Print JSON, which always has the output."`
}

func (historyCommand) Help() string {
	return `Newest first, from every hostmux process of yours. It needs no config.

Examples:

	hostmux history --status denied --since 7d
	hostmux history --host @web --search restart --output
	hostmux history --limit 1000 --json`
}

func (c historyCommand) Run(ctx context.Context, a *app) error {
	cfg, err := a.load(ctx)
	if err != nil {
		// What happened matters most when things are broken.
		if !runner.HasCode(err, runner.NoConfigSource) {
			a.warn("going on without the config: " + err.Error())
		}
		cfg = &config.Config{History: config.History{LogOutput: true}}
	}
	s := a.wire(cfg)
	defer s.close()
	filter, err := c.filter(s)
	if err != nil {
		return err
	}
	entries, err := s.History().Query(ctx, filter)
	switch {
	case err != nil:
	case c.JSON:
		err = a.out.json(map[string][]history.Entry{"entries": append([]history.Entry{}, entries...)})
	case len(entries) == 0:
		a.err.line(plain, "No entries match.")
	default:
		c.printEntries(a.out, entries)
		if len(entries) == c.Limit {
			a.err.line(dim, "For any older entries, add --before %d.", entries[len(entries)-1].ID)
		}
	}
	return cmp.Or(err, a.out.err())
}

func (c historyCommand) filter(s *session) (filter history.Filter, err error) {
	filter = history.Filter{Search: c.Search, BeforeID: c.Before, Limit: c.Limit}
	if c.Limit < 1 || c.Limit > history.MaxLimit {
		return filter, invalid("--limit must be from 1 to %d", history.MaxLimit).WithHint("Use --before to page through more")
	}
	if filter.Status, err = history.ParseStatus(c.Status); err != nil {
		return filter, err
	}
	if filter.Since, err = parseSince(c.Since, time.Now()); err != nil || c.Host == "" {
		return filter, err
	}
	if !strings.ContainsAny(c.Host, "*?[!") && !strings.Contains(","+c.Host, ",@") {
		for name := range strings.SplitSeq(c.Host, ",") {
			filter.Hosts = append(filter.Hosts, strings.TrimSpace(name))
		}
		return filter, nil
	}
	hosts, err := s.Hosts(c.Host)
	for _, h := range hosts {
		filter.Hosts = append(filter.Hosts, h.Alias)
	}
	return filter, err
}

func parseSince(text string, now time.Time) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	if age, err := time.ParseDuration(text); err == nil && age >= 0 {
		return now.Add(-age), nil
	}
	if number, isDays := strings.CutSuffix(text, "d"); isDays {
		if days, err := strconv.ParseUint(number, 10, 16); err == nil {
			return now.AddDate(0, 0, -int(days)), nil
		}
	}
	for _, layout := range []string{time.DateOnly, time.DateTime, time.RFC3339} {
		if moment, err := time.ParseInLocation(layout, text, now.Location()); err == nil {
			return moment, nil
		}
	}
	return time.Time{}, invalid("--since cannot be %q", text).WithHint("Give an age such as 90m or 7d, a date such as 2026-01-31, or an RFC 3339 time")
}

func (c historyCommand) printEntries(out *stream, entries []history.Entry) {
	rows := [][]string{{"ID", "TIME", "HOST", "TOOL", "STATUS", "EXIT", "TOOK", "WHAT"}}
	for _, e := range entries {
		var exit string
		if e.ExitCode != nil {
			exit = strconv.Itoa(*e.ExitCode)
		}
		rows = append(rows, []string{
			strconv.FormatInt(e.ID, 10), e.Time.Local().Format(time.DateTime), e.Host, e.Tool,
			string(e.Status), exit, fmt.Sprint(time.Duration(e.DurationMS) * time.Millisecond), subject(e),
		})
	}
	lines := align(rows)
	out.block(bold, lines[0])
	looks := map[history.Status]style{history.Error: red, history.Timeout: red, history.Denied: yellow, history.Interrupted: yellow}
	for i, e := range entries {
		out.block(looks[e.Status], lines[i+1])
		if !c.Output {
			continue
		}
		for _, part := range [][2]string{{"stdout", e.Stdout}, {"stderr", e.Stderr}, {"error", e.Error}} {
			for line := range strings.Lines(part[1]) {
				out.block(plain, fmt.Sprintf("    %-6s | %s", part[0], line))
			}
		}
	}
}

func subject(e history.Entry) string {
	var words []string
	if e.Operation != "exec" {
		words = append(words, e.Operation)
	}
	if e.Sudo {
		words = append(words, "(sudo)")
	}
	for _, word := range []string{e.Path, e.Command} {
		if word != "" {
			words = append(words, word)
		}
	}
	return strings.Join(words, " ")
}
