//go:build unix

package process

import (
	"crypto/rand"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

// group is a command and every process that it starts. On Unix it is a session (setsid),
// which also detaches the command from the person's terminal.
type group struct {
	leader int
	// marker is the entry in the environment that only this command's processes have.
	marker string
}

func startGroup(cmd *exec.Cmd) (group, error) {
	cmd.SysProcAttr = sessionAttributes()
	marker := markerVariable + "=" + rand.Text()
	cmd.Env = append(cmd.Env, marker)
	if err := cmd.Start(); err != nil {
		return group{}, err
	}
	return group{leader: cmd.Process.Pid, marker: marker}, nil
}

func (g group) kill() {
	_ = syscall.Kill(-g.leader, syscall.SIGKILL)
	// Test runners and shells put their children in process groups of their own.
	// Scan the session again after each round, since one may have forked meanwhile.
	killed := map[int]bool{}
	for found := true; found; {
		found = false
		for _, pid := range processIDs() {
			if session, err := unix.Getsid(pid); err == nil && session == g.leader && !killed[pid] {
				killed[pid] = true
				if err := syscall.Kill(pid, syscall.SIGKILL); err == nil {
					found = true
				}
			}
		}
	}
}
