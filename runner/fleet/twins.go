package fleet

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"hostmux/runner"
)

const lookupTimeout = 3 * time.Second

// hostsAt returns the configured hosts that lead to the same machine and port
// as address, under whatever name.
func (r *roster) hostsAt(ctx context.Context, resolver runner.Resolver, address runner.Address) ([]*host, error) {
	if len(r.config.Hosts) == 0 {
		return nil, nil
	}
	wanted := identities(ctx, address.HostName)
	same := make([]*host, len(r.hosts))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(16)
	for i, h := range r.hosts {
		if h.added != nil || h.Type != runner.SSH || h.Port != 0 && h.Port != address.Port {
			continue
		}
		group.Go(func() error {
			other, err := h.resolve(ctx, resolver)
			if err != nil || other.Port != address.Port {
				return err
			}
			if slices.ContainsFunc(identities(ctx, other.HostName), func(name string) bool { return slices.Contains(wanted, name) }) {
				same[i] = h
			}
			return ctx.Err()
		})
	}
	err := group.Wait()
	return slices.DeleteFunc(same, func(h *host) bool { return h == nil }), err
}

func (h *host) resolve(ctx context.Context, resolver runner.Resolver) (runner.Address, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.address == nil {
		address, err := resolver.Resolve(ctx, h.Target)
		if err != nil {
			return address, err
		}
		h.address = &address
	}
	return *h.address, nil
}

// identities are a name and its addresses. A name that only a bastion can
// resolve has just the one.
func identities(ctx context.Context, name string) []string {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	all := []string{strings.TrimSuffix(strings.ToLower(name), ".")}
	addresses, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", name)
	for _, address := range addresses {
		if address = address.Unmap().WithZone(""); address.IsUnspecified() || address == netip.IPv6Loopback() {
			address = netip.AddrFrom4([4]byte{127, 0, 0, 1})
		}
		all = append(all, address.String())
	}
	return all
}
