package history

import (
	"context"
	"database/sql"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"hostmux/runner"
)

// DefaultLimit is the number of entries that Query returns unless told
// otherwise, and MaxLimit the most that it returns.
const (
	DefaultLimit = 20
	MaxLimit     = 1000
)

const maxSearchBytes = 4096

// A Filter selects entries. Its zero value matches all.
type Filter struct {
	Hosts  []string
	Status Status
	// Search is literal text to find in the host, command, path, error or
	// output. ASCII letters match in either case.
	Search string
	Since  time.Time
	// BeforeID continues a listing after the entry with that ID.
	BeforeID int64
	Limit    int
}

// A Bucket counts the operations that began in one stretch of time.
type Bucket struct {
	Start  time.Time      `json:"start"`
	Counts map[Status]int `json:"counts"`
}

// shownStatus is the status of an entry, given the writers that are gone.
const shownStatus = `iif(status = 'running' AND writer IN (SELECT value FROM json_each(:departed)), 'interrupted', status)`

// Query returns the entries that match, newest first.
func (s *Store) Query(ctx context.Context, filter Filter) ([]Entry, error) {
	limit := min(filter.Limit, MaxLimit)
	if limit <= 0 {
		limit = DefaultLimit
	}
	entries := []Entry{}
	err := s.read(ctx, filter, func(db *database, where string, args []any) (err error) {
		// The inner query keeps long output out of the sort.
		entries, err = collect(ctx, db, scanEntry, `
			SELECT id, time_ms, host, tool, operation, command, path, sudo, `+shownStatus+`, exit_code, duration_ms,
				iif(:output, stdout, ''), iif(:output, stderr, ''), error
			FROM entries WHERE id IN (SELECT id FROM entries AS e WHERE `+where+` ORDER BY id DESC LIMIT :limit)
			ORDER BY id DESC`, append(args, sql.Named("limit", limit))...)
		return err
	})
	return entries, err
}

func scanEntry(rows *sql.Rows, e *Entry) error {
	var began int64
	err := rows.Scan(&e.ID, &began, &e.Host, &e.Tool, &e.Operation, &e.Command, &e.Path, &e.Sudo,
		&e.Status, &e.ExitCode, &e.DurationMS, &e.Stdout, &e.Stderr, &e.Error)
	e.Time = time.UnixMilli(began).UTC()
	return err
}

// Activity counts the entries that match by status, oldest bucket first.
// Buckets start at multiples of their length since 1970, and empty ones are
// left out. filter.Limit does not apply.
func (s *Store) Activity(ctx context.Context, filter Filter, bucket time.Duration) ([]Bucket, error) {
	if bucket < time.Second {
		return nil, runner.Errorf(runner.InvalidArgument, "a bucket of %s is too short", bucket).
			WithHint("Use one second or more")
	}
	type tally struct {
		start  int64
		status Status
		count  int
	}
	scan := func(rows *sql.Rows, t *tally) error { return rows.Scan(&t.start, &t.status, &t.count) }
	var tallies []tally
	err := s.read(ctx, filter, func(db *database, where string, args []any) (err error) {
		tallies, err = collect(ctx, db, scan, `
			SELECT time_ms / :bucket * :bucket, `+shownStatus+`, count(*)
			FROM entries AS e WHERE `+where+` GROUP BY 1, 2 ORDER BY 1`,
			append(args, sql.Named("bucket", bucket.Milliseconds()))...)
		return err
	})
	buckets := []Bucket{}
	for i, t := range tallies {
		if i == 0 || t.start != tallies[i-1].start {
			buckets = append(buckets, Bucket{Start: time.UnixMilli(t.start).UTC(), Counts: map[Status]int{}})
		}
		buckets[len(buckets)-1].Counts[t.status] = t.count
	}
	return buckets, err
}

// read calls run with the condition for filter, unless there is no file yet.
func (s *Store) read(ctx context.Context, filter Filter, run func(db *database, where string, args []any) error) (err error) {
	if filter.Status, err = ParseStatus(string(filter.Status)); err != nil {
		return err
	}
	if len(filter.Search) > maxSearchBytes {
		return runner.Errorf(runner.TooLarge, "the search text has %d bytes", len(filter.Search)).
			WithHint("Search for at most %d", maxSearchBytes)
	}
	if err := s.flush(ctx); err != nil {
		return runner.AsError(err)
	}
	if _, err := os.Stat(s.path); errors.Is(err, fs.ErrNotExist) && s.path != "" {
		return s.Problem()
	}
	db, err := s.connect()
	if err != nil {
		return s.explain(err)
	}
	err = retryWhileBusy(func() error {
		// Writers are probed before entries are read, so one that finishes its
		// work and leaves in between is not taken to have been interrupted.
		gone, err := db.departedWriters(ctx, s.path)
		if err != nil {
			return err
		}
		where, args := filter.condition(s.currentRules().Settings)
		return run(db, where, append(args, sql.Named("departed", jsonList(gone))))
	})
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return runner.AsError(ctx.Err())
	}
	return s.explain(err)
}

// condition also hides what settings would not keep, pruned yet or not.
func (f Filter) condition(settings Settings) (where string, args []any) {
	terms := []string{"true"}
	args = []any{sql.Named("output", settings.LogOutput)}
	add := func(term string, arg sql.NamedArg) {
		terms, args = append(terms, term), append(args, arg)
	}
	if age := settings.retention(); age > 0 {
		add("time_ms >= :oldest", sql.Named("oldest", time.Now().Add(-age).UnixMilli()))
	}
	if !f.Since.IsZero() {
		add("time_ms >= :since", sql.Named("since", f.Since.UnixMilli()))
	}
	if f.BeforeID > 0 {
		add("id < :before", sql.Named("before", f.BeforeID))
	}
	if len(f.Hosts) > 0 {
		add("host IN (SELECT value FROM json_each(:hosts))", sql.Named("hosts", jsonList(f.Hosts)))
	}
	if f.Status != "" {
		add(shownStatus+" = :status", sql.Named("status", string(f.Status)))
	}
	if f.Search != "" {
		literal := strings.NewReplacer(`\`, `\\`, "%", `\%`, "_", `\_`).Replace(storable(f.Search))
		add(`(host LIKE :text ESCAPE '\' OR command LIKE :text ESCAPE '\' OR path LIKE :text ESCAPE '\'
			OR error LIKE :text ESCAPE '\' OR :output AND (stdout LIKE :text ESCAPE '\' OR stderr LIKE :text ESCAPE '\'))`,
			sql.Named("text", "%"+literal+"%"))
	}
	if settings.Limit > 0 {
		add("seq > (SELECT max(seq) FROM entries WHERE host = e.host) - :keep", sql.Named("keep", settings.Limit))
	}
	return strings.Join(terms, " AND "), args
}

// departedWriters lists the writers that left entries running.
func (db *database) departedWriters(ctx context.Context, path string) ([]string, error) {
	writers, err := column[string](ctx, db, `SELECT DISTINCT writer FROM entries WHERE status = 'running'`)
	return slices.DeleteFunc(writers, func(writer string) bool { return !departed(path, writer) }), err
}

func column[T any](ctx context.Context, db *database, query string, args ...any) ([]T, error) {
	return collect(ctx, db, func(rows *sql.Rows, value *T) error { return rows.Scan(value) }, query, args...)
}

func collect[T any](ctx context.Context, db *database, scan func(*sql.Rows, *T) error, query string, args ...any) ([]T, error) {
	rows, err := db.pool.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }()
	values := []T{}
	for rows.Next() {
		var value T
		if err := scan(rows, &value); err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, rows.Err()
}
