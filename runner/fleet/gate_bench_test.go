//go:build unix

package fleet_test

import (
	"testing"

	"hostmux/runner/fleet"
	"hostmux/scripts/testbed"
)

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
