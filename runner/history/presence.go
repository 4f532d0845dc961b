package history

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// A presence is a file that a writer holds locked while it lives. The system
// drops the lock however the process ends, and unlike a pid the random name
// is never used again.
type presence struct {
	name string
	file *os.File
}

func presenceDir(path string) string { return path + "-writers" }

func announce(path string) (*presence, error) {
	if err := os.MkdirAll(presenceDir(path), 0o700); err != nil {
		return nil, err
	}
	name := rand.Text()
	file, err := os.OpenFile(filepath.Join(presenceDir(path), name), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	p := &presence{name: name, file: file}
	if err := lock(file); err != nil {
		p.withdraw()
		return nil, err
	}
	return p, nil
}

// withdraw ignores failure: sweepPresences removes what is left.
func (p *presence) withdraw() {
	_ = p.file.Close()
	_ = os.Remove(p.file.Name())
}

// departed reports whether the named writer is known to be gone.
func departed(path, name string) bool {
	file, err := os.Open(filepath.Join(presenceDir(path), filepath.Base(name)))
	if err != nil {
		return errors.Is(err, fs.ErrNotExist)
	}
	defer func() { _ = file.Close() }()
	return unlocked(file)
}

// sweepPresences removes the files of writers that crashed. It spares young
// files, which may be just about to be locked.
func sweepPresences(path string) {
	files, _ := os.ReadDir(presenceDir(path))
	for _, file := range files {
		info, err := file.Info()
		if err == nil && time.Since(info.ModTime()) > time.Minute && departed(path, file.Name()) {
			_ = os.Remove(filepath.Join(presenceDir(path), file.Name()))
		}
	}
}
