//go:build unix

package fleet_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"hostmux/runner"
	"hostmux/runner/fleet"
	"hostmux/scripts/testbed"
)

func TestACallMayBeCancelledAtAnyPointOfItsLogin(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	f := newFleet(t, bed, entry(bed.Add(testbed.Options{})))
	for delay := time.Duration(0); delay < 200*time.Millisecond; delay += delay/2 + 10*time.Microsecond {
		ctx, cancel := context.WithTimeoutCause(t.Context(), delay, context.Canceled)
		_, err := f.Exec(ctx, fleet.ExecRequest{Command: "sleep 600"})
		cancel()
		wantCode(t, err, runner.Cancelled)
		must(t, f.Disconnect(t.Context(), ""))
	}
	stdoutOf(t, f, "true")
	must(t, f.Close())
	bed.CheckNoLeaks()
}

// A lane that is left to guess whether it was idle first sleeps, and then searches
// every process.
func TestAClosedLaneIsToldThatItIsIdle(t *testing.T) {
	t.Parallel()
	for name, settings := range map[string]string{"master": "", "no multiplexing": `"multiplex": false`} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			bed := testbed.New(t)
			host := bed.Add(testbed.Options{})
			must(t, host.WriteFile(".bashrc", "PATH=$HOME:$PATH\n"))
			must(t, testbed.WriteScript(host.Home+"/sleep", `echo >>~/guesses; exec /bin/sleep "$@"`))
			f := newFleet(t, bed, entry(host, settings))
			// On a busy machine, a close may run out of patience.
			const closes = 4
			for range closes {
				must(t, f.Connect(t.Context(), host.Alias))
				must(t, f.Disconnect(t.Context(), host.Alias))
				eventually(t, "the lane has ended", func() bool { return len(host.Processes()) == 0 })
			}
			if guesses := strings.Count(homeFile(host, "guesses"), "\n"); guesses > closes/2 {
				t.Errorf("%d of %d lanes had to guess", guesses, closes)
			}
		})
	}
}
