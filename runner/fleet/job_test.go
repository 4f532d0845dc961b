//go:build unix

package fleet_test

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"hostmux/runner"
	"hostmux/runner/fleet"
	"hostmux/runner/history"
	"hostmux/runner/job"
	"hostmux/scripts/testbed"
)

const jobPatience = time.Minute

func spawnJob(t testing.TB, f *fleet.Fleet, request fleet.SpawnRequest) string {
	t.Helper()
	result, err := f.Spawn(t.Context(), request)
	must(t, err)
	return result.JobID
}

func tailJob(t testing.TB, f *fleet.Fleet, request fleet.TailRequest) fleet.TailResult {
	t.Helper()
	page, err := f.Tail(t.Context(), request)
	must(t, err)
	return page
}

// awaitText returns the first page of a job, once it has printed pattern.
func awaitText(t testing.TB, f *fleet.Fleet, id, pattern string) fleet.TailResult {
	t.Helper()
	page := tailJob(t, f, fleet.TailRequest{JobID: id, Until: pattern, Wait: jobPatience})
	if !page.Matched {
		t.Fatalf("no %q in %+v\n%s", pattern, page, screenOf(page))
	}
	return page
}

func screenOf(page fleet.TailResult) string {
	if page.Screen == nil {
		return ""
	}
	return *page.Screen
}

// awaitExit returns the first page of a job, once it has exited with status.
func awaitExit(t testing.TB, f *fleet.Fleet, id string, status int) fleet.TailResult {
	t.Helper()
	tailJob(t, f, fleet.TailRequest{JobID: id, SinceLineNo: 1 << 40, Until: `\A\z.`, Wait: jobPatience})
	page := tailJob(t, f, fleet.TailRequest{JobID: id})
	if page.ExitStatus == nil || *page.ExitStatus != status || page.StillRunning {
		t.Fatalf("want exit status %d, got %+v %v", status, page, page.ExitStatus)
	}
	return page
}

// streamText puts a stream's lines together again.
func streamText(lines []job.Line, stream string) string {
	var text strings.Builder
	for _, line := range lines {
		if line.Stream == stream {
			text.WriteString(line.Text)
			if !line.Continued && !line.Partial {
				text.WriteString("\n")
			}
		}
	}
	return text.String()
}

// allLines pages through a job that has ended.
func allLines(t testing.TB, f *fleet.Fleet, id string) []job.Line {
	t.Helper()
	var lines []job.Line
	for page := (fleet.TailResult{More: true}); page.More; lines = append(lines, page.Lines...) {
		page = tailJob(t, f, fleet.TailRequest{JobID: id, SinceLineNo: page.LastLineNo})
		if size := len(streamText(page.Lines, "stdout") + streamText(page.Lines, "stderr")); size > 16<<10 {
			t.Fatalf("a page has %d bytes", size)
		}
	}
	return lines
}

func sendInput(t testing.TB, f *fleet.Fleet, request fleet.SendStdinRequest) {
	t.Helper()
	_, err := f.SendStdin(t.Context(), request)
	must(t, err)
}

func signalJob(t testing.TB, f *fleet.Fleet, id, signal string) fleet.SignalResult {
	t.Helper()
	state, err := f.Signal(t.Context(), fleet.SignalRequest{JobID: id, Signal: signal, Wait: jobPatience})
	must(t, err)
	return state
}

func jobDirectory(t testing.TB, host *testbed.Host, id string) string {
	t.Helper()
	parsed, err := job.ParseID(id)
	must(t, err)
	return filepath.Join(host.Home, ".local/state/hostmux/jobs-v1", parsed.Directory())
}

func awaitPidsGone(t testing.TB, pids string) {
	t.Helper()
	for field := range strings.FieldsSeq(pids) {
		pid, err := strconv.Atoi(field)
		must(t, err)
		eventually(t, "process "+field+" ends", func() bool { return !testbed.Running(pid) })
	}
}

func TestJobsOnEveryKindOfHost(t *testing.T) {
	t.Parallel()
	for name, kind := range map[string]struct {
		options  testbed.Options
		settings []string
	}{
		"bash":              {},
		"fish":              {options: testbed.Options{Shell: "fish"}},
		"tcsh":              {options: testbed.Options{Shell: "tcsh"}},
		"Dropbear":          {options: testbed.Options{Server: testbed.Dropbear, Without: []string{"setsid"}}},
		"BusyBox":           {options: testbed.Options{BusyBox: true}},
		"no setsid or perl": {options: testbed.Options{Without: []string{"setsid", "perl"}}},
		"read-only home":    {options: testbed.Options{ReadOnlyHome: true, User: "deploy"}},
		"login shell":       {options: testbed.Options{MaxSessions: 1}, settings: []string{`"loginShell": true`}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			bed := testbed.New(t)
			if kind.options.ReadOnlyHome {
				// The spare store must not be in the machine's own /tmp.
				spare := filepath.Join(bed.Dir, "spare")
				must(t, os.Mkdir(spare, 0o777))
				must(t, os.Chmod(spare, 0o777))
				host := bed.Add(kind.options)
				must(t, host.WriteFile(".bashrc", "export TMPDIR="+spare+"\n"))
				checkJobLife(t, bed, entry(host))
				if stores, _ := filepath.Glob(spare + "/hostmux-jobs-v1-*"); len(stores) != 1 {
					t.Errorf("spare stores: %q", stores)
				}
				return
			}
			checkJobLife(t, bed, entry(bed.Add(kind.options), kind.settings...))
		})
	}
}

func checkJobLife(t *testing.T, bed *testbed.Bed, hosts string) {
	first := newFleet(t, bed, hosts)
	const awkward = "a\\b 'c' \"d\" $e !f é"
	asker := spawnJob(t, first, fleet.SpawnRequest{
		Command: `pwd; printf '%s\n' "$V" >&2; printf 'Name? '; read -r n; echo "hi $n"; cat; printf 'x\000\326y'; exit 7`,
		Dir:     "/usr", Env: map[string]string{"V": awkward}, Label: "asker",
	})
	sleeper := spawnJob(t, first, fleet.SpawnRequest{Command: `trap 'echo caught; exit 9' INT; sh -c 'echo $$; exec sleep 300'`})
	awaitText(t, first, asker, "é")
	before := awaitText(t, first, asker, `Name\? $`)
	if last := before.Lines[len(before.Lines)-1]; !last.Partial || last.Text != "Name? " || before.LastLineNo != 2 || !before.StillRunning {
		t.Errorf("%+v", before)
	}
	must(t, first.Close())

	f := newFleet(t, bed, hosts)
	list, err := f.ListJobs(t.Context(), "")
	must(t, err)
	if len(list.Jobs) != 2 || list.Jobs[1].JobID != asker || list.Jobs[1].Label != "asker" || list.Jobs[1].Status != job.Running {
		t.Errorf("%+v", list)
	}
	sendInput(t, f, fleet.SendStdinRequest{JobID: asker, Data: "Ann", Newline: true})
	sendInput(t, f, fleet.SendStdinRequest{JobID: asker, Data: "more", Newline: true, CloseStdin: true})
	page := awaitExit(t, f, asker, 7)
	if streamText(page.Lines, "stdout") != "/usr\nName? hi Ann\nmore\nx\uFFFDy\n" || streamText(page.Lines, "stderr") != awkward+"\n" ||
		!page.InvalidUTF8 || !reflect.DeepEqual(page.Lines[:2], before.Lines[:2]) {
		t.Errorf("%+v", page)
	}
	_, err = f.SendStdin(t.Context(), fleet.SendStdinRequest{JobID: asker, Data: "late"})
	wantCode(t, err, runner.JobEnded)

	child := awaitText(t, f, sleeper, `^\d+$`).Lines[0].Text
	wantCode(t, f.RemoveJob(t.Context(), fleet.RemoveJobRequest{JobID: sleeper}), runner.JobRunning, "force")
	if state := signalJob(t, f, sleeper, "sigint"); state.StillRunning {
		t.Fatalf("%+v", state)
	}
	if page := awaitExit(t, f, sleeper, 9); streamText(page.Lines, "stdout") != child+"\ncaught\n" {
		t.Errorf("%+v", page)
	}

	long := spawnJob(t, f, fleet.SpawnRequest{Command: `awk 'BEGIN { for (i = 0; i < 30000; i++) printf "€"; print ""; print "end" }'`})
	awaitExit(t, f, long, 0)
	if got := streamText(allLines(t, f, long), "stdout"); got != strings.Repeat("€", 30000)+"\nend\n" {
		t.Errorf("a long line came back as %d bytes", len(got))
	}
	for _, id := range []string{asker, sleeper, long} {
		must(t, f.RemoveJob(t.Context(), fleet.RemoveJobRequest{JobID: id}))
	}
	_, err = f.Tail(t.Context(), fleet.TailRequest{JobID: asker})
	wantCode(t, err, runner.NotFound)
	must(t, f.Close())
	bed.CheckNoLeaks()
}

func TestBriefJobsKeepOutputAndStatus(t *testing.T) {
	t.Parallel()
	f, _ := oneHost(t, testbed.Options{Shell: "dash"})
	ids := make([]string, 200)
	var spawns errgroup.Group
	spawns.SetLimit(4)
	for i := range ids {
		spawns.Go(func() error {
			result, err := f.Spawn(t.Context(), fleet.SpawnRequest{Command: fmt.Sprintf("echo oops %d >&2; exit 3", i)})
			ids[i] = result.JobID
			if err != nil {
				return err
			}
			// The page that first shows the status must hold the output.
			page, err := f.Tail(t.Context(), fleet.TailRequest{JobID: ids[i], Until: "never", Wait: jobPatience})
			if err == nil && (page.ExitStatus == nil || *page.ExitStatus != 3 || streamText(page.Lines, "stderr") != fmt.Sprintf("oops %d\n", i)) {
				err = fmt.Errorf("job %d: %+v", i, page)
			}
			return err
		})
	}
	must(t, spawns.Wait())
	if page := awaitExit(t, f, ids[0], 3); streamText(page.Lines, "stderr") != "oops 0\n" {
		t.Errorf("%+v", page)
	}
}

func TestTailPagesFiltersAndWaits(t *testing.T) {
	t.Parallel()
	f, host := oneHost(t, testbed.Options{Relay: true})
	id := spawnJob(t, f, fleet.SpawnRequest{Command: `seq 400000; printf 'ready? ' >&2; read -r _; echo after`})
	awaitText(t, f, id, "^400000$")
	if page := awaitText(t, f, id, "^399999$"); !page.More || !strings.Contains(page.Note, "line 399999") || page.Lines[0].Text != "1" {
		t.Errorf("%v %s", page.More, page.Note)
	}
	awaitText(t, f, id, "ready")
	host.Relay.Cut()
	eventually(t, "the link is back", func() bool {
		_, err := f.Tail(t.Context(), fleet.TailRequest{JobID: id})
		return err == nil
	})
	for _, c := range []struct {
		request fleet.TailRequest
		want    string
		last    int64
	}{
		{fleet.TailRequest{SinceLineNo: 250000, MaxLines: 2}, "250001\n250002\n", 250002},
		{fleet.TailRequest{SinceLineNo: -2}, "399999\n400000\n", 400000},
		{fleet.TailRequest{Filter: `^\d00000$`}, "100000\n200000\n300000\n400000\n", 400000},
		{fleet.TailRequest{Filter: `^\d00000$`, MaxLines: 1}, "100000\n", 199999},
		{fleet.TailRequest{Stream: "stderr"}, "", 400000},
	} {
		c.request.JobID = id
		if page := tailJob(t, f, c.request); streamText(page.Lines, "stdout") != c.want || page.LastLineNo != c.last {
			t.Errorf("%+v: %+v", c.request, page)
		}
	}

	// A prompt that has been shown is no news.
	started := time.Now()
	tailJob(t, f, fleet.TailRequest{JobID: id, SinceLineNo: 400000})
	if tailJob(t, f, fleet.TailRequest{JobID: id, SinceLineNo: 400000, Wait: 300 * time.Millisecond}); time.Since(started) < 300*time.Millisecond {
		t.Error("the wait ended with nothing new")
	}
	sendInput(t, f, fleet.SendStdinRequest{JobID: id, Newline: true})
	if page := tailJob(t, f, fleet.TailRequest{JobID: id, SinceLineNo: 400000, Stream: "stdout", Wait: jobPatience}); streamText(page.Lines, "stdout") != "after\n" {
		t.Errorf("%+v", page)
	}
}

func TestJobLogIsBounded(t *testing.T) {
	t.Parallel()
	f, host := oneHost(t, testbed.Options{})
	id := spawnJob(t, f, fleet.SpawnRequest{Command: `echo first; head -c 70000000 /dev/zero | tr '\0' x; echo; echo last`})
	page := awaitExit(t, f, id, 0)
	end := tailJob(t, f, fleet.TailRequest{JobID: id, SinceLineNo: -1})
	if !page.BufferTruncated || page.Lines[0].Text != "first" || end.Lines[0].Text != "last" || end.LastLineNo != 70000000/4096+3 {
		t.Errorf("%v %q %+v", page.BufferTruncated, page.Lines[0].Text, end)
	}
	if gap := tailJob(t, f, fleet.TailRequest{JobID: id, SinceLineNo: 8300, MaxLines: 1}); gap.LastLineNo < 8500 || !strings.Contains(gap.Note, "dropped") {
		t.Errorf("%d %q", gap.LastLineNo, gap.Note)
	}
	if size := directoryBytes(t, jobDirectory(t, host, id)); size > 64<<20+128<<10 {
		t.Errorf("the job takes %d bytes", size)
	}
}

func directoryBytes(t testing.TB, dir string) (size int64) {
	t.Helper()
	must(t, filepath.Walk(dir, func(_ string, info os.FileInfo, err error) error {
		if err == nil && info.Mode().IsRegular() {
			size += info.Size()
		}
		return err
	}))
	return size
}

func TestJobProcesses(t *testing.T) {
	t.Parallel()
	f, _ := oneHost(t, testbed.Options{})
	clean := spawnJob(t, f, fleet.SpawnRequest{Command: `umask; grep SigIgn /proc/self/status; ls /proc/self/fd | wc -l; env | grep -c -e ^hm_ -e ^LC_ALL; true`})
	if got, want := streamText(awaitExit(t, f, clean, 0).Lines, "stdout"),
		stdoutOf(t, f, `umask; grep SigIgn /proc/self/status; ls /proc/self/fd | wc -l; env | grep -c -e ^hm_ -e ^LC_ALL; true`); got != want {
		t.Errorf("a job starts with %q, and a command with %q", got, want)
	}
	awaitExit(t, f, spawnJob(t, f, fleet.SpawnRequest{Command: "kill 0; sleep 300"}), 143)

	// A job that reads nothing holds up no sender, and force ends its whole tree.
	deaf := spawnJob(t, f, fleet.SpawnRequest{Command: `trap '' TERM; a=$(sleep 300 >/dev/null & echo $!); setsid sleep 300 & echo $a $! $$; wait`})
	pids := awaitText(t, f, deaf, `\d`).Lines[0].Text
	for range 2 {
		sendInput(t, f, fleet.SendStdinRequest{JobID: deaf, Data: strings.Repeat("x", 1<<20)})
	}
	sendInput(t, f, fleet.SendStdinRequest{JobID: deaf, CloseStdin: true})
	_, err := f.SendStdin(t.Context(), fleet.SendStdinRequest{JobID: deaf, Data: "x"})
	wantCode(t, err, runner.InvalidArgument, "closed")
	if state, err := f.Signal(t.Context(), fleet.SignalRequest{JobID: deaf, Wait: 50 * time.Millisecond}); err != nil || !state.StillRunning {
		t.Errorf("%+v, %v", state, err)
	}
	must(t, f.RemoveJob(t.Context(), fleet.RemoveJobRequest{JobID: deaf, Force: true}))
	awaitPidsGone(t, pids)

	parent := spawnJob(t, f, fleet.SpawnRequest{Command: "sleep 300 & echo $!"})
	child := awaitExit(t, f, parent, 0).Lines[0].Text
	signalJob(t, f, parent, "")
	awaitPidsGone(t, child)
}

func TestVanishedJobIsLostAndNeverSignalled(t *testing.T) {
	t.Parallel()
	f, host := oneHost(t, testbed.Options{})
	id := spawnJob(t, f, fleet.SpawnRequest{Command: "echo up; read -r line; echo got $line"})
	awaitText(t, f, id, "up")
	// The same ids with another birth are what a reboot or a reused pid leaves.
	file := filepath.Join(jobDirectory(t, host, id), "process")
	original, err := os.ReadFile(file)
	must(t, err)
	must(t, os.WriteFile(file, []byte(strings.TrimSpace(string(original))+"0\n"), 0o600))
	if state := signalJob(t, f, id, "KILL"); state.Status != job.Lost || state.StillRunning {
		t.Errorf("%+v", state)
	}
	must(t, os.WriteFile(file, original, 0o600))
	sendInput(t, f, fleet.SendStdinRequest{JobID: id, Data: "this", Newline: true})
	awaitText(t, f, id, "got this")

	killed := spawnJob(t, f, fleet.SpawnRequest{Command: "echo $PPID; cat"})
	supervisor, err := strconv.Atoi(awaitText(t, f, killed, `\d`).Lines[0].Text)
	must(t, err)
	must(t, syscall.Kill(supervisor, syscall.SIGKILL))
	if page := tailJob(t, f, fleet.TailRequest{JobID: killed, SinceLineNo: 1, Wait: jobPatience}); page.Status != job.Lost {
		t.Errorf("%+v", page)
	}
}

func TestStoredJobOfVersion1(t *testing.T) {
	t.Parallel()
	f, host := oneHost(t, testbed.Options{Alias: "web1"})
	const id = "web1:j0123456789ab"
	dir := filepath.Join(host.Home, ".local/state/hostmux/jobs-v1/659a7fb2af476fae-j0123456789ab")
	must(t, os.CopyFS(dir, os.DirFS("testdata/job-v1")))
	page := awaitExit(t, f, id, 3)
	if want := []job.Line{
		{LineNo: 1, Stream: "stdout", Text: "starting"},
		{LineNo: 2, Stream: "stderr", Text: "warning: slow disk"},
		{LineNo: 3, Stream: "stdout", Text: "a long line, in", Continued: true},
		{LineNo: 4, Stream: "stdout", Text: " two pieces"},
		{LineNo: 900, Stream: "stdout", Text: "done"},
		{LineNo: 901, Stream: "stdout", Text: "Continue? ", Partial: true},
	}; !reflect.DeepEqual(page.Lines, want) || !page.BufferTruncated || page.LastLineNo != 900 {
		t.Errorf("%+v", page)
	}
	list, err := f.ListJobs(t.Context(), "web1")
	must(t, err)
	if want := []fleet.JobInfo{{
		JobID: id, Host: "web1", Kind: job.Durable, Command: "./migrate --ask", Label: "migration", Sudo: true,
		Status: job.Exited, ExitStatus: new(3), Started: "2026-01-02T03:04:05Z",
	}}; !reflect.DeepEqual(list.Jobs, want) {
		t.Errorf("%+v", list)
	}

	// A new job clears away those that ended over a week ago, and no other.
	running := spawnJob(t, f, fleet.SpawnRequest{Command: "cat"})
	old := time.Now().AddDate(0, 0, -8)
	for _, file := range []string{dir + "/record", dir + "/exit", jobDirectory(t, host, running) + "/record"} {
		must(t, os.Chtimes(file, old, old))
	}
	awaitExit(t, f, spawnJob(t, f, fleet.SpawnRequest{Command: "true"}), 0)
	eventually(t, "the old job goes", func() bool { _, err := os.Stat(dir); return os.IsNotExist(err) })
	if info, err := os.Stat(filepath.Dir(dir)); err != nil || info.Mode().Perm() != 0o700 || !tailJob(t, f, fleet.TailRequest{JobID: running}).StillRunning {
		t.Errorf("%v, %v", info, err)
	}
}

func TestJobUnderSudo(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	host := bed.Add(testbed.Options{Sudo: testbed.SudoPassword})
	f := newFleet(t, bed, entry(host, fmt.Sprintf(`"sudoPassword": %q`, host.Password)))
	for _, terminal := range []bool{false, true} {
		id := spawnJob(t, f, fleet.SpawnRequest{
			Command: `trap 'echo usr1' USR1; echo "$(id -u) $PWD $V"; read -r l; echo "got $l"; while :; do sleep 0.05; done`,
			Sudo:    true, Dir: "/root", Env: map[string]string{"V": "v"}, Terminal: terminal,
		})
		awaitText(t, f, id, "^0 /root v$")
		sendInput(t, f, fleet.SendStdinRequest{JobID: id, Data: "input", Newline: true})
		awaitText(t, f, id, "^got input$")
		for _, process := range host.Processes() {
			if strings.Contains(process.Command, host.Password) {
				t.Errorf("the password is in %s", process)
			}
		}
		if found := stdoutOf(t, f, "find . -type f -exec grep -l 'correct.horse' {} + || true"); found != "" {
			t.Errorf("the password is in %s", found)
		}
		_, err := f.Signal(t.Context(), fleet.SignalRequest{JobID: id, Signal: "USR1"})
		must(t, err)
		awaitText(t, f, id, "usr1")
		signalJob(t, f, id, "KILL")
		awaitExit(t, f, id, 137)

		_, err = f.Spawn(t.Context(), fleet.SpawnRequest{Command: "true", Sudo: true, Dir: "/missing", Terminal: terminal})
		wantCode(t, err, runner.NotFound, "/missing")
		_, err = newFleet(t, bed, entry(host)).Spawn(t.Context(), fleet.SpawnRequest{Command: "id", Sudo: true, Terminal: terminal})
		wantCode(t, err, runner.SudoFailed, "sudoPassword")
	}
}

func TestJobsObeyTheRulesOfTheirAlias(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	host := bed.Add(testbed.Options{Alias: "web1"})
	bed.Alias(host, "twin", "idle")
	others := `, "twin": {"host": "twin"}, "idle": {"host": "idle"}`
	f := newFleet(t, bed, entry(host)+others)
	shell := spawnJob(t, f, fleet.SpawnRequest{Host: "web1", Command: "sh"})
	reader := spawnJob(t, f, fleet.SpawnRequest{Host: "web1", Command: "cat"})

	_, err := f.SendStdin(t.Context(), fleet.SendStdinRequest{JobID: strings.Replace(shell, "web1", "twin", 1), Data: "x"})
	wantCode(t, err, runner.NotFound)
	list, err := f.ListJobs(t.Context(), "")
	must(t, err)
	if len(list.Jobs) != 2 || list.Jobs[0].Host != "web1" || !strings.Contains(list.Note, "not asked: idle.") {
		t.Errorf("%+v", list)
	}

	strict := newFleet(t, bed, entry(host, `"policy": "read-only"`))
	_, err = strict.SendStdin(t.Context(), fleet.SendStdinRequest{JobID: shell, Data: "touch x", Newline: true})
	wantCode(t, err, runner.PolicyDenied)
	_, err = strict.Signal(t.Context(), fleet.SignalRequest{JobID: shell})
	wantCode(t, err, runner.PolicyDenied)
	wantCode(t, strict.RemoveJob(t.Context(), fleet.RemoveJobRequest{JobID: shell, Force: true}), runner.PolicyDenied)
	if state := signalJob(t, strict, reader, "TERM"); state.StillRunning {
		t.Errorf("%+v", state)
	}
	denied, err := strict.History().Query(t.Context(), history.Filter{Status: history.Denied})
	if err != nil || len(denied) != 3 || denied[0].Command != "sh" || denied[0].Path != shell {
		t.Errorf("%+v, %v", denied, err)
	}
}

func TestBadJobRequests(t *testing.T) {
	t.Parallel()
	f, host := oneHost(t, testbed.Options{Alias: "web1"})
	ctx := t.Context()
	for _, terminal := range []bool{false, true} {
		_, err := f.Spawn(ctx, fleet.SpawnRequest{Command: ": >~/ran", Dir: "~/missing", Terminal: terminal})
		wantCode(t, err, runner.NotFound, "~/missing")
	}
	if homeFile(host, "ran") != "(absent)" {
		t.Error("the command ran")
	}
	id := spawnJob(t, f, fleet.SpawnRequest{Command: "true"})
	for field, request := range map[string]fleet.TailRequest{
		"job_id": {JobID: "web1:j../../../../a"}, "until": {JobID: id, Until: "("}, "filter": {JobID: id, Filter: "["},
		"stream": {JobID: id, Stream: "out"}, "max_lines": {JobID: id, MaxLines: -1},
	} {
		_, err := f.Tail(ctx, request)
		wantCode(t, err, runner.InvalidArgument, field)
	}
	_, err := f.Signal(ctx, fleet.SignalRequest{JobID: id, Signal: "TERM; id"})
	wantCode(t, err, runner.InvalidArgument, "signal")
	for _, kind := range "jotf" {
		_, err = f.Signal(ctx, fleet.SignalRequest{JobID: fmt.Sprintf("web1:%c000000000000", kind)})
		wantCode(t, err, runner.NotFound)
	}
}

func TestSpawnOverACutLinkNamesTheJob(t *testing.T) {
	t.Parallel()
	f, host := oneHost(t, testbed.Options{Relay: true})
	stdoutOf(t, f, "true")
	host.Relay.CutAfter(testbed.ToServer, 4000)
	_, err := f.Spawn(t.Context(), fleet.SpawnRequest{Command: "echo once >>count"})
	wantCode(t, err, runner.ConnectionLost, "its id is "+host.Alias+":j")
	if list, err := f.ListJobs(t.Context(), ""); err != nil || len(list.Jobs) != 0 || homeFile(host, "count") != "(absent)" {
		t.Errorf("%+v, %v", list, err)
	}
}

func BenchmarkJobOutput(b *testing.B) {
	f, _ := oneHost(b, testbed.Options{})
	b.SetBytes(100 << 20)
	for b.Loop() {
		awaitExit(b, f, spawnJob(b, f, fleet.SpawnRequest{Command: "yes " + strings.Repeat("x", 79) + " | head -c 104857600"}), 0)
	}
}
