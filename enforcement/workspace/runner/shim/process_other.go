//go:build !unix

package shim

import (
	"os"
	"os/exec"
)

// execProgram runs the program in this process's place and returns its exit status.
func execProgram(program string, args []string) int {
	cmd := exec.Command(program, args...)
	cmd.Stdin = os.Stdin
	cmd.Stdout = os.Stdout
	cmd.Stderr = os.Stderr
	return exitStatus(cmd.Run())
}

func statusOf(exit *exec.ExitError) int { return exit.ExitCode() }
