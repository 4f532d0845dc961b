//go:build unix

package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/creack/pty"

	"hostmux/scripts/testbed"
)

// onTerminal runs hostmux, types the answer to its question if there is one,
// and returns all that reached the screen.
func (u *user) onTerminal(answer string, args ...string) (screen string, status int) {
	cmd := u.command(args...)
	terminal, err := pty.Start(cmd)
	testbed.Check(u.t, err)
	defer terminal.Close()
	var shown syncBuffer
	closed := make(chan struct{})
	go func() {
		defer close(closed)
		_, _ = io.Copy(&shown, terminal) // Linux ends it with EIO.
	}()
	if answer != "" {
		if !eventually(func() bool { return strings.Contains(shown.String(), "[y/N]") }) {
			u.t.Errorf("no question came: %q", &shown)
		}
		fmt.Fprint(terminal, answer)
	}
	<-closed
	_ = cmd.Wait()
	return shown.String(), cmd.ProcessState.ExitCode()
}

func TestOnATerminal(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	web := bed.Add(testbed.Options{Alias: "web"})
	const hostile = "a\x1b]0;title\x07b\x1b[2Jc\rd\u009b1Ae\u202ef"
	testbed.Check(t, web.WriteFile("hostile", hostile))
	u := newUser(t)
	u.writeConfig(fmt.Sprintf(`{"sshConfigFile": %q, "hosts": {"web": {"type": "ssh", "host": "web", "askCommands": ["touch *"]}}}`, bed.SSHConfig))

	t.Run("remote output cannot drive it", func(t *testing.T) {
		for _, args := range [][]string{
			{"run", "web", "--", "cat hostile; cat hostile >&2"},
			{"run", "web", "--json", "--", "cat hostile"},
			{"call", "web_readTextFile", `{"path": "hostile"}`},
			{"history", "--output"},
			{"history", "--json"},
		} {
			screen, status := u.onTerminal("", args...)
			if status != 0 || !strings.Contains(screen, `a\u001b]0;title\u0007b\u001b[2Jc`) || strings.ContainsAny(screen, "\x07\u009b\u202e") || strings.Contains(screen, "c\rd") {
				t.Errorf("%v exited with %d and showed %q", args, status, screen)
			}
		}
		if piped := output(t, u.command("run", "web", "--", "cat hostile")); !strings.Contains(piped, hostile) {
			t.Errorf("a pipe got %q, want the bytes unchanged", piped)
		}
	})

	t.Run("bar and colour", func(t *testing.T) {
		if screen, _ := u.onTerminal("", "run", "web", "--", "true"); !strings.Contains(screen, "#] 1/1 hosts"+eraseLine) || !strings.Contains(screen, "\x1b[32m== web") {
			t.Errorf("the screen is %q", screen)
		}
		colourless := *u
		colourless.env = append([]string{"NO_COLOR=1"}, u.env...)
		if screen, _ := colourless.onTerminal("", "check", "web", "--", "true"); !strings.HasPrefix(screen, "allow") || strings.Contains(screen, "\x1b") {
			t.Errorf("with NO_COLOR the screen is %q", screen)
		}
	})

	t.Run("only yes approves", func(t *testing.T) {
		for i, answer := range []string{"\n", "n\n", "yesterday\n", "\x04", "Y\n"} {
			name, approves := fmt.Sprint("file", i), answer == "Y\n"
			screen, status := u.onTerminal(answer, "run", "web", "--", "touch", name)
			_, err := os.Stat(filepath.Join(web.Home, name))
			if (err == nil) != approves || (status == 0) != approves || !strings.Contains(screen, "touch "+name) {
				t.Errorf("after %q: exit %d, the file's error is %v, the screen is %q", answer, status, err, screen)
			}
		}
	})
}
