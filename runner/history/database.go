package history

import (
	"context"
	"database/sql"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// In WAL mode, synchronous=normal syncs only around checkpoints, and a commit
// still survives the death of the process. tidy makes the checkpoints; the
// automatic one is a backstop for load that never pauses.
const connectionOptions = "_txlock=immediate" +
	"&_pragma=busy_timeout(10)" +
	"&_pragma=synchronous(normal)" +
	"&_pragma=cache_size(-256)" +
	"&_pragma=wal_autocheckpoint(8000)" +
	"&_pragma=journal_size_limit(4194304)"

const busyPatience = 2 * time.Second

const insertEntry = `
	INSERT INTO entries (time_ms, host, seq, host_limit, expires_ms, writer, status, tool, operation, sudo, path, command)
	VALUES (?1, ?2, (SELECT coalesce(max(seq), 0) + 1 FROM entries WHERE host = ?2), ?3, ?4, ?5, 'running', ?6, ?7, ?8, ?9, ?10)`

// The writer and time guard against an id from a file since replaced.
const finishEntry = `
	UPDATE entries SET status = ?, exit_code = ?, duration_ms = ?, error = ?, stdout = ?, stderr = ?
	WHERE id = ? AND writer = ? AND time_ms = ?`

// A database is the open file: a pool for reading, and one connection that
// keeps the statements of the hot path prepared.
type database struct {
	pool *sql.DB

	// writeMu queues this process's writes, which would otherwise meet in
	// SQLite's busy handler and sleep there.
	writeMu                                 sync.Mutex
	conn                                    *sql.Conn
	begin, commit, rollback, insert, finish *sql.Stmt
}

func openDatabase(path string) (*database, error) {
	if err := createPrivate(path); err != nil {
		return nil, err
	}
	name := url.URL{Scheme: "file", Opaque: url.PathEscape(path), RawQuery: connectionOptions}
	pool, err := sql.Open("sqlite", name.String())
	if err != nil {
		return nil, err
	}
	pool.SetMaxOpenConns(4)
	pool.SetMaxIdleConns(1)
	db := &database{pool: pool}
	if err = migrate(pool, path); err == nil {
		err = db.prepare()
	}
	if err != nil {
		_ = db.close()
		return nil, err
	}
	return db, nil
}

// createPrivate makes the file before SQLite can, which would let everyone
// read it. SQLite gives the -wal and -shm files the same mode.
func createPrivate(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	// Closing any descriptor of a file drops the process's POSIX locks on it,
	// so one that exists must not be opened here.
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		return file.Close()
	}
	if !errors.Is(err, fs.ErrExist) {
		return err
	}
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Mode().Perm()&0o077 != 0 {
		return os.Chmod(path, info.Mode().Perm()&0o700)
	}
	return nil
}

func (db *database) prepare() (err error) {
	ctx := context.Background()
	if db.conn, err = db.pool.Conn(ctx); err != nil {
		return err
	}
	for text, statement := range db.statements() {
		if *statement, err = db.conn.PrepareContext(ctx, text); err != nil {
			return err
		}
	}
	return nil
}

func (db *database) statements() map[string]**sql.Stmt {
	return map[string]**sql.Stmt{
		"BEGIN IMMEDIATE": &db.begin,
		"COMMIT":          &db.commit,
		"ROLLBACK":        &db.rollback,
		insertEntry:       &db.insert,
		finishEntry:       &db.finish,
	}
}

func (db *database) close() error {
	var errs []error
	for _, statement := range db.statements() {
		if *statement != nil {
			errs = append(errs, (*statement).Close())
		}
	}
	if db.conn != nil {
		errs = append(errs, db.conn.Close())
	}
	return errors.Join(append(errs, db.pool.Close())...)
}

// apply writes all of batch or none of it.
func (db *database) apply(batch []change, writer string) error {
	db.writeMu.Lock()
	defer db.writeMu.Unlock()
	_, err := db.begin.Exec()
	if err != nil {
		return err
	}
	for _, c := range batch {
		if err = db.applyOne(c, writer); err != nil {
			break
		}
	}
	if err == nil {
		_, err = db.commit.Exec()
	}
	if err != nil {
		// After some failures SQLite has rolled back already, and says so.
		_, _ = db.rollback.Exec()
	}
	return err
}

func (db *database) applyOne(c change, writer string) error {
	if c.outcome == nil {
		return db.insertRecord(c.record, writer)
	}
	found, err := db.finishRecord(c, writer)
	if found || err != nil {
		return err
	}
	if err := db.insertRecord(c.record, writer); err != nil {
		return err
	}
	_, err = db.finishRecord(c, writer)
	return err
}

func (db *database) insertRecord(r *Record, writer string) error {
	var limit, expires sql.NullInt64
	if r.settings.Limit > 0 {
		limit = sql.NullInt64{Int64: int64(r.settings.Limit), Valid: true}
	}
	if age := r.settings.retention(); age > 0 {
		expires = sql.NullInt64{Int64: r.began.Add(age).UnixMilli(), Valid: true}
	}
	result, err := db.insert.Exec(r.began.UnixMilli(), r.start.Host, limit, expires, writer,
		r.start.Tool, r.start.Operation, r.start.Sudo, r.start.Path, r.start.Command)
	if err != nil {
		return err
	}
	r.id, err = result.LastInsertId()
	return err
}

func (db *database) finishRecord(c change, writer string) (found bool, err error) {
	o := c.outcome
	result, err := db.finish.Exec(string(o.Status), o.ExitCode, c.duration.Milliseconds(), o.Error, o.Stdout, o.Stderr,
		c.record.id, writer, c.record.began.UnixMilli())
	if err != nil {
		return false, err
	}
	rows, err := result.RowsAffected()
	return rows > 0, err
}

// retryWhileBusy stands in for a long busy_timeout, whose growing sleeps
// starve a writer among busy ones and which a switch to WAL does not honour.
func retryWhileBusy(try func() error) error {
	deadline := time.Now().Add(busyPatience)
	for {
		err := try()
		if !isBusy(err) || time.Now().After(deadline) {
			return err
		}
		time.Sleep(time.Millisecond)
	}
}

func isBusy(err error) bool { return resultCode(err) == sqlite3.SQLITE_BUSY }

func isDamaged(err error) bool {
	code := resultCode(err)
	return code == sqlite3.SQLITE_CORRUPT || code == sqlite3.SQLITE_NOTADB
}

// resultCode is SQLite's primary code for err, or zero.
func resultCode(err error) int {
	if failure, ok := errors.AsType[*sqlite.Error](err); ok {
		return failure.Code() & 0xff
	}
	return 0
}
