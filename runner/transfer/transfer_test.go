//go:build unix

package transfer_test

import (
	"archive/tar"
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"hostmux/runner"
	"hostmux/runner/transfer"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newGround makes a local root with protected paths in it, and a directory beside it.
func newGround(t *testing.T) (top string, boundary *transfer.Boundary) {
	top, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	for _, name := range []string{"root/.ssh/config", "root/keys/id", "root/dst/old", "root/dotfiles/x", "outside/file", "root-2/file"} {
		must(t, os.MkdirAll(filepath.Dir(top+"/"+name), 0o755))
		must(t, os.WriteFile(top+"/"+name, []byte(name), 0o644))
	}
	for name, target := range map[string]string{
		"root/exit": "../outside", "root/dangling": top + "/outside/new", "root/door": ".ssh", "root/inner": "dst",
		"root/.config": "dotfiles", "root/dst/exit": "../../outside", "root/dst/leaf": "../../outside/file", "entrance": "root",
	} {
		must(t, os.Symlink(target, top+"/"+name))
	}
	must(t, os.Link(top+"/root/keys/id", top+"/root/twin"))
	return top, transfer.NewBoundary(transfer.Rules{
		Roots:         []string{top + "/entrance", top + "/unmade"},
		Protected:     []string{top + "/root/.ssh", top + "/root/keys/id", top + "/root/.config/café", top + "/root/later/state", ""},
		ProtectedName: ".multi-host.json",
	})
}

func TestBoundary(t *testing.T) {
	top, boundary := newGround(t)
	for given, want := range map[string]string{
		"root": "root", "entrance/a/b": "root/a/b", "root/inner/x": "root/dst/x", "root/.sshx": "root/.sshx",
		"root/keys/id.pub": "root/keys/id.pub", "unmade/x": "unmade/x",
	} {
		if place, err := boundary.Clear(top + "/" + given); err != nil || place.Path() != top+"/"+want {
			t.Errorf("%s: got %s, %v", given, place.Path(), err)
		}
	}
	for _, given := range []string{
		"", "root/..", "root-2/file", "root/exit/file", "root/dangling", "root/dst/leaf",
		"root/.ssh", "root/.ssh/new/file", "root/.SSH/config", "root/.ssh. /config", "root/.\u017fsh/x", "root/.s\u200csh/x", "root/door/config",
		"root/keys/id", "root/twin", "root/later/state/x", "root/.config/café/x", "root/dotfiles/CAFE\u0301/x",
		"root/a/.multi-host.json", "root/.Multi-Host.JSON", "root/.multi-host.json::$DATA", "root/.multi-host.json/x",
	} {
		if _, err := boundary.Clear(top + "/" + given); !runner.HasCode(err, runner.PolicyDenied) || !strings.Contains(err.Error(), "localRoots") {
			t.Errorf("%s: got %v", given, err)
		}
	}
}

func TestScanRefusesProtectedMembers(t *testing.T) {
	top, boundary := newGround(t)
	must(t, os.Link(top+"/root/keys/id", top+"/root/dst/innocent"))
	for _, tree := range []string{"root", "root/keys", "root/dst"} {
		place, err := boundary.Clear(top + "/" + tree)
		must(t, err)
		source, err := place.Open()
		must(t, err)
		if _, err := source.Scan(t.Context(), transfer.Options{}); !runner.HasCode(err, runner.PolicyDenied) {
			t.Errorf("%s: got %v", tree, err)
		}
		must(t, source.Close())
	}
}

func file(name string) tar.Header { return tar.Header{Name: name, Mode: 0o6755, Size: 3} }
func directory(name string) tar.Header {
	return tar.Header{Name: name, Mode: 0o3755, Typeflag: tar.TypeDir}
}
func symlink(name, target string) tar.Header {
	return tar.Header{Name: name, Linkname: target, Typeflag: tar.TypeSymlink}
}
func hardLink(name, target string) tar.Header {
	return tar.Header{Name: name, Linkname: target, Typeflag: tar.TypeLink}
}

func archiveOf(t *testing.T, members ...tar.Header) []byte {
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for _, header := range append([]tar.Header{directory("./"), file("./first")}, members...) {
		must(t, w.WriteHeader(&header))
		_, err := w.Write([]byte("new")[:header.Size])
		must(t, err)
	}
	must(t, w.Close())
	return archive.Bytes()
}

func unpack(boundary *transfer.Boundary, path string, archive []byte, options transfer.Options) error {
	place, err := boundary.Clear(path)
	if err != nil {
		return err
	}
	stage, err := place.StageTree(bytes.NewReader(archive), 0, options)
	if err != nil {
		return err
	}
	defer stage.Remove()
	return stage.Commit()
}

func describe(t *testing.T, top string) string {
	var text strings.Builder
	must(t, filepath.Walk(top, func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			content, _ := os.ReadFile(path)
			text.WriteString(path[len(top):] + " " + info.Mode().String() + " " + string(content) + "\n")
		}
		return err
	}))
	return text.String()
}

func TestUnsafeArchivesChangeNothing(t *testing.T) {
	top, boundary := newGround(t)
	before := describe(t, top)
	refuse := func(name, destination string, members ...tar.Header) {
		err := unpack(boundary, top+"/"+destination, archiveOf(t, members...), transfer.Options{MaxBytes: 12})
		if err == nil || runner.HasCode(err, runner.Internal) {
			t.Errorf("%s into %s: got %v", name, destination, err)
		}
		if after := describe(t, top); after != before {
			t.Fatalf("%s into %s left\n%s", name, destination, after)
		}
	}
	for name, members := range map[string][]tar.Header{
		"absolute name":            {file(top + "/outside/file")},
		"parent":                   {file("../escaped")},
		"parent in the middle":     {directory("a"), file("a/../../escaped")},
		"through its own link":     {symlink("l", top+"/outside"), file("l/file")},
		"through a link within":    {directory("a"), symlink("l", "a"), file("l/file")},
		"onto its own link":        {symlink("l", top+"/outside/file"), file("l")},
		"directory over its link":  {symlink("l", "../../outside"), directory("l"), file("l/file")},
		"link for the top":         {symlink(".", "../outside")},
		"hard link outside":        {hardLink("h", "../../outside/file")},
		"absolute hard link":       {hardLink("h", top+"/outside/file")},
		"hard link through a link": {symlink("l", top+"/outside"), hardLink("h", "l/file")},
		"hard link to an old file": {hardLink("h", "old")},
		"through an old link":      {file("exit/file")},
		"device":                   {{Name: "null", Typeflag: tar.TypeChar}},
		"project config":           {directory("a"), file("a/.MULTI-host.json")},
		"past the limit":           {file("a"), file("b"), file("c"), hardLink("d", "c")},
	} {
		refuse(name, "root/dst", members...)
		refuse(name, "root/fresh", members...)
	}
	refuse("directory over an old link", "root/dst", directory("exit"), file("exit/file"))
	refuse("protected member", "root", directory(".ssh"), file(".ssh/config"))
	refuse("protected member in another case", "root", directory(".SSH"))
	refuse("link on the way to a protected path", "root", symlink("later", "dst"))
	refuse("link re-pointed on the way to one", "root", symlink(".config", "dst"))
}

func TestUnpackReplacesLinksAndDropsSetID(t *testing.T) {
	top, boundary := newGround(t)
	must(t, os.Link(top+"/outside/file", top+"/root/dst/shared"))
	outside := describe(t, top+"/outside")
	must(t, unpack(boundary, top+"/root/dst", archiveOf(t, file("leaf"), file("shared"), directory("d"), hardLink("exit", "./leaf")), transfer.Options{}))
	const want = "/d drwxr-xr-x \n/exit -rwxr-xr-x new\n/first -rwxr-xr-x new\n/leaf -rwxr-xr-x new\n/old "
	if got := describe(t, top+"/root/dst"); !strings.Contains(got, want) || describe(t, top+"/outside") != outside {
		t.Errorf("got\n%s", describe(t, top))
	}
	must(t, unpack(boundary, top+"/unmade", archiveOf(t), transfer.Options{}))
}

func TestArchiveCutInAMember(t *testing.T) {
	top, boundary := newGround(t)
	before, archive := describe(t, top), archiveOf(t)
	for _, length := range []int{0, 100, 700, 1024, 1026} {
		if err := unpack(boundary, top+"/root/dst", archive[:length], transfer.Options{}); !errors.Is(err, transfer.ErrCut) || describe(t, top) != before {
			t.Errorf("cut at %d: got %v", length, err)
		}
	}
}
