//go:build unix

package fleet_test

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"hostmux/runner"
	"hostmux/runner/fleet"
	"hostmux/runner/shell"
	"hostmux/scripts/testbed"
)

var differentialCommands = []string{
	`printf ok; printf note >&2`,
	`grep -c zzz /dev/null`,
	`exit 7`, `exit 255`, `exit 137`, `true`, `false`, `:`, `# only a comment`,
	`cat`, `read x; echo "$? [$x]"`, `wc -c`,
	"echo one # comment\necho two",
	"cat <<'EOF'\n" + strings.Repeat("a 'line' with $HOME `and` \\ things\n", 150) + "EOF",
	"echo a \\\n b",
	`no-such-program`, `echo "unclosed`, `if then`, `echo )`, `./missing`, `/`, `cd /missing`, `return 3`,
	`echo $0 $# "$@"`, `echo $-`, `pwd; echo ~ $HOME $USER $SHELL $PATH`, `umask; ulimit -n`,
	`env | grep -v -e ^SSH_C -e ^_= -e ^SHLVL= -e ^OLDPWD= | sort`,
	`set | grep -c '^hm_'`,
	`grep -E '^Sig(Ign|Blk)' /proc/self/status`,
	`ls /proc/self/fd`,
	`[ -t 0 ] || [ -t 1 ] || [ -t 2 ]; echo $?; [ -p /dev/stdout ]; echo $?`,
	`kill -0 -$$ && echo leader`,
	`trap 'echo bye' EXIT; echo hi`, `trap 'echo caught' INT; kill -INT $$; echo after`,
	`trap '' TERM; kill 0; echo survived`,
	`set -e; false; echo no`, `set -x; echo traced`, `set -u; echo $unset_name`,
	`exec >&-; echo lost`, `exec 2>&1; echo merged >&2`, `exec echo replaced`, `echo x >/dev/stderr; echo y >/dev/stdout`,
	`yes | head -n 3`, `seq 1 2000; seq 1 500 >&2`, `printf 'a\0b\r\n\036'`, `printf '\n\n'`, `printf 'é世界🙂'`,
	`echo 'é' "世" \' \" \\ '!' '%s' '$hm_nl'`, "echo '\x01\x7f\x1b\r\t'",
	`sleep 0.01 & wait; echo waited $?`, `wait; jobs`,
	`f() { echo "$1"; }; f $((6 * 7)) | tr 4 5`, `for i in 1 2 3; do printf $i; done; echo {a,b} no*match`,
	`perl -e 'use Fcntl; fcntl(STDOUT, F_SETFL, O_NONBLOCK); print "nonblocking"'`,
	`from_rc "$FROM_RC"`,
}

// generatedCommand joins random pieces, so that quotes and operators meet in
// ways that no table foresees. Some of the results do not parse, which is as
// good a test.
func generatedCommand(random *rand.Rand) string {
	const awkward = "ab '\"\\$`!*?#%;&|<>(){}[]~=\n\t\r-é"
	text := func() string {
		runes := []rune(awkward)
		word := make([]rune, random.IntN(12))
		for i := range word {
			word[i] = runes[random.IntN(len(runes))]
		}
		return shell.Quote(string(word))
	}
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	var command strings.Builder
	for range 1 + random.IntN(4) {
		command.WriteString(pick(
			"printf %s "+text(), "echo "+text()+" >&2", "x="+text()+`; printf '[%s]' "$x"`, "(exit 3)", "false",
			"printf %s "+text()+" | wc -c", `echo "$(printf %s `+text()+`)"`, "test "+text()+" = "+text(), "fi",
		))
		command.WriteString(pick("; ", " && ", " || ", "\n", " # '\n"))
	}
	return command.String() + pick("true", "exit 9", "echo $?")
}

func TestCommandsMatchPlainSSH(t *testing.T) {
	t.Parallel()
	for _, loginShell := range []string{"bash", "dash", "zsh"} {
		t.Run(loginShell, func(t *testing.T) {
			t.Parallel()
			f, host := oneHost(t, testbed.Options{Shell: loginShell}, `"maxOutputBytes": 100000`)
			compare := comparer(t, f, host)
			for _, command := range differentialCommands {
				compare(command)
			}
			random := rand.New(rand.NewPCG(1, 2))
			for range 60 {
				compare(generatedCommand(random))
			}
		})
	}
}

func TestStartupFilesCountOnce(t *testing.T) {
	t.Parallel()
	for loginShell, file := range map[string]string{"bash": ".bashrc", "zsh": ".zshenv"} {
		t.Run(loginShell, func(t *testing.T) {
			t.Parallel()
			f, host := oneHost(t, testbed.Options{Shell: loginShell})
			must(t, host.WriteFile(file, "export PATH=$HOME/bin:$PATH FROM_RC=set\nfrom_rc() { echo \"function $1\"; }\n"))
			compare := comparer(t, f, host)
			for _, command := range []string{`from_rc "$FROM_RC"`, `echo $PATH`, `ls /proc/self/fd`, `no-such-program`, `exit 3`} {
				compare(command)
			}
		})
	}
}

// comparer checks a command against plain ssh, which gets a master of its own
// only to save time.
func comparer(t *testing.T, f *fleet.Fleet, host *testbed.Host) func(command string) {
	socket := plainMaster(t, host)
	return func(command string) {
		var stdout, stderr bytes.Buffer
		plain := host.Command(command, "-S", socket)
		plain.Stdout, plain.Stderr = &stdout, &stderr
		if err := plain.Run(); err != nil && !errors.As(err, new(*exec.ExitError)) {
			t.Fatal(err)
		}
		got, err := f.Exec(t.Context(), fleet.ExecRequest{Command: command, Timeout: time.Minute})
		must(t, err)
		wantStdout, _ := runner.ValidText(stdout.String())
		wantStderr, _ := runner.ValidText(stderr.String())
		if got.Stdout != wantStdout || got.Stderr != wantStderr || *got.ExitCode != plain.ProcessState.ExitCode() || got.Signal != "" {
			t.Errorf("%q\n got %d %s %q %q\nwant %d %q %q", command, *got.ExitCode, got.Signal, got.Stdout, got.Stderr,
				plain.ProcessState.ExitCode(), wantStdout, wantStderr)
		}
	}
}

// plainMaster starts a master for plain ssh, and returns its socket.
func plainMaster(t testing.TB, host *testbed.Host) string {
	socket := filepath.Join(filepath.Dir(host.Home), "plain")
	master := host.Command("echo; cat", "-M", "-S", socket)
	hold, err := master.StdinPipe()
	must(t, err)
	ready, err := master.StdoutPipe()
	must(t, err)
	must(t, master.Start())
	t.Cleanup(func() {
		_ = hold.Close()
		_ = master.Wait()
	})
	_, err = ready.Read(make([]byte, 1))
	must(t, err)
	return socket
}
