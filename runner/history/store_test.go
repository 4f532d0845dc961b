package history

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"hostmux/runner"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func tempPath(t testing.TB) string { return filepath.Join(t.TempDir(), "a b#%41é", "history.db") }

func open(t testing.TB, path string, settings Settings) *Store {
	s := Open(Options{Path: path, Settings: settings})
	t.Cleanup(func() { _ = s.Close() })
	return s
}

// openRaw reaches the file as another program would.
func openRaw(t *testing.T, path string) *sql.DB {
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	db, err := sql.Open("sqlite", path+"?_pragma=busy_timeout(20000)")
	must(t, err)
	db.SetMaxOpenConns(1)
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func execRaw(t *testing.T, db *sql.DB, statement string) {
	t.Helper()
	_, err := db.Exec(statement)
	must(t, err)
}

func record(s *Store, host string, commands ...string) {
	for _, command := range commands {
		s.Begin(Start{Host: host, Command: command}).Finish(Outcome{Status: Success})
	}
}

func query(t *testing.T, s *Store, filter Filter) []Entry {
	t.Helper()
	entries, err := s.Query(t.Context(), filter)
	must(t, err)
	return entries
}

func wantCommands(t *testing.T, s *Store, filter Filter, want ...string) {
	t.Helper()
	var got []string
	for _, entry := range query(t, s, filter) {
		got = append(got, entry.Command)
	}
	if !slices.Equal(got, want) {
		t.Errorf("%+v found %q, want %q", filter, got, want)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func TestEntryRunsThenFinishesOnce(t *testing.T) {
	s := open(t, tempPath(t), Settings{LogOutput: true})
	r := s.Begin(Start{Host: "web", Tool: "ssh_exec", Operation: "exec", Command: "make", Path: "/src", Sudo: true})
	wantCommands(t, s, Filter{Status: Running}, "make")
	long := strings.Repeat("out\n", 5000)
	r.Finish(Outcome{Status: Error, ExitCode: new(2), Stdout: long, Stderr: "a\x00\xff", Error: "failed"})
	r.Finish(Outcome{Status: Success})

	got := query(t, s, Filter{})[0]
	want := Entry{
		ID: 1, Time: got.Time, DurationMS: got.DurationMS, Host: "web", Tool: "ssh_exec", Operation: "exec", Command: "make",
		Path: "/src", Sudo: true, Status: Error, ExitCode: new(2), Stdout: long, Stderr: "a\uFFFD\uFFFD", Error: "failed",
	}
	if !reflect.DeepEqual(got, want) || time.Since(got.Time).Abs() > time.Hour {
		t.Errorf("got %.40v", got)
	}
}

func TestNothingIsCreatedBeforeTheFirstRecord(t *testing.T) {
	path := tempPath(t)
	s := open(t, path, Settings{})
	wantCommands(t, s, Filter{})
	must(t, s.Close())
	record(s, "web", "after close")
	if _, err := os.Stat(filepath.Dir(path)); !os.IsNotExist(err) {
		t.Errorf("the directory: %v", err)
	}
}

func TestFilters(t *testing.T) {
	s := open(t, tempPath(t), Settings{LogOutput: true})
	record(s, "web", "100%", "a_b", `c\d`)
	record(s, "db", "axb", "' OR 1 --")
	s.Begin(Start{Host: "it's", Command: "rm"}).Finish(Outcome{Status: Denied, Stderr: "\x00Refused"})

	for search, want := range map[string]string{"%": "100%", "_": "a_b", `\`: `c\d`, "' or": "' OR 1 --", "refused": "rm"} {
		wantCommands(t, s, Filter{Search: search}, want)
	}
	wantCommands(t, s, Filter{Hosts: []string{"db", "it's"}}, "rm", "' OR 1 --", "axb")
	wantCommands(t, s, Filter{Status: Denied}, "rm")
	wantCommands(t, s, Filter{BeforeID: 4, Limit: 2}, `c\d`, "a_b")
	wantCommands(t, s, Filter{Since: time.Now().Add(time.Hour)})
	for code, filter := range map[runner.Code]Filter{
		runner.InvalidArgument: {Status: "fine"},
		runner.TooLarge:        {Search: strings.Repeat("x", maxSearchBytes+1)},
	} {
		if _, err := s.Query(t.Context(), filter); !runner.HasCode(err, code) {
			t.Errorf("got %v, want %s", err, code)
		}
	}
}

func TestManyCallersAtOnce(t *testing.T) {
	s := open(t, tempPath(t), Settings{LogOutput: true})
	output := func(command string) string { return strings.Repeat(command+" ", 100) }
	var callers sync.WaitGroup
	for i := range MaxLimit + 1 {
		callers.Go(func() {
			command := fmt.Sprint(i)
			s.Begin(Start{Host: "web", Command: command}).Finish(Outcome{Status: Success, Stdout: output(command)})
		})
	}
	callers.Wait()
	entries := query(t, s, Filter{Limit: 2 * MaxLimit})
	if byDefault := len(query(t, s, Filter{})); len(entries) != MaxLimit || byDefault != DefaultLimit {
		t.Errorf("got %d entries at most and %d by default", len(entries), byDefault)
	}
	for _, entry := range entries {
		if entry.Stdout != output(entry.Command) {
			t.Fatalf("entry %s has output %.20q", entry.Command, entry.Stdout)
		}
	}
}

func TestReadsFormat1(t *testing.T) {
	path := tempPath(t)
	golden, err := os.ReadFile("testdata/v1.sql")
	must(t, err)
	execRaw(t, openRaw(t, path), string(golden))
	s := open(t, path, Settings{LogOutput: true})

	at := func(second int) time.Time { return time.Date(2026, 1, 1, 0, 0, second, 0, time.UTC) }
	want := []Entry{
		{6, at(180), "db", "run", "exec", "reboot", "", false, Interrupted, nil, 0, "", "", ""},
		{5, at(62), "db", "run", "exec", "make", "", false, Interrupted, nil, 0, "", "", ""},
		{4, at(61), "db", "run", "exec", "sleep 99", "", false, Timeout, nil, 30000, "", "", "too slow"},
		{3, at(60), "db", "ssh_write", "write", "", "/etc/motd", false, Denied, nil, 0, "", "", "read-only"},
		{2, at(1), "web1", "ssh_exec", "exec", "ls /none", "", false, Error, new(2), 7, "", "missing", ""},
		{1, at(0), "web1", "ssh_exec", "exec", "echo é", "", true, Success, new(0), 12, "é", "warning", ""},
	}
	if got := query(t, s, Filter{}); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
	buckets, err := s.Activity(t.Context(), Filter{}, time.Minute)
	must(t, err)
	if !reflect.DeepEqual(buckets, []Bucket{
		{at(0), map[Status]int{Success: 1, Error: 1}},
		{at(60), map[Status]int{Denied: 1, Timeout: 1, Interrupted: 1}},
		{at(180), map[Status]int{Interrupted: 1}},
	}) {
		t.Errorf("got %+v", buckets)
	}
	record(s, "web1", "new")
	wantCommands(t, s, Filter{Hosts: []string{"web1"}}, "new", "ls /none", "echo é")
}

func TestLimitIsPerHostAndPerWriter(t *testing.T) {
	path := tempPath(t)
	generous, small := open(t, path, Settings{Limit: 100}), open(t, path, Settings{Limit: 2})
	record(generous, "web", "kept")
	must(t, generous.Close())
	slow := small.Begin(Start{Host: "web", Command: "slow"})
	record(small, "db", "other")
	record(small, "web", "1", "2", "3", "4")
	wantCommands(t, small, Filter{}, "4", "3", "other")

	all := open(t, path, Settings{})
	eventually(t, "the surplus is pruned", func() bool { return len(query(t, all, Filter{})) == 5 })
	wantCommands(t, all, Filter{}, "4", "3", "other", "slow", "kept")
	slow.Finish(Outcome{Status: Success})
	must(t, small.Close())
	wantCommands(t, all, Filter{}, "4", "3", "other", "kept")
}

func TestRetentionIsPerWriter(t *testing.T) {
	path := tempPath(t)
	for _, days := range []int{0, 1, 30} {
		s := open(t, path, Settings{RetentionDays: days})
		record(s, "web", fmt.Sprint(days))
		must(t, s.Close())
	}
	execRaw(t, openRaw(t, path), "UPDATE entries SET time_ms = time_ms - 2*86400000, expires_ms = expires_ms - 2*86400000")
	s := open(t, path, Settings{RetentionDays: 1})
	record(s, "db", "today")
	wantCommands(t, s, Filter{}, "today")
	must(t, s.Close())
	wantCommands(t, open(t, path, Settings{}), Filter{}, "today", "30", "0")
}

func BenchmarkRecord(b *testing.B) {
	for _, callers := range []int{1, 1000} {
		b.Run(fmt.Sprintf("callers=%d", callers), func(b *testing.B) {
			s := open(b, tempPath(b), Settings{
				Limit: 500, RetentionDays: 30, LogOutput: true, OutputMaxLength: 10000,
				RedactPatterns: []string{`(?i)password[=:]\S+`, `(?i)token[=:]\S+`, `(?i)secret[=:]\S+`},
			})
			s.AddSecrets("hunter2")
			record(s, "web", "open the file")
			b.ResetTimer()
			var group sync.WaitGroup
			for caller := range callers {
				group.Go(func() {
					start := Start{Host: fmt.Sprint("web", caller), Tool: "ssh_exec", Operation: "exec", Command: "systemctl is-active nginx"}
					for i := caller; i < b.N; i += callers {
						s.Begin(start).Finish(Outcome{Status: Success, ExitCode: new(0), Stdout: "active\n"})
					}
				})
			}
			group.Wait()
			must(b, s.flush(b.Context()))
			b.StopTimer()
			must(b, s.Problem())
		})
	}
}
