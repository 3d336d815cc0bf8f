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

// parentOf returns the id of a process's parent, or 0 if it is not known.
func parentOf(pid int) int {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return 0
	}
	return int(info.Eproc.Ppid)
}

// environmentOf returns the arguments and the variables that a process started with, each ended by a NUL.
func environmentOf(pid int) []byte {
	environment, _ := unix.SysctlRaw("kern.procargs2", pid) // The process may have exited.
	return environment
}
