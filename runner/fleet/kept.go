package fleet

import (
	"context"
	"io"
	"slices"
	"sync"
	"time"

	"hostmux/runner"
	"hostmux/runner/job"
)

// A keptCommand is a command whose output is in the state directory.
type keptCommand struct {
	id    job.ID
	found job.Entry
	// keeper and end are set while this process runs the command.
	keeper *job.Keeper
	end    context.CancelCauseFunc
}

// An execAnswer is what a call to Exec returns.
type execAnswer struct {
	result ExecResult
	err    error
}

// A keptRun is an Exec whose output may outlast the call.
type keptRun struct {
	request ExecRequest
	capture runner.Capture
	keeper  *job.Keeper
}

func (c *call) newKeptRun(request ExecRequest) keptRun {
	limit := c.host.MaxOutputBytes
	return keptRun{request, runner.NewCapture(limit), c.fleet.kept.NewKeeper(c.host.Alias, c.jobRecord(), limit)}
}

// run executes the command, and gives a job's id where the output was kept.
func (k keptRun) run(ctx context.Context, c *call) (ExecResult, error) {
	stdout, stderr := k.keeper.Writers()
	result, err := c.execute(ctx, execution{
		k.capture, io.MultiWriter(k.capture.Stdout, stdout), io.MultiWriter(k.capture.Stderr, stderr), k.request.Timeout,
	})
	var state job.State
	if err != nil {
		state = job.StateFailed(err)
	} else {
		state = job.StateExited(*result.ExitCode)
	}
	id, keepErr := k.keeper.Finish(state)
	if err != nil && id != "" {
		failure := runner.AsError(err)
		return ExecResult{JobID: id}, failure.WithHint("%s", joinSentences(failure.Hint, "All that it printed is kept as job "+id))
	}
	answer := ExecResult{Result: result, JobID: id, Hint: c.explain(result)}
	if keepErr != nil && result.OmittedBytes > 0 {
		answer.Hint = "The omitted output could not be kept: " + keepErr.Error()
	}
	return answer, err
}

func joinSentences(first, second string) string {
	if first == "" {
		return second
	}
	return first + ". " + second
}

// execWaiting passes the gate in a goroutine of its own, so that the command and
// its entry in history can go on after the call has been answered.
func (f *Fleet) execWaiting(ctx context.Context, request ExecRequest) (ExecResult, error) {
	life, end := context.WithCancelCause(context.WithoutCancel(ctx))
	detach := context.AfterFunc(ctx, func() { end(context.Cause(ctx)) })
	if ctx.Err() != nil {
		end(context.Cause(ctx))
	}
	// The first answer is the call's.
	answers := make(chan execAnswer, 2)
	work := func() {
		defer end(nil)
		defer detach()
		defer context.AfterFunc(f.life, func() { end(runner.Errorf(runner.Cancelled, "hostmux stopped")) })()
		result, err := gate(life, f, request.Host, request.operation(), func(ctx context.Context, c *call) (ExecResult, error) {
			// The wait starts once the person has answered, and a host that cannot be
			// reached gives its error rather than a job.
			admitted := time.Now()
			_, release, err := f.hold(ctx, c.host)
			if err != nil {
				return ExecResult{}, err
			}
			defer release()
			k := c.newKeptRun(request)
			started := time.Now()
			var id job.ID
			var handover sync.WaitGroup
			handover.Add(1)
			timer := time.AfterFunc(request.Wait-started.Sub(admitted), func() {
				defer handover.Done()
				// With nowhere to keep the output, the call waits for the end.
				var err error
				if id, err = k.keeper.Spill(); err != nil || !detach() {
					return
				}
				record := c.jobRecord()
				f.jobs.add(id, &keptCommand{id, job.Entry{Record: record, State: job.StateRunning()}, k.keeper, end})
				soFar := k.capture.Result()
				soFar.DurationMS = time.Since(started).Milliseconds()
				answers <- execAnswer{result: ExecResult{Result: soFar, StillRunning: true, JobID: id.String()}}
			})
			result, err := k.run(ctx, c)
			if !timer.Stop() {
				handover.Wait()
				f.jobs.forget(id)
			}
			return result, err
		})
		answers <- execAnswer{result, err}
	}
	if !f.spawn(work) {
		detach()
		end(nil)
		return ExecResult{}, runner.AsError(context.Canceled)
	}
	answer := <-answers
	return answer.result, answer.err
}

func (k *keptCommand) entry() job.Entry {
	if k.keeper != nil {
		return job.Entry{Record: k.found.Record, State: k.keeper.State()}
	}
	return k.found
}

func (k *keptCommand) log(c *call) job.Log {
	if k.keeper != nil {
		return k.keeper.Log()
	}
	return c.fleet.kept.Log(k.id)
}

func (k *keptCommand) feed(context.Context, *call, SendStdinRequest) (SendStdinResult, error) {
	return SendStdinResult{}, runner.Errorf(runner.Unsupported, "%s was started by exec, so its input has ended", k.id).
		WithHint("Spawn a command that needs input later")
}

func (k *keptCommand) signal(_ context.Context, _ *call, name string) error {
	if !k.entry().State.StillRunning {
		return nil
	}
	if k.end == nil {
		return runner.Errorf(runner.Unsupported, "%s belongs to another hostmux process", k.id).
			WithHint("Signal it there, or wait for its timeout")
	}
	if err := needEndingSignal(k.id, name); err != nil {
		return err
	}
	k.end(runner.Errorf(runner.Cancelled, "the command was ended on request"))
	return nil
}

// needEndingSignal is for a job that can only be ended.
func needEndingSignal(id job.ID, name string) error {
	if slices.Contains([]string{"TERM", "KILL", "INT", "HUP", "QUIT"}, name) {
		return nil
	}
	return runner.Errorf(runner.Unsupported, "%s can be ended, but cannot be sent %s", id, name).
		WithHint("Send TERM. Only a spawned job takes other signals")
}

func (k *keptCommand) remove(_ context.Context, c *call) error { return c.fleet.kept.Remove(k.id) }
