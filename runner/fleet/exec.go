package fleet

import (
	"cmp"
	"context"
	"io"
	"strings"
	"time"

	"hostmux/runner"
	"hostmux/runner/lane"
	"hostmux/runner/policy"
)

// An ExecRequest is one command for one host.
type ExecRequest struct {
	// Host may be empty where there is only one.
	Host    string
	Command string
	Dir     string
	Env     map[string]string
	Stdin   string
	Sudo    bool
	// Timeout is the host's if zero.
	Timeout time.Duration
	// Wait, if not zero, is how long the call waits before it answers with the
	// output so far and a job's id. The command runs on until Timeout. It
	// implies Keep.
	Wait time.Duration
	// Keep has output that was cut stay available under a job's id.
	Keep bool
}

func (r ExecRequest) operation() operation {
	return operation{
		Operation: policy.Operation{Kind: policy.Exec, Command: r.Command, Sudo: r.Sudo},
		dir:       r.Dir, env: r.Env, stdin: r.Stdin,
	}
}

// An ExecResult is a command that ran, whatever its exit code, or still runs.
type ExecResult struct {
	runner.Result
	StillRunning bool   `json:"still_running,omitempty"`
	JobID        string `json:"job_id,omitempty"`
	// Hint says what may explain the exit code.
	Hint string `json:"hint,omitempty"`
}

// Exec runs a command. An error after it started carries its partial output.
func (f *Fleet) Exec(ctx context.Context, request ExecRequest) (ExecResult, error) {
	if request.Wait > 0 {
		return f.execWaiting(ctx, request)
	}
	return gate(ctx, f, request.Host, request.operation(), func(ctx context.Context, c *call) (ExecResult, error) {
		if request.Keep {
			return c.newKeptRun(request).run(ctx, c)
		}
		capture := runner.NewCapture(c.host.MaxOutputBytes)
		result, err := c.execute(ctx, execution{capture, capture.Stdout, capture.Stderr, request.Timeout})
		return ExecResult{Result: result, Hint: c.explain(result)}, err
	})
}

// An execution says where a command's output goes, and how long it may take.
type execution struct {
	// capture makes the result. The writers feed it, and may feed more.
	capture        runner.Capture
	stdout, stderr io.Writer
	timeout        time.Duration
}

// execute runs the call's command to its end.
func (c *call) execute(ctx context.Context, e execution) (runner.Result, error) {
	request := lane.Request{
		Invocation: c.command(), Stdin: []byte(c.op.stdin), Stdout: e.stdout, Stderr: e.stderr,
		Timeout: cmp.Or(e.timeout, c.host.Timeout),
	}
	run := (*lane.Pool).Run
	if c.host.RawShell {
		if request.Dir != "" || len(request.Env) > 0 || request.Sudo != nil {
			return runner.Result{}, c.needsShell("a working directory, env or sudo")
		}
		run = (*lane.Pool).RunRaw
	}
	var exit lane.Exit
	var started time.Time
	err := c.fleet.withLogin(ctx, c.host, func(l *login) (err error) {
		started = time.Now()
		exit, err = run(l.pool, ctx, request)
		return err
	})
	if started.IsZero() {
		return runner.Result{}, err
	}

	result := e.capture.Result()
	result.DurationMS = time.Since(started).Milliseconds()
	c.outcome.Stdout, c.outcome.Stderr = result.Stdout, result.Stderr
	// A command that printed has run, whatever its stderr resembles.
	if err == nil && result.Stdout == "" {
		err = request.StartFailure(exit.Status, result.Stderr)
		// Only sudo's refusal needs the output beside it, to show whose it is.
		if err != nil && !runner.HasCode(err, runner.SudoFailed) {
			return runner.Result{}, err
		}
	}
	if err != nil {
		failure := *runner.AsError(err)
		failure.Partial = &result
		return runner.Result{}, &failure
	}
	result.ExitCode, result.Signal = &exit.Status, exit.Signal
	c.outcome.ExitCode = result.ExitCode
	return result, nil
}

func (c *call) explain(result runner.Result) string {
	if result.ExitCode == nil || *result.ExitCode != 127 || c.host.LoginShell || c.host.RawShell || !strings.Contains(result.Stderr, "not found") {
		return ""
	}
	return `If only a login file such as .profile puts the program on PATH, give its full path, or set "loginShell": true for this host.`
}
