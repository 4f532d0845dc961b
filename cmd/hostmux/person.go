package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"hostmux/runner"
	"hostmux/runner/fleet"
)

// caller is the person at the command line. Call done before printing a result.
func (a *app) caller() (caller fleet.Caller, done func()) {
	bar := &progressBar{screen: a.err}
	caller = fleet.Caller{Tool: "cli", Approve: a.approve}
	if a.err.redraws {
		caller.Progress = bar.draw
	}
	return caller, bar.erase
}

// approve takes no answer from a pipe, where `yes` or an agent could give it.
func (a *app) approve(ctx context.Context, question string) error {
	if !a.err.terminal || !term.IsTerminal(int(os.Stdin.Fd())) {
		return runner.Errorf(runner.ApprovalRequired, "this needs a person's approval, and there is no terminal to ask on; nothing ran").
			WithHint("Run it from a terminal")
	}
	a.err.block(bold, question)
	a.err.print(plain, "\nAllow it? [y/N] ")
	answer, err := await(ctx, func() (string, error) { return bufio.NewReader(os.Stdin).ReadString('\n') })
	if err != nil {
		a.err.print(plain, "\n")
		return runner.Errorf(runner.ApprovalRequired, "the question got no answer; nothing ran").WithHint("Answer y to allow it")
	}
	if answer = strings.ToLower(strings.TrimSpace(answer)); answer != "y" && answer != "yes" {
		return runner.Errorf(runner.ApprovalRequired, "you declined; nothing ran").WithHint("Answer y to allow it")
	}
	return nil
}

// await lets a signal end the wait for a read of stdin, which nothing interrupts.
func await[T any](ctx context.Context, read func() (T, error)) (T, error) {
	var value, none T
	finished := make(chan error, 1)
	go func() {
		var err error
		value, err = read()
		finished <- err
	}()
	select {
	case err := <-finished:
		return value, err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

const (
	barWidth    = 30
	barInterval = 50 * time.Millisecond
	eraseLine   = "\r\x1b[K"
)

// A progressBar keeps to one line of a terminal.
type progressBar struct {
	screen *stream

	mu    sync.Mutex
	drawn time.Time
}

func (b *progressBar) draw(progress fleet.Progress) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if time.Since(b.drawn) < barInterval {
		return
	}
	b.drawn = time.Now()
	text := fmt.Sprintf("%d %s", progress.Done, progress.Unit)
	if progress.Total > 0 {
		filled := int(barWidth * min(progress.Done, progress.Total) / progress.Total)
		text = fmt.Sprintf("[%-*s] %d/%d %s", barWidth, strings.Repeat("#", filled), progress.Done, progress.Total, progress.Unit)
	}
	_, _ = io.WriteString(b.screen, eraseLine+text)
}

func (b *progressBar) erase() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.drawn.IsZero() {
		_, _ = io.WriteString(b.screen, eraseLine)
	}
}
