package fleet

import (
	"cmp"
	"context"
	"errors"

	"hostmux/runner"
	"hostmux/runner/history"
	"hostmux/runner/policy"
)

// A call is an operation that the gate has let through.
type call struct {
	fleet    *Fleet
	host     *host
	op       operation
	decision policy.Decision
	// outcome is what history gets. The gate adds any error, and the status if none is set.
	outcome history.Outcome
}

// gate is the one way to a host. It finds the host, checks the operation,
// records it, and only then calls run.
func gate[T any](ctx context.Context, f *Fleet, alias string, op operation, run func(context.Context, *call) (T, error)) (T, error) {
	h, err := f.roster.Load().find(alias)
	if err != nil {
		var none T
		return none, err
	}
	return gateHost(ctx, f, h, op, run)
}

func gateHost[T any](ctx context.Context, f *Fleet, h *host, op operation, run func(context.Context, *call) (T, error)) (result T, err error) {
	c := &call{fleet: f, host: h, op: op}
	if err = f.survive(func() error { return c.admit(ctx) }); errors.Is(err, ErrApprovalPending) {
		return result, err
	}
	record := f.history.Begin(history.Start{
		Host: h.Alias, Tool: callerOf(ctx).Tool, Operation: string(op.Kind),
		Command: op.Command, Path: op.path, Sudo: op.Sudo,
	})
	if err == nil {
		err = f.survive(func() (err error) {
			result, err = run(ctx, c)
			return err
		})
	}
	record.Finish(conclude(c.outcome, err))
	if err != nil {
		return result, runner.AsError(err)
	}
	return result, nil
}

func (c *call) admit(ctx context.Context) (err error) {
	if c.decision, err = c.host.check(c.op); err != nil || c.decision.Verdict != policy.MustAsk {
		return err
	}
	if c.op.approval != nil {
		return c.op.approval()
	}
	return callerOf(ctx).approve(ctx, c.op.question(c.host.title()))
}

// refuse records an operation that failed before there was anything for the
// gate to check.
func (f *Fleet) refuse(ctx context.Context, start history.Start, err error) error {
	start.Tool = callerOf(ctx).Tool
	f.history.Begin(start).Finish(conclude(history.Outcome{}, err))
	return runner.AsError(err)
}

func conclude(outcome history.Outcome, err error) history.Outcome {
	outcome.Status = cmp.Or(outcome.Status, history.Success)
	if outcome.ExitCode != nil && *outcome.ExitCode != 0 {
		outcome.Status = history.Error
	}
	if err == nil {
		return outcome
	}
	coded := runner.AsError(err)
	outcome.Error = string(coded.Code) + ": " + coded.Message
	switch coded.Code {
	case runner.PolicyDenied, runner.ApprovalRequired:
		outcome.Status = history.Denied
	case runner.CommandTimeout:
		outcome.Status = history.Timeout
	default:
		outcome.Status = history.Error
	}
	return outcome
}
