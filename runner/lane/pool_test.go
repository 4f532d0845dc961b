//go:build unix

package lane

import (
	"testing"
	"time"

	"hostmux/openssh"
	"hostmux/scripts/testbed"
)

func TestOnlyIdleExtrasClose(t *testing.T) {
	transport := openssh.New(openssh.Options{})
	defer func() { _ = transport.Close() }()
	link, err := transport.Connect(t.Context(), testbed.New(t).Add(testbed.Options{}).Target())
	if err != nil {
		t.Fatal(err)
	}
	pool := NewPool(link, Options{})
	defer func() { _ = pool.Close() }()
	lanes := make([]*lane, 4)
	for i := range lanes {
		if lanes[i], err = pool.acquire(t.Context(), &waiter{}); err != nil {
			t.Fatal(err)
		}
	}
	for _, l := range lanes {
		pool.release(l)
	}
	for _, step := range []struct{ aged, left int }{{0, 4}, {2, 2}, {4, 1}} {
		pool.mu.Lock()
		for _, l := range lanes[:step.aged] {
			l.idleSince = time.Now().Add(-2 * extraIdleTime)
		}
		pool.mu.Unlock()
		pool.closeIdleExtras()
		pool.mu.Lock()
		left := len(pool.idle)
		pool.mu.Unlock()
		if left != step.left {
			t.Fatalf("with %d lanes aged, %d are left, want %d", step.aged, left, step.left)
		}
	}
	for _, l := range lanes[:3] {
		select {
		case <-l.gone:
		case <-time.After(time.Minute):
			t.Fatal("an extra lane's session is still open")
		}
	}
	if kept, err := pool.acquire(t.Context(), &waiter{}); err != nil || kept != lanes[3] {
		t.Errorf("the last lane was not kept: %v", err)
	}
}
