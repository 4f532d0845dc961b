package webui

import "syscall"

// detached keeps the Ctrl-C that ends hostmux from ending the person's browser.
func detached() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}
