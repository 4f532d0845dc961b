package history

import (
	"context"
	"time"
)

const (
	// lingerTime lets a reply leave before its outcome is written, and lets
	// the outcome share a transaction with the next Begin.
	lingerTime = 5 * time.Millisecond
	retryPause = time.Second
	// maxBacklog bounds the memory held while the file cannot be written.
	maxBacklog = 16 << 20
)

// A change is the start of a record or, with an outcome, its end.
type change struct {
	record   *Record
	outcome  *Outcome
	duration time.Duration
}

func (c change) size() int {
	const overhead = 256
	if c.outcome != nil {
		return overhead + c.outcome.size()
	}
	start := &c.record.start
	return overhead + len(start.Host) + len(start.Command) + len(start.Path)
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// enqueueStart returns the round to wait for, or nil if waiting is no use.
func (s *Store) enqueueStart(record *Record) <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed || s.overflowing() {
		s.dropped++
		record.finished.Store(true)
		return nil
	}
	if s.linger == nil {
		s.linger = time.AfterFunc(lingerTime, func() { signal(s.wake) })
		s.workers.Go(s.writeUntilStopped)
		s.workers.Go(s.tidyUntilStopped)
	}
	s.push(change{record: record})
	if s.stalled {
		return nil
	}
	return s.round
}

func (s *Store) enqueueEnd(end change) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return
	}
	if s.overflowing() {
		end.outcome.Stdout, end.outcome.Stderr = "", ""
	}
	s.push(end)
}

func (s *Store) overflowing() bool { return s.stalled && s.backlog > maxBacklog }

func (s *Store) push(c change) {
	if len(s.queue) == 0 {
		s.linger.Reset(lingerTime)
	}
	s.queue = append(s.queue, c)
	s.backlog += c.size()
}

// markStalled spares later calls the wait that one has just given up on.
func (s *Store) markStalled(round <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	select {
	case <-round:
	default:
		s.stalled = true
	}
}

// flush waits until the writer has tried all that was recorded so far. It
// does not wait on a file that is known to be failing.
func (s *Store) flush(ctx context.Context) error {
	s.awaitRedaction()
	s.mu.Lock()
	round, needless := s.round, s.backlog == 0 || s.problem != nil || s.closed
	s.mu.Unlock()
	if needless {
		return nil
	}
	signal(s.wake)
	select {
	case <-round:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *Store) writeUntilStopped() {
	var retry <-chan time.Time
	wake := s.wake
	for {
		select {
		case <-s.stop:
			return
		case <-wake:
		case <-retry:
		}
		wake, retry = s.wake, nil
		if s.writeRound() != nil {
			wake, retry = nil, time.After(retryPause)
		}
	}
}

// writeRound writes the whole queue in one transaction, so that callers who
// arrive together share its cost. What fails goes back on the queue.
func (s *Store) writeRound() error {
	s.mu.Lock()
	batch, round := s.queue, s.round
	s.queue, s.round = nil, make(chan struct{})
	s.mu.Unlock()

	if len(batch) == 0 {
		close(round)
		return nil
	}
	if err := s.write(batch); err != nil {
		problem := s.explain(err)
		s.roundFailed(batch, problem)
		close(round)
		return problem
	}
	s.roundWritten(batch, round)
	return nil
}

func (s *Store) write(batch []change) error {
	db, err := s.connect()
	if err != nil {
		return err
	}
	if s.presence == nil {
		if s.presence, err = announce(s.path); err != nil {
			return err
		}
	}
	err = retryWhileBusy(func() error { return db.apply(batch, s.presence.name) })
	if err != nil && !isBusy(err) {
		// The next try starts afresh, in case the file has been replaced.
		_ = s.disconnect()
	}
	return err
}

func (s *Store) roundFailed(batch []change, problem error) {
	if s.Problem() == nil {
		s.logger.Warn("history is not being written; operations go on", "error", problem)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.queue = append(batch, s.queue...)
	s.problem, s.stalled = problem, true
	// Nobody waits out the pause before the next try.
	close(s.round)
	s.round = make(chan struct{})
}

func (s *Store) roundWritten(batch []change, round chan<- struct{}) {
	s.mu.Lock()
	for _, c := range batch {
		s.backlog -= c.size()
		s.grown[c.record.start.Host] = true
	}
	recovered, dropped := s.problem != nil, s.dropped
	s.problem, s.stalled, s.dropped = nil, false, 0
	close(round) // under the lock, for markStalled
	s.mu.Unlock()

	signal(s.tidyDue)
	if recovered || dropped > 0 {
		s.logger.Warn("history is being written again", "entries_lost", dropped)
	}
}
