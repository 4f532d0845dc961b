//go:build !unix

package config

import (
	"io/fs"
	"os"
)

// copyOwner has nothing to do where a new file takes its directory's access list.
func copyOwner(*os.File, fs.FileInfo) error { return nil }
