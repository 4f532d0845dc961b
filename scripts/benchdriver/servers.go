//go:build unix

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"

	"hostmux/scripts/testbed"
)

// The peers' programs, which are also their names in the table.
const (
	sshMCP     = "ssh-mcp"
	sshManager = "mcp-ssh-manager"
)

// deniedProgram does not exist, so trying it is harmless whatever the policy does.
const deniedProgram = "denied-by-the-benchmark"

// A server is an MCP server that can run a command on its one host.
type server struct {
	*client
	// echo runs `echo WORD` and checks the answer.
	echo func(word string) (time.Duration, error)
}

// A product is an MCP server that has yet to start.
type product struct {
	name  string
	start func(context.Context, *testbed.Host) (*server, error)
}

// products has hostmux first.
func (r *rig) products() []product {
	return []product{{"hostmux", r.startHostmux}, {sshMCP, r.startSSHMCP}, {sshManager, r.startSSHManager}}
}

// serveHosts starts hostmux with history on, as it is by default. The deny rules
// have every command parsed, and policy "open" has it run under the account's
// shell, as the baselines' commands do.
func (r *rig) serveHosts(ctx context.Context, toolset string, aliases ...string) (*client, error) {
	binary, err := testbed.BuildBinary()
	if err != nil {
		return nil, err
	}
	hosts := object{}
	for _, alias := range aliases {
		hosts[alias] = object{"host": alias}
	}
	config, err := json.Marshal(object{
		"toolsets": []string{toolset}, "sshConfigFile": r.sshConfig, "localRoots": []string{r.local}, "hosts": hosts,
		"defaults": object{
			"type": "ssh", "policy": "open", "toolList": "full", "timeout": 600000,
			"disallowedCommands": []string{"reboot", "shutdown", "mkfs*", "rm -rf *", deniedProgram},
		},
	})
	if err != nil {
		return nil, err
	}
	path := filepath.Join(r.lab.Dir, r.unique("config")+".json")
	if err := os.WriteFile(path, config, 0o600); err != nil {
		return nil, err
	}
	return r.serve(ctx, r.command(ctx, binary, "--config", path))
}

func (r *rig) startHostmux(ctx context.Context, host *testbed.Host) (*server, error) {
	c, err := r.serveHosts(ctx, "core", host.Alias)
	return &server{c, func(word string) (time.Duration, error) {
		return c.call("ssh_exec", object{"command": "echo " + word}, "exit 0,", "[stdout: 1 line]\n"+word+"\n")
	}}, err
}

// checkGate proves that the hostmux being measured applies policy and keeps history.
func checkGate(hostmux *server) error {
	if _, err := hostmux.echo("recorded"); err != nil {
		return err
	}
	_, refusal := hostmux.call("ssh_exec", object{"command": "true && " + deniedProgram})
	_, err := hostmux.call("ssh_history", object{}, "echo recorded")
	return errors.Join(err, expect(fmt.Sprint(refusal), "POLICY_DENIED"))
}

// Neither peer checks for updates. ssh-mcp sends traces only if a flag asks.
func (r *rig) startSSHMCP(ctx context.Context, host *testbed.Host) (*server, error) {
	return r.startSSHMCPWith(ctx, host, "")
}

// noDelayScript turns Nagle's algorithm off for a Node program. Both peers leave
// it on, and on loopback then spend most of a call waiting for a delayed ACK.
const noDelayScript = `const socket = require("net").Socket.prototype, connect = socket.connect;
socket.connect = function (...args) { return connect.apply(this.setNoDelay(true), args); };
`

// startTunedSSHMCP shows what that peer would do without the wait.
func (r *rig) startTunedSSHMCP(ctx context.Context, host *testbed.Host) (*server, error) {
	script := filepath.Join(r.lab.Dir, "nodelay.cjs")
	if err := os.WriteFile(script, []byte(noDelayScript), 0o600); err != nil {
		return nil, err
	}
	return r.startSSHMCPWith(ctx, host, "--require="+script)
}

func (r *rig) startSSHMCPWith(ctx context.Context, host *testbed.Host, nodeOptions string) (*server, error) {
	cmd := r.command(ctx, sshMCP, "--host=127.0.0.1", "--port="+strconv.Itoa(host.Port), "--user="+host.User, "--key="+r.lab.Key.Path, "--group=dev")
	cmd.Env = append(cmd.Env, "NODE_OPTIONS="+nodeOptions)
	c, err := r.serve(ctx, cmd)
	return &server{c, func(word string) (time.Duration, error) {
		return c.call("run-command", object{"command": "echo " + word}, word+"\n")
	}}, err
}

func (r *rig) startSSHManager(ctx context.Context, host *testbed.Host) (*server, error) {
	// It rewrites a history file in its own package on every call, and so
	// would be slower with each run.
	dir, err := packageDir(sshManager)
	if err != nil {
		return nil, err
	}
	if err := os.Remove(filepath.Join(dir, ".ssh-command-history.json")); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	cmd := r.command(ctx, sshManager)
	cmd.Env = append(cmd.Env, "SSH_LOG_FILE="+filepath.Join(r.lab.Dir, "manager.log"),
		"SSH_SERVER_BENCH_HOST=127.0.0.1", "SSH_SERVER_BENCH_PORT="+strconv.Itoa(host.Port),
		"SSH_SERVER_BENCH_USER="+host.User, "SSH_SERVER_BENCH_KEYPATH="+r.lab.Key.Path)
	c, err := r.serve(ctx, cmd)
	return &server{c, func(word string) (time.Duration, error) {
		return c.call("ssh_execute", object{"server": "bench", "command": "echo " + word}, `"`+word+`\n"`, `"code": 0`)
	}}, err
}

// packageDir finds a peer's npm package, which has the program one level down.
func packageDir(program string) (string, error) {
	path, err := exec.LookPath(program)
	if err != nil {
		return "", fmt.Errorf("%w: run scripts/bench, which installs it", err)
	}
	path, err = filepath.EvalSymlinks(path)
	return filepath.Dir(filepath.Dir(path)), err
}
