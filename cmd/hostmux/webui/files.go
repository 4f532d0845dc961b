package webui

import (
	"cmp"
	"errors"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"hostmux/runner"
	"hostmux/runner/config"
)

const maxFolderEntries = 1000

// A folder is names only: browsing never opens a file.
type folder struct {
	Path string `json:"path"`
	// Parent is empty at the root.
	Parent  string        `json:"parent,omitempty"`
	Entries []folderEntry `json:"entries,omitempty"`
	Omitted int           `json:"omitted"`
}

type folderEntry struct {
	Name     string `json:"name"`
	Path     string `json:"path"`
	IsFolder bool   `json:"isFolder"`
}

// listFolder starts in ~/.ssh, or in the home where there is none.
func listFolder(r *http.Request) (folder, error) {
	asked := r.FormValue("folder")
	path, err := config.ExpandPath(cmp.Or(asked, keyFolder))
	if err != nil {
		return folder{}, err
	}
	if asked == "" && !isFolder(path) {
		path = filepath.Dir(path)
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return folder{}, unreadableFolder(path, err)
	}
	listed := folder{Path: abbreviate(path), Omitted: max(len(entries)-maxFolderEntries, 0)}
	if parent := filepath.Dir(path); parent != path {
		listed.Parent = abbreviate(parent)
	}
	for _, entry := range entries[:len(entries)-listed.Omitted] {
		full := filepath.Join(path, entry.Name())
		listed.Entries = append(listed.Entries, folderEntry{Name: entry.Name(), Path: abbreviate(full), IsFolder: isFolder(full)})
	}
	slices.SortStableFunc(listed.Entries, func(a, b folderEntry) int { return cmp.Compare(a.rank(), b.rank()) })
	return listed, nil
}

func (e folderEntry) rank() int {
	if e.IsFolder {
		return 0
	}
	return 1
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func unreadableFolder(path string, err error) error {
	code := runner.OperationFailed
	switch {
	case errors.Is(err, fs.ErrNotExist):
		code = runner.NotFound
	case errors.Is(err, fs.ErrPermission):
		code = runner.PermissionDenied
	}
	return runner.Errorf(code, "cannot list %s: %w", abbreviate(path), cmp.Or(errors.Unwrap(err), err)).
		WithHint("Check that it is a folder that you can read.")
}

// abbreviate writes the home as ~, which also keeps a config portable.
func abbreviate(path string) string {
	home, err := os.UserHomeDir()
	rest, below := strings.CutPrefix(path, filepath.Clean(home))
	if err != nil || !below || rest != "" && !os.IsPathSeparator(rest[0]) {
		return path
	}
	return "~" + filepath.ToSlash(rest)
}
