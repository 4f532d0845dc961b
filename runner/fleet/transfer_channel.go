package fleet

import (
	"bufio"
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"hostmux/runner"
	"hostmux/runner/lane"
	"hostmux/runner/shell"
	"hostmux/runner/transfer"
)

// cleanupWait is how long a host has to remove the staging of an upload that
// was given up, before the channel is closed under it.
const cleanupWait = 2 * time.Second

// A bulkChannel is a transfer's script on a direct channel. Its reads and writes
// count as progress.
type bulkChannel struct {
	process runner.Process
	// progress puts off the stall timeout.
	progress func()
	stderr   *runner.Output
	reading  sync.WaitGroup
}

func (b *bulkChannel) Read(p []byte) (int, error) {
	n, err := b.process.Stdout().Read(p)
	b.progress()
	if err != nil && err != io.EOF {
		err = transfer.ErrCut
	}
	return n, err
}

func (b *bulkChannel) Write(p []byte) (int, error) {
	n, err := b.process.Stdin().Write(p)
	b.progress()
	if err != nil {
		err = transfer.ErrCut
	}
	return n, err
}

// withChannel calls use with a context that also ends when nothing has moved for
// the host's timeout.
func (t *transferCall) withChannel(ctx context.Context, script shell.Invocation, use func(context.Context, *bulkChannel) error) error {
	return t.withShell(ctx, func(pool *lane.Pool) error {
		ctx, cancel := context.WithCancelCause(ctx)
		defer cancel(nil)
		b := &bulkChannel{progress: func() {}, stderr: runner.NewOutput(16 << 10)}
		if limit := t.host.Timeout; limit > 0 {
			stalled := runner.Errorf(runner.CommandTimeout, "the transfer was ended after %d ms without progress", limit.Milliseconds())
			timer := time.AfterFunc(limit+t.host.ConnectTimeout, func() { cancel(stalled) })
			defer timer.Stop()
			b.progress = func() { timer.Reset(limit) }
		}
		var err error
		if b.process, err = pool.Open(ctx, script); err != nil {
			return err
		}
		defer b.reading.Wait()
		defer func() { _ = b.process.Close() }()
		b.progress()
		// A broken stream shows in Wait.
		b.reading.Go(func() { _, _ = io.Copy(b.stderr, b.process.Stderr()) })
		return use(ctx, b)
	})
}

// outcome waits for the script, and is nil only if it has said that all went well.
func (b *bulkChannel) outcome(ctx context.Context, action string) error {
	status, err := b.process.Wait()
	b.reading.Wait()
	switch {
	case err == nil && status == 0:
		return shell.TransferGap(action, b.stderr.String())
	case ctx.Err() != nil:
		return context.Cause(ctx)
	// No script here exits with 255, which is how ssh reports a lost link.
	case runner.HasCode(err, runner.ConnectionLost) || err == nil && status == 255:
		return runner.Errorf(runner.ConnectionLost, "cannot %s: the connection was lost", action)
	case err != nil:
		return err
	}
	return shell.TransferFailure(action, b.stderr.String())
}

// send runs a script on what produce writes, and returns what the script printed.
// The scripts install nothing from input that ends early, so closing the input
// is how an upload is given up.
func (t *transferCall) send(ctx context.Context, script shell.Invocation, produce func(io.Writer) error) ([]byte, error) {
	stdout := runner.NewOutput(1 << 10)
	err := t.withChannel(ctx, script, func(ctx context.Context, b *bulkChannel) error {
		input := b.process.Stdin()
		ended := make(chan struct{})
		defer close(ended)
		defer context.AfterFunc(ctx, func() {
			// On Windows, Close can wait for a write that is stuck.
			go func() { _ = input.Close() }()
			select {
			case <-time.After(cleanupWait):
				_ = b.process.Close()
			case <-ended:
			}
		})()
		b.reading.Go(func() {
			_, _ = io.Copy(stdout, b)
			_ = input.Close()
		})
		failure := produce(b)
		_ = input.Close()
		outcome := b.outcome(ctx, "upload to "+t.request.RemotePath)
		if failure != nil && !errors.Is(failure, transfer.ErrCut) {
			return failure
		}
		return outcome
	})
	return []byte(stdout.String()), withInterruptionHint(err, "Each file on the host is whole, with its old content or its new. Try again")
}

// receive runs a script of shell.Send, and hands its content to consume. That
// content is complete only if receive returns nil.
func (t *transferCall) receive(ctx context.Context, script shell.Invocation, consume func(shell.Offer, io.Reader) error) error {
	action := "download " + t.request.RemotePath
	err := t.withChannel(ctx, script, func(ctx context.Context, b *bulkChannel) error {
		defer context.AfterFunc(ctx, func() { _ = b.process.Close() })()
		_ = b.process.Stdin().Close()
		content := bufio.NewReaderSize(b, 64<<10)
		failure := transfer.ErrCut
		// The buffer bounds the line, and a longer one does not parse.
		if line, err := content.ReadSlice(0); err == nil || errors.Is(err, bufio.ErrBufferFull) {
			offer, err := shell.ParseOffer(line)
			if err != nil {
				return err
			}
			failure = consume(offer, content)
		}
		if failure != nil && !errors.Is(failure, transfer.ErrCut) {
			return failure
		}
		// Only an archive's padding may follow.
		if _, err := content.Discard(1 << 20); err == nil {
			return runner.Errorf(runner.OperationFailed, "cannot %s: the host sent more than an archive", action).WithHint("Check the host's tar")
		}
		if err := b.outcome(ctx, action); err != nil || failure == nil {
			return err
		}
		return transfer.Changed(t.request.RemotePath)
	})
	return withInterruptionHint(err, "No local file was changed. Try again")
}
