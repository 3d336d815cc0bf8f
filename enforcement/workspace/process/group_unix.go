//go:build unix

package process

import (
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

// group is a command and all that it starts: a session of its own, which also
// keeps it from the person's terminal.
type group struct{ leader int }

func startGroup(cmd *exec.Cmd) (group, error) {
	cmd.SysProcAttr = sessionAttributes()
	if err := cmd.Start(); err != nil {
		return group{}, err
	}
	return group{cmd.Process.Pid}, nil
}

func (g group) kill() {
	_ = syscall.Kill(-g.leader, syscall.SIGKILL)
	// Test runners and shells put their children in groups of their own. Look
	// again after each round, since one may have forked meanwhile.
	killed := map[int]bool{}
	for found := true; found; {
		found = false
		for _, pid := range processIDs() {
			if session, err := unix.Getsid(pid); err == nil && session == g.leader && !killed[pid] {
				killed[pid] = true
				found = syscall.Kill(pid, syscall.SIGKILL) == nil || found
			}
		}
	}
}
