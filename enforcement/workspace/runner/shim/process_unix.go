//go:build unix

package shim

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"
)

// execProgram replaces this process with the program. It returns only if that fails.
func execProgram(program string, args []string) int {
	err := syscall.Exec(program, append([]string{program}, args...), os.Environ())
	return exitStatus(fmt.Errorf("%s: %w", program, err))
}

// statusOf returns the status that a shell would report.
func statusOf(exit *exec.ExitError) int {
	status, ok := exit.Sys().(syscall.WaitStatus)
	if ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return exit.ExitCode()
}
