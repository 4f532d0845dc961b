//go:build unix

package testbed

import (
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
)

// Binary is BuildBinary for a test.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := BuildBinary()
	Check(t, err)
	return path
}

// BuildBinary returns the path of a hostmux executable: $HOSTMUX_TEST_BINARY,
// or one built from the checkout that holds the working directory, once for
// each process.
func BuildBinary() (string, error) {
	if path := os.Getenv("HOSTMUX_TEST_BINARY"); path != "" {
		return path, nil
	}
	return buildOnce()
}

// The go command takes these from the time before a test changed them.
var (
	startDir, _ = os.Getwd()
	startEnv    = append(os.Environ(), "CGO_ENABLED=0")
)

// buildOnce builds into the checkout's cache, so that there is nothing to clean
// up and an unchanged program is not linked again.
var buildOnce = sync.OnceValues(func() (string, error) {
	goCommand := func(args ...string) (string, error) {
		cmd := exec.Command("go", args...)
		cmd.Dir, cmd.Env = startDir, startEnv
		return commandOutput(cmd)
	}
	module, err := goCommand("env", "GOMOD")
	if err != nil {
		return "", err
	}
	path := filepath.Join(filepath.Dir(module), ".cache", "test", "hostmux")
	_, err = goCommand("build", "-buildvcs=false", "-o", path, "hostmux/cmd/hostmux")
	return path, err
})
