package history

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"hostmux/runner"
)

func TestRedaction(t *testing.T) {
	s := Open(Options{Settings: Settings{RedactPatterns: []string{`(?i)token=\S+`, `z*`}}})
	s.AddSecrets("", "abcd", "cdef", "two words", "1212", "it's $x", "RED")
	for text, want := range map[string]string{
		"plain":               "plain",
		"a TOKEN=1 b":         "a [REDACTED] b",
		"<abcdef>":            "<[REDACTED]>",
		"121212":              "[REDACTED]",
		"token=two words end": "[REDACTED] end",
		`echo 'it'\''s $x'`:   "echo '[REDACTED]'",
		`echo "it's \$x"`:     `echo "[REDACTED]"`,
	} {
		if got := s.currentRules().clean(text, 100); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}

func TestASecretThatTheOutputBoundCutsThroughIsNotStored(t *testing.T) {
	const secret = "SECRETVALUE"
	for limit := 2; limit < 4*len(secret); limit++ {
		bounded, _ := runner.CutMiddle(secret+strings.Repeat(".", 100)+secret, limit)
		stored := strings.ReplaceAll(rules{secrets: []string{secret}}.clean(bounded, maxOutputLength), redacted, "")
		if strings.ContainsAny(stored, secret) {
			t.Errorf("within %d bytes, %q is stored", limit, stored)
		}
	}
}

func TestNoCutLeavesPartOfASecret(t *testing.T) {
	const secret = "0ßq9ẞ7"
	r := rules{secrets: []string{secret}}
	for before := range 30 {
		for limit := 1; limit < 45; limit++ {
			got := r.clean(strings.Repeat("é", before)+secret+strings.Repeat("é", 30-before), limit)
			if strings.ContainsAny(got, "ßqẞ\uFFFD") {
				t.Fatalf("at %d, cut to %d: %q", before, limit, got)
			}
		}
	}
	if got := cut("áb12345çd", 4); got != "áb\n[... 5 characters not stored ...]\nçd" {
		t.Errorf("got %q", got)
	}
}

func TestSecretsNeverReachTheFile(t *testing.T) {
	path := tempPath(t)
	s := open(t, path, Settings{LogOutput: true, OutputMaxLength: 100})
	s.AddSecrets("hunter2")
	long := strings.Repeat("hunter2 ", 5000)
	s.Begin(Start{Host: "web", Command: long, Path: long}).Finish(Outcome{Status: Error, Stdout: long, Stderr: long, Error: long})
	e := query(t, s, Filter{})[0]
	for text, limit := range map[*string]int{&e.Command: maxCommandLength, &e.Path: maxFieldLength, &e.Error: maxFieldLength, &e.Stdout: 100, &e.Stderr: 100} {
		if len(*text) > limit+50 || !strings.Contains(*text, "characters not stored") {
			t.Errorf("%d bytes stored under a limit of %d", len(*text), limit)
		}
	}
	must(t, s.Close())
	content, err := os.ReadFile(path)
	must(t, err)
	if bytes.Contains(content, []byte("hunt")) || !bytes.Contains(content, []byte(redacted)) {
		t.Error("the file is not redacted")
	}
}

func TestOutputIsLeftOut(t *testing.T) {
	for name, settings := range map[string]Settings{
		"logOutput off": {},
		"bad pattern":   {LogOutput: true, RedactPatterns: []string{"("}},
	} {
		t.Run(name, func(t *testing.T) {
			s := open(t, tempPath(t), Settings{LogOutput: true})
			s.Begin(Start{Command: "before"}).Finish(Outcome{Status: Success, Stdout: "output"})
			s.Configure(settings)
			s.Begin(Start{Command: "after"}).Finish(Outcome{Status: Success, Stdout: "output"})
			wantCommands(t, s, Filter{Search: "output"})
			if shown := query(t, s, Filter{})[1].Stdout; shown != "" {
				t.Errorf("shows %q", shown)
			}
			s.Configure(Settings{LogOutput: true})
			wantCommands(t, s, Filter{Search: "output"}, "before")
		})
	}
}
