//go:build unix

package config

import (
	"io/fs"
	"os"
	"syscall"
)

// copyOwner keeps an edit by root from taking a user's config away from them.
func copyOwner(file *os.File, from fs.FileInfo) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	old, _ := from.Sys().(*syscall.Stat_t)
	now, _ := info.Sys().(*syscall.Stat_t)
	if old.Uid == now.Uid && old.Gid == now.Gid {
		return nil
	}
	return file.Chown(int(old.Uid), int(old.Gid))
}
