//go:build linux

package testpostgres

import "syscall"

// processAttributes makes the server quit with the test process, so that a test that times out leaves none behind.
func processAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGQUIT}
}
