//go:build unix

package check

import (
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

// family is a command and all that it starts: a session of its own, which also
// keeps it from the person's terminal.
type family struct{ leader int }

func startFamily(cmd *exec.Cmd) (family, error) {
	cmd.SysProcAttr = sessionAttributes()
	if err := cmd.Start(); err != nil {
		return family{}, err
	}
	return family{cmd.Process.Pid}, nil
}

func (f family) kill() {
	_ = syscall.Kill(-f.leader, syscall.SIGKILL)
	// Test runners and shells put their children in groups of their own. Look
	// again after each round, since one may have forked meanwhile.
	killed := map[int]bool{}
	for found := true; found; {
		found = false
		for _, pid := range processIDs() {
			if session, err := unix.Getsid(pid); err == nil && session == f.leader && !killed[pid] {
				killed[pid] = true
				found = syscall.Kill(pid, syscall.SIGKILL) == nil || found
			}
		}
	}
}
