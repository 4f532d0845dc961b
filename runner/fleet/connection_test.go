//go:build unix

package fleet_test

import (
	"context"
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
