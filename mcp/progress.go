package mcp

import (
	"fmt"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"hostmux/runner/fleet"
)

const (
	progressInterval  = 200 * time.Millisecond
	heartbeatInterval = 2 * time.Second
)

// A meter sends a call's progress at a bounded rate, and a heartbeat while there
// is none, since clients give up on a call that stays silent.
type meter struct {
	send    func(sdk.ProgressNotificationParams)
	started time.Time

	mu     sync.Mutex
	latest fleet.Progress

	// sending is held while an update goes out, so that none follows the reply.
	sending  sync.Mutex
	timer    *time.Timer
	stopped  bool
	sentDone int64
	sentAt   time.Time
	beats    float64
}

func startMeter(send func(sdk.ProgressNotificationParams)) *meter {
	now := time.Now()
	m := &meter{send: send, started: now, sentAt: now}
	m.sending.Lock()
	defer m.sending.Unlock()
	m.timer = time.AfterFunc(progressInterval, m.tick)
	return m
}

func (m *meter) report(progress fleet.Progress) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if progress.Done >= m.latest.Done {
		m.latest = progress
	}
}

func (m *meter) stop() {
	m.sending.Lock()
	defer m.sending.Unlock()
	m.stopped = true
	m.timer.Stop()
}

func (m *meter) tick() {
	m.sending.Lock()
	defer m.sending.Unlock()
	if m.stopped {
		return
	}
	defer m.timer.Reset(progressInterval)
	m.mu.Lock()
	latest := m.latest
	m.mu.Unlock()
	switch {
	case latest.Done > m.sentDone:
		m.sentDone, m.beats = latest.Done, 0
	case time.Since(m.sentAt) >= heartbeatInterval:
		m.beats++
	default:
		return
	}
	m.sentAt = time.Now()

	// The protocol has every value exceed the last, so heartbeats creep towards
	// the next whole unit.
	update := sdk.ProgressNotificationParams{Progress: float64(latest.Done) + m.beats/(m.beats+100)}
	switch {
	case latest.Unit == "":
		update.Message = fmt.Sprintf("running for %s", time.Since(m.started).Round(time.Second))
	case update.Progress <= float64(latest.Total):
		update.Total = float64(latest.Total)
		update.Message = fmt.Sprintf("%d of %d %s", latest.Done, latest.Total, latest.Unit)
	default:
		update.Message = fmt.Sprintf("%d %s", latest.Done, latest.Unit)
	}
	m.send(update)
}
