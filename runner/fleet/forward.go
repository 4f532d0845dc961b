package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"time"

	"hostmux/runner"
	"hostmux/runner/job"
	"hostmux/runner/lane"
	"hostmux/runner/policy"
)

// probeWait is how long a new forward waits to hear that its service refuses.
const probeWait = 2 * time.Second

// A forward is a local port that leads to a service as a host sees it.
type forward struct {
	id     job.ID
	record job.Record
	tunnel *job.Tunnel
	close  context.CancelCauseFunc
}

// Forward listens on 127.0.0.1 until the job is signalled or removed, the host
// is disconnected, or this process ends. After a dropped link, the next
// connection logs in again.
func (f *Fleet) Forward(ctx context.Context, request ForwardRequest) (ForwardResult, error) {
	request.RemoteHost = cmp.Or(request.RemoteHost, "localhost")
	service := net.JoinHostPort(request.RemoteHost, strconv.Itoa(request.RemotePort))
	op := operation{Operation: policy.Operation{Kind: policy.Forward}, path: service}
	return gate(ctx, f, request.Host, op, func(ctx context.Context, c *call) (ForwardResult, error) {
		if request.RemotePort < 1 || request.RemotePort > 65535 {
			return ForwardResult{}, invalid("remote_port %d is no port", request.RemotePort).WithHint("Give one from 1 to 65535")
		}
		if request.LocalPort < 0 || request.LocalPort > 65535 {
			return ForwardResult{}, invalid("local_port %d is no port", request.LocalPort).WithHint("Give one from 1 to 65535, or leave it out")
		}
		if err := c.probe(ctx, request); err != nil {
			return ForwardResult{}, err
		}
		tunnel, err := job.Listen(request.LocalPort)
		if err != nil {
			return ForwardResult{}, err
		}
		life, end := context.WithCancelCause(f.life)
		w := &forward{id: job.NewID(c.host.Alias, job.Forward), record: c.jobRecord(), tunnel: tunnel, close: end}
		w.record.ID, w.record.Command = w.id.String(), fmt.Sprintf("127.0.0.1:%d -> %s", tunnel.Port(), service)
		c.outcome.Stdout = w.record.ID + " " + w.record.Command
		f.jobs.add(w.id, w)
		run := func() {
			tunnel.Run(life, func(ctx context.Context) (runner.Process, error) {
				if err := c.stillPermitted(); err != nil {
					end(err)
					return nil, err
				}
				return c.dial(ctx, request)
			})
			f.jobs.retire(w.id)
		}
		if !f.spawn(run) {
			run()
			return ForwardResult{}, context.Canceled
		}
		return ForwardResult{JobID: w.record.ID, LocalPort: tunnel.Port()}, nil
	})
}

// closeForwards keeps a host's forwards from logging in again.
func (f *Fleet) closeForwards(alias string) {
	for _, local := range f.jobs.all() {
		if w, isForward := local.(*forward); isForward && w.id.Host == alias {
			w.close(runner.Errorf(runner.Cancelled, "%s was disconnected", alias))
		}
	}
}

// stillPermitted checks the call against the config as it is now.
func (c *call) stillPermitted() error {
	now, err := c.fleet.roster.Load().find(c.host.Alias)
	if err != nil {
		return err
	}
	if now.connection != c.host.connection {
		return runner.Errorf(runner.Cancelled, "the settings for reaching %s have changed", c.host.Alias)
	}
	_, err = now.check(c.op)
	return err
}

// dial connects to the service, and holds the login until the process is closed.
func (c *call) dial(ctx context.Context, request ForwardRequest) (process runner.Process, err error) {
	err = c.fleet.withLogin(ctx, c.host, func(l *login) error {
		dialer, ok := l.link.(runner.Dialer)
		if !ok {
			return runner.Errorf(runner.Unsupported, "%s is of type %s, which cannot forward ports", c.host.Alias, c.host.Type).
				WithHint("A service in WSL is usually reachable on localhost as it is")
		}
		dialed, err := dialer.Dial(ctx, request.RemoteHost, request.RemotePort)
		if runner.HasCode(err, runner.ConnectionLost) {
			return lane.ErrNotStarted
		} else if err == nil {
			process = heldProcess{dialed, c.fleet.links.retain(l)}
		}
		return err
	})
	return process, err
}

type heldProcess struct {
	runner.Process
	release func()
}

func (p heldProcess) Close() error {
	defer p.release()
	return p.Process.Close()
}

// probe makes one empty connection. Only a refusal is ever announced, so a
// service that neither speaks nor hangs up passes after probeWait.
func (c *call) probe(ctx context.Context, request ForwardRequest) error {
	process, err := c.dial(ctx, request)
	if err != nil {
		return err
	}
	defer process.Close()
	waiting, cancel := context.WithTimeout(ctx, probeWait)
	defer cancel()
	stop := context.AfterFunc(waiting, func() { _ = process.Close() })
	_ = process.Stdin().Close()
	if _, err = process.Stdout().Read(make([]byte, 1)); errors.Is(err, io.EOF) {
		if _, err = process.Wait(); stop() {
			return err
		}
	}
	return context.Cause(ctx)
}

func (w *forward) entry() job.Entry { return job.Entry{Record: w.record, State: w.tunnel.State()} }

func (w *forward) log(*call) job.Log { return w.tunnel }

func (w *forward) feed(context.Context, *call, SendStdinRequest) (SendStdinResult, error) {
	return SendStdinResult{}, runner.Errorf(runner.Unsupported, "%s is a forward, which takes no input", w.id).
		WithHint("Connect to 127.0.0.1:%d instead", w.tunnel.Port())
}

func (w *forward) signal(_ context.Context, _ *call, name string) error {
	if err := needEndingSignal(w.id, name); err != nil {
		return err
	}
	w.close(runner.Errorf(runner.Cancelled, "the forward was closed"))
	return nil
}

func (w *forward) remove(_ context.Context, c *call) error {
	c.fleet.jobs.forget(w.id)
	return nil
}
