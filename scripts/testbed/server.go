//go:build unix

package testbed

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
	"sync"

	"hostmux/runner/shell"
)

const systemPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

func (h *Host) startServer(spec service) error {
	path, err := h.sessionPath()
	if err != nil {
		return err
	}
	ready := "Server listening on"
	if h.options.Server == Dropbear {
		ready = "Not backgrounding"
		spec.Args, err = h.dropbearCommand(path)
	} else {
		spec.Args, err = h.sshdCommand(path)
	}
	if err != nil {
		return err
	}
	if h.server, err = supervise(spec, filepath.Join(h.dir, "log")); err != nil {
		return err
	}
	h.lab.onClose(h.server.stop)
	return h.server.awaitLog(ready)
}

func findSSHD() (string, error) {
	return findProgram(cmp.Or(os.Getenv("HOSTMUX_TEST_SSHD"), "sshd"))
}

// sshdPenalises reports whether sshd knows PerSourcePenalties (9.8), by which a
// test's failed logins would lock out its later ones.
var sshdPenalises = sync.OnceValue(func() bool {
	sshd, err := findSSHD()
	if err != nil {
		return false
	}
	_, err = output(sshd, "-t", "-f", os.DevNull, "-h", os.DevNull, "-o", "PerSourcePenalties=no")
	return err == nil || !strings.Contains(err.Error(), "Bad configuration option")
})

func (h *Host) sshdCommand(path string) ([]string, error) {
	sshd, err := findSSHD()
	if err != nil {
		return nil, err
	}
	lines := slices.Clone(h.options.SSHDConfig)
	if h.options.MaxSessions > 0 {
		lines = append(lines, "MaxSessions "+strconv.Itoa(h.options.MaxSessions))
	}
	if h.options.MaxStartups != "" {
		lines = append(lines, "MaxStartups "+h.options.MaxStartups)
	}
	if h.Password == "" {
		lines = append(lines, "PasswordAuthentication no")
	}
	if sshdPenalises() {
		lines = append(lines, "PerSourcePenalties no")
	}
	if !hasKeyword(lines, "Subsystem") {
		lines = append(lines, "Subsystem sftp "+sftpServer(sshd))
	}
	environment := `SetEnv "PATH=` + path + `"`
	if redirectsSessions() {
		// sshd starts the real account's shell in the real home. That shell
		// must find no start-up files, and hands over to the host's own.
		home := h.Home
		if !hasKeyword(lines, "ForceCommand") {
			entry, err := h.writeEntryScript(path)
			if err != nil {
				return nil, err
			}
			home, lines = h.dir, append(lines, "ForceCommand "+entry)
		}
		environment += " HOME=" + home
	}
	lines = append(lines, environment,
		"ListenAddress 127.0.0.1:"+strconv.Itoa(h.Port),
		"HostKey "+h.HostKey.Path,
		"AuthorizedKeysFile "+h.AuthorizedKeys(),
		"PidFile none",
		"LogLevel VERBOSE",
		"StrictModes no",
		"PermitRootLogin yes",
		"PermitUserRC no",
		"KbdInteractiveAuthentication no",
		"PrintMotd no",
		"PrintLastLog no",
	)
	config := filepath.Join(h.dir, "sshd_config")
	return []string{sshd, "-D", "-e", "-f", config}, os.WriteFile(config, []byte(strings.Join(lines, "\n")+"\n"), 0o644)
}

// redirectsSessions reports whether sshd can see only the real account.
func redirectsSessions() bool { return !Privileged() && nssWrapper() == "" }

func hasKeyword(lines []string, keyword string) bool {
	return slices.ContainsFunc(lines, func(line string) bool { return strings.HasPrefix(line, keyword) })
}

// sftpServer is the separate program where the entry script has to start it.
func sftpServer(sshd string) string {
	program := filepath.Join(filepath.Dir(sshd), "../lib/openssh/sftp-server")
	if _, err := os.Stat(program); err == nil && redirectsSessions() {
		return program
	}
	return "internal-sftp"
}

func (h *Host) dropbearCommand(path string) ([]string, error) {
	dropbear, err := findProgram("dropbear")
	if err != nil {
		return nil, err
	}
	key := filepath.Join(h.dir, "dropbear_key")
	if _, err := output("dropbearconvert", "openssh", "dropbear", h.HostKey.Path, key); err != nil {
		return nil, err
	}
	args := []string{dropbear, "-F", "-E", "-m", "-r", key, "-P", filepath.Join(h.dir, "pid"), "-p", "127.0.0.1:" + strconv.Itoa(h.Port)}
	if h.Password == "" {
		args = append(args, "-s")
	}
	if path == systemPath {
		return args, nil
	}
	// Dropbear's PATH is compiled in.
	entry, err := h.writeEntryScript(path)
	return append(args, "-c", entry), err
}

// writeEntryScript returns a forced command that runs what the client asked
// for, as the server would have, with the host's home, shell and PATH.
func (h *Host) writeEntryScript(path string) (string, error) {
	loginShell, err := findProgram(h.options.Shell)
	if err != nil {
		return "", err
	}
	script := filepath.Join(h.dir, "enter")
	return "exec " + script, WriteScript(script, fmt.Sprintf(`export HOME=%s SHELL=%s PATH=%s
cd || exit
if [ -n "$SSH_ORIGINAL_COMMAND" ]; then set -- -c "$SSH_ORIGINAL_COMMAND"; fi
unset SSH_ORIGINAL_COMMAND OLDPWD SHLVL
exec "$SHELL" "$@"
`, shell.Quote(h.Home), shell.Quote(loginShell), shell.Quote(path)))
}

// sessionPath returns the PATH of sessions: the system's, or a directory of
// links to the programs that the options leave.
func (h *Host) sessionPath() (string, error) {
	if !h.options.BusyBox && len(h.options.Without) == 0 {
		// The scripts unpack programs there for an ordinary user.
		if extra := os.Getenv("HOSTMUX_TEST_EXTRA_PATH"); extra != "" {
			return systemPath + ":" + extra, nil
		}
		return systemPath, nil
	}
	list := systemPrograms
	if h.options.BusyBox {
		list = busyBoxApplets
	}
	programs, err := list()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(h.dir, "bin")
	if err := os.Mkdir(dir, 0o755); err != nil {
		return "", err
	}
	for name, program := range programs {
		if slices.Contains(h.options.Without, name) {
			continue
		}
		if err := os.Symlink(program, filepath.Join(dir, name)); err != nil {
			return "", err
		}
	}
	return dir, nil
}

func systemPrograms() (map[string]string, error) {
	programs := map[string]string{}
	for _, dir := range []string{"/bin", "/usr/bin"} {
		entries, err := os.ReadDir(dir)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		for _, entry := range entries {
			programs[entry.Name()] = filepath.Join(dir, entry.Name())
		}
	}
	return programs, nil
}

func busyBoxApplets() (map[string]string, error) {
	busybox, err := findProgram("busybox")
	if err != nil {
		return nil, err
	}
	list, err := output(busybox, "--list")
	applets := map[string]string{}
	for name := range strings.FieldsSeq(list) {
		applets[name] = busybox
	}
	return applets, err
}
