//go:build unix

package shell

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// Each shell boots as it would on a host, and gets random bytes as a quoted word
// and as printed data.
func TestAnyBytesSurviveRealShells(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	const awkward = "'\"\\$`!*?#%;&|<>(){}[]~=- \n\t\r\x01\x7f\x81\x88\xc3\xa9\xe4\xff"
	var command, want strings.Builder
	want.WriteString("mark")
	for range 400 {
		data := make([]byte, random.IntN(24))
		for i := range data {
			if data[i] = byte(random.UintN(256)); random.IntN(3) > 0 {
				data[i] = awkward[random.IntN(len(awkward))]
			}
		}
		text := strings.ReplaceAll(string(data), "\x00", "")
		command.WriteString("printf '[%s]' " + Quote(text) + "; " + printCommand(data) + "; ")
		want.WriteString("[" + text + "]" + string(data))
	}

	for _, shell := range []string{"dash", "bash", "bash --posix", "busybox sh", "zsh --emulate sh -f"} {
		for _, locale := range []string{"C", "C.UTF-8"} {
			t.Run(shell+" in "+locale, func(t *testing.T) {
				words := strings.Fields(shell)
				if _, err := exec.LookPath(words[0]); err != nil && os.Getenv("CI") != "true" {
					t.Skipf("%s is missing; scripts/test gets it", words[0])
				}
				cmd := exec.CommandContext(t.Context(), words[0], append(words[1:], "-c", strings.Replace(Boot("mark"), "exec sh", "exec "+shell, 1))...)
				cmd.Env = append(cmd.Environ(), "LC_ALL="+locale, "HOME="+t.TempDir())
				cmd.Stdin = strings.NewReader(Start(command.String()))
				got, err := cmd.Output()
				if err != nil || string(got) != want.String() {
					at := 0
					for at < min(len(got), want.Len()) && got[at] == want.String()[at] {
						at++
					}
					t.Errorf("%v; from byte %d got %.30q, want %.30q", err, at, got[at:], want.String()[at:])
				}
			})
		}
	}
}

func TestPath(t *testing.T) {
	for path, want := range map[string]word{
		"/a b": `'/a b'`, "-rf": `'./-rf'`, "~": `"$HOME"`, "~/$x": `"$HOME"'/$x'`,
		"~www-data/x": `"$(hm_home 'www-data')"'/x'`, "~$(id)/x": `'./~$(id)/x'`, "a/~": `'./a/~'`,
	} {
		if got := pathWord(path); got != want {
			t.Errorf("%q gives %s, want %s", path, got, want)
		}
	}
}
