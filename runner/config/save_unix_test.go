//go:build unix

package config

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"hostmux/runner"
)

func TestEditsKeepModeOwnerAndLink(t *testing.T) {
	sandbox(t)
	must(t, Init(InitRequest{Path: "dotfiles/c.json"}))
	info, err := os.Stat("dotfiles/c.json")
	must(t, err)
	equal(t, info.Mode().Perm(), 0o600)

	owner := os.Getuid()
	if owner == 0 {
		owner = 12345
		must(t, os.Chown("dotfiles/c.json", owner, -1))
	}
	must(t, os.Chmod("dotfiles/c.json", 0o640))
	must(t, os.Symlink("dotfiles/c.json", "link.json"))
	options := Options{File: "link.json"}
	c := apply(t, options, adding("a"))
	equal(t, aliasesOf(load(t, Options{File: "dotfiles/c.json"})), "a")
	target, err := os.Readlink("link.json")
	must(t, err)
	equal(t, target, "dotfiles/c.json")
	var stat syscall.Stat_t
	must(t, syscall.Stat("link.json", &stat))
	equal(t, []int{int(stat.Mode & 0o777), int(stat.Uid)}, []int{0o640, owner})

	must(t, os.Chmod("link.json", 0o400))
	_, err = Apply(t.Context(), options, c, adding("b"))
	fails(t, err, runner.PermissionDenied)
	left, err := filepath.Glob("dotfiles/*")
	must(t, err)
	equal(t, left, []string{"dotfiles/c.json", "dotfiles/c.json.lock"})
}

func TestALinkInPlaceOfTheLockIsNotFollowed(t *testing.T) {
	sandbox(t)
	save(t, ProjectFile, named("a"))
	must(t, os.Symlink("elsewhere", ProjectFile+".lock"))
	_, err := Apply(t.Context(), Options{}, load(t, Options{}), adding("b"))
	fails(t, err, runner.OperationFailed, "not a regular file")
	equal(t, exists("elsewhere"), false)
}

func TestPipes(t *testing.T) {
	sandbox(t)
	must(t, syscall.Mkfifo(ProjectFile, 0o600))
	_, err := Load(t.Context(), Options{})
	fails(t, err, runner.ConfigFileNotFound, "not a regular file")

	written := make(chan error)
	go func() { written <- os.WriteFile(ProjectFile, []byte(named("a")), 0o600) }()
	c := load(t, Options{File: ProjectFile})
	must(t, <-written)
	equal(t, aliasesOf(c), "a")
	contains(t, c.Source.ReadOnlyReason, "pipe")
}
