package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/tailscale/hujson"

	"hostmux/runner"
)

// An InitRequest says what goes into a starter config.
type InitRequest struct {
	// Path is where to write it; empty means UserFile.
	Path string
	// Aliases are of ssh config, and Distros of WSL.
	Aliases, Distros []string
	SSHConfigFile    string
}

const starter = `// hostmux's config. Comments and trailing commas are allowed, and a running
// server picks up saved changes. Run "hostmux schema" to see every key.
{
  "toolsets": ["core"],%s
  "defaults": {
    "type": "ssh",
    // "read-only" admits commands that only look, plus allowedCommands.
    // "allow-list" admits only allowedCommands. "open" admits all but
    // disallowedCommands.
    "policy": "read-only",
    // No limit on a command's length, and ten minutes for it to run.
    "maxChars": 0,
    "timeout": %d,
  },
  // Aliases of your ssh config, which take the defaults. Globs work too.
  "sshHosts": [%s
  ],
  // Hosts with settings of their own, such as:
  //   "staging": {"host": "staging.example.com", "user": "deploy", "policy": "open"},
  "hosts": {%s
  },
}
`

// Init writes a starter config that only its owner can read. It never
// overwrites: an existing file gives ALREADY_EXISTS.
func Init(request InitRequest) error {
	path, err := ExpandPath(cmp.Or(request.Path, UserFile()))
	if err != nil {
		return err
	}
	if path == "" {
		return runner.Errorf(runner.InvalidArgument, "there is no home directory to keep the config in").WithHint("Name a file with --config")
	}
	content, err := request.content()
	if err != nil {
		return err
	}
	listed := Options{ListAliases: func(string) ([]string, error) { return request.Aliases, nil }}
	if _, err := newLoader(listed, origin{name: path, format: hostmuxFormat}).build(content); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return unsaved(path, err)
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return runner.Errorf(runner.AlreadyExists, "%s exists already and was left as it is", path).
			WithHint("Edit it, by hand or with `hostmux config --ui`, or name another file with --config")
	}
	if err != nil {
		return unsaved(path, err)
	}
	if err := finish(file, content); err != nil {
		return unsaved(path, errors.Join(err, os.Remove(path)))
	}
	return nil
}

func (r InitRequest) content() ([]byte, error) {
	sshConfig, err := ExpandPath(r.SSHConfigFile)
	if err != nil {
		return nil, err
	}
	if sshConfig != "" {
		sshConfig = fmt.Sprintf("\n  \"sshConfigFile\": %s,", quoteJSON(sshConfig))
	}
	var aliases, hosts strings.Builder
	for _, alias := range r.Aliases {
		if isImportable(alias) {
			fmt.Fprintf(&aliases, "\n    %s,", quoteJSON(alias))
		} else {
			fmt.Fprintf(&aliases, "\n    // %s is left out, because a selector could not name it.", quoteShort(alias))
		}
	}
	taken := slices.Clone(r.Aliases)
	for _, distro := range r.Distros {
		name := nameForDistro(distro, taken)
		taken = append(taken, name)
		fmt.Fprintf(&hosts, "\n    %q: {\"type\": \"wsl\", \"distro\": %s},", name, quoteJSON(distro))
	}
	return fmt.Appendf(nil, starter, sshConfig, generousTimeoutMS, &aliases, &hosts), nil
}

// nameForDistro makes Ubuntu-22.04 into ubuntu-22-04.
func nameForDistro(distro string, taken []string) string {
	base := strings.Map(func(r rune) rune {
		if isHostName("a" + string(r)) {
			return r
		}
		return '-'
	}, strings.ToLower(distro))
	base = strings.Trim(base[:min(len(base), maxHostName/2)], "-")
	if !isHostName(base) {
		base = strings.TrimSuffix("wsl-"+base, "-")
	}
	name := base
	for n := 2; slices.Contains(taken, name); n++ {
		name = base + "-" + strconv.Itoa(n)
	}
	return name
}

func quoteJSON(text string) string { return string(hujson.String(text)) }
