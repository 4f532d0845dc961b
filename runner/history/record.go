package history

import (
	"maps"
	"slices"
	"sync/atomic"
	"time"
)

const (
	// beginPatience is the longest that history delays an operation.
	beginPatience = time.Second
	// Patterns cost tens of nanoseconds a byte, so text longer than
	// inlineRedaction is redacted after Finish returns. Past maxRedacting
	// outcomes at once the callers do the work, which bounds memory.
	inlineRedaction = 256
	maxRedacting    = 64
)

// A Record is an operation that has begun.
type Record struct {
	store    *Store
	start    Start
	began    time.Time
	settings Settings
	// finished is also set on a record that there was no room for.
	finished atomic.Bool
	// id is the row, or zero before it is written. Only the writer uses it.
	id int64
}

// Begin records that an operation is about to run. Unless the file is in
// trouble, the entry is in it when Begin returns.
func (s *Store) Begin(start Start) *Record {
	rules := s.currentRules()
	start.Command = rules.clean(start.Command, maxCommandLength)
	start.Path = rules.clean(start.Path, maxFieldLength)
	// A refused call can name any host at all.
	start.Host = cut(storable(start.Host), maxFieldLength)
	record := &Record{store: s, start: start, began: time.Now(), settings: rules.Settings}

	written := s.enqueueStart(record)
	if written == nil {
		return record
	}
	signal(s.wake)
	patience := time.NewTimer(beginPatience)
	defer patience.Stop()
	select {
	case <-written:
	case <-patience.C:
		s.markStalled(written)
	}
	return record
}

// Finish records how the operation ended, without waiting for the file. Only
// the first call counts.
func (r *Record) Finish(outcome Outcome) {
	if r.finished.Swap(true) {
		return
	}
	s, duration := r.store, time.Since(r.began)
	rules := s.currentRules()
	if !rules.LogOutput {
		outcome.Stdout, outcome.Stderr = "", ""
	}
	if outcome.ExitCode != nil {
		outcome.ExitCode = new(*outcome.ExitCode)
	}
	submit := func() {
		outcome.Stdout = rules.clean(outcome.Stdout, rules.outputLength())
		outcome.Stderr = rules.clean(outcome.Stderr, rules.outputLength())
		outcome.Error = rules.clean(outcome.Error, maxFieldLength)
		s.enqueueEnd(change{record: r, outcome: &outcome, duration: duration})
	}
	if outcome.size() <= inlineRedaction || !s.inBackground(r, submit) {
		submit()
	}
}

func (o *Outcome) size() int { return len(o.Stdout) + len(o.Stderr) + len(o.Error) }

// inBackground starts submit and reports true, if there is room for it.
func (s *Store) inBackground(record *Record, submit func()) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.redacting) >= maxRedacting {
		return false
	}
	done := make(chan struct{})
	s.redacting[record] = done
	go func() {
		defer close(done)
		submit()
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.redacting, record)
	}()
	return true
}

// awaitRedaction returns once every earlier Finish has reached the queue.
func (s *Store) awaitRedaction() {
	s.mu.Lock()
	pending := slices.Collect(maps.Values(s.redacting))
	s.mu.Unlock()
	for _, done := range pending {
		<-done
	}
}
