package transfer

import (
	"bytes"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// A Source is a local file or tree that is open for an upload.
type Source struct {
	Info  fs.FileInfo
	place Place
	// root is the tree, or the directory that holds the file.
	root *os.Root
}

// Open opens the file or tree at the place. The caller must close it.
func (p Place) Open() (*Source, error) {
	info, err := os.Lstat(p.path)
	if err != nil {
		return nil, localError("read", p.path, err)
	}
	directory := p.path
	if info.Mode().IsRegular() {
		directory = filepath.Dir(p.path)
	} else if !info.IsDir() {
		return nil, special(p.path)
	}
	if err := p.boundary.check(p.path, info); err != nil {
		return nil, err
	}
	root, err := p.openDirectory(directory)
	if err != nil {
		return nil, localError("read", p.path, err)
	}
	return &Source{Info: info, place: p, root: root}, nil
}

// Close releases the source.
func (s *Source) Close() error { return s.root.Close() }

// IsTree is false for a single file.
func (s *Source) IsTree() bool { return s.Info.IsDir() }

// SendFile writes a single file's bytes, and returns their SHA-256. If it fails,
// it has written fewer than Info.Size of them.
func (s *Source) SendFile(w io.Writer, options Options) (sha256 string, err error) {
	c, sum := newHashingCopier(options, s.Info.Size())
	err = c.send(w, s.root, s.place.path, s.Info)
	return sum(), err
}

// send copies the file at path, which is in directory, if it is still what info
// describes. The last chunk is held back until that is certain.
func (c *copier) send(w io.Writer, directory *os.Root, path string, info fs.FileInfo) error {
	// A pipe that has taken the file's place must not block the open.
	file, err := directory.OpenFile(filepath.Base(path), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return localError("read", path, err)
	}
	defer func() { _ = file.Close() }()
	if !isStill(file, info) {
		return Changed(path)
	}
	if info.Size() == 0 {
		return nil
	}
	last := min(info.Size(), chunkSize)
	held := bytes.NewBuffer(make([]byte, 0, last))
	if err = c.copy(w, file, info.Size()-last); err == nil {
		err = c.copy(held, file, last)
	}
	if isEnd(err) || err == nil && !isStill(file, info) {
		return Changed(path)
	}
	if err == nil {
		_, err = held.WriteTo(w)
	}
	return localError("read", path, err)
}

func isStill(file *os.File, was fs.FileInfo) bool {
	now, err := file.Stat()
	return err == nil && os.SameFile(now, was) && now.Size() == was.Size() && now.ModTime().Equal(was.ModTime())
}
