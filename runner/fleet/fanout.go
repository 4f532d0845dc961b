package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"hostmux/runner"
	"hostmux/runner/policy"
)

// defaultMaxJobs is how many hosts of a fan-out run their command at once.
const defaultMaxJobs = 128

// An ExecManyRequest is one command for several hosts.
type ExecManyRequest struct {
	// Hosts is a selector. Aliases, if not nil, names the hosts exactly instead.
	Hosts   string
	Aliases []string
	Command string
	Dir     string
	Sudo    bool
	// User, if set, is the account to log in to on every host.
	User string
	// Timeout is for each host, and is that host's own if zero. A deadline on
	// the context bounds the whole run; finished hosts keep their results.
	Timeout time.Duration
	// MaxJobs is how many hosts run at once.
	MaxJobs int
	// Batch, if set, has each so many hosts finish before the next begin.
	Batch int
	// MaxFailures, if set, starts no further host once so many have failed.
	// Zero tolerates no failure, as 1 does.
	MaxFailures *int
	// DryRun gives each host's decision, and connects to none.
	DryRun bool
	// MergeStreams puts stderr into Stdout, in the order of arrival.
	MergeStreams bool
}

// A HostResult is one host's part of a fan-out.
type HostResult struct {
	Host string
	// Result holds the partial output where Err is set.
	runner.Result
	Err *runner.Error
	// decision is set in a dry run.
	decision *policy.Decision
	// digest covers both streams whole, so that output which differs only in
	// what was cut is not taken for the same.
	digest [2]uint64
}

// Failed is true for an error, and for an exit code other than 0.
func (r HostResult) Failed() bool { return r.Err != nil || r.ExitCode != nil && *r.ExitCode != 0 }

// A FanOut is what came of an ExecManyRequest.
type FanOut struct {
	// Results and Skipped are in the order of the request.
	Results []HostResult
	// Skipped are the hosts on which nothing was started.
	Skipped []string
	// Budget is the largest maxOutputBytes among the hosts.
	Budget int
}

// ExecMany runs a command on several hosts, each through the gate. It fails as
// a whole only before anything has run.
func (f *Fleet) ExecMany(ctx context.Context, request ExecManyRequest) (FanOut, error) {
	hosts, err := f.roster.Load().fanOutHosts(request)
	if err != nil {
		return FanOut{}, err
	}
	run := &fanOutRun{
		fleet: f, request: request, hosts: hosts, seed: maphash.MakeSeed(),
		op:       ExecRequest{Command: request.Command, Dir: request.Dir, Sudo: request.Sudo}.operation(),
		results:  make([]*HostResult, len(hosts)),
		jobSlots: make(chan struct{}, min(cmp.Or(request.MaxJobs, defaultMaxJobs), len(hosts))),
	}
	if err := run.decide(ctx); err != nil {
		return FanOut{}, err
	}
	if !request.DryRun {
		run.start(ctx)
	}

	var out FanOut
	for i, result := range run.results {
		out.Budget = max(out.Budget, hosts[i].MaxOutputBytes)
		if result == nil {
			out.Skipped = append(out.Skipped, hosts[i].Alias)
		} else {
			out.Results = append(out.Results, *result)
		}
	}
	return out, nil
}

func (r *roster) fanOutHosts(request ExecManyRequest) (hosts []*host, err error) {
	if min(request.MaxJobs, request.Batch) < 0 || request.MaxFailures != nil && *request.MaxFailures < 0 {
		return nil, invalid("max_jobs, batch and max_failures cannot be negative").WithHint("Leave one out to get its default")
	}
	if request.Aliases == nil {
		if hosts, err = r.selectHosts(request.Hosts); err != nil {
			return nil, err
		}
	}
	seen := map[*host]bool{}
	for _, alias := range request.Aliases {
		h, err := r.find(alias)
		if err != nil {
			return nil, err
		}
		if !seen[h] {
			seen[h] = true
			hosts = append(hosts, h)
		}
	}
	for i, h := range hosts {
		hosts[i] = h.as(request.User)
	}
	return hosts, nil
}

// A fanOutRun is an ExecMany under way. Each host has its own element of
// results.
type fanOutRun struct {
	fleet   *Fleet
	request ExecManyRequest
	op      operation
	hosts   []*host
	seed    maphash.Seed

	results  []*HostResult
	jobSlots chan struct{}

	finished, failures atomic.Int64
}

// decide checks every host first, so that the person is asked once, and a
// refusal of theirs runs nothing anywhere.
func (r *fanOutRun) decide(ctx context.Context) error {
	var asking []*host
	var names []string
	for i, h := range r.hosts {
		decision, err := h.check(r.op)
		if runner.HasCode(err, runner.InvalidArgument) {
			return err
		}
		if r.request.DryRun {
			r.results[i] = &HostResult{Host: h.Alias, decision: &decision, Err: runner.AsError(err)}
		} else if decision.Verdict == policy.MustAsk {
			asking, names = append(asking, h), append(names, h.title())
		}
	}
	if len(asking) == 0 {
		return nil
	}
	where := strings.Join(names, ", ")
	if len(names) > 1 {
		where = fmt.Sprintf("%d hosts (%s)", len(names), where)
	}
	if r.request.User != "" {
		where += " as " + visible(r.request.User)
	}
	answer := callerOf(ctx).approve(ctx, r.op.question(where))
	r.op.approval = func() error { return answer }
	if answer != nil && !errors.Is(answer, ErrApprovalPending) {
		for _, h := range asking {
			r.runHost(ctx, h) // The gate records the refusal.
		}
	}
	return answer
}

func (r *fanOutRun) start(ctx context.Context) {
	indexes := make([]int, len(r.hosts))
	for i := range indexes {
		indexes[i] = i
	}
	// Hosts connect ahead of their turn, so that a dead one takes no job slot,
	// but not so far ahead that a large fleet is connected all at once.
	window := make(chan struct{}, cap(r.jobSlots)+idleConnectionLimit)
	for batch := range slices.Chunk(indexes, cmp.Or(r.request.Batch, max(len(indexes), 1))) {
		var running sync.WaitGroup
		for _, i := range batch {
			window <- struct{}{}
			if r.skips(ctx) {
				break
			}
			running.Go(func() {
				defer func() { <-window }()
				if r.results[i] = r.runHost(ctx, r.hosts[i]); r.results[i] != nil {
					callerOf(ctx).report(Progress{Done: r.finished.Add(1), Total: int64(len(r.hosts)), Unit: "hosts"})
				}
			})
		}
		running.Wait()
		if r.stopped() || ctx.Err() != nil {
			return
		}
	}
}

func (r *fanOutRun) stopped() bool {
	return r.request.MaxFailures != nil && r.failures.Load() >= int64(max(*r.request.MaxFailures, 1))
}

// skips is true once no further host may begin. A batch is one step of a
// rolling run, and failures do not leave it half done.
func (r *fanOutRun) skips(ctx context.Context) bool {
	return ctx.Err() != nil || r.request.Batch == 0 && r.stopped()
}

// runHost takes one host through the gate, from its login on. It returns nil if
// the run stopped before the host's turn.
func (r *fanOutRun) runHost(ctx context.Context, h *host) *HostResult {
	var stdout, stderr maphash.Hash
	stdout.SetSeed(r.seed)
	stderr.SetSeed(r.seed)
	var hasSlot, skipped bool
	result, err := gateHost(ctx, r.fleet, h, r.op, func(ctx context.Context, c *call) (runner.Result, error) {
		_, release, err := r.fleet.hold(ctx, h)
		if err != nil {
			return runner.Result{}, err
		}
		defer release()
		select {
		case r.jobSlots <- struct{}{}:
			hasSlot = true
		case <-ctx.Done():
		}
		if skipped = r.skips(ctx); skipped {
			return runner.Result{}, runner.Errorf(runner.Cancelled, "nothing ran: the run stopped before this host's turn")
		}
		capture := runner.NewCapture(h.MaxOutputBytes)
		errorOutput := capture.Stderr
		if r.request.MergeStreams {
			errorOutput = capture.Stdout
		}
		return c.execute(ctx, execution{
			capture, io.MultiWriter(capture.Stdout, &stdout), io.MultiWriter(errorOutput, &stderr), r.request.Timeout,
		})
	})
	// The next host gets the slot only once this one's failure is counted.
	if hasSlot {
		defer func() { <-r.jobSlots }()
	}
	if skipped {
		return nil
	}
	out := &HostResult{Host: h.Alias, Result: result, Err: runner.AsError(err), digest: [2]uint64{stdout.Sum64(), stderr.Sum64()}}
	if out.Err != nil && out.Err.Partial != nil {
		out.Result = *out.Err.Partial
	}
	if out.Failed() {
		r.failures.Add(1)
	}
	return out
}
