package process

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

func sessionAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

func processIDs() []int {
	processes, _ := unix.SysctlKinfoProcSlice("kern.proc.uid", os.Getuid()) // without it, only the process group is killed
	var pids []int
	for i := range processes {
		if pid := int(processes[i].Proc.P_pid); pid > 0 {
			pids = append(pids, pid)
		}
	}
	return pids
}
