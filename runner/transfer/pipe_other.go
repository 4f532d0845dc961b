//go:build !linux

package transfer

import "io"

// WidenPipe does nothing: only Linux can change a pipe's size.
func WidenPipe(io.Writer) {}
