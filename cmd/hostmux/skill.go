package main

import (
	_ "embed"
	"errors"
	"os"
	"path/filepath"
	"strconv"

	"hostmux/runner"
	"hostmux/runner/config"
)

//go:embed SKILL.md
var skillText string

type skillCommand struct {
	Install bool `help:"Put it in the skill folders of Claude Code, Codex, Copilot CLI, Gemini CLI and Antigravity."`
}

func (skillCommand) Help() string {
	return `The skill teaches an agent when to fan out, how to roll a change, and how to use jobs.

Examples:

	hostmux skill --install
	hostmux skill > .claude/skills/hostmux/SKILL.md`
}

func (c skillCommand) Run(a *app) error {
	if !c.Install {
		a.out.print(plain, skillText)
		return a.out.err()
	}
	var failure error
	for _, agent := range []string{".claude", ".codex", ".copilot", ".gemini", ".gemini/antigravity"} {
		path, err := config.ExpandPath("~/" + agent + "/skills/hostmux/SKILL.md")
		if err != nil {
			return err
		}
		if err := a.installSkill(path); err != nil {
			a.report(runner.Errorf(runner.OperationFailed, "cannot install the skill: %w", err).
				WithHint("Check that folder, or save the output of `hostmux skill` yourself"))
			failure = errReported
		}
	}
	return errors.Join(failure, a.out.err())
}

// installSkill keeps a file that differs, since its owner may have edited it.
func (a *app) installSkill(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	if old, err := os.ReadFile(path); err == nil && string(old) != skillText {
		backup := unusedName(path + ".bak")
		if err := os.WriteFile(backup, old, 0o644); err != nil {
			return err
		}
		a.out.line(plain, "Kept the earlier one as %s", backup)
	}
	if err := os.WriteFile(path, []byte(skillText), 0o644); err != nil {
		return err
	}
	a.out.line(plain, "Installed %s", path)
	return nil
}

// unusedName is path, with a number after it if something is there.
func unusedName(path string) string {
	name := path
	for number := 2; ; number++ {
		if _, err := os.Lstat(name); err != nil {
			return name
		}
		name = path + strconv.Itoa(number)
	}
}
