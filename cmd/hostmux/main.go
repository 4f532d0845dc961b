// Command hostmux is an MCP server and a command line for running commands and
// handling files on many SSH and WSL hosts.
package main

import (
	"context"
	"errors"
	"os"
	"runtime/debug"

	"hostmux/openssh"
	"hostmux/runner"
)

// version is set by the linker in a release.
var version string

const (
	exitFailure = 1
	exitUsage   = 2
	// exitSignalled is added to a signal's number, as shells do.
	exitSignalled = 128
)

// errReported fails a command whose output has already said why.
var errReported = errors.New("already reported")

func main() {
	if status, handled := openssh.Askpass(os.Args[1:]); handled {
		os.Exit(status)
	}
	os.Exit(run(os.Args[1:]))
}

func run(args []string) int {
	ctx, shutDown := watchSignals()
	a := &app{args: args, shutDown: shutDown, out: newStream(os.Stdout, shutDown), err: newStream(os.Stderr, nil)}
	command, err := a.parse()
	if err != nil {
		a.report(err)
		return exitUsage
	}
	command.BindTo(ctx, (*context.Context)(nil))
	err = command.Run(a)
	if err == nil {
		return 0
	}
	a.report(err)
	if signal, ok := errors.AsType[signalError](context.Cause(ctx)); ok {
		return exitSignalled + int(signal)
	}
	return exitFailure
}

func (a *app) report(err error) {
	if !errors.Is(err, errReported) {
		a.err.line(red, "%s", runner.AsError(err))
	}
}

func programVersion() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}
