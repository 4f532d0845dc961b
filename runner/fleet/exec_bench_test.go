//go:build unix

package fleet_test

import (
	"path/filepath"
	"runtime"
	"slices"
	"testing"
	"time"

	"hostmux/runner/fleet"
	"hostmux/scripts/testbed"
)

func timed(work func()) time.Duration {
	start := time.Now()
	work()
	return time.Since(start)
}

func median(times []time.Duration) float64 {
	slices.Sort(times)
	return float64(times[len(times)/2]) / float64(time.Millisecond)
}

// BenchmarkWarmExec takes turns with `ssh -S`, so that both meet the same load.
func BenchmarkWarmExec(b *testing.B) {
	for name, pause := range map[string]time.Duration{"paced": 30 * time.Millisecond, "back-to-back": 0} {
		b.Run(name, func(b *testing.B) {
			f, host := oneHost(b, testbed.Options{})
			socket := plainMaster(b, host)
			stdoutOf(b, f, "true")
			var ours, theirs []time.Duration
			for b.Loop() {
				for range 10 {
					time.Sleep(pause)
					ours = append(ours, timed(func() { echoOK(b, f) }))
				}
				for range 10 {
					time.Sleep(pause)
					theirs = append(theirs, timed(func() { must(b, host.Command("echo ok", "-S", socket).Run()) }))
				}
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(ours), "ms/call")
			b.ReportMetric(median(ours)/median(theirs), "of-ssh-S")
		})
	}
}

func echoOK(b *testing.B, f *fleet.Fleet) {
	if got := stdoutOf(b, f, "echo ok"); got != "ok\n" {
		b.Fatalf("got %q", got)
	}
}

func BenchmarkRoundTrips(b *testing.B) {
	const roundTrip = 50 * time.Millisecond
	f, _ := oneHost(b, testbed.Options{RoundTrip: roundTrip})
	stdoutOf(b, f, "seq 100000 >file; echo left >>file")
	texts := []string{"left", "right"}
	for name, operation := range map[string]func(*testing.B){
		"exec": func(b *testing.B) { echoOK(b, f) },
		"edit": func(b *testing.B) {
			_, err := f.Edit(b.Context(), fleet.EditRequest{Path: "file", OldText: texts[0], NewText: texts[1]})
			must(b, err)
			slices.Reverse(texts)
		},
	} {
		b.Run(name, func(b *testing.B) {
			var times []time.Duration
			for b.Loop() {
				times = append(times, timed(func() { operation(b) }))
			}
			b.ReportMetric(median(times)/float64(roundTrip.Milliseconds()), "round-trips")
		})
	}
}

func BenchmarkGigabyteOfOutput(b *testing.B) {
	const size = 1 << 30
	f, _ := oneHost(b, testbed.Options{})
	b.SetBytes(size)
	for b.Loop() {
		result, err := f.Exec(b.Context(), fleet.ExecRequest{Command: "yes | head -c 1073741824", Keep: true, Timeout: time.Hour})
		if err != nil || result.OmittedBytes != size-16<<10 {
			b.Fatalf("%d bytes omitted, %v", result.OmittedBytes, err)
		}
	}
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	b.ReportMetric(float64(memory.Sys)/1e6, "MB-from-OS")
}

// BenchmarkGate is what policy and history add to a call: the command is parsed,
// checked and recorded, and refused only by its last part, so no host is needed.
func BenchmarkGate(b *testing.B) {
	f := newFleet(b, testbed.New(b), `"web": {"host": "127.0.0.1", "policy": "read-only", "disallowedCommands": ["reboot"]}`)
	for b.Loop() {
		if _, err := f.Exec(b.Context(), fleet.ExecRequest{Command: "journalctl -u app | grep -i error | tee x"}); err == nil {
			b.Fatal("the command was allowed")
		}
	}
}

// plainMaster starts a master for plain ssh, and returns its socket.
func plainMaster(t testing.TB, host *testbed.Host) string {
	socket := filepath.Join(filepath.Dir(host.Home), "plain")
	master := host.Command("echo; cat", "-M", "-S", socket)
	hold, err := master.StdinPipe()
	must(t, err)
	ready, err := master.StdoutPipe()
	must(t, err)
	must(t, master.Start())
	t.Cleanup(func() {
		_ = hold.Close()
		_ = master.Wait()
	})
	_, err = ready.Read(make([]byte, 1))
	must(t, err)
	return socket
}
