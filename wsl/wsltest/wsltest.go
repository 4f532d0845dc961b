//go:build unix

// Package wsltest provides a stand-in wsl.exe that runs real shells, for tests
// on machines without Windows.
//
//	fake := wsltest.Install(t, wsltest.Options{Distros: []string{"Ubuntu"}})
//	t.Setenv("PATH", fake.PATH())
//
// The stand-in is a second copy of the test binary, which this package's init
// takes over.
package wsltest

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"hostmux/runner/shell"
	"hostmux/scripts/testbed"
)

const (
	dirVariable = "WSLTEST_DIR"
	optionsFile = "options.json"
	startsFile  = "starts"
)

// Options describe an installation of WSL.
type Options struct {
	// Distros are the installed distributions, the default one first.
	Distros []string
	// Old is a build that ignores WSL_UTF8 and WSL_DISABLE_WARNINGS.
	Old bool
	// Warning is what the launcher prints on standard error at each start.
	Warning string
	// NoSuchDistro replaces the English message for an unknown distribution.
	NoSuchDistro string
	// WSL1 gives a command no session or process group of its own.
	WSL1 bool
}

// A WSL is an installed stand-in.
type WSL struct {
	// Dir holds wsl.exe.
	Dir string
}

// Install makes a stand-in that lasts as long as the test.
func Install(t testing.TB, options Options) *WSL {
	t.Helper()
	w := &WSL{Dir: t.TempDir()}
	self, err := os.Executable()
	testbed.Check(t, err)
	encoded, err := json.Marshal(options)
	testbed.Check(t, err)
	testbed.Check(t, os.WriteFile(filepath.Join(w.Dir, optionsFile), encoded, 0o600))
	for _, distro := range options.Distros {
		testbed.Check(t, os.MkdirAll(w.Home(distro), 0o700))
	}
	testbed.Check(t, testbed.WriteScript(filepath.Join(w.Dir, "wsl.exe"),
		fmt.Sprintf("%s=%s exec %s \"$@\"\n", dirVariable, shell.Quote(w.Dir), shell.Quote(self))))
	return w
}

// PATH is this process's, with the stand-in first.
func (w *WSL) PATH() string { return w.Dir + string(os.PathListSeparator) + os.Getenv("PATH") }

// Home is a distribution's home directory.
func (w *WSL) Home(distro string) string { return filepath.Join(w.Dir, "home", distro) }

// Starts counts the times that wsl.exe has been run.
func (w *WSL) Starts() int {
	log, _ := os.ReadFile(filepath.Join(w.Dir, startsFile))
	return strings.Count(string(log), "\n")
}
