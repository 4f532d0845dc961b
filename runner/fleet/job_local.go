package fleet

import (
	"maps"
	"slices"
	"sync"

	"hostmux/runner/job"
)

const (
	// endedLimit is how many terminals and forwards are remembered once ended.
	endedLimit   = 32
	glimpseLimit = 1024
)

// localJobs are the jobs that live in this process: terminals, forwards, and
// commands that outlasted their wait. Its zero value is ready.
type localJobs struct {
	mu    sync.Mutex
	byID  map[job.ID]handle
	ended []job.ID
	// glimpses stand for the prompt or screen that Tail last showed of each job.
	glimpses map[job.ID]uint32
}

func (l *localJobs) add(id job.ID, h handle) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.byID == nil {
		l.byID = map[job.ID]handle{}
	}
	l.byID[id] = h
}

func (l *localJobs) find(id job.ID) handle {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.byID[id]
}

func (l *localJobs) all() []handle {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Collect(maps.Values(l.byID))
}

func (l *localJobs) forget(id job.ID) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.byID, id)
}

// retire notes that a job has ended, and forgets the one that ended longest ago.
func (l *localJobs) retire(id job.ID) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.ended = append(l.ended, id); len(l.ended) > endedLimit {
		delete(l.byID, l.ended[0])
		l.ended = l.ended[1:]
	}
}

func (l *localJobs) lastGlimpse(id job.ID) uint32 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.glimpses[id]
}

// noteGlimpse may forget the others, which costs each a repeated prompt.
func (l *localJobs) noteGlimpse(id job.ID, glimpse uint32) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.glimpses == nil || len(l.glimpses) >= glimpseLimit {
		l.glimpses = map[job.ID]uint32{}
	}
	l.glimpses[id] = glimpse
}
