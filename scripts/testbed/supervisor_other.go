//go:build unix && !linux

package testbed

import "syscall"

// Privileged reports whether hosts can have the options that need root.
func Privileged() bool { return false }

func supervisorAttributes(service) *syscall.SysProcAttr { return nil }
