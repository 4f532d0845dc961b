//go:build unix

package testbed

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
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
	startEnv    = os.Environ()
)

// buildOnce builds into the checkout's cache, so that there is nothing to clean
// up and an unchanged program is not linked again.
var buildOnce = sync.OnceValues(func() (string, error) {
	module, err := commandOutput(goCommand("env", "GOMOD"))
	if err != nil {
		return "", err
	}
	dir := filepath.Join(filepath.Dir(module), ".cache", "test")
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	path := filepath.Join(dir, "hostmux")
	build := goCommand("build", "-buildvcs=false", "-o", path, "hostmux/cmd/hostmux")
	// Linking on the same file system replaces the file in one step, while
	// other test processes may be running it.
	build.Env = append(build.Env, "GOTMPDIR="+dir)
	_, err = commandOutput(build)
	return path, err
})

func goCommand(args ...string) *exec.Cmd {
	cmd := exec.Command("go", args...)
	cmd.Dir, cmd.Env = startDir, append(slices.Clip(startEnv), "CGO_ENABLED=0")
	return cmd
}
