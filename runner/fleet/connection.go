package fleet

import (
	"context"
	"errors"
	"slices"
	"sync"

	"hostmux/runner"
	"hostmux/runner/lane"
)

// idleConnectionLimit is how many connections stay open with nothing to do.
// Past it, the one that has been idle longest closes.
const idleConnectionLimit = 256

// A connection is a host's place for a login. Its fields belong to the mutex of
// the fleet's connections.
type connection struct {
	current *login
	// obsolete is set once the config no longer leads here.
	obsolete bool
}

// A login is one attempt to connect and, if that succeeds, the link's life.
// Calls that arrive during the attempt share it and its failure.
type login struct {
	owner *connection
	// close ends the attempt or the link, and closed tells when that is done.
	close  context.CancelFunc
	closed chan struct{}
	// settled is closed once pool and link, or err, are set.
	settled chan struct{}
	pool    *lane.Pool
	link    runner.Link
	err     error

	// These belong to the mutex of the fleet's connections.
	users int
	open  bool
}

// connections keeps count of who uses which login.
type connections struct {
	idleLimit int

	mu sync.Mutex
	// idle holds the open logins with no user, longest idle first.
	idle []*login
}

func (c *connections) isOpen(conn *connection) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return conn.current != nil && conn.current.open
}

// drop has the next call log in anew. The caller holds the mutex.
func (c *connections) drop(l *login) {
	if l.owner.current == l {
		l.owner.current = nil
	}
	c.idle = slices.DeleteFunc(c.idle, func(other *login) bool { return other == l })
	l.close()
}

func (c *connections) release(l *login) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if l.users--; l.users > 0 || l.owner.current != l {
		return
	}
	if !l.open || l.owner.obsolete {
		c.drop(l)
		return
	}
	if c.idle = append(c.idle, l); len(c.idle) > c.idleLimit {
		c.drop(c.idle[0])
	}
}

// retain keeps a login that the caller holds, until release is called too.
func (c *connections) retain(l *login) (release func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	l.users++
	return sync.OnceFunc(func() { c.release(l) })
}

// retire closes a connection once the calls that use it have ended.
func (c *connections) retire(conn *connection) {
	c.mu.Lock()
	defer c.mu.Unlock()
	conn.obsolete = true
	if l := conn.current; l != nil && l.users == 0 {
		c.drop(l)
	}
}

// disconnect closes a connection now, and waits until it is gone.
func (c *connections) disconnect(conn *connection) {
	c.mu.Lock()
	l := conn.current
	if l != nil {
		c.drop(l)
	}
	c.mu.Unlock()
	if l != nil {
		<-l.closed
	}
}

// hold connects to a host if need be, and keeps the login from being closed as
// idle until the returned function is called.
func (f *Fleet) hold(ctx context.Context, h *host) (*login, func(), error) {
	f.links.mu.Lock()
	l := h.connection.current
	if l != nil && l.open && isClosed(l.pool.Done()) {
		f.links.drop(l)
	}
	if l = h.connection.current; l == nil {
		life, end := context.WithCancel(f.life)
		l = &login{owner: h.connection, close: end, closed: make(chan struct{}), settled: make(chan struct{})}
		if !f.spawn(func() { f.keep(life, h, l) }) {
			f.links.mu.Unlock()
			return nil, nil, context.Canceled
		}
		h.connection.current = l
	}
	if l.users++; l.users == 1 {
		f.links.idle = slices.DeleteFunc(f.links.idle, func(other *login) bool { return other == l })
	}
	f.links.mu.Unlock()

	release := sync.OnceFunc(func() { f.links.release(l) })
	var err error
	select {
	case <-l.settled:
		err = l.err
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	if err != nil {
		release()
		return nil, nil, err
	}
	return l, release, nil
}

func isClosed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}

// keep sees a login through its life.
func (f *Fleet) keep(life context.Context, h *host, l *login) {
	defer close(l.closed)
	l.err = f.survive(func() error { return f.logIn(life, h, l) })
	f.links.mu.Lock()
	if l.open = l.err == nil; !l.open {
		f.links.drop(l)
	}
	f.links.mu.Unlock()
	if l.err != nil {
		close(l.settled)
		return
	}
	// Listeners come first, so that a client has heard of new tools by the time
	// its call returns.
	f.changed()
	close(l.settled)

	select {
	case <-life.Done():
	case <-l.pool.Done():
		f.log.Warn("connection lost", "host", h.Alias)
	}
	f.links.mu.Lock()
	f.links.drop(l)
	f.links.mu.Unlock()
	if err := l.pool.Close(); err != nil {
		f.log.Warn("connection did not close cleanly", "host", h.Alias, "error", err)
	}
	f.changed()
}

func (f *Fleet) logIn(ctx context.Context, h *host, l *login) error {
	link, err := f.options.Transports[h.Type].Connect(ctx, h.Target)
	if err != nil {
		return err
	}
	pool := lane.NewPool(link, lane.Options{Host: h.Alias, StartTimeout: h.ConnectTimeout, LoginShell: h.LoginShell})
	if !h.RawShell {
		if err := pool.Warm(ctx); err != nil {
			_ = pool.Close() // The first failure is the one to report.
			return err
		}
	}
	l.link, l.pool = link, pool
	return nil
}

// withLogin calls use on a live login, and once more on a new one if the link
// turns out to have been lost before anything could reach the host.
func (f *Fleet) withLogin(ctx context.Context, h *host, use func(*login) error) error {
	try := func() (again bool, err error) {
		l, release, err := f.hold(ctx, h)
		if err != nil {
			return false, err
		}
		defer release()
		err = use(l)
		return errors.Is(err, lane.ErrNotStarted), err
	}
	again, err := try()
	if again {
		_, err = try()
	}
	return err
}
