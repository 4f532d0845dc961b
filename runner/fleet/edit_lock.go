package fleet

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"github.com/rogpeppe/go-internal/lockedfile"
)

// lockEdits has the edits of one host take turns, among all of this user's
// hostmux processes. The lock is the host's and not the file's, because only the
// host knows which paths are the same file.
func (c *call) lockEdits(ctx context.Context) (unlock func(), err error) {
	turn := c.fleet.editTurn(c.host)
	select {
	case turn <- struct{}{}:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	locked := make(chan func(), 1)
	go func() { locked <- c.lockFile() }()
	unlock = func() {
		(<-locked)()
		<-turn
	}
	select {
	case unlockFile := <-locked:
		locked <- unlockFile
		return unlock, nil
	case <-ctx.Done():
		go unlock()
		return nil, context.Cause(ctx)
	}
}

func (h *host) machineKey() string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%s\n%d\n%s", h.Host.Host, h.Port, h.Distro)))[:32]
}

func (f *Fleet) editTurn(h *host) chan struct{} {
	f.mu.Lock()
	defer f.mu.Unlock()
	key := h.machineKey()
	if f.editTurns[key] == nil {
		f.editTurns[key] = make(chan struct{}, 1)
	}
	return f.editTurns[key]
}

// lockFile goes on without a lock where it cannot have one: an edit that races
// another process's then fails with FILE_CHANGED, and loses nothing.
func (c *call) lockFile() (unlock func()) {
	directory := c.fleet.statePath("locks")
	if directory == "" {
		return func() {}
	}
	err := os.MkdirAll(directory, 0o700)
	if err == nil {
		unlock, err = lockedfile.MutexAt(filepath.Join(directory, c.host.machineKey())).Lock()
	}
	if err != nil {
		c.fleet.log.Warn("edits do not wait for those of other processes", "error", err)
		return func() {}
	}
	return unlock
}
