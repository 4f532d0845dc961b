package webui

import (
	"context"
	"net/http"
	"time"

	"hostmux/runner"
	"hostmux/runner/history"
)

const (
	entriesPerPage = 50
	// previewBytes is more of a command than one line of the list can show.
	previewBytes = 400
)

// A period is a stretch of recent time, as the chart divides it.
type period struct {
	step  time.Duration
	steps int
}

func periodNamed(name string) (period, error) {
	switch name {
	case "hour":
		return period{time.Minute, 60}, nil
	case "day", "":
		return period{30 * time.Minute, 48}, nil
	case "week":
		return period{3 * time.Hour, 56}, nil
	case "month":
		return period{12 * time.Hour, 60}, nil
	}
	return period{}, runner.Errorf(runner.InvalidArgument, "%q is not a period", name).WithHint("Use hour, day, week or month.")
}

// start is where the first step begins, given that the last one holds now.
func (p period) start(now time.Time) time.Time {
	step := p.step.Milliseconds()
	return time.UnixMilli((now.UnixMilli()/step - int64(p.steps) + 1) * step).UTC()
}

type historyPage struct {
	// Entries have no output, which the page asks for when one is opened.
	Entries  []history.Entry  `json:"entries"`
	HasOlder bool             `json:"hasOlder"`
	Activity []history.Bucket `json:"activity"`
}

// listHistory reads the file each time, and so sees what other processes wrote.
// With no period it lists all time, and charts a day.
func (s *Server) listHistory(r *http.Request) (page historyPage, err error) {
	filter := history.Filter{Status: history.Status(r.FormValue("status")), Search: r.FormValue("search"), Limit: entriesPerPage + 1}
	if host := r.FormValue("host"); host != "" {
		filter.Hosts = []string{host}
	}
	span, err := periodNamed(r.FormValue("period"))
	if err != nil {
		return page, err
	}
	filter.Since = span.start(time.Now())
	if page.Activity, err = s.activity(r.Context(), filter, span); err != nil {
		return page, err
	}
	if r.FormValue("period") == "" {
		filter.Since = time.Time{}
	}
	if filter.BeforeID, err = numberParameter(r.FormValue("before"), "before"); err != nil {
		return page, err
	}
	entries, err := s.fleet.History().Query(r.Context(), filter)
	page.Entries, page.HasOlder = entries[:min(len(entries), entriesPerPage)], len(entries) > entriesPerPage
	for i := range page.Entries {
		entry := &page.Entries[i]
		entry.Command, entry.Stdout, entry.Stderr, entry.Error = runner.CutEnd(entry.Command, previewBytes), "", "", ""
	}
	return page, err
}

// activity has a bucket for every step, empty or not.
func (s *Server) activity(ctx context.Context, filter history.Filter, span period) ([]history.Bucket, error) {
	counted, err := s.fleet.History().Activity(ctx, filter, span.step)
	buckets := make([]history.Bucket, span.steps)
	for i := range buckets {
		buckets[i] = history.Bucket{Start: filter.Since.Add(time.Duration(i) * span.step), Counts: map[history.Status]int{}}
		if len(counted) > 0 && counted[0].Start.Equal(buckets[i].Start) {
			buckets[i], counted = counted[0], counted[1:]
		}
	}
	return buckets, err
}

func (s *Server) readEntry(r *http.Request) (history.Entry, error) {
	id, err := numberParameter(r.PathValue("id"), "id")
	if err != nil {
		return history.Entry{}, err
	}
	entries, err := s.fleet.History().Query(r.Context(), history.Filter{BeforeID: id + 1, Limit: 1})
	if err != nil {
		return history.Entry{}, err
	}
	if len(entries) == 0 || entries[0].ID != id {
		return history.Entry{}, runner.Errorf(runner.NotFound, "history no longer holds this entry").
			WithHint("Under Settings, keep more entries or keep them longer.")
	}
	return entries[0], nil
}
