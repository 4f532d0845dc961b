package fleet

import (
	"context"
	"errors"

	"hostmux/runner"
)

// A Caller is who asks for an operation. Its zero value can approve nothing
// and hears of no progress.
type Caller struct {
	// Tool is the name that history records, such as "ssh_exec" or "cli".
	Tool string
	// Approve puts a question to the person, and returns nil only for a yes.
	// It is called at most once for each operation, before anything runs. The
	// question names all that a yes covers.
	Approve func(ctx context.Context, question string) error
	// Progress may be called often, and from several goroutines.
	Progress func(Progress)
}

// ErrApprovalPending is what Approve returns when the answer will come with a
// repeat of the call. The operation returns it too, having done and recorded
// nothing.
var ErrApprovalPending = errors.New("the person has yet to answer")

// Progress says how far a long operation has come.
type Progress struct {
	// Total is 0 where it is not known.
	Done, Total int64
	// Unit is "hosts" or "bytes".
	Unit string
}

type callerKey struct{}

// WithCaller returns a context in which operations are done for caller.
func WithCaller(ctx context.Context, caller Caller) context.Context {
	return context.WithValue(ctx, callerKey{}, caller)
}

func callerOf(ctx context.Context) Caller {
	caller, _ := ctx.Value(callerKey{}).(Caller)
	return caller
}

func (c Caller) report(progress Progress) {
	if c.Progress != nil {
		c.Progress(progress)
	}
}

func (c Caller) approve(ctx context.Context, question string) error {
	if c.Approve == nil {
		return runner.Errorf(runner.ApprovalRequired, "this needs a person's approval, and there is no way to ask for it here; nothing ran").
			WithHint("Use a terminal or an MCP client that supports elicitation")
	}
	return c.Approve(ctx, question)
}
