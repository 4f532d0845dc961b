// Package history keeps a record of every operation in a SQLite file that
// several processes share. Recording never fails an operation: trouble with
// the file is logged, and entries wait in memory until it passes.
package history

import (
	"errors"
	"log/slog"
	"sync"
	"time"

	"hostmux/runner"
)

// Options configure a Store.
type Options struct {
	// Path is empty where there is no place for the file.
	Path     string
	Settings Settings
	// Logger hears of trouble with the file. It may be nil.
	Logger *slog.Logger
}

// A Store records and finds operations. It is safe for concurrent use.
type Store struct {
	path   string
	logger *slog.Logger

	wake     chan struct{} // asks the writer for a round
	tidyDue  chan struct{}
	stop     chan struct{}
	workers  sync.WaitGroup
	presence *presence // the writer's own until it has stopped
	shutdown func() error

	openMu   sync.Mutex
	db       *database
	released bool

	mu        sync.Mutex
	rules     rules
	known     map[string]bool // the set of rules.secrets
	redacting map[*Record]chan struct{}
	queue     []change
	backlog   int           // bytes queued or being written
	round     chan struct{} // closed once the writer has tried what is in queue
	linger    *time.Timer   // nil until the workers start
	stalled   bool          // Begin does not wait until a round succeeds
	problem   error
	dropped   int
	grown     map[string]bool // hosts with entries added since the last tidy
	closed    bool
}

// Open returns a Store for the file at options.Path. It touches nothing until
// the Store is first used.
func Open(options Options) *Store {
	s := &Store{
		path:      options.Path,
		logger:    options.Logger,
		wake:      make(chan struct{}, 1),
		tidyDue:   make(chan struct{}, 1),
		stop:      make(chan struct{}),
		round:     make(chan struct{}),
		known:     map[string]bool{},
		redacting: map[*Record]chan struct{}{},
		grown:     map[string]bool{},
	}
	if s.logger == nil {
		s.logger = slog.New(slog.DiscardHandler)
	}
	s.shutdown = sync.OnceValue(s.drainAndRelease)
	s.Configure(options.Settings)
	return s
}

// Configure replaces the settings.
func (s *Store) Configure(settings Settings) {
	patterns, err := compilePatterns(settings.RedactPatterns)
	if err != nil {
		s.logger.Warn("history stores no output until redactPatterns is fixed", "error", err)
		settings.LogOutput = false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.rules.Settings, s.rules.patterns = settings, patterns
}

// AddSecrets names text that is never stored, whatever the settings.
func (s *Store) AddSecrets(secrets ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, secret := range secrets {
		for _, spelling := range spellings(secret) {
			if spelling != "" && !s.known[spelling] {
				s.known[spelling] = true
				s.rules.secrets = append(s.rules.secrets, spelling)
			}
		}
	}
}

// Problem says why entries are not reaching the file, or is nil.
func (s *Store) Problem() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.problem
}

// Close writes what is still in memory and releases the file. Records that
// were not finished read as Interrupted from then on.
func (s *Store) Close() error { return s.shutdown() }

func (s *Store) drainAndRelease() error {
	s.awaitRedaction()
	s.mu.Lock()
	s.closed = true
	wrote := s.linger != nil
	s.mu.Unlock()
	close(s.stop)
	s.workers.Wait()

	var err error
	if wrote {
		s.linger.Stop()
		if err = s.writeRound(); err == nil {
			s.tidy()
		}
	}
	if s.presence != nil {
		s.presence.withdraw()
	}
	s.openMu.Lock()
	s.released = true
	s.openMu.Unlock()
	if closeErr := s.disconnect(); err == nil && closeErr != nil {
		return s.explain(closeErr)
	}
	return err
}

func (s *Store) currentRules() rules {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.rules
}

// connect returns the open database, opening it if need be.
func (s *Store) connect() (*database, error) {
	s.openMu.Lock()
	defer s.openMu.Unlock()
	if s.released {
		return nil, runner.Errorf(runner.OperationFailed, "history is closed")
	}
	if s.path == "" {
		return nil, runner.Errorf(runner.OperationFailed, "there is no home directory to keep history in").
			WithHint("Set HOME or XDG_STATE_HOME")
	}
	if s.db != nil {
		return s.db, nil
	}
	err := retryWhileBusy(func() (err error) {
		s.db, err = openDatabase(s.path)
		return err
	})
	return s.db, err
}

func (s *Store) disconnect() error {
	s.openMu.Lock()
	defer s.openMu.Unlock()
	db := s.db
	if db == nil {
		return nil
	}
	s.db = nil
	return db.close()
}

// explain gives a failure of the file its code and its fix.
func (s *Store) explain(err error) error {
	if coded, ok := errors.AsType[*runner.Error](err); ok {
		return coded
	}
	failure := runner.Errorf(runner.OperationFailed, "cannot use the history file %s: %w", s.path, err)
	switch {
	case isBusy(err):
		return failure.WithHint("Close the program that holds it locked")
	case isDamaged(err):
		return failure.WithHint("Move it away, with its -wal and -shm files, and a new one is started")
	}
	return failure.WithHint("Check that its directory is yours to write and that the disk has room")
}
