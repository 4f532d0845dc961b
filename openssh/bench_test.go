//go:build unix

package openssh

import (
	"testing"

	"hostmux/scripts/testbed"
)

// BenchmarkFirstCommand sets a cold connect and one command beside plain ssh.
func BenchmarkFirstCommand(b *testing.B) {
	host := testbed.New(b).Add(testbed.Options{})
	b.Run("ssh", func(b *testing.B) {
		for b.Loop() {
			_, err := host.Run("true")
			testbed.Check(b, err)
		}
	})
	b.Run("transport", func(b *testing.B) {
		transport := New(Options{})
		defer func() { _ = transport.Close() }()
		for b.Loop() {
			link, err := transport.Connect(b.Context(), host.Target())
			testbed.Check(b, err)
			testbed.Check(b, run(b.Context(), link, "true", "").err)
		}
	})
}
