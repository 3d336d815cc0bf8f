//go:build !unix

package shim

import (
	"os"
	"os/exec"

	"github.com/lockstep/lockstep/internal/batchfile"
)

// execProgram runs the program in this process's place and returns its exit status.
func execProgram(program string, args []string) int {
	cmd := batchfile.Command(program, args...)
	cmd.Stdin = os.Stdin
	cmd.Stdout = os.Stdout
	cmd.Stderr = os.Stderr
	return exitStatus(cmd.Run())
}

func statusOf(exit *exec.ExitError) int { return exit.ExitCode() }
