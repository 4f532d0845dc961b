package job

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"time"

	"hostmux/runner"
)

// connectionLimit bounds a tunnel's open connections, each of which is a process.
const connectionLimit = 128

// A Tunnel carries a local port's connections to a service. Its Log has a line
// for each connection that failed.
type Tunnel struct {
	listener *net.TCPListener

	mu       sync.Mutex
	failures lineRing
	state    State
}

// Listen takes a port on 127.0.0.1, or any free one for 0. Its caller must call Run.
func Listen(port int) (*Tunnel, error) {
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port})
	if err != nil {
		return nil, runner.Errorf(runner.OperationFailed, "cannot listen on local port %d: %w", port, err).
			WithHint("Choose another local_port, or leave it out to get a free one")
	}
	return &Tunnel{listener: listener, state: StateRunning()}, nil
}

// Port is the local port.
func (t *Tunnel) Port() int { return int(t.listener.Addr().(*net.TCPAddr).AddrPort().Port()) } //nolint:forcetypeassert // A TCP listener has no other kind.

// Run serves connections until ctx ends, whose cause becomes the reason. It
// closes each process that dial returns.
func (t *Tunnel) Run(ctx context.Context, dial func(context.Context) (runner.Process, error)) {
	context.AfterFunc(ctx, func() { _ = t.listener.Close() })
	var connections sync.WaitGroup
	room := make(chan struct{}, connectionLimit)
	for {
		room <- struct{}{}
		conn, err := t.listener.AcceptTCP()
		if errors.Is(err, net.ErrClosed) {
			break
		}
		if err != nil {
			// As when descriptors have run out, which passes.
			t.note(err)
			<-room
			_ = Pause(ctx, time.Time{}, time.Second)
			continue
		}
		connections.Go(func() {
			defer func() { <-room }()
			defer conn.Close()
			process, err := dial(ctx)
			if err == nil {
				err = carry(ctx, conn, process)
			}
			if err != nil && ctx.Err() == nil {
				t.note(err)
				// A reset tells the client that this was no orderly end.
				_ = conn.SetLinger(0)
			}
		})
	}
	connections.Wait()
	t.mu.Lock()
	defer t.mu.Unlock()
	t.state = StateFailed(context.Cause(ctx))
}

// carry passes the end of each direction on, and leaves the other open.
func carry(ctx context.Context, conn *net.TCPConn, process runner.Process) error {
	defer process.Close()
	defer context.AfterFunc(ctx, func() {
		_ = process.Close()
		_ = conn.Close()
	})()
	var upload sync.WaitGroup
	upload.Go(func() {
		_, _ = io.Copy(process.Stdin(), conn)
		_ = process.Stdin().Close()
	})
	_, clientErr := io.Copy(conn, process.Stdout())
	var err error
	if clientErr == nil {
		_ = conn.CloseWrite()
		_, err = process.Wait()
	}
	_ = process.Close()
	_ = conn.SetReadDeadline(time.Now())
	upload.Wait()
	return err
}

func (t *Tunnel) note(err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.failures.add(stderrTag, fmt.Sprintf("%s %s", time.Now().Format(time.RFC3339), strings.ReplaceAll(err.Error(), "\n", " ")))
}

// State is running until Run has returned.
func (t *Tunnel) State() State {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.state
}

// Pause implements Log.
func (*Tunnel) Pause() time.Duration { return localPause }

// Read implements Log.
func (t *Tunnel) Read(_ context.Context, after int64, limit int) (Excerpt, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	excerpt := t.failures.read(after, limit)
	excerpt.State = t.state
	return excerpt, nil
}
