package fleet

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"hostmux/runner"
	"hostmux/runner/history"
	"hostmux/runner/job"
	"hostmux/runner/policy"
)

const (
	labelLimit = 200
	// untilWait is how long a Tail waits for a pattern unless told.
	untilWait = 30 * time.Second
	// endWait is how long a signal that should end a job is given unless told.
	endWait = 2 * time.Second
	// removeWait is how long a killed job is given to end before its removal.
	removeWait = 10 * time.Second
)

// A handle is a job of any kind, found and ready to be acted on.
type handle interface {
	entry() job.Entry
	log(c *call) job.Log
	feed(ctx context.Context, c *call, request SendStdinRequest) (SendStdinResult, error)
	signal(ctx context.Context, c *call, name string) error
	remove(ctx context.Context, c *call) error
}

// Spawn starts a durable job, or a terminal.
func (f *Fleet) Spawn(ctx context.Context, request SpawnRequest) (SpawnResult, error) {
	op := operation{
		Operation: policy.Operation{Kind: policy.Spawn, Command: request.Command, Sudo: request.Sudo, Terminal: request.Terminal},
		dir:       request.Dir, env: request.Env,
	}
	return gate(ctx, f, request.Host, op, func(ctx context.Context, c *call) (result SpawnResult, err error) {
		if len(request.Label) > labelLimit {
			return result, invalid("label has %d bytes, and the limit is %d", len(request.Label), labelLimit).WithHint("Shorten it")
		}
		record := c.jobRecord()
		record.Label = request.Label
		if request.Terminal {
			result, err = c.openTerminal(ctx, record)
		} else {
			result, err = c.spawnDurable(ctx, record)
		}
		c.outcome.Stdout = result.JobID
		return result, err
	})
}

func (c *call) jobRecord() job.Record {
	return job.Record{Command: c.op.Command, Dir: c.op.dir, Sudo: c.op.Sudo, Env: len(c.op.env) > 0, Started: time.Now().UTC()}
}

// Tail reads a page of a job's output.
func (f *Fleet) Tail(ctx context.Context, request TailRequest) (TailResult, error) {
	id, err := job.ParseID(request.JobID)
	if err != nil {
		return TailResult{}, err
	}
	op := operation{Operation: policy.Operation{Kind: policy.Tail}, path: request.JobID}
	return gate(ctx, f, id.Host, op, func(ctx context.Context, c *call) (TailResult, error) {
		query, err := request.query()
		if err != nil {
			return TailResult{}, err
		}
		// A durable job's log needs no record, which saves a round trip.
		var found handle = durableJob{id: id}
		if id.Kind != job.Durable {
			if found, err = c.findJob(ctx, id); err != nil {
				return TailResult{}, err
			}
		}
		query.MaxBytes, query.Seen = c.host.MaxOutputBytes, f.jobs.lastGlimpse(id)
		page, err := job.Tail(ctx, found.log(c), query)
		if err != nil {
			return TailResult{}, err
		}
		f.jobs.noteGlimpse(id, page.Glimpse)
		c.outcome.Stdout = fmt.Sprintf("%d lines, up to line %d; %s", len(page.Lines), page.LastLineNo, page.Status)
		return page, nil
	})
}

func (r TailRequest) query() (query job.Query, err error) {
	// The bound keeps a cursor within a shell's arithmetic.
	const farthest = 1 << 40
	query = job.Query{After: min(max(r.SinceLineNo, -farthest), farthest), MaxLines: cmp.Or(r.MaxLines, math.MaxInt), Wait: r.Wait}
	switch {
	case r.MaxLines < 0:
		return query, invalid("max_lines is negative").WithHint("For the last lines, give a negative since_line_no")
	case r.Stream == job.Stdout || r.Stream == job.Stderr:
		query.Stream = r.Stream
	case r.Stream != "" && r.Stream != "both":
		return query, invalid("stream %q is unknown", r.Stream).WithHint("Give stdout, stderr or both")
	}
	if r.Until != "" {
		query.Wait = cmp.Or(r.Wait, untilWait)
	}
	if query.Until, err = compilePattern("until", r.Until); err == nil {
		query.Filter, err = compilePattern("filter", r.Filter)
	}
	return query, err
}

func compilePattern(field, pattern string) (compiled *regexp.Regexp, err error) {
	if pattern != "" {
		if compiled, err = regexp.Compile(pattern); err != nil {
			return nil, invalid("%s is no regular expression: %w", field, err).WithHint(`Use RE2 syntax, with \ before a literal ( [ * + or ?`)
		}
	}
	return compiled, nil
}

// SendStdin queues input for a job, and does not wait for the job to read it.
func (f *Fleet) SendStdin(ctx context.Context, request SendStdinRequest) (SendStdinResult, error) {
	request.Newline = request.Newline && (request.Data != "" || !request.CloseStdin)
	return gateJob(ctx, f, request.JobID, policy.SendStdin, func(ctx context.Context, c *call, found handle) (SendStdinResult, error) {
		if state := found.entry().State; !state.StillRunning {
			return SendStdinResult{}, jobEnded(request.JobID)
		}
		result, err := found.feed(ctx, c, request)
		// The input itself may be a password.
		c.outcome.Stdout = fmt.Sprintf("%d bytes sent", result.Bytes)
		return result, err
	})
}

func jobEnded(id string) error {
	return runner.Errorf(runner.JobEnded, "job %s has ended, so it takes no input", id).WithHint("Read its output and status with tail")
}

func inputBacklog(id string) error {
	return runner.Errorf(runner.TooLarge, "job %s has too much input that it has not read; nothing was sent", id).
		WithHint("Wait until it reads, or check that it reads its input at all")
}

// Signal signals all of a job's processes. It is no error if the job has ended.
func (f *Fleet) Signal(ctx context.Context, request SignalRequest) (SignalResult, error) {
	return gateJob(ctx, f, request.JobID, policy.Signal, func(ctx context.Context, c *call, found handle) (SignalResult, error) {
		name, err := signalName(request.Signal)
		if err != nil {
			return SignalResult{}, err
		}
		wait := request.Wait
		if name == "TERM" || name == "KILL" || name == "INT" {
			wait = cmp.Or(wait, endWait)
		}
		c.outcome.Stdout = name
		if err := found.signal(ctx, c, name); err != nil {
			return SignalResult{}, err
		}
		return awaitEnd(ctx, found.log(c), wait)
	})
}

func signalName(given string) (string, error) {
	names := []string{"TERM", "KILL", "INT", "HUP", "QUIT", "USR1", "USR2", "STOP", "CONT", "TSTP", "ALRM", "ABRT", "PIPE", "WINCH"}
	// Only these numbers are the same on every system.
	numbered := map[string]string{"": "TERM", "1": "HUP", "2": "INT", "3": "QUIT", "6": "ABRT", "9": "KILL", "14": "ALRM", "15": "TERM"}
	name := cmp.Or(numbered[given], strings.TrimPrefix(strings.ToUpper(given), "SIG"))
	if !slices.Contains(names, name) {
		return "", invalid("signal %q is unknown", given).WithHint("Give one of %s", strings.Join(names, ", "))
	}
	return name, nil
}

// awaitEnd returns a job's state once it has ended, or after wait.
func awaitEnd(ctx context.Context, log job.Log, wait time.Duration) (job.State, error) {
	for started := time.Now(); ; {
		excerpt, err := log.Read(ctx, math.MaxInt32, 1)
		left := wait - time.Since(started)
		if err != nil || !excerpt.State.StillRunning || left <= 0 {
			return excerpt.State, err
		}
		if err := job.Pause(ctx, started, min(log.Pause(), left)); err != nil {
			return job.State{}, err
		}
	}
}

// RemoveJob forgets a job and its output.
func (f *Fleet) RemoveJob(ctx context.Context, request RemoveJobRequest) error {
	_, err := gateJob(ctx, f, request.JobID, policy.RemoveJob, func(ctx context.Context, c *call, found handle) (none struct{}, err error) {
		_, isForward := found.(*forward)
		if state := found.entry().State; state.StillRunning && (request.Force || isForward) {
			if err := found.signal(ctx, c, "KILL"); err != nil {
				return none, err
			}
			if state, err = awaitEnd(ctx, found.log(c), removeWait); err != nil {
				return none, err
			} else if state.StillRunning {
				return none, runner.Errorf(runner.JobRunning, "job %s was killed but has not ended, so it was kept", request.JobID).
					WithHint("It may be waiting for a disk, or belong to another account. Try again later")
			}
		} else if state.StillRunning {
			return none, runner.Errorf(runner.JobRunning, "job %s is still running", request.JobID).
				WithHint("Signal it first, or set force to kill it")
		}
		return none, found.remove(ctx, c)
	})
	return err
}

// gateJob is gate for an operation that the policy judges by the job's own
// command. Finding that out is itself checked, as a tail.
func gateJob[T any](ctx context.Context, f *Fleet, jobID string, kind policy.Kind, run func(context.Context, *call, handle) (T, error)) (none T, err error) {
	id, err := job.ParseID(jobID)
	if err != nil {
		return none, err
	}
	h, err := f.roster.Load().find(id.Host)
	if err != nil {
		return none, err
	}
	lookup := &call{fleet: f, host: h, op: operation{Operation: policy.Operation{Kind: policy.Tail}}}
	var found handle
	if err = lookup.admit(ctx); err == nil {
		found, err = lookup.findJob(ctx, id)
	}
	if err != nil {
		return none, f.refuse(ctx, history.Start{Host: h.Alias, Operation: string(kind), Path: jobID}, err)
	}
	record := found.entry().Record
	op := operation{
		Operation: policy.Operation{Kind: kind, Command: record.Command, Sudo: record.Sudo, Env: record.Env, Terminal: id.Kind == job.Terminal},
		path:      jobID,
	}
	return gateHost(ctx, f, h, op, func(ctx context.Context, c *call) (T, error) { return run(ctx, c, found) })
}

func (c *call) findJob(ctx context.Context, id job.ID) (handle, error) {
	if found := c.fleet.jobs.find(id); found != nil {
		return found, nil
	}
	switch id.Kind {
	case job.Durable:
		return c.findDurable(ctx, id)
	case job.Kept:
		entry, err := c.fleet.kept.Entry(id)
		return &keptCommand{id: id, found: entry}, err
	default:
		return nil, id.NotFound()
	}
}
