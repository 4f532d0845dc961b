package transfer_test

import (
	"strings"
	"syscall"
	"testing"

	"hostmux/runner"
	"hostmux/runner/transfer"
)

// A limit on file size fails a write as a full disk does, and needs no root.
func TestNoRoomLeavesTheOldContent(t *testing.T) {
	top, boundary := newGround(t)
	before, archive := describe(t, top), archiveOf(t, file("old"))
	place, err := boundary.Clear(top + "/root/dst/old")
	must(t, err)

	var limit syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 2, Max: limit.Max}))
	_, fileErr := place.StageFile(strings.NewReader("new"), transfer.File{Size: 3}, transfer.Options{})
	treeErr := unpack(boundary, top+"/root/dst", archive, transfer.Options{})
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit))

	if !runner.HasCode(fileErr, runner.DiskFull) || !runner.HasCode(treeErr, runner.DiskFull) || describe(t, top) != before {
		t.Errorf("got %v and %v, leaving\n%s", fileErr, treeErr, describe(t, top))
	}
}
