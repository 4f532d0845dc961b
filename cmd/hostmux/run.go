package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"hostmux/runner/config"
	"hostmux/runner/fleet"
)

type runCommand struct {
	Selector string   `arg:"" help:"Names, globs, @tag and !exclusion, with commas between."`
	Command  []string `arg:"" help:"After --, the command. Its words are joined with spaces, as ssh joins them."`

	Batch       int           `placeholder:"N" help:"Finish each N hosts before the next N begin."`
	MaxFailures *int          `placeholder:"N" help:"Start no further host once N have failed; 0 is as 1."`
	MaxJobs     int           `placeholder:"N" help:"Run on at most N hosts at once (default: 128)."`
	DryRun      bool          `short:"n" help:"Show each host's decision, and connect to none."`
	Timeout     time.Duration `placeholder:"30s" help:"The time limit on each host (default: the host's timeout)."`
	Cwd         string        `placeholder:"DIR" help:"The remote working directory."`
	Sudo        bool          `help:"Run as root, through sudo."`
	MaxOutput   int           `placeholder:"BYTES" default:"16777216" help:"Keep the start and end of a host's output past this (default: 16 MiB)."`
	JSON        bool          `name:"json" help:"Print JSON."`
}

func (runCommand) Help() string {
	return `Hosts with the same result are shown once, failures first. Exits 0 only if the command did on every host.

Examples:

	hostmux run '*' -- uptime
	hostmux run '@web,!web3' -- 'journalctl -u app --no-pager | tail -n 5'
	hostmux run @web --dry-run --sudo -- systemctl restart app
	hostmux run @web --batch 2 --max-failures 1 --sudo -- systemctl restart app`
}

func (c runCommand) Validate() error {
	switch {
	case min(c.Batch, c.MaxJobs) < 0 || c.Timeout < 0 || c.MaxFailures != nil && *c.MaxFailures < 0:
		return errors.New("--batch, --max-failures, --max-jobs and --timeout cannot be negative")
	case c.MaxOutput < 1 || c.MaxOutput > 1<<30:
		return errors.New("--max-output must be from 1 to 1073741824")
	}
	return nil
}

func (c runCommand) Run(ctx context.Context, a *app) error {
	command, err := a.remoteCommand(c.Command)
	if err != nil {
		return err
	}
	cfg, err := a.load(ctx)
	if err != nil {
		return err
	}
	// maxOutputBytes is a model's budget, and a person wants it all.
	s := a.wire(withEachHost(cfg, func(h *config.Host) { h.MaxOutputBytes = c.MaxOutput }))
	defer s.close()

	request := fleet.ExecManyRequest{
		Hosts: c.Selector, Command: command, Dir: c.Cwd, Sudo: c.Sudo, Timeout: c.Timeout,
		MaxJobs: c.MaxJobs, Batch: c.Batch, MaxFailures: c.MaxFailures, DryRun: c.DryRun,
	}
	caller, done := a.caller()
	fanOut, err := s.ExecMany(fleet.WithCaller(ctx, caller), request)
	done()
	if err != nil {
		return err
	}
	grouped := fanOut.Group()
	if c.JSON {
		err = a.out.json(grouped)
	} else {
		c.printGroups(a.out, grouped)
	}
	if err = cmp.Or(err, a.out.err()); err == nil && grouped.FailedCount+grouped.SkippedCount > 0 {
		return errReported
	}
	return err
}

func (c runCommand) printGroups(out *stream, grouped fleet.Grouped) {
	for _, group := range grouped.Groups {
		look := green
		if group.Failed() {
			look = red
		}
		out.line(look, "== %s (%s)", strings.Join(group.Hosts, ", "), outcome(group))
		out.block(plain, group.Stdout)
		if group.Stderr != "" {
			out.line(dim, "-- stderr")
			out.block(plain, group.Stderr)
		}
		if group.InvalidUTF8 {
			out.line(dim, "-- bytes that are not UTF-8 are shown as U+FFFD")
		}
		if group.OmittedBytes > 0 {
			out.line(dim, "-- raise --max-output to see the omitted bytes")
		}
		if group.Error != "" {
			out.block(plain, group.Error)
		} else if group.Decision != nil {
			out.block(plain, group.Decision.Reason)
		}
	}
	if grouped.SkippedCount > 0 {
		out.line(yellow, "== %s (skipped)", strings.Join(grouped.Skipped, ", "))
	}
	if c.DryRun {
		out.line(bold, "dry run: %d would run, %d refused", grouped.OKCount, grouped.FailedCount)
	} else {
		out.line(bold, "%d ok, %d failed, %d skipped", grouped.OKCount, grouped.FailedCount, grouped.SkippedCount)
	}
}

func outcome(group fleet.Group) string {
	switch {
	case group.Decision != nil:
		return string(group.Decision.Verdict)
	case group.Signal != "":
		return "signal " + group.Signal
	case group.ExitCode != nil:
		return fmt.Sprintf("exit %d", *group.ExitCode)
	}
	return "error"
}
