//go:build !linux

package lane

import "io"

// holdsUnreadBytes has no proof to offer where a pipe's writer cannot ask.
func holdsUnreadBytes(io.Writer) bool { return false }
