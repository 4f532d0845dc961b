package runner

import (
	"maps"
	"slices"
	"sync"
	"time"
)

// A ProcessSet starts the local processes of one link and ends them together.
// The zero value is ready for use.
type ProcessSet struct {
	// starting is held for reading by each Start, so that Close misses none.
	starting sync.RWMutex
	closed   bool

	mu      sync.Mutex
	running map[*LocalProcess]struct{}
}

// Start starts a program. The caller must close the process.
func (s *ProcessSet) Start(program Program) (*LocalProcess, error) {
	s.starting.RLock()
	defer s.starting.RUnlock()
	if s.closed {
		return nil, Errorf(ConnectionLost, "the connection is closed").WithHint("Call again to reconnect")
	}
	process, err := startLocal(program, s)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running == nil {
		s.running = make(map[*LocalProcess]struct{})
	}
	s.running[process] = struct{}{}
	return process, nil
}

func (s *ProcessSet) forget(process *LocalProcess) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.running, process)
}

// Close ends every process and refuses new ones. Their owners have a moment to
// read what was printed last; then reads fail, whoever else holds the pipes.
func (s *ProcessSet) Close() {
	s.starting.Lock()
	s.closed = true
	s.starting.Unlock()

	s.mu.Lock()
	running := slices.Collect(maps.Keys(s.running))
	s.mu.Unlock()

	var stopping sync.WaitGroup
	for _, process := range running {
		stopping.Go(func() {
			process.stop()
			for _, file := range process.ours {
				_ = file.SetDeadline(time.Now().Add(stopGrace)) // Windows has none, and needs none.
			}
		})
	}
	stopping.Wait()
}
