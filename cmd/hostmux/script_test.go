//go:build unix

package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"hostmux/scripts/testbed"
	"hostmux/wsl/wsltest"
)

// TestScript runs the scripts of testdata/script, whose README lists the commands.
func TestScript(t *testing.T) {
	t.Parallel()
	bin := t.TempDir()
	testbed.Check(t, os.Symlink(testbed.Binary(t), filepath.Join(bin, "hostmux")))
	commands := map[string]func(*testscript.TestScript, bool, []string){}
	for name, command := range map[string]func(*world, *testscript.TestScript, bool, []string){
		"host": (*world).host, "put": (*world).put, "cut": (*world).cut, "agent": (*world).agent, "wsl": (*world).wsl,
		"serve": (*world).serve, "hangup": (*world).hangUp, "call": (*world).call, "show": (*world).show, "await": (*world).await,
		"capture": (*world).capture, "expand": (*world).expand, "fetch": (*world).fetch, "noleaks": (*world).noLeaks,
	} {
		commands[name] = func(ts *testscript.TestScript, negated bool, args []string) {
			if negated && name != "call" && name != "fetch" {
				ts.Fatalf("%s cannot be negated", name)
			}
			command(ts.Value(worldKey{}).(*world), ts, negated, args)
		}
	}
	testscript.Run(t, testscript.Params{
		Dir: "../../testdata/script", Cmds: commands,
		Setup: func(env *testscript.Env) error {
			w := &world{t: env.T().(testing.TB), hosts: map[string]*testbed.Host{}}
			w.bed = testbed.New(w.t)
			env.Values[worldKey{}] = w
			// A server is stopped before the script's files are removed.
			env.Defer(func() {
				if w.client != nil {
					_ = w.client.session.Close()
				}
			})
			home := filepath.Join(env.WorkDir, "home")
			env.Vars = append(env.Vars, "HOME="+home, "PATH="+bin+":"+env.Getenv("PATH"), "GORACE="+os.Getenv("GORACE"),
				"SSH_CONFIG="+w.bed.SSHConfig, "KEY="+w.bed.Key.Path, "KNOWN_HOSTS="+w.bed.KnownHosts,
				"CLOSED_PORT="+strconv.Itoa(w.bed.ClosedPort()))
			return os.MkdirAll(home, 0o700)
		},
	})
}

type worldKey struct{}

// A world is what one script has started.
type world struct {
	t      testing.TB
	bed    *testbed.Bed
	hosts  map[string]*testbed.Host
	client *client
}

func (w *world) host(ts *testscript.TestScript, _ bool, args []string) {
	options := testbed.Options{Alias: args[0]}
	var aliases []string
	for _, arg := range args[1:] {
		switch name, value, _ := strings.Cut(arg, "="); name {
		case "behind":
			options.Jump = w.hosts[value]
		case "also":
			aliases = strings.Split(value, ",")
		case "relay":
			options.Relay = true
		case "sudo":
			options.Sudo = testbed.SudoPassword
		default:
			ts.Fatalf("host has no option %q", arg)
		}
	}
	h := w.bed.Add(options)
	w.bed.Alias(h, aliases...)
	w.hosts[h.Alias] = h
	for name, value := range map[string]string{"HOME": h.Home, "PORT": strconv.Itoa(h.Port), "USER": h.User, "PASSWORD": h.Password} {
		ts.Setenv(strings.ToUpper(h.Alias)+"_"+name, value)
	}
}

func (w *world) put(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(w.hosts[args[0]].WriteFile(args[1], ts.ReadFile(args[2])))
}

func (w *world) cut(_ *testscript.TestScript, _ bool, args []string) { w.hosts[args[0]].Relay.Cut() }

func (w *world) agent(ts *testscript.TestScript, _ bool, _ []string) {
	ts.Setenv("SSH_AUTH_SOCK", w.bed.Agent(w.bed.Key))
}

func (w *world) wsl(ts *testscript.TestScript, _ bool, distros []string) {
	fake := wsltest.Install(w.t, wsltest.Options{Distros: distros, Warning: "wsl: a launcher warning"})
	ts.Setenv("PATH", fake.Dir+":"+ts.Getenv("PATH"))
	ts.Setenv("WSL_HOMES", filepath.Dir(fake.Home(distros[0])))
}

func (w *world) serve(ts *testscript.TestScript, _ bool, args []string) {
	if w.client != nil {
		w.hangUp(ts, false, nil)
	}
	var options clientOptions
	for ; len(args) > 0 && !strings.HasPrefix(args[0], "--"); args = args[1:] {
		switch name, value, _ := strings.Cut(args[0], "="); name {
		case "protocol":
			options.protocol = value
		case "answer":
			options.answer = value
		default:
			ts.Fatalf("serve has no option %q", args[0])
		}
	}
	ts.Check(ts.Exec("env"))
	process := exec.Command(testbed.Binary(w.t), args...)
	process.Dir, process.Env = ts.MkAbs("."), strings.Split(strings.TrimSpace(ts.ReadFile("stdout")), "\n")
	var err error
	w.client, err = connect(w.t, process, options)
	ts.Check(err)
}

func (w *world) hangUp(ts *testscript.TestScript, _ bool, _ []string) {
	err := w.client.session.Close()
	fmt.Fprint(ts.Stderr(), w.client.log.String())
	w.client = nil
	ts.Check(err)
}

func (w *world) call(ts *testscript.TestScript, negated bool, args []string) {
	text, isError := w.view(ts, append([]string{"call"}, args...))
	fmt.Fprint(ts.Stdout(), text)
	if isError != negated {
		ts.Fatalf("isError is %t; the server's log:\n%s", isError, &w.client.log)
	}
}

func (w *world) show(ts *testscript.TestScript, _ bool, args []string) {
	text, _ := w.view(ts, args)
	fmt.Fprint(ts.Stdout(), text)
}

func (w *world) await(ts *testscript.TestScript, _ bool, args []string) {
	pattern := regexp.MustCompile("(?m)" + args[0])
	var text string
	matched := eventually(func() bool {
		text, _ = w.view(ts, args[1:])
		return pattern.MatchString(text)
	})
	fmt.Fprint(ts.Stdout(), text)
	if !matched {
		ts.Fatalf("never matched %s", args[0])
	}
}

// view is something that a script can look at, once or until it changes.
func (w *world) view(ts *testscript.TestScript, args []string) (text string, isError bool) {
	switch args[0] {
	case "call":
		text, isError, err := w.client.call(args[1], expandVariables(ts, append(args[2:], "{}")[0]))
		if err != nil {
			return err.Error(), true
		}
		return text, isError
	case "tools":
		for tool, err := range w.client.session.Tools(context.Background(), nil) {
			ts.Check(err)
			text += tool.Name + "\n"
		}
	case "notices":
		text = strings.Repeat("list_changed\n", int(w.client.listChanges.Load()))
	case "log":
		text = w.client.log.String()
	case "file":
		content, _ := os.ReadFile(ts.MkAbs(args[1])) // It may be yet to come.
		text = string(content)
	default:
		ts.Fatalf("there is no view %q", args[0])
	}
	return text, false
}

func (*world) capture(ts *testscript.TestScript, _ bool, args []string) {
	match := regexp.MustCompile("(?m)" + args[1]).FindStringSubmatch(ts.ReadFile("stdout"))
	if match == nil {
		ts.Fatalf("stdout does not match %s", args[1])
	}
	ts.Setenv(args[0], match[1])
}

func (*world) expand(ts *testscript.TestScript, _ bool, files []string) {
	for _, file := range files {
		ts.Check(os.WriteFile(ts.MkAbs(file), []byte(expandVariables(ts, ts.ReadFile(file))), 0o600))
	}
}

// expandVariables replaces <NAME>, and leaves $ to shells and to hostmux.
func expandVariables(ts *testscript.TestScript, text string) string {
	return regexp.MustCompile(`<[A-Z][A-Z0-9_]*>`).ReplaceAllStringFunc(text, func(reference string) string {
		return ts.Getenv(strings.Trim(reference, "<>"))
	})
}

func (*world) fetch(ts *testscript.TestScript, negated bool, args []string) {
	browser := http.Client{Timeout: patience, Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := browser.Get("http://127.0.0.1:" + args[0])
	if (err != nil) != negated {
		ts.Fatalf("the request's error is %v", err)
	}
	if err == nil {
		defer response.Body.Close()
		_, err = io.Copy(ts.Stdout(), response.Body)
		ts.Check(err)
	}
}

func (w *world) noLeaks(ts *testscript.TestScript, _ bool, _ []string) {
	if leaks := w.bed.AwaitNoLeaks(); len(leaks) > 0 {
		ts.Fatalf("still running: %v", leaks)
	}
}
