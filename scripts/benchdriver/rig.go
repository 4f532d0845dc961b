//go:build unix

package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"hostmux/scripts/testbed"
)

// A rig is the servers, files and processes of one measure.
type rig struct {
	workload
	lab *testbed.Lab
	// sshConfig stands in for the lab's, which picks a cheap key exchange.
	sshConfig string
	// local is where the transfers' local files are.
	local   string
	closers []func() error
	serial  int
}

func newRig(load workload) (*rig, error) {
	lab, err := testbed.Start()
	if err != nil {
		return nil, err
	}
	r := &rig{
		workload: load, lab: lab, closers: []func() error{lab.Close},
		sshConfig: filepath.Join(lab.Dir, "bench_config"), local: filepath.Join(lab.Dir, "local"),
	}
	err = errors.Join(os.Mkdir(r.local, 0o700), r.configureSSH("*",
		"HostName 127.0.0.1", "IdentityFile "+lab.Key.Path, "IdentityAgent none", "BatchMode yes",
		"UserKnownHostsFile "+lab.KnownHosts, "GlobalKnownHostsFile /dev/null", "UpdateHostKeys no"))
	if err != nil {
		return nil, errors.Join(err, r.close())
	}
	return r, nil
}

func (r *rig) close() error {
	var errs []error
	for _, closer := range slices.Backward(r.closers) {
		errs = append(errs, closer())
	}
	return errors.Join(errs...)
}

// unique returns a new word, so that no answer can pass for another call's.
func (r *rig) unique(prefix string) string {
	r.serial++
	return prefix + strconv.Itoa(r.serial)
}

func (r *rig) configureSSH(pattern string, lines ...string) error {
	file, err := os.OpenFile(r.sshConfig, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(file, "Host %s\n  %s\n", pattern, strings.Join(lines, "\n  "))
	return errors.Join(err, file.Close())
}

// startHost starts a server that ssh reaches under its alias and any further patterns.
func (r *rig) startHost(roundTrip time.Duration, patterns ...string) (*testbed.Host, error) {
	// A default sshd would drop some of parallel-ssh's simultaneous logins.
	host, err := r.lab.StartHost(testbed.Options{RoundTrip: roundTrip, MaxStartups: "1000"})
	if err != nil {
		return nil, err
	}
	names := strings.Join(append(patterns, host.Alias), " ")
	return host, r.configureSSH(names, "Port "+strconv.Itoa(host.Port), "User "+host.User)
}

// command runs in its own process group, which Ctrl-C reaches only through the
// context. It inherits no agent, proxy or telemetry setting.
func (r *rig) command(ctx context.Context, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir = r.local
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + r.local, "SHELL=/bin/sh"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	cmd.WaitDelay = 10 * time.Second
	return cmd
}

func (r *rig) ssh(ctx context.Context, args ...string) *exec.Cmd {
	return r.command(ctx, "ssh", append([]string{"-F", r.sshConfig}, args...)...)
}

// startMaster returns the socket of a login that lasts as long as the server.
func (r *rig) startMaster(ctx context.Context, host *testbed.Host) (string, error) {
	socket := filepath.Join(r.lab.Dir, r.unique("master"))
	_, _, err := timeCommand(r.ssh(ctx, "-M", "-S", socket, "-o", "ControlPersist=yes", host.Alias, "true"))
	return socket, err
}

// logins counts those that all servers have accepted.
func (r *rig) logins() (total int) {
	for _, host := range r.lab.Hosts() {
		total += host.Logins()
	}
	return total
}

// expectLogins fails a warm measure that logged in, and a cold one that did not.
func (r *rig) expectLogins(want int) error {
	if got := r.logins(); got != want {
		return fmt.Errorf("the servers accepted %d logins, not %d", got, want)
	}
	return nil
}

func timeCommand(cmd *exec.Cmd) (stdout string, took time.Duration, err error) {
	var out, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &out, &stderr
	began := time.Now()
	if err := cmd.Run(); err != nil {
		return "", 0, fmt.Errorf("%s: %w: %.500s%.500s", filepath.Base(cmd.Path), err, &stderr, &out)
	}
	return out.String(), time.Since(began), nil
}
