package webui

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"hostmux/openssh"
	"hostmux/runner"
	"hostmux/runner/config"
)

const keyFolder = "~/.ssh"

type key struct {
	Path        string `json:"path"`
	Type        string `json:"type,omitempty"`
	Fingerprint string `json:"fingerprint,omitempty"`
	PublicKey   string `json:"publicKey,omitempty"`
	// Hosts counts those that name this key.
	Hosts int `json:"hosts"`
	// Error says why a key that hosts name has no public key to show.
	Error *failure `json:"error,omitempty"`
}

func describeKey(path string) key {
	described := key{Path: abbreviate(path)}
	line, err := openssh.PublicKey(path)
	if err != nil {
		described.Error = describe(err)
		return described
	}
	// PublicKey has checked that the line starts with a type and its base64.
	words := strings.Fields(line)
	blob, _ := base64.StdEncoding.DecodeString(words[1])
	digest := sha256.Sum256(blob)
	described.Type, described.PublicKey = strings.TrimPrefix(words[0], "ssh-"), line
	described.Fingerprint = "SHA256:" + base64.RawStdEncoding.EncodeToString(digest[:])
	return described
}

// listKeys gives the keys in ~/.ssh and those that hosts name.
func (s *Server) listKeys(*http.Request) ([]key, error) {
	folder, err := config.ExpandPath(keyFolder)
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(folder)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, unreadableFolder(folder, err)
	}
	users := map[string]int{}
	for _, entry := range entries {
		users[filepath.Join(folder, strings.TrimSuffix(entry.Name(), ".pub"))] = 0
	}
	for _, host := range s.fleet.Config().Hosts {
		if host.Key != "" {
			users[host.Key]++
		}
	}
	keys := []key{}
	for _, path := range slices.Sorted(maps.Keys(users)) {
		found := describeKey(path)
		if found.Hosts = users[path]; found.Error == nil || found.Hosts > 0 {
			keys = append(keys, found)
		}
	}
	return keys, nil
}

type keyRequest struct {
	Name    string `json:"name"`
	Type    string `json:"type"`
	Comment string `json:"comment"`
}

func generateKey(r *http.Request, request keyRequest) (key, error) {
	if err := checkKeyName(request.Name); err != nil {
		return key{}, inField("name", err)
	}
	path, err := config.ExpandPath(keyFolder + "/" + request.Name)
	if err != nil {
		return key{}, err
	}
	err = openssh.GenerateKey(r.Context(), openssh.KeyRequest{Path: path, Type: request.Type, Comment: cmp.Or(request.Comment, "hostmux")})
	if runner.HasCode(err, runner.AlreadyExists) {
		return key{}, inField("name", err)
	}
	if err != nil {
		return key{}, err
	}
	return describeKey(path), nil
}

func checkKeyName(name string) error {
	isOdd := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("._-@+", r)
	}
	if strings.ContainsFunc(name, isOdd) || strings.HasPrefix(name, ".") || !filepath.IsLocal(name) {
		return runner.Errorf(runner.InvalidArgument, "the name must be letters, digits and . _ - @ +, and not start with a dot")
	}
	// Where one of these is missing, a key in its place would break ssh.
	reserved := []string{"config", "known_hosts", "known_hosts2", "authorized_keys", "authorized_keys2", "environment", "rc"}
	if lower := strings.ToLower(name); slices.Contains(reserved, lower) || strings.HasSuffix(lower, ".pub") {
		return runner.Errorf(runner.InvalidArgument, "ssh gives the name %q another meaning", name).WithHint("Choose another name.")
	}
	return nil
}
