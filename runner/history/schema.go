package history

import (
	"database/sql"
	"fmt"

	"hostmux/runner"
)

// migrations lists the steps between versions: step n takes a file from
// user_version n to n+1. A released step never changes.
func migrations() []string {
	return []string{schemaV1}
}

// seq counts a host's entries, so that "among its newest n" is one lookup.
// host_limit and expires_ms are the writer's settings, NULL for no limit.
// Long text comes last, where a scan of the other columns does not read it.
const schemaV1 = `
CREATE TABLE entries (
	id          INTEGER PRIMARY KEY,
	time_ms     INTEGER NOT NULL,
	host        TEXT NOT NULL,
	seq         INTEGER NOT NULL,
	host_limit  INTEGER,
	expires_ms  INTEGER,
	writer      TEXT NOT NULL,
	status      TEXT NOT NULL,
	exit_code   INTEGER,
	duration_ms INTEGER NOT NULL DEFAULT 0,
	tool        TEXT NOT NULL,
	operation   TEXT NOT NULL,
	sudo        INTEGER NOT NULL,
	path        TEXT NOT NULL,
	command     TEXT NOT NULL,
	error       TEXT NOT NULL DEFAULT '',
	stdout      TEXT NOT NULL DEFAULT '',
	stderr      TEXT NOT NULL DEFAULT ''
) STRICT;
CREATE INDEX entries_by_host ON entries (host, seq);
CREATE INDEX entries_by_expiry ON entries (expires_ms) WHERE expires_ms IS NOT NULL;
CREATE INDEX entries_running ON entries (writer) WHERE status = 'running';`

const selectVersion = `SELECT user_version, (SELECT count(*) FROM sqlite_schema) FROM pragma_user_version`

func migrate(pool *sql.DB, path string) error {
	// The version comes first: even the switch to WAL writes to the file.
	steps, err := missingSteps(pool.QueryRow(selectVersion), path)
	if err != nil {
		return err
	}
	if _, err := pool.Exec("PRAGMA journal_mode = WAL"); err != nil || len(steps) == 0 {
		return err
	}
	tx, err := pool.Begin()
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	// Another process may have got there first.
	if steps, err = missingSteps(tx.QueryRow(selectVersion), path); err != nil {
		return err
	}
	for _, step := range append(steps, fmt.Sprintf("PRAGMA user_version = %d", len(migrations()))) {
		if _, err := tx.Exec(step); err != nil {
			return err
		}
	}
	return tx.Commit()
}

func missingSteps(row *sql.Row, path string) ([]string, error) {
	var version, objects int
	if err := row.Scan(&version, &objects); err != nil {
		return nil, err
	}
	steps := migrations()
	if version > len(steps) {
		return nil, runner.Errorf(runner.Unsupported, "the history file %s has format %d, and this hostmux knows formats up to %d", path, version, len(steps)).
			WithHint("Upgrade hostmux, or move the file away")
	}
	if version < 0 || version == 0 && objects > 0 {
		return nil, runner.Errorf(runner.Unsupported, "the history file %s is another program's database", path).
			WithHint("Move the file away")
	}
	return steps[version:], nil
}
