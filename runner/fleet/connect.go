package fleet

import (
	"context"
	"sync"

	"hostmux/runner/policy"
)

// Connect logs in to a host now, which any other operation does when it must.
func (f *Fleet) Connect(ctx context.Context, alias string) error {
	h, err := f.roster.Load().find(alias)
	if err != nil {
		return err
	}
	return f.connect(ctx, h)
}

func (f *Fleet) connect(ctx context.Context, h *host) error {
	op := operation{Operation: policy.Operation{Kind: policy.Connect}}
	if h.added != nil {
		op.path = h.added.destination
	}
	_, err := gateHost(ctx, f, h, op, func(ctx context.Context, _ *call) (struct{}, error) {
		return struct{}{}, f.withLogin(ctx, h, func(*login) error { return nil })
	})
	return err
}

// Disconnect closes a host's connection, and ends the commands, terminals and
// tunnels that use it. Jobs go on. It is no error if there is no connection.
func (f *Fleet) Disconnect(ctx context.Context, alias string) error {
	op := operation{Operation: policy.Operation{Kind: policy.Disconnect}}
	_, err := gate(ctx, f, alias, op, func(_ context.Context, c *call) (struct{}, error) {
		f.closeForwards(c.host.Alias)
		for _, conn := range c.host.connections() {
			f.links.disconnect(conn)
		}
		return struct{}{}, nil
	})
	return err
}

// connections are the host's own and those of its other accounts.
func (h *host) connections() []*connection {
	h.mu.Lock()
	defer h.mu.Unlock()
	all := []*connection{h.connection}
	for _, account := range h.accounts {
		all = append(all, account.connection)
	}
	return all
}

// AutoConnect connects the hosts that ask for it, all at once, and returns when
// each attempt has settled. A failure is logged, and that host stays disconnected.
func (f *Fleet) AutoConnect(ctx context.Context) {
	ctx = WithCaller(ctx, Caller{Tool: "autoConnect"})
	var attempts sync.WaitGroup
	for _, h := range f.roster.Load().hosts {
		if h.AutoConnect {
			attempts.Go(func() {
				if err := f.connect(ctx, h); err != nil {
					f.log.Warn("autoConnect failed", "host", h.Alias, "error", err)
				}
			})
		}
	}
	attempts.Wait()
}
