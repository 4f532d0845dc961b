//go:build unix

package fleet_test

import (
	"fmt"
	"strings"
	"testing"

	"hostmux/runner"
	"hostmux/runner/fleet"
	"hostmux/scripts/testbed"
)

var sudoPassword = fmt.Sprintf(`"sudoPassword": %q`, testbed.DefaultPassword)

func TestSudo(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		rule     testbed.Sudo
		settings []string
	}{
		"no password":              {rule: testbed.SudoNoPassword},
		"password":                 {testbed.SudoPassword, []string{sudoPassword}},
		"password never asked for": {testbed.SudoNoPassword, []string{sudoPassword}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f, host := oneHost(t, testbed.Options{Sudo: c.rule}, c.settings...)
			for _, c := range []struct {
				request fleet.ExecRequest
				want    string
			}{
				{fleet.ExecRequest{Command: "id -u"}, "0\n"},
				{fleet.ExecRequest{Command: "cat"}, ""},
				{fleet.ExecRequest{Command: "cat", Stdin: "mine\n"}, "mine\n"},
				{fleet.ExecRequest{Command: "mkdir -m 700 private && echo old >private/conf; grep SigIgn /proc/self/status"}, "SigIgn:\t0000000000000000\n"},
				{fleet.ExecRequest{Command: `pwd; echo "$V$HOSTMUX_ENV"`, Dir: "~/private", Env: map[string]string{"V": "a 'b'\n"}}, host.Home + "/private\na 'b'\n\n"},
			} {
				c.request.Sudo = true
				if got, err := f.Exec(t.Context(), c.request); err != nil || got.Stdout != c.want || got.Stderr != "" || *got.ExitCode != 0 {
					t.Errorf("%s: %+v, %v", c.request.Command, got, err)
				}
			}
			got, err := f.Exec(t.Context(), fleet.ExecRequest{Command: "env; ps -eo args; exit 5", Sudo: true})
			if err != nil || *got.ExitCode != 5 || strings.Contains(got.Stdout, testbed.DefaultPassword) {
				t.Errorf("%+v, %v", got, err)
			}

			_, err = f.Read(t.Context(), fleet.ReadRequest{Path: "~/private/conf"})
			wantCode(t, err, runner.PermissionDenied)
			_, err = f.Edit(t.Context(), fleet.EditRequest{Path: "~/private/conf", OldText: "old", NewText: "new", Sudo: true})
			must(t, err)
			if read, err := f.Read(t.Context(), fleet.ReadRequest{Path: "private/conf", Sudo: true}); err != nil || read.Content != "new\n" {
				t.Errorf("%+v, %v", read, err)
			}
			stdoutOf(t, f, ": >mine")
			large := strings.Repeat("x", 200<<10)
			_, err = f.Write(t.Context(), fleet.WriteRequest{Path: "mine", Content: large, Sudo: true})
			if owner := stdoutOf(t, f, "stat -c %U mine"); err != nil || owner != "deploy\n" || homeFile(host, "mine") != large {
				t.Errorf("owner %q, %v", owner, err)
			}
			checkInterruption(t, f, host, fleet.ExecRequest{Sudo: true})
		})
	}
}

func TestSudoRefusals(t *testing.T) {
	t.Parallel()
	for reason, c := range map[string]struct {
		options  testbed.Options
		settings []string
	}{
		"wants a password":            {options: testbed.Options{Sudo: testbed.SudoPassword}},
		"refused the configured":      {testbed.Options{Sudo: testbed.SudoPassword}, []string{`"sudoPassword": "wrong"`}},
		"does not allow this command": {testbed.Options{Sudo: "ALL=(root) /usr/bin/id", Password: testbed.DefaultPassword}, []string{sudoPassword}},
		"not installed":               {options: testbed.Options{Without: []string{"sudo"}}},
	} {
		t.Run(reason, func(t *testing.T) {
			t.Parallel()
			f, host := oneHost(t, c.options, c.settings...)
			_, err := f.Exec(t.Context(), fleet.ExecRequest{Command: "touch ran", Sudo: true})
			wantCode(t, err, runner.SudoFailed, reason)
			if homeFile(host, "ran") != "(absent)" {
				t.Error("the command ran")
			}
		})
	}
}

func TestSudoersThatNamesOneCommand(t *testing.T) {
	t.Parallel()
	f, _ := oneHost(t, testbed.Options{Sudo: "ALL=(root) NOPASSWD: /usr/bin/id -u"})
	if got, err := f.Exec(t.Context(), fleet.ExecRequest{Command: "id -u", Sudo: true}); err != nil || got.Stdout != "0\n" {
		t.Errorf("%+v, %v", got, err)
	}
}

func TestOutputThatQuotesSudoIsNoRefusal(t *testing.T) {
	t.Parallel()
	f, _ := oneHost(t, testbed.Options{Sudo: testbed.SudoNoPassword})
	const logLine = "echo 'sudo: 1 incorrect password attempt'"
	if got, err := f.Exec(t.Context(), fleet.ExecRequest{Command: "echo ran; " + logLine + " >&2; false", Sudo: true}); err != nil || got.Stdout != "ran\n" {
		t.Errorf("%+v, %v", got, err)
	}
	awaitExit(t, f, spawnJob(t, f, fleet.SpawnRequest{Command: logLine + "; false", Sudo: true}), 1)
	for command, status := range map[string]int{logLine + " >&2; false": 1, "PATH=/nowhere; sudo true": 127} {
		if got, err := f.Exec(t.Context(), fleet.ExecRequest{Command: command, Sudo: true}); err != nil || *got.ExitCode != status {
			t.Errorf("%s: %+v, %v", command, got, err)
		}
	}

	// This one cannot be told from a refusal, and the error has to say so.
	_, err := f.Exec(t.Context(), fleet.ExecRequest{Command: "echo step 1 >&2; echo 'sudo: a password is required' >&2; false", Sudo: true})
	wantCode(t, err, runner.SudoFailed)
	if failure := runner.AsError(err); !strings.Contains(failure.Hint, "the command has run") || !strings.HasPrefix(failure.Partial.Stderr, "step 1") {
		t.Errorf("%+v", failure)
	}
}
