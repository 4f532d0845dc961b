//go:build !windows

package main

import "os"

func enableEscapeCodes(*os.File) bool { return true }
