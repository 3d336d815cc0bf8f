package process

import (
	"os"
	"strconv"
	"syscall"
)

func sessionAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
}

func processIDs() []int {
	entries, _ := os.ReadDir("/proc") // without it, only the process group is killed
	var pids []int
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}
