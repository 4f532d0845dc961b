//go:build unix

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/term"

	"hostmux/scripts/testbed"
)

const config = `{
  "toolsets": ["core"],
  "defaults": {"type": "ssh", "tags": ["web"]},
  "hosts": {
    "web1": {"host": "web1", "description": "Shop, and its migrations"},
    "web2": {"host": "web2", "description": "Shop"},
    "web3": {"host": "web3", "description": "Shop, frozen for an audit", "policy": "read-only", "allowedCommands": ["sh app/health"]}
  }
}`

// A step is one tool call, and text that its result must hold. JOB in the
// arguments stands for the id that an earlier step gave.
type step struct{ title, tool, arguments, want string }

func steps() []step {
	return []step{
		{"Which hosts are there?", "ssh_list_hosts", `{}`, "3 hosts"},
		{"Ask them all at once, which also logs in. The odd one leads.", "ssh_exec_many", `{"hosts": "@web", "command": "sh app/health"}`, "2 ok, 1 failed"},
		{"Look through its log.", "ssh_search", `{"host": "web2", "path": "~/app", "pattern": "ERROR"}`, "all workers busy"},
		{"Correct its config.", "ssh_edit", `{"host": "web2", "path": "~/app/app.conf", "old_text": "workers = 2", "new_text": "workers = 8"}`, "+workers = 8"},
		{"Check again, over the connections that are now open.", "ssh_exec_many", `{"hosts": "@web", "command": "sh app/health"}`, "3 ok"},
		{"The operator's policy binds every part of a command.", "ssh_exec", `{"host": "web3", "command": "df -h; rm app/app.log"}`, "POLICY_DENIED"},
		{"Start a job that lives on the host.", "ssh_spawn", `{"host": "web1", "command": "sh app/migrate"}`, "job_id="},
		{"Wait for its question.", "ssh_tail", `{"job_id": "JOB", "until": "Apply", "wait_ms": 30000}`, "Apply 2 migrations?"},
		{"Answer it.", "ssh_send_stdin", `{"job_id": "JOB", "data": "yes"}`, ""},
		{"See it through.", "ssh_tail", `{"job_id": "JOB", "until": "applied", "wait_ms": 30000}`, "applied 2 migrations"},
	}
}

func showTour(ctx context.Context, lab *testbed.Lab) error {
	program, err := testbed.BuildBinary()
	if err != nil {
		return err
	}
	hostmux := func(args ...string) *exec.Cmd {
		cmd := exec.Command(program, append([]string{"--config-json", config, "--ssh-config", lab.SSHConfig}, args...)...)
		cmd.Env = append(os.Environ(), "XDG_STATE_HOME="+filepath.Join(lab.Dir, "state"))
		cmd.Stderr = os.Stderr
		return cmd
	}
	fmt.Println("Four throwaway SSH servers are running on loopback: a bastion, and web1, web2 and web3 behind it.")
	fmt.Println("An MCP client now works on them through hostmux, as an agent would.")
	session, err := sdk.NewClient(&sdk.Implementation{Name: "demo", Version: "1"}, nil).Connect(ctx, &sdk.CommandTransport{Command: hostmux()}, nil)
	if err != nil {
		return err
	}
	if err := errors.Join(takeSteps(ctx, session), session.Close()); err != nil {
		return err
	}

	fmt.Printf("\n%s\n%s\n", styled(bold, "All of it is on record."), styled(cyan, "$ hostmux history"))
	history := hostmux("history")
	history.Stdout = os.Stdout
	if err := history.Run(); err != nil {
		return err
	}
	fmt.Printf("\nThe servers are being removed. For your own hosts:\n\n  %s\n", styled(bold, "hostmux setup claude-code --ssh-hosts 'web*'"))
	return nil
}

func takeSteps(ctx context.Context, session *sdk.ClientSession) error {
	var job string
	jobID := regexp.MustCompile(`job_id=([\w.:@/-]*\w)`)
	for i, s := range steps() {
		arguments := strings.ReplaceAll(s.arguments, "JOB", job)
		fmt.Printf("\n%s\n%s", styled(bold, fmt.Sprintf("%d. %s", i+1, s.title)), styled(cyan, "> "+s.tool+" "+arguments))
		started := time.Now()
		result, err := session.CallTool(ctx, &sdk.CallToolParams{Name: s.tool, Arguments: json.RawMessage(arguments)})
		fmt.Println(styled(dim, fmt.Sprintf("  (%d ms)", time.Since(started).Milliseconds())))
		if err != nil {
			return err
		}
		text := result.Content[0].(*sdk.TextContent).Text
		for line := range strings.Lines(text) {
			fmt.Println(styled(dim, "  |"), strings.TrimSuffix(line, "\n"))
		}
		if !strings.Contains(text, s.want) || result.IsError && !strings.HasPrefix(text, s.want+":") {
			return fmt.Errorf("step %d did not give what it should", i+1)
		}
		if match := jobID.FindStringSubmatch(text); match != nil {
			job = match[1]
		}
	}
	return nil
}

const (
	bold = 1
	dim  = 2
	cyan = 36
)

func styled(style int, text string) string {
	if os.Getenv("NO_COLOR") != "" || !term.IsTerminal(int(os.Stdout.Fd())) {
		return text
	}
	return fmt.Sprintf("\x1b[%dm%s\x1b[0m", style, text)
}
