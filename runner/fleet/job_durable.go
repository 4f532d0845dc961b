package fleet

import (
	"context"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"hostmux/runner"
	"hostmux/runner/job"
	"hostmux/runner/lane"
	"hostmux/runner/shell"
)

const (
	// remotePause is the longest between two looks at a job on a host. Each look
	// takes a lane only for a few milliseconds.
	remotePause = 200 * time.Millisecond
	// sudoWait covers sudo's delay after a wrong password.
	sudoWait = 10 * time.Second
)

// A durableJob runs detached on its host.
type durableJob struct {
	id      job.ID
	found   job.Entry
	process *shell.JobProcess
}

func (c *call) spawnDurable(ctx context.Context, record job.Record) (SpawnResult, error) {
	id := job.NewID(c.host.Alias, job.Durable)
	record.ID = id.String()
	script, input := shell.SpawnJob(shell.JobLaunch{
		Name: id.Directory(), Record: record.Encode(), Command: c.command(),
		LineWidth: job.LineWidth(c.host.MaxOutputBytes), SegmentBytes: job.SegmentBytes, SegmentLimit: job.SegmentLimit,
	})
	stderr := runner.NewOutput(4 << 10)
	var exit lane.Exit
	sent := false
	err := c.withShell(ctx, func(pool *lane.Pool) (err error) {
		exit, err = pool.Run(ctx, lane.Request{Invocation: script, Stdin: input, Stdout: io.Discard, Stderr: stderr, Timeout: c.host.Timeout})
		sent = !errors.Is(err, lane.ErrNotStarted)
		return err
	})
	switch {
	case err != nil && sent:
		unsure := *runner.AsError(err)
		unsure.Message += "; if the job started, its id is " + record.ID
		return SpawnResult{}, unsure.WithHint("It was not repeated. Tail that id before you start it again: NOT_FOUND means that it never ran")
	case err != nil:
		return SpawnResult{}, err
	case exit.Status != 0:
		if err := script.StartFailure(exit.Status, stderr.String()); err != nil {
			return SpawnResult{}, err
		}
		return SpawnResult{}, shell.Failure("start the job", stderr.String()).
			WithHint("Nothing ran. A job needs POSIX tools, and a private directory in the home or in /tmp")
	}
	if c.op.Sudo {
		// Whatever goes wrong in looking, the job has started and its id is the answer.
		if started, err := c.findDurable(ctx, id); err == nil && started.process != nil {
			if err := c.sudoRefusal(ctx, started.log(c), *started.process); err != nil {
				_ = started.remove(ctx, c) // It expires in any case.
				return SpawnResult{}, err
			}
		}
	}
	return SpawnResult{JobID: record.ID}, nil
}

// sudoRefusal watches a job until sudo has started its command, and returns an
// error only if the job ended for certain without running it.
func (c *call) sudoRefusal(ctx context.Context, log job.Log, process shell.JobProcess) error {
	probe := shell.SignalJob(shell.JobSignal{Name: "0", Process: process, UnderSudo: true})
	looks := map[string]int{}
	for started := time.Now(); time.Since(started) < sudoWait && job.Pause(ctx, started, log.Pause()) == nil; {
		page, err := job.Tail(ctx, log, job.Query{MaxLines: 20, MaxBytes: 16 << 10})
		if err != nil {
			break
		}
		// sudo itself prints only to stderr, which a terminal does not tell apart.
		if page.Screen == nil && slices.ContainsFunc(page.Lines, func(line job.Line) bool { return line.Stream == job.Stdout }) {
			break
		}
		if page.ExitStatus != nil {
			var said strings.Builder
			for _, line := range page.Lines {
				said.WriteString(line.Text + "\n")
			}
			if page.Screen != nil {
				said.WriteString(*page.Screen)
			}
			return c.command().StartFailure(*page.ExitStatus, said.String())
		}
		// sudo's helper for the password does not last three looks; a command does.
		output, err := c.asAccount().tryScript(ctx, probe, nil)
		eldest, _, _ := strings.Cut(strings.TrimSpace(string(output.stdout)), " ")
		if looks[eldest]++; err != nil || eldest != "" && looks[eldest] == 3 {
			break
		}
	}
	return nil
}

// asAccount is the call without sudo. A job's state is the account's, whoever
// its command runs as.
func (c *call) asAccount() *call {
	plain := *c
	plain.op.Sudo = false
	return &plain
}

// jobScript runs a script on one job's directory.
func (c *call) jobScript(ctx context.Context, id job.ID, action string, script shell.Invocation, stdin []byte) ([]byte, error) {
	stdout, err := c.asAccount().script(ctx, action+" job "+id.String(), script, stdin)
	if err == nil && shell.JobIsMissing(stdout) {
		err = id.NotFound()
	}
	return stdout, err
}

func (c *call) findDurable(ctx context.Context, id job.ID) (durableJob, error) {
	stdout, err := c.jobScript(ctx, id, "find", shell.DescribeJob(id.Directory()), nil)
	if err != nil {
		return durableJob{}, err
	}
	report := shell.ParseJob(stdout)
	record, err := job.DecodeRecord(report.Record)
	if err == nil && record.ID != id.String() {
		err = id.NotFound()
	}
	return durableJob{id, job.Entry{Record: record, State: durableState(report.State)}, report.Process}, err
}

func durableState(reported string) job.State {
	if status, err := strconv.Atoi(reported); err == nil {
		return job.StateExited(status)
	}
	if reported == string(job.Running) {
		return job.StateRunning()
	}
	return job.State{Status: job.Lost, Reason: "its supervisor vanished without an exit status, as in a reboot"}
}

func (d durableJob) entry() job.Entry { return d.found }

func (d durableJob) log(c *call) job.Log { return durableLog{c, d.id} }

func (d durableJob) feed(ctx context.Context, c *call, request SendStdinRequest) (SendStdinResult, error) {
	data := []byte(request.Data)
	if request.Newline {
		data = append(data, '\n')
	}
	script := shell.FeedJob(d.id.Directory(), shell.JobInput{Size: len(data), Close: request.CloseStdin})
	stdout, err := c.jobScript(ctx, d.id, "send input to", script, data)
	if err != nil {
		return SendStdinResult{}, err
	}
	switch strings.TrimSpace(string(stdout)) {
	case "ended":
		err = jobEnded(request.JobID)
	case "closed":
		err = invalid("the input of job %s has been closed", d.id).WithHint("Start the command again to give it more")
	case "full":
		err = inputBacklog(request.JobID)
	default:
		return SendStdinResult{Bytes: len(data), StdinClosed: request.CloseStdin}, nil
	}
	return SendStdinResult{}, err
}

// signal also reaches what an ended command left holding its streams, since
// the supervisor stays for that.
func (d durableJob) signal(ctx context.Context, c *call, name string) error {
	if d.process == nil || d.found.State.Status == job.Lost {
		return nil
	}
	return c.signalProcess(ctx, *d.process, name)
}

// signalProcess runs under sudo if the job does.
func (c *call) signalProcess(ctx context.Context, process shell.JobProcess, name string) error {
	script := shell.SignalJob(shell.JobSignal{Name: name, Process: process, UnderSudo: c.op.Sudo})
	output, err := c.tryScript(ctx, script, nil)
	if err == nil && output.status != 0 {
		return shell.Failure("signal the job", output.stderr).WithHint("Its processes may belong to another account; end them with sudo and kill")
	}
	return err
}

func (d durableJob) remove(ctx context.Context, c *call) error {
	_, err := c.jobScript(ctx, d.id, "remove", shell.RemoveJob(d.id.Directory()), nil)
	return err
}

type durableLog struct {
	call *call
	id   job.ID
}

func (durableLog) Pause() time.Duration { return remotePause }

func (l durableLog) Read(ctx context.Context, after int64, limit int) (job.Excerpt, error) {
	script := shell.ReadJob(l.id.Directory(), after, limit)
	stdout, err := l.call.jobScript(ctx, l.id, "read", script, nil)
	if runner.HasCode(err, runner.ConnectionLost) {
		return job.Excerpt{}, runner.Errorf(runner.ConnectionLost, "the connection was lost while job %s was being read", l.id).
			WithHint("The job is not affected. Tail it again from the same line")
	} else if err != nil {
		return job.Excerpt{}, err
	}
	log, ok := shell.ParseJobLog(stdout)
	if !ok {
		return job.Excerpt{}, runner.Errorf(runner.OperationFailed, "the state of job %s is damaged", l.id).WithHint("Remove the job")
	}
	return job.Excerpt{State: durableState(log.State), Total: log.Total, Dropped: log.Dropped, Stored: log.Stored, Unfinished: log.Unfinished}, nil
}
