package mcp

import (
	"context"
	"slices"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// A listWatch tells the client when its list of tools has changed.
type listWatch struct {
	session *session
	changed chan struct{}
	stop    func()
	known   listState
}

// A listState is all that decides a list, and is cheaper to take than the list.
type listState struct {
	catalog *catalog
	dynamic []dynamicHost
}

type dynamicHost struct {
	alias     string
	connected bool
}

func (c *catalog) state() listState {
	state := listState{catalog: c}
	for _, o := range c.owners {
		if o.isDynamic() {
			state.dynamic = append(state.dynamic, dynamicHost{o.host.Alias, c.isConnected(o)})
		}
	}
	return state
}

func (s listState) sameList(other listState, style listing) bool {
	if style == dynamicList && !slices.Equal(s.dynamic, other.dynamic) {
		return false
	}
	return s.catalog == other.catalog || slices.EqualFunc(
		slices.Collect(s.catalog.entries(fullList)), slices.Collect(other.catalog.entries(fullList)),
		func(a, b entry) bool { return a.name() == b.name() && a.description() == b.description() })
}

func (s *session) newListWatch() *listWatch {
	w := &listWatch{session: s, changed: make(chan struct{}, 1)}
	w.stop = s.fleet.OnChange(func() {
		select {
		case w.changed <- struct{}{}:
		default:
		}
	})
	w.known = s.catalog().state()
	return w
}

func (w *listWatch) run(ctx context.Context, peer *sdk.ServerSession) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-w.changed:
		}
		before := w.known
		w.known = w.session.catalog().state()
		if client := peer.InitializeParams(); client != nil && !w.known.sameList(before, listingFor(client.ProtocolVersion)) {
			// A change to the SDK's registry, which no client sees, is the one way to
			// have it notify in the manner of the client's revision.
			w.session.protocol.AddTool(&sdk.Tool{Name: "unlisted", InputSchema: schema{Type: "object"}}, nil)
		}
		// A fan-out connects thousands of hosts, and each is a change. The pause
		// also lets the SDK send, which it puts off for as long as changes come.
		select {
		case <-ctx.Done():
		case <-time.After(25 * time.Millisecond):
		}
	}
}
