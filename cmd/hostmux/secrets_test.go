//go:build unix

package main

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"hostmux/scripts/testbed"
)

// exposures collects the places in which a secret was seen.
type exposures struct {
	secrets []string

	mu   sync.Mutex
	seen map[string]string
}

func (e *exposures) inspect(place, text string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, secret := range e.secrets {
		if strings.Contains(text, secret) {
			e.seen[secret] = place
		}
	}
}

// inspectProcesses looks at the bed's processes, local and remote.
func (e *exposures) inspectProcesses(bed *testbed.Bed) {
	for _, p := range bed.Leaks() {
		environment, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", p.PID)) // It may have ended.
		e.inspect("the process "+p.String(), p.Command+string(environment))
	}
}

func TestNoSecretIsExposed(t *testing.T) {
	t.Parallel()
	const password, passphrase, sudoPassword, connectPassword = "login-7c1e", "phrase-93ab", "sudo-5d20", "connect-e4f8"
	bed := testbed.New(t)
	bastion := bed.Add(testbed.Options{Alias: "bastion"})
	bed.Add(testbed.Options{Alias: "bypassword", Jump: bastion, User: "ann", Password: password, NoKey: true})
	bed.Add(testbed.Options{Alias: "withsudo", Sudo: testbed.SudoPassword, Password: sudoPassword})
	bed.Add(testbed.Options{Alias: "added", User: "bob", Password: connectPassword, NoKey: true})
	key := bed.NewKey(passphrase)
	testbed.Check(t, bed.Add(testbed.Options{Alias: "bykey", NoKey: true}).Authorize(key))

	// ssh is short-lived at times, so a wrapper records every start of it too.
	wrappers := t.TempDir()
	starts := filepath.Join(wrappers, "starts")
	testbed.Check(t, testbed.WriteScript(filepath.Join(wrappers, "ssh"),
		fmt.Sprintf("{ echo \"$*\"; env; } >>%q\nPATH=%q exec ssh \"$@\"\n", starts, os.Getenv("PATH"))))
	u := newUser(t, bed.Marker())
	u.env = append(u.env, "PATH="+wrappers+":"+os.Getenv("PATH"))
	u.writeConfig(fmt.Sprintf(`{
		"toolsets": ["core", "terminai"], "sshConfigFile": %q, "defaults": {"type": "ssh"}, "runtimeHosts": {"allow": ["added"]},
		"hosts": {
			"bypassword": {"host": "bypassword", "password": %q},
			"bykey": {"host": "bykey", "key": %q, "passphrase": %q},
			"withsudo": {"host": "withsudo", "sudoPassword": %q},
		}}`, bed.SSHConfig, password, key.Path, passphrase, sudoPassword))

	found := &exposures{secrets: []string{password, passphrase, sudoPassword, connectPassword}, seen: map[string]string{}}
	watching, stop := context.WithCancel(t.Context())
	var watcher sync.WaitGroup
	watcher.Go(func() {
		eventually(func() bool {
			found.inspectProcesses(bed)
			return watching.Err() != nil
		})
	})
	server := u.serve()
	for _, step := range [][3]string{
		{"ssh_connect", `{"host": "added", "alias": "new", "password": "` + connectPassword + `"}`, "new"},
		{"ssh_exec", `{"host": "withsudo", "sudo": true, "command": "id -un; env; cat; ps -eo args | grep sudo"}`, "root"},
		{"ssh_exec_many", `{"hosts": "*", "command": "env"}`, "4 ok"},
		{"ssh_write", `{"host": "withsudo", "sudo": true, "path": "~/f", "content": "x"}`, "1 byte"},
		{"ssh_list_hosts", `{}`, "bykey"},
		{"terminai_get_config", `{}`, "bykey"},
		{"terminai_list_connections", `{}`, "bykey"},
		{"ssh_history", `{}`, "withsudo"},
	} {
		found.inspect("the result of "+step[0], server.expect(t, step[0], step[1], step[2]))
	}
	found.inspectProcesses(bed)
	stop()
	watcher.Wait()
	refusal, isError, _ := server.call("ssh_connect", `{"host": "added", "user": "nobody", "password": "`+connectPassword+`"}`)
	if !isError {
		t.Errorf("a wrong user logged in: %s", refusal)
	}
	found.inspect("a refused login", refusal)
	// A secret that a caller types is still kept out of history.
	server.expect(t, "ssh_exec", `{"host": "bykey", "command": "echo `+strings.Join(found.secrets, " ")+`"}`, "exit 0")
	testbed.Check(t, server.session.Close())
	found.inspect("the log", server.log.String())

	for _, args := range [][]string{{"history", "--json"}, {"hosts", "--json"}, {"config"}, {"doctor"}, {"setup", "claude-desktop"}} {
		printed, err := u.command(args...).CombinedOutput()
		if err != nil {
			t.Errorf("%v: %v\n%s", args, err, printed)
		}
		found.inspect("the output of "+args[0], string(printed))
	}
	for _, root := range []string{starts, filepath.Join(u.home, ".local", "state")} {
		testbed.Check(t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() {
				return err
			}
			content, err := os.ReadFile(path)
			found.inspect(path, string(content))
			return err
		}))
	}
	for secret, place := range found.seen {
		t.Errorf("%s is in %s", secret, place)
	}
}
