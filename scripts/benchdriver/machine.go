//go:build unix

package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"hostmux/scripts/testbed"
)

// describeMachine is the table's heading: the hardware, and what was measured.
func describeMachine(ctx context.Context) (string, error) {
	binary, err := testbed.BuildBinary()
	if err != nil {
		return "", err
	}
	var versions []string
	for _, program := range []struct{ label, path, flag string }{
		{"Linux ", "uname", "-r"},
		{"", binary, "--version"},
		{"", "ssh", "-V"},
		{"parallel-ssh ", "parallel-ssh", "--version"},
		{"Node.js ", "node", "--version"},
	} {
		out, err := exec.CommandContext(ctx, program.path, program.flag).CombinedOutput()
		if err != nil {
			return "", fmt.Errorf("%s %s: %w", program.path, program.flag, err)
		}
		version, _, _ := strings.Cut(strings.TrimSpace(string(out)), ",")
		versions = append(versions, program.label+version)
	}
	for _, peer := range []string{sshMCP, sshManager} {
		version, err := packageVersion(peer)
		if err != nil {
			return "", err
		}
		versions = append(versions, peer+" "+version)
	}
	return fmt.Sprintf("%d cores (%s, %s) and %s of memory, shared by the clients and the servers.\n%s.\n"+
		"Times are medians, taken in turns with the baselines, with policy and history on. A MB is 1,000,000 bytes.",
		runtime.NumCPU(), cmp.Or(procField("/proc/cpuinfo", "model name"), "unknown model"), runtime.GOARCH,
		size(procBytes("/proc/meminfo", "MemTotal")), strings.Join(versions, ", ")), nil
}

func packageVersion(program string) (string, error) {
	dir, err := packageDir(program)
	if err != nil {
		return "", err
	}
	content, err := os.ReadFile(filepath.Join(dir, "package.json"))
	if err != nil {
		return "", err
	}
	var manifest struct{ Version string }
	err = json.Unmarshal(content, &manifest)
	return manifest.Version, err
}
