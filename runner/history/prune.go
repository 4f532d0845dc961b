package history

import (
	"context"
	"encoding/json"
	"slices"
	"time"
)

const (
	// tidyDelay gathers the writes that one pass of tidy serves.
	tidyDelay = time.Second
	// idleTidy lets entries expire in a server that records nothing more.
	idleTidy = time.Hour
	// deleteChunk keeps each hold on the write lock short.
	deleteChunk = 64
)

// An entry goes by the settings it was written under, so that a server with
// small limits cannot erase what another was told to keep.
const (
	selectExpired = `SELECT id FROM entries WHERE expires_ms < ? AND status != 'running'`
	selectSurplus = `
		WITH newest (seq) AS (SELECT max(seq) FROM entries WHERE host = ?1)
		SELECT id FROM entries
		WHERE host = ?1 AND seq <= (SELECT seq FROM newest) - ?2
			AND seq <= (SELECT seq FROM newest) - host_limit AND status != 'running'`
)

func (s *Store) tidyUntilStopped() {
	for {
		select {
		case <-s.stop:
			return
		case <-s.tidyDue:
		case <-time.After(idleTidy):
		}
		select {
		case <-s.stop:
			return
		case <-time.After(tidyDelay):
			s.tidy()
		}
	}
}

// tidy does the upkeep that no call should wait for. A failure can wait for a
// later pass: queries hide what is due to go, and the writer reports a bad file.
func (s *Store) tidy() {
	s.mu.Lock()
	hosts, limit := s.grown, s.rules.Limit
	s.grown = map[string]bool{}
	s.mu.Unlock()

	db, err := s.connect()
	if err == nil {
		sweepPresences(s.path)
		err = db.settleInterrupted(s.path)
	}
	if err == nil {
		err = db.prune(hosts, limit)
	}
	if err == nil {
		_, err = db.pool.Exec("PRAGMA wal_checkpoint(PASSIVE)")
	}
	if err != nil {
		s.logger.Debug("history upkeep is put off", "error", err)
	}
}

// settleInterrupted stores the status of abandoned entries, which lets them
// be pruned.
func (db *database) settleInterrupted(path string) error {
	writers, err := db.departedWriters(context.Background(), path)
	if err != nil || len(writers) == 0 {
		return err
	}
	return db.exec(`UPDATE entries SET status = 'interrupted'
		WHERE status = 'running' AND writer IN (SELECT value FROM json_each(?))`, jsonList(writers))
}

func (db *database) prune(hosts map[string]bool, limit int) error {
	ctx := context.Background()
	ids, err := column[int64](ctx, db, selectExpired, time.Now().UnixMilli())
	if err != nil {
		return err
	}
	if limit > 0 {
		for host := range hosts {
			surplus, err := column[int64](ctx, db, selectSurplus, host, limit)
			if err != nil {
				return err
			}
			ids = append(ids, surplus...)
		}
	}
	// SQLite reuses the ids of the last rows once they are deleted, which
	// another process may have done since they were selected.
	selected := time.Now().UnixMilli()
	for chunk := range slices.Chunk(ids, deleteChunk) {
		err := db.exec(`DELETE FROM entries AS e WHERE id IN (SELECT value FROM json_each(?))
			AND (expires_ms < ? OR seq <= (SELECT max(seq) FROM entries WHERE host = e.host) - host_limit)`,
			jsonList(chunk), selected)
		if err != nil {
			return err
		}
	}
	return nil
}

func (db *database) exec(statement string, args ...any) error {
	return retryWhileBusy(func() error {
		db.writeMu.Lock()
		defer db.writeMu.Unlock()
		// On the writing connection, since a write by any other empties its cache.
		_, err := db.conn.ExecContext(context.Background(), statement, args...)
		return err
	})
}

// jsonList passes a list of any length as one parameter, for json_each.
func jsonList[T string | int64](values []T) string {
	text, _ := json.Marshal(values) // strings and numbers always marshal
	return string(text)
}
