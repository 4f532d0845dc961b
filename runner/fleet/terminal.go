package fleet

import (
	"context"
	"io"
	"strings"

	"hostmux/runner"
	"hostmux/runner/job"
	"hostmux/runner/lane"
	"hostmux/runner/shell"
)

// A terminal is a command with a pty, on a session of its own.
type terminal struct {
	id job.ID
	// host is where it runs, though its alias may since lead elsewhere.
	host    *host
	record  job.Record
	session *job.Session
	process shell.JobProcess
	hangUp  context.CancelCauseFunc
}

func (c *call) openTerminal(ctx context.Context, record job.Record) (SpawnResult, error) {
	if c.host.RawShell {
		return SpawnResult{}, c.needsShell("pty")
	}
	t := &terminal{id: job.NewID(c.host.Alias, job.Terminal), host: c.host, record: record}
	t.record.ID = t.id.String()
	var process runner.Process
	var release func()
	var pool *lane.Pool
	err := c.fleet.withLogin(ctx, c.host, func(l *login) (err error) {
		if process, t.process, err = c.startTerminal(ctx, l.pool); err == nil {
			pool, release = l.pool, c.fleet.links.retain(l)
		}
		return err
	})
	if err != nil {
		return SpawnResult{}, err
	}

	f := c.fleet
	life, hangUp := context.WithCancelCause(f.life)
	t.session, t.hangUp = job.NewSession(linkedProcess{process, pool}), hangUp
	f.jobs.add(t.id, t)
	run := func() {
		t.session.Run(life)
		hangUp(nil)
		release()
		f.jobs.retire(t.id)
	}
	if !f.spawn(run) {
		run()
		return SpawnResult{}, context.Canceled
	}
	if c.op.Sudo {
		if err := c.sudoRefusal(ctx, t.session, t.process); err != nil {
			f.jobs.forget(t.id)
			return SpawnResult{}, err
		}
	}
	return SpawnResult{JobID: t.record.ID, Note: "A terminal ends when hostmux stops or the connection drops."}, nil
}

// startTerminal speaks to job_terminal.sh, and leaves the command's output unread.
func (c *call) startTerminal(ctx context.Context, pool *lane.Pool) (runner.Process, shell.JobProcess, error) {
	supervisor, command := shell.SuperviseTerminal(c.command())
	ctx, cancel := context.WithTimeout(ctx, c.host.ConnectTimeout+c.host.Timeout)
	defer cancel()
	process, err := pool.OpenTerminal(ctx, supervisor, job.TerminalSize())
	if err != nil {
		return nil, shell.JobProcess{}, err
	}
	stop := context.AfterFunc(ctx, func() { _ = process.Close() })
	defer stop()

	said := readLine(process.Stdout())
	remote, announced := shell.ParseTerminalProcess(said)
	if announced {
		_, _ = io.WriteString(process.Stdin(), command) // A broken stream shows in the read.
		if readLine(process.Stdout()) != "" && stop() {
			return process, remote, nil
		}
	}
	defer process.Close()
	rest, _ := io.ReadAll(io.LimitReader(process.Stdout(), 4<<10))
	_ = process.Stdin().Close()
	said = strings.ReplaceAll(said+string(rest), "\r", "")
	status, err := process.Wait()
	switch {
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case err == nil:
		if err = supervisor.StartFailure(status, said); err == nil {
			err = shell.Failure("open a terminal", said).WithHint("The host must allow a pty, and have stty")
		}
	}
	return nil, remote, err
}

// readLine reads nothing past the newline, which it includes.
func readLine(source io.Reader) string {
	var line []byte
	for next := make([]byte, 1); next[0] != '\n' && len(line) < 4<<10; line = append(line, next[0]) {
		if _, err := io.ReadFull(source, next); err != nil {
			break
		}
	}
	return string(line)
}

// A linkedProcess does not pass the status of an ssh that ended with its link
// for the command's.
type linkedProcess struct {
	runner.Process
	pool *lane.Pool
}

func (p linkedProcess) Wait() (int, error) {
	status, err := p.Process.Wait()
	if status != 0 && isClosed(p.pool.Done()) {
		err = runner.Errorf(runner.ConnectionLost, "the connection ended, and the terminal with it")
	}
	return status, err
}

func (t *terminal) entry() job.Entry { return job.Entry{Record: t.record, State: t.session.State()} }

func (t *terminal) log(*call) job.Log { return t.session }

func (t *terminal) feed(_ context.Context, _ *call, request SendStdinRequest) (SendStdinResult, error) {
	const enter, endOfInput = "\r", "\x04"
	keys := strings.NewReplacer("\r\n", enter, "\n", enter).Replace(request.Data)
	if request.Newline {
		keys += enter
	}
	size := len(keys)
	if request.CloseStdin {
		// On an unfinished line, the first only hands that line over.
		if keys != "" && !strings.HasSuffix(keys, enter) {
			keys += endOfInput
		}
		keys += endOfInput
	}
	if !t.session.Type(keys) {
		return SendStdinResult{}, inputBacklog(request.JobID)
	}
	return SendStdinResult{Bytes: size, StdinClosed: request.CloseStdin}, nil
}

func (t *terminal) signal(ctx context.Context, c *call, name string) error {
	// As a key, INT reaches only the program in the foreground.
	if !t.session.State().StillRunning || name == "INT" && t.session.Type("\x03") {
		return nil
	}
	there := *c
	there.host = t.host
	err := there.signalProcess(ctx, t.process, name)
	if err != nil && name == "KILL" {
		t.hangUp(runner.Errorf(runner.Cancelled, "the terminal was hung up, as KILL could not be sent: %s", runner.AsError(err).Message))
		return nil
	}
	return err
}

func (t *terminal) remove(_ context.Context, c *call) error {
	c.fleet.jobs.forget(t.id)
	return nil
}
