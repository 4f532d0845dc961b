package main

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"strings"

	"hostmux/openssh"
	"hostmux/runner"
	"hostmux/runner/config"
	"hostmux/runner/shell"
	"hostmux/wsl"
)

type initCommand struct{}

func (initCommand) Help() string {
	return `Imports the aliases of your ssh config and your WSL distributions, all read-only. It never overwrites a file.

Examples:

	hostmux init
	hostmux init --config ./fleet.json --ssh-config ~/.ssh/work`
}

func (initCommand) Run(ctx context.Context, a *app) error {
	earlier, _ := config.Load(ctx, a.flags.loadOptions()) // There is usually none.
	if err := a.writeStarter(ctx); err != nil {
		return err
	}
	var flag string
	if a.flags.ConfigFile != "" {
		flag = " --config " + shell.Quote(a.flags.ConfigFile)
	} else {
		a.warnOfOtherConfig(ctx, earlier)
	}
	a.out.line(plain, "\nNext:")
	for _, line := range align([][]string{
		{"hostmux doctor" + flag, "check that each host answers"},
		{"hostmux config --ui" + flag, "add hosts, and choose what an agent may do"},
		{"hostmux setup claude-code" + flag, "or claude-desktop, cursor, vscode, codex, gemini"},
	}) {
		a.out.line(plain, "  %s", line)
	}
	return a.out.err()
}

// warnOfOtherConfig tells where the user's new file is hidden by another, or
// hides the one that was in force.
func (a *app) warnOfOtherConfig(ctx context.Context, earlier *config.Config) {
	const hidden = " comes first, so the new file counts here only with --config"
	switch cfg, err := config.Load(ctx, a.flags.loadOptions()); {
	case err != nil:
		a.warn("a config that does not load" + hidden + ": " + runner.AsError(err).Message)
	case cfg.Source.Path != config.UserFile():
		a.warn(cfg.Source.Description + hidden)
	case earlier != nil:
		a.warn("the new file takes the place of " + earlier.Source.Description + ", with its hosts and rules; delete the new file to keep those")
	}
}

func (a *app) writeStarter(ctx context.Context) error {
	if flags := a.flags; flags.ConfigURL != "" || flags.ConfigJSON != "" || flags.SSHHosts != nil || flags.AllowConnect != nil ||
		flags.AllowWrite || flags.AllowConfigEdits || flags.Toolsets != nil {
		return invalid("a starter config takes only --config and --ssh-config").WithHint("Leave the other flags out, and then edit the file")
	}
	path, pathErr := config.ExpandPath(cmp.Or(a.flags.ConfigFile, config.UserFile()))
	sshConfig, sshErr := config.ExpandPath(a.flags.SSHConfig)
	if err := cmp.Or(pathErr, sshErr); err != nil {
		return err
	}
	aliases, err := openssh.Aliases(sshConfig)
	if err != nil {
		return err
	}
	distros, err := wsl.Distros(ctx)
	if err != nil {
		a.warn("no WSL distribution is imported: " + err.Error())
	}
	if err := config.Init(config.InitRequest{Path: path, Aliases: aliases, Distros: distros, SSHConfigFile: sshConfig}); err != nil {
		return err
	}
	written, err := config.Load(ctx, config.Options{File: path, ListAliases: openssh.Aliases})
	if err != nil {
		return err
	}
	a.out.line(green, "Wrote %s with %s.", path, count(len(written.Hosts), "read-only host"))
	return nil
}

type configCommand struct {
	UI        bool `name:"ui" xor:"form" help:"Open the web UI. With no config yet, write a starter first."`
	Port      *int `placeholder:"N" help:"The UI's port on loopback (default: 8374, or a free one if that is busy)."`
	NoBrowser bool `help:"Only print the UI's address."`
	JSON      bool `name:"json" xor:"form" help:"Print JSON."`
}

func (configCommand) Help() string {
	return `Examples:

	hostmux config
	hostmux config --ui
	hostmux config --ui --port 3000 --config ~/fleet.json`
}

func (c configCommand) Validate() error {
	if !c.UI && (c.Port != nil || c.NoBrowser) {
		return errors.New("--port and --no-browser need --ui")
	}
	if c.Port != nil && (*c.Port < 0 || *c.Port > 65535) {
		return errors.New("--port must be from 1 to 65535, or 0 for any free one")
	}
	return nil
}

func (c configCommand) Run(ctx context.Context, a *app) error {
	if c.UI {
		return c.serveUI(ctx, a)
	}
	cfg, err := a.load(ctx)
	if err != nil {
		return err
	}
	summary := struct {
		Source   string           `json:"source"`
		Path     string           `json:"path,omitempty"`
		Format   config.Format    `json:"format"`
		Hosts    int              `json:"hosts"`
		Toolsets []config.Toolset `json:"toolsets"`
		StateDir string           `json:"state_dir"`
	}{cfg.Source.Description, cfg.Source.Path, cfg.Source.Format, len(cfg.Hosts), cfg.Toolsets, config.StateDir()}
	if c.JSON {
		return cmp.Or(a.out.json(summary), a.out.err())
	}
	var toolsets []string
	for _, toolset := range cfg.Toolsets {
		toolsets = append(toolsets, string(toolset))
	}
	a.out.line(bold, "%s", summary.Source)
	a.out.line(plain, "format:   %s\nhosts:    %d\ntoolsets: %s\nstate:    %s", summary.Format, summary.Hosts, strings.Join(toolsets, ", "), summary.StateDir)
	return a.out.err()
}

func (c configCommand) serveUI(ctx context.Context, a *app) error {
	s, err := a.open(ctx)
	if runner.HasCode(err, runner.NoConfigSource) || a.flags.ConfigFile != "" && runner.HasCode(err, runner.ConfigFileNotFound) && !exists(a.flags.ConfigFile) {
		if err := a.writeStarter(ctx); err != nil {
			return err
		}
		s, err = a.open(ctx)
	}
	if err != nil {
		return err
	}
	defer s.close()
	server, err := s.startUI(c.Port)
	if err != nil {
		return err
	}
	s.WatchConfig()
	a.out.line(plain, "The UI for %s is at\n\n  %s\n\nAnyone with that address can edit the config. Press Ctrl-C to stop.", s.Config().Source.Description, server.URL())
	if !c.NoBrowser {
		if err := server.OpenBrowser(); err != nil {
			a.err.line(dim, "%s", runner.AsError(err).WithHint("Open the address yourself, or set BROWSER"))
		}
	}
	<-ctx.Done()
	return server.Close()
}

type schemaCommand struct{}

func (schemaCommand) Help() string {
	return `Save it, and name it under "$schema" in the config to have an editor check and complete keys.

Example:

	hostmux schema > ~/.config/hostmux/schema.json`
}

func (schemaCommand) Run(a *app) error {
	a.out.print(plain, string(config.Schema()))
	return a.out.err()
}

func exists(name string) bool {
	path, err := config.ExpandPath(name)
	if err == nil {
		_, err = os.Lstat(path)
	}
	return !errors.Is(err, fs.ErrNotExist)
}
