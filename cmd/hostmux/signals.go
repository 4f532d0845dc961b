package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// shutdownGrace is how long calls and connections get to end in good order.
const shutdownGrace = 10 * time.Second

// A signalError is the cause of a shutdown that a signal asked for.
type signalError syscall.Signal

func (s signalError) Error() string { return "hostmux got the signal: " + syscall.Signal(s).String() }

func (signalError) Unwrap() error { return context.Canceled }

// watchSignals returns a context that ends with the first signal, or with
// shutDown. A second interrupt, or the end of the grace, exits at once: each
// ssh has a watchdog that ends it then, as it would after SIGKILL.
func watchSignals() (ctx context.Context, shutDown func()) {
	ctx, cancel := context.WithCancelCause(context.Background())
	// Catching SIGPIPE makes a closed stdout an error of the write. It cannot
	// start the shutdown itself, since a pipe to any ssh raises it too, and
	// ignoring it would be inherited by children.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	signals := make(chan os.Signal, 2)
	for _, s := range []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		if !signal.Ignored(s) { // As under nohup.
			signal.Notify(signals, s)
		}
	}
	go func() {
		select {
		case s := <-signals:
			cancel(signalError(s.(syscall.Signal)))
		case <-ctx.Done():
		}
		for deadline := time.After(shutdownGrace); ; {
			select {
			case s := <-signals:
				// A client that is closing often sends TERM on top of a hang-up.
				if s == syscall.SIGINT {
					os.Exit(exitSignalled + int(syscall.SIGINT))
				}
			case <-deadline:
				os.Exit(exitFailure)
			}
		}
	}()
	return ctx, func() { cancel(nil) }
}
