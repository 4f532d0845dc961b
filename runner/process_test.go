//go:build unix

package runner

import (
	"bufio"
	"io"
	"os"
	"runtime"
	"runtime/pprof"
	"testing"
)

func startShell(t *testing.T, set *ProcessSet, script string) *LocalProcess {
	t.Helper()
	process, err := set.Start(Program{Path: "/bin/sh", Args: []string{"-c", script}, Env: os.Environ()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = process.Close() })
	return process
}

func TestProcessEndsWithItsDescendantsAndLeavesOutput(t *testing.T) {
	process := startShell(t, new(ProcessSet), "sleep 600 & printf out; printf err >&2; exit 3")
	if status, err := process.Wait(); status != 3 || err != nil {
		t.Errorf("got %d, %v", status, err)
	}
	// These reach their end only if sleep has gone.
	if stdout, stderr, err := process.Output(); string(stdout) != "out" || string(stderr) != "err" || err != nil {
		t.Errorf("got %q, %q, %v", stdout, stderr, err)
	}
}

func TestClosedSetKillsAProcessThatIgnoresTERM(t *testing.T) {
	var set ProcessSet
	process := startShell(t, &set, "trap '' TERM; echo up; sleep 600")
	if _, err := bufio.NewReader(process.Stdout()).ReadString('\n'); err != nil {
		t.Fatal(err)
	}
	set.Close()
	if _, err := process.Wait(); !HasCode(err, ConnectionLost) {
		t.Errorf("Wait: %v", err)
	}
	if _, err := set.Start(Program{Path: "/bin/sh"}); !HasCode(err, ConnectionLost) {
		t.Errorf("Start after Close: %v", err)
	}
}

func TestClosedSetRepeatsATERMThatWasLost(t *testing.T) {
	var set ProcessSet
	process := startShell(t, &set, `trap 'trap "exit 0" TERM' TERM; echo up; while :; do sleep 600 & wait; done`)
	if _, err := bufio.NewReader(process.Stdout()).ReadString('\n'); err != nil {
		t.Fatal(err)
	}
	set.Close()
	if status, err := process.Wait(); status != 0 || err != nil {
		t.Errorf("it did not end by itself: status %d, %v", status, err)
	}
}

func TestWaitingHoldsNoThread(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has pidfds")
	}
	const children = 100
	var set ProcessSet
	before := pprof.Lookup("threadcreate").Count()
	for range children {
		process := startShell(t, &set, "echo; read -r _")
		if _, err := io.ReadFull(process.Stdout(), make([]byte, 1)); err != nil {
			t.Fatal(err)
		}
	}
	if added := pprof.Lookup("threadcreate").Count() - before; added > children/2 {
		t.Errorf("%d children took %d threads", children, added)
	}
}
