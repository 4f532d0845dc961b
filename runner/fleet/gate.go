package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"hostmux/runner"
	"hostmux/runner/history"
	"hostmux/runner/policy"
	"hostmux/runner/shell"
)

// commandLimit stays below the 128 KiB that Linux allows one argument.
const commandLimit = 120 << 10

// An operation is what the gate checks and records.
type operation struct {
	policy.Operation
	// path is the remote path, or the job's id, that history shows.
	path string
	// dir and env are what a command starts with. Setting env sets Env.
	dir string
	env map[string]string
	// stdin is shown to the person who is asked to approve.
	stdin string
	// approval, if set, stands in for asking the person.
	approval func() error
}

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
	if err = c.admit(ctx); errors.Is(err, ErrApprovalPending) {
		return result, err
	}
	record := f.history.Begin(history.Start{
		Host: h.Alias, Tool: callerOf(ctx).Tool, Operation: string(op.Kind),
		Command: op.Command, Path: op.path, Sudo: op.Sudo,
	})
	if err == nil {
		result, err = run(ctx, c)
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
	return callerOf(ctx).approve(ctx, c.op.question(c.host.Alias))
}

// check does no I/O. The error is nil unless the operation must not run.
func (h *host) check(op operation) (policy.Decision, error) {
	if err := op.validate(h); err != nil {
		return policy.Decision{Verdict: policy.Denied, Reason: runner.AsError(err).Message}, err
	}
	op.Env = op.Env || len(op.env) > 0
	op.Stdin = op.Stdin || op.stdin != ""
	decision := h.Rules.Check(op.Operation)
	if decision.Verdict != policy.Denied && decision.Parsed && h.RawShell && !isPlainCommand(op.Command) {
		decision = policy.Decision{
			Verdict: policy.Denied, Part: op.Command, Rule: `shell "raw"`,
			Reason:  "the host's shell may not read quotes, operators or other special characters as the rules did",
			Instead: "Send one command of plain words",
		}
	}
	return decision, decision.Err()
}

// isPlainCommand is true for a line that cmd.exe, PowerShell, a device's CLI
// and sh all split into the same words.
func isPlainCommand(command string) bool {
	return !strings.ContainsFunc(command, func(r rune) bool {
		return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(" ./:_=+-", r)
	})
}

func (op operation) validate(h *host) error {
	for _, field := range [][2]string{{"command", op.Command}, {"path", op.path}, {"the working directory", op.dir}} {
		if strings.ContainsRune(field[1], 0) {
			return invalid("%s holds a NUL character", field[0]).WithHint("Remove it: no command line or path can hold one")
		}
	}
	for name, value := range op.env {
		if !shell.IsVariableName(name) || strings.ContainsRune(value, 0) {
			return invalid("env has the unusable variable %q", name).
				WithHint("A name is letters, digits and _, not starting with a digit; a value holds no NUL")
		}
	}
	if op.Kind != policy.Exec && op.Kind != policy.Spawn {
		return nil
	}
	switch length := utf8.RuneCountInString(op.Command); {
	case strings.TrimSpace(op.Command) == "":
		return invalid("command is empty").WithHint("Give the command line to run")
	case h.MaxChars > 0 && length > h.MaxChars:
		return runner.Errorf(runner.CommandTooLong, "the command has %d characters, and maxChars for %s is %d", length, h.Alias, h.MaxChars).
			WithHint("Write it to a file and run that, or have the operator raise maxChars")
	case len(op.Command) > commandLimit:
		return runner.Errorf(runner.TooLarge, "the command has %d bytes, and the limit is %d", len(op.Command), commandLimit).
			WithHint("Write it to a file and run that, or pass the data as stdin")
	}
	return nil
}

func invalid(format string, args ...any) *runner.Error {
	return runner.Errorf(runner.InvalidArgument, format, args...)
}

// question shows all that the person would be agreeing to.
func (op operation) question(hosts string) string {
	command := op.Command
	if op.Sudo {
		command = "sudo " + command
	}
	question := fmt.Sprintf("Run this command on %s?\n\n%s", hosts, visible(command))
	if op.dir != "" {
		question += "\n\nDirectory: " + visible(op.dir)
	}
	for _, name := range slices.Sorted(maps.Keys(op.env)) {
		question += "\n\nEnvironment: " + visible(name+"="+op.env[name])
	}
	if op.stdin != "" {
		question += fmt.Sprintf("\n\nInput (%d bytes): %s", len(op.stdin), visible(runner.CutEnd(op.stdin, 2000)))
	}
	return question
}

// visible spells out text that could otherwise hide part of itself on a screen.
func visible(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) && r != '\n' && r != '\t' }) {
		return strconv.Quote(text)
	}
	return text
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

// Check gives the decision that a command would meet on a host, and runs nothing.
func (f *Fleet) Check(request ExecRequest) (policy.Decision, error) {
	h, err := f.roster.Load().find(request.Host)
	if err != nil {
		return policy.Decision{}, err
	}
	decision, _ := h.check(request.operation()) // The error only restates the decision.
	return decision, nil
}
