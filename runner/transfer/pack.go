package transfer

import (
	"archive/tar"
	"bufio"
	"cmp"
	"context"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"hostmux/runner/shell"
)

// A Tree is a local tree whose every member has been checked.
type Tree struct {
	Totals
	source  *Source
	options Options
	// members has each directory before what it holds, starting with ".".
	members []member
}

type member struct {
	path string
	info fs.FileInfo
	// target is a link's.
	target string
}

// Scan lists the tree, so that whatever would fail the upload does so before a
// byte is sent. It follows no link.
func (s *Source) Scan(ctx context.Context, options Options) (*Tree, error) {
	t := &Tree{source: s, options: options, members: []member{{path: ".", info: s.Info}}}
	return t, t.scan(ctx, s.root, ".")
}

func (t *Tree) fullPath(member string) string { return filepath.Join(t.source.place.path, member) }

func (t *Tree) scan(ctx context.Context, directory *os.Root, at string) error {
	entries, err := fs.ReadDir(directory.FS(), ".")
	if err != nil {
		return localError("read", t.fullPath(at), err)
	}
	for _, entry := range entries {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		path := filepath.Join(at, entry.Name())
		if err := t.scanMember(ctx, directory, path); err != nil {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			return localError("read", t.fullPath(path), err)
		}
	}
	return nil
}

func (t *Tree) scanMember(ctx context.Context, directory *os.Root, path string) (err error) {
	m, name := member{path: path}, filepath.Base(path)
	if m.info, err = directory.Lstat(name); err != nil {
		return err
	}
	if err := t.source.place.boundary.check(t.fullPath(path), m.info); err != nil {
		return err
	}
	if err := t.options.admit(filepath.ToSlash(path)); err != nil {
		return err
	}
	switch m.info.Mode().Type() {
	case 0:
		err = t.add(m.info.Size(), t.options)
	case fs.ModeSymlink:
		m.target, err = directory.Readlink(name)
	case fs.ModeDir:
		t.members = append(t.members, m)
		below, err := directory.OpenRoot(name)
		if err != nil {
			return err
		}
		defer func() { _ = below.Close() }()
		return t.scan(ctx, below, path)
	default:
		err = special(t.fullPath(path))
	}
	t.members = append(t.members, m)
	return err
}

// Pack writes the archive for shell.ReceiveTree, with the tree under a name, or
// its content alone if that is empty. If it fails, it has not written the end.
func (t *Tree) Pack(w io.Writer, name string) error {
	top := path.Join(shell.ArchiveTop, name)
	buffered := bufio.NewWriterSize(w, chunkSize)
	archive := tar.NewWriter(buffered)
	c, files := newCopier(t.options, t.Bytes), cursor{top: t.source.root}
	defer files.close()
	var directories []*tar.Header
	for _, m := range t.members {
		header := t.header(m, top)
		if m.info.IsDir() {
			directories = append(directories, t.header(m, top))
			header.Mode |= 0o700
		}
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
		if m.info.Mode().IsRegular() {
			directory, _, err := files.parent(m.path)
			if err == nil {
				err = c.send(archive, directory, t.fullPath(m.path), m.info)
			}
			if err != nil {
				return localError("read", t.fullPath(m.path), err)
			}
		}
	}
	if err := finish(archive, directories); err != nil {
		return err
	}
	return buffered.Flush()
}

// finish repeats the directories. BusyBox's tar gives one its mode and time at
// once, so it has to be writable first and be set right after its content.
func finish(archive *tar.Writer, directories []*tar.Header) error {
	var readOnly []byte
	for _, header := range slices.Backward(directories) {
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
		if header.Mode&0o200 == 0 {
			readOnly = append(readOnly, header.Name+"\x00"...)
		}
	}
	return cmp.Or(addFile(archive, shell.ArchiveReadOnly, readOnly), addFile(archive, shell.ArchiveEnd, nil), archive.Close())
}

// addFile, like all writes to an archive, does nothing once one has failed.
func addFile(archive *tar.Writer, name string, content []byte) error {
	err := archive.WriteHeader(&tar.Header{Format: tar.FormatGNU, Name: name, Mode: 0o600, Size: int64(len(content)), ModTime: time.Unix(1, 0)})
	if err == nil {
		_, err = archive.Write(content)
	}
	return err
}

// header is in GNU's format, which every tar reads, and in which names are bytes
// of any length and in no character set.
func (t *Tree) header(m member, top string) *tar.Header {
	header := &tar.Header{
		Format: tar.FormatGNU, Name: path.Join(top, filepath.ToSlash(m.path)),
		Mode: int64(t.options.ModeOf(m.info)), ModTime: m.info.ModTime().Truncate(time.Second),
	}
	switch m.info.Mode().Type() {
	case fs.ModeDir:
		header.Typeflag, header.Name = tar.TypeDir, header.Name+"/"
	case fs.ModeSymlink:
		header.Typeflag, header.Linkname = tar.TypeSymlink, filepath.ToSlash(m.target)
	default:
		header.Typeflag, header.Size = tar.TypeReg, m.info.Size()
	}
	return header
}
