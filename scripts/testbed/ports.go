//go:build unix

package testbed

import (
	"errors"
	"fmt"
	"net"
	"syscall"
)

// reservePort returns a loopback port that refuses connections until something
// listens on it. A bound socket keeps the kernel from giving it to anyone else
// while the lab is open; a server that sets SO_REUSEADDR can still use it.
func (l *Lab) reservePort() (int, error) {
	syscall.ForkLock.RLock()
	socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(socket)
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return 0, err
	}
	l.onClose(func() error { return syscall.Close(socket) })
	if err := errors.Join(
		syscall.Bind(socket, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}),
		syscall.SetsockoptInt(socket, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1),
	); err != nil {
		return 0, err
	}
	address, err := syscall.Getsockname(socket)
	if err != nil {
		return 0, err
	}
	return address.(*syscall.SockaddrInet4).Port, nil
}

func (l *Lab) listenSilently() (int, error) {
	// The kernel completes handshakes without an Accept.
	listener, err := net.Listen("tcp", loopback(0))
	if err != nil {
		return 0, err
	}
	l.onClose(listener.Close)
	return listener.Addr().(*net.TCPAddr).Port, nil
}

func loopback(port int) string { return fmt.Sprintf("127.0.0.1:%d", port) }
