package config

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"hostmux/runner"
)

// sandbox gives the test an empty home and working directory, and returns the home.
func sandbox(t testing.TB) string {
	t.Helper()
	home := t.TempDir()
	for _, name := range []string{"HOSTMUX_CONFIG", "SSH_MCP_CONFIG", "SSHP_AI_CONFIG", "XDG_CONFIG_HOME", "XDG_STATE_HOME", "LOCALAPPDATA"} {
		t.Setenv(name, "")
	}
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	t.Chdir(t.TempDir())
	return home
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// save writes a file in one step, and returns its absolute path.
func save(t testing.TB, name, content string) string {
	t.Helper()
	path, err := filepath.Abs(name)
	must(t, err)
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path+".new", []byte(content), 0o600))
	must(t, os.Rename(path+".new", path))
	return path
}

func contentOf(t testing.TB, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	return string(content)
}

func load(t testing.TB, options Options) *Config {
	t.Helper()
	c, err := Load(t.Context(), options)
	must(t, err)
	return c
}

func loadJSON(t testing.TB, text string) *Config {
	t.Helper()
	return load(t, Options{JSON: text})
}

func listing(aliases ...string) func(string) ([]string, error) {
	return func(string) ([]string, error) { return aliases, nil }
}

func aliasesOf(c *Config) string {
	var aliases []string
	for _, host := range c.Hosts {
		aliases = append(aliases, host.Alias)
	}
	return strings.Join(aliases, ",")
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("\n got %+v\nwant %+v", got, want)
	}
}

func contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from: %s", part, text)
		}
	}
}

func fails(t testing.TB, err error, code runner.Code, parts ...string) {
	t.Helper()
	if !runner.HasCode(err, code) {
		t.Fatalf("got %v, want %s", err, code)
	}
	if runner.AsError(err).Hint == "" {
		t.Errorf("no hint in %v", err)
	}
	contains(t, err.Error(), parts...)
}

func warningsOf(c *Config) string { return strings.Join(c.Warnings, "\n") }
