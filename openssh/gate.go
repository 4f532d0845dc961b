package openssh

import (
	"context"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

const (
	// handshakesPerServer stays under the 10 at which a default sshd starts to
	// drop connections that have not authenticated.
	handshakesPerServer = 8
	handshakePatience   = 2 * time.Second
	// calmBeforeWidening lets a gate recover from drops that others' traffic caused.
	calmBeforeWidening = 16
	// busyPatience replaces a gate's patience while every core has work, when a
	// slow login is more likely starved than talking to a dead host.
	busyPatience = 5 * time.Second
)

// A gate lets a few callers through at a time, in order. A caller that stays
// past the gate's patience loses its place, so dead hosts cannot fill it.
type gate struct {
	patience time.Duration
	widest   int

	mu    sync.Mutex
	width int
	// calm counts those let in since the width last changed.
	calm    int
	inside  int
	waiting []chan struct{}
}

func newGate(width int, patience time.Duration) *gate {
	return &gate{width: width, widest: width, patience: patience}
}

// enter waits for a place. leave may be called more than once.
func (g *gate) enter(ctx context.Context) (leave func(), err error) {
	turn := make(chan struct{})
	g.mu.Lock()
	g.waiting = append(g.waiting, turn)
	g.admit()
	g.mu.Unlock()
	select {
	case <-turn:
		return g.hold(), nil
	case <-ctx.Done():
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if i := slices.Index(g.waiting, turn); i >= 0 {
		g.waiting = slices.Delete(g.waiting, i, i+1)
	} else {
		g.inside--
		g.admit()
	}
	return nil, ctx.Err()
}

func (g *gate) admit() {
	for g.inside < g.width && len(g.waiting) > 0 {
		close(g.waiting[0])
		g.waiting = g.waiting[1:]
		g.inside++
		if g.calm++; g.calm == calmBeforeWidening {
			g.width, g.calm = min(g.width+1, g.widest), 0
		}
	}
}

func (g *gate) hold() (leave func()) {
	left := make(chan struct{})
	go func() {
		entered := time.Now()
		for staying := true; staying; {
			select {
			case <-left:
				staying = false
			case <-time.After(g.patience):
				staying = time.Since(entered) < busyPatience && coresBusy()
			}
		}
		g.mu.Lock()
		defer g.mu.Unlock()
		g.inside--
		g.admit()
	}()
	return sync.OnceFunc(func() { close(left) })
}

// narrow lets fewer through, after the server has turned one away.
func (g *gate) narrow() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.width, g.calm = max(g.width-1, 1), 0
}

// coresBusy reports whether more threads want to run than there are cores. Only
// Linux tells.
func coresBusy() bool {
	load, _ := os.ReadFile("/proc/loadavg")
	fields := strings.Fields(string(load))
	if len(fields) < 4 {
		return false
	}
	runnable, _, _ := strings.Cut(fields[3], "/")
	count, _ := strconv.Atoi(runnable)
	return count > runtime.NumCPU()
}

// gates holds a gate for each server that a login is on its way to.
type gates struct {
	mu     sync.Mutex
	byName map[string]*countedGate
}

type countedGate struct {
	*gate
	users int
}

// routeGates are those of a host and, if it has one, of its first hop.
type routeGates struct{ host, jump *gate }

// at returns the gate of the server that comes after so many jump hosts.
func (g routeGates) at(jumpsPassed int) *gate {
	if g.jump != nil && jumpsPassed == 0 {
		return g.jump
	}
	return g.host
}

func (g *gates) along(r *route) (found routeGates, release func()) {
	firstHop := r.settings.proxyCommand
	if len(r.settings.jumps) > 0 {
		first := parseJump(r.settings.jumps[0])
		firstHop = first.host + ":" + first.port
	}
	host, releaseHost := g.use(firstHop + " " + r.address())
	if firstHop == "" {
		return routeGates{host: host}, releaseHost
	}
	jump, releaseJump := g.use(firstHop)
	return routeGates{host, jump}, func() { releaseHost(); releaseJump() }
}

func (g *gates) use(name string) (found *gate, release func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.byName == nil {
		g.byName = make(map[string]*countedGate)
	}
	counted := g.byName[name]
	if counted == nil {
		counted = &countedGate{gate: newGate(handshakesPerServer, handshakePatience)}
		g.byName[name] = counted
	}
	counted.users++
	return counted.gate, func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		if counted.users--; counted.users == 0 {
			delete(g.byName, name)
		}
	}
}
