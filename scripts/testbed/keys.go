//go:build unix

package testbed

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

// A Key is an ed25519 key pair.
type Key struct {
	// Path is the private key. The public one is at Path + ".pub".
	Path string
	// Public is the key's line for authorized_keys.
	Public     string
	passphrase string
}

func (l *Lab) generateKey(passphrase string) (Key, error) {
	path := l.newPath("key")
	// One round of key derivation, where the default of 16 takes 100 ms a use.
	if _, err := output("ssh-keygen", "-q", "-t", "ed25519", "-a", "1", "-C", "testbed", "-N", passphrase, "-f", path); err != nil {
		return Key{}, err
	}
	public, err := os.ReadFile(path + ".pub")
	return Key{Path: path, Public: strings.TrimSpace(string(public)), passphrase: passphrase}, err
}

func (l *Lab) startAgent(keys ...Key) (string, error) {
	program, err := findProgram("ssh-agent")
	if err != nil {
		return "", err
	}
	dir := l.newPath("agent")
	socket, askpass := filepath.Join(dir, "socket"), filepath.Join(dir, "askpass")
	if err := os.Mkdir(dir, 0o700); err != nil {
		return "", err
	}
	agent, err := supervise(service{Args: []string{program, "-D", "-a", socket}}, filepath.Join(dir, "log"))
	if err != nil {
		return "", err
	}
	l.onClose(agent.stop)
	if err := agent.awaitLog("Agent pid"); err != nil {
		return "", err
	}
	if err := WriteScript(askpass, "exec printenv PASSPHRASE\n"); err != nil {
		return "", err
	}
	for _, key := range keys {
		add := exec.Command("ssh-add", key.Path)
		add.Env = append(os.Environ(), "SSH_AUTH_SOCK="+socket, "SSH_ASKPASS="+askpass, "SSH_ASKPASS_REQUIRE=force", "PASSPHRASE="+key.passphrase)
		if _, err := commandOutput(add); err != nil {
			return "", err
		}
	}
	return socket, nil
}

// WriteScript writes an executable sh script. It holds off forks meanwhile: a
// child that inherited the open file would make it "text file busy".
func WriteScript(path, body string) error {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return os.WriteFile(path, []byte("#!/bin/sh\n"+body), 0o755)
}
