package main

import (
	"cmp"
	"context"

	"hostmux/runner/fleet"
	"hostmux/runner/policy"
)

type checkCommand struct {
	Host    string   `arg:"" help:"The host's name."`
	Command []string `arg:"" help:"After --, the command."`
	Sudo    bool     `help:"Check it as run through sudo."`
	JSON    bool     `name:"json" help:"Print JSON."`
}

func (checkCommand) Help() string {
	return `Exits 0 if the command is allowed, and 1 if it is denied or needs approval.

Examples:

	hostmux check db1 -- systemctl restart postgresql
	hostmux check web1 --json -- 'dmesg | tail'`
}

func (c checkCommand) Run(ctx context.Context, a *app) error {
	command, err := a.remoteCommand(c.Command)
	if err != nil {
		return err
	}
	s, err := a.open(ctx)
	if err != nil {
		return err
	}
	defer s.close()
	decision, err := s.Check(fleet.ExecRequest{Host: c.Host, Command: command, Sudo: c.Sudo})
	if err != nil {
		return err
	}
	if c.JSON {
		err = a.out.json(decision)
	} else {
		look := map[policy.Verdict]style{policy.Allowed: green, policy.MustAsk: yellow, policy.Denied: red}[decision.Verdict]
		a.out.line(look, "%s: %s", decision.Verdict, decision.Reason)
		for _, detail := range [][2]string{{"part", decision.Part}, {"rule", decision.Rule}, {"instead", decision.Instead}} {
			if detail[1] != "" {
				a.out.line(plain, "  %-8s %s", detail[0]+":", detail[1])
			}
		}
	}
	if err = cmp.Or(err, a.out.err()); err == nil && decision.Verdict != policy.Allowed {
		return errReported
	}
	return err
}
