package transfer

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"hostmux/runner"
)

// A Place is a local path that transfers may touch. It need not exist.
type Place struct {
	boundary *Boundary
	// path has no link in it, and is root or below it.
	root, path string
	name       string
}

// Path is absolute, and has no link in it.
func (p Place) Path() string { return p.path }

// Name is the last name of the path as the caller wrote it.
func (p Place) Name() string { return p.name }

// IsDirectory reports whether a directory is there now.
func (p Place) IsDirectory() bool {
	info, err := os.Stat(p.path)
	return err == nil && info.IsDir()
}

// Child is the place of a name that a host chose. A link of that name is not
// followed, as the caller did not ask for where it leads.
func (p Place) Child(name string) (Place, error) {
	if _, err := localName(name); err != nil || name == "." || strings.Contains(name, "/") {
		return Place{}, unusableName(name)
	}
	path := filepath.Join(p.path, name)
	child, err := p.boundary.Clear(path)
	if err != nil {
		return Place{}, err
	}
	if info, err := os.Lstat(path); err == nil && info.Mode()&(fs.ModeSymlink|fs.ModeIrregular) != 0 {
		return Place{}, inTheWay(path, info)
	}
	return child, nil
}

// localName turns a relative, slash-separated path into a local one that cannot
// lead upwards. Unlike filepath.Localize, it takes names that are not UTF-8.
func localName(name string) (string, error) {
	if _, err := filepath.Localize(strings.ToValidUTF8(name, "_")); err != nil {
		return "", unusableName(name)
	}
	return filepath.FromSlash(name), nil
}

func unusableName(name string) error {
	return runner.Errorf(runner.PolicyDenied, "the host sent the name %q, which would not stay inside the destination on this system; nothing was written", name).
		WithHint("Rename it on the host, or pack the tree there and download the archive")
}

// openDirectory opens a directory on the way to the place, such that a link
// which has appeared since it was cleared cannot lead out of the root.
func (p Place) openDirectory(directory string) (*os.Root, error) {
	root, below, err := p.openRoot(directory)
	if err != nil {
		return nil, err
	}
	defer func() { _ = root.Close() }()
	return root.OpenRoot(below)
}

// makeDirectory is openDirectory for one that may be missing.
func (p Place) makeDirectory(directory string) (*os.Root, error) {
	if err := os.MkdirAll(p.root, 0o777); err != nil {
		return nil, err
	}
	root, below, err := p.openRoot(directory)
	if err != nil {
		return nil, err
	}
	defer func() { _ = root.Close() }()
	if err := root.MkdirAll(below, 0o777); err != nil {
		return nil, err
	}
	return root.OpenRoot(below)
}

func (p Place) openRoot(path string) (root *os.Root, below string, err error) {
	if below, err = filepath.Rel(p.root, path); err == nil {
		root, err = os.OpenRoot(p.root)
	}
	return root, below, err
}

// A cursor keeps open the directory that was last used. Members come directory
// by directory, and os.Root would otherwise walk to each from the top.
type cursor struct {
	top       *os.Root
	path      string
	directory *os.Root
}

// parent returns the directory of a member, valid until the next call, and the
// member's name in it.
func (c *cursor) parent(member string) (directory *os.Root, name string, err error) {
	if path := filepath.Dir(member); c.directory == nil || path != c.path {
		c.close()
		c.path = path
		c.directory, err = c.top.OpenRoot(path)
	}
	return c.directory, filepath.Base(member), err
}

func (c *cursor) close() {
	if c.directory != nil {
		_ = c.directory.Close()
		c.directory = nil
	}
}
