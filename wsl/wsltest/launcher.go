//go:build unix

package wsltest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/text/encoding/unicode"
)

// ownFailure is as near as Unix comes to wsl.exe's status of -1.
const ownFailure = 255

func init() { //nolint:gochecknoinits // Saves each importer a TestMain.
	dir := os.Getenv(dirVariable)
	if dir == "" {
		return
	}
	l := launcher{WSL: WSL{Dir: dir}}
	if err := l.load(); err != nil {
		fmt.Fprintln(os.Stderr, "wsltest:", err)
		os.Exit(ownFailure)
	}
	// os.Exit would linger for a second under the race detector.
	syscall.Exit(l.run(os.Args[1:]))
}

type launcher struct {
	WSL
	Options
}

func (l *launcher) load() error {
	starts, err := os.OpenFile(filepath.Join(l.Dir, startsFile), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = starts.Close() }()
	if _, err := starts.WriteString("\n"); err != nil {
		return err
	}
	encoded, err := os.ReadFile(filepath.Join(l.Dir, optionsFile))
	if err != nil {
		return err
	}
	return json.Unmarshal(encoded, &l.Options)
}

func (l *launcher) say(stream *os.File, lines ...string) {
	text := strings.Join(lines, "\r\n") + "\r\n"
	if l.Old || os.Getenv("WSL_UTF8") != "1" {
		text, _ = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewEncoder().String(text)
	}
	_, _ = stream.WriteString(text)
}

func (l *launcher) fail(message, code string) int {
	l.say(os.Stdout, message, "Error code: Wsl/"+code)
	return ownFailure
}

func (l *launcher) run(args []string) int {
	if len(l.Distros) == 0 {
		return l.fail("Windows Subsystem for Linux has no installed distributions.", "WSL_E_DEFAULT_DISTRO_NOT_FOUND")
	}
	if slices.Equal(args, []string{"--list", "--quiet"}) {
		l.say(os.Stdout, l.Distros...)
		return 0
	}
	distro, dir := l.Distros[0], "."
	for ; len(args) > 1 && (args[0] == "-d" || args[0] == "--cd"); args = args[2:] {
		if args[0] == "-d" {
			distro = args[1]
		} else {
			dir = args[1]
		}
	}
	if !slices.Contains(l.Distros, distro) {
		return l.fail(cmp.Or(l.NoSuchDistro, "There is no distribution with the supplied name."), "Service/WSL_E_DISTRO_NOT_FOUND")
	}
	if l.Warning != "" && (l.Old || os.Getenv("WSL_DISABLE_WARNINGS") != "1") {
		l.say(os.Stderr, l.Warning)
	}
	if rest, ok := strings.CutPrefix(dir, "~"); ok {
		dir = l.Home(distro) + rest
	}
	if err := os.Chdir(dir); err != nil { // The command runs all the same.
		fmt.Fprintln(os.Stderr, "<3>WSL ERROR:", err)
	}
	if len(args) > 1 && (args[0] == "--exec" || args[0] == "-e") {
		return l.launch(distro, args[1:])
	}
	return l.launch(distro, []string{"/bin/sh", "-c", strings.TrimPrefix(strings.Join(args, " "), "-- ")})
}

func (l *launcher) launch(distro string, args []string) int {
	cmd := exec.Command(args[0], args[1:]...) //nolint:noctx // It lasts as long as this process.
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	cmd.Env = []string{"HOME=" + l.Home(distro), "PATH=" + os.Getenv("PATH"), "SHELL=/bin/bash", "WSL_DISTRO_NAME=" + distro}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: !l.WSL1}
	ended := make(chan os.Signal, 1)
	signal.Notify(ended, syscall.SIGTERM)
	if err := cmd.Start(); err != nil {
		fmt.Fprintln(os.Stderr, "<3>WSL ERROR:", err)
		return 1
	}
	go func() { // A command loses its terminal when wsl.exe goes.
		<-ended
		_ = cmd.Process.Signal(syscall.SIGHUP)
		syscall.Exit(1)
	}()
	_ = cmd.Wait()
	if status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return int(status.Signal()) // The raw wait status: 9, not 137.
	}
	return cmd.ProcessState.ExitCode()
}
