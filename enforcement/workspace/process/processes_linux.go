package process

import (
	"bytes"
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

// parentOf returns the id of a process's parent, or 0 if it is not known.
func parentOf(pid int) int {
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat") // The process may have exited.
	// The state and the parent follow the program's name, which is in parentheses and may hold any character.
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	if len(fields) < 2 {
		return 0
	}
	parent, _ := strconv.Atoi(string(fields[1]))
	return parent
}

// environmentOf returns the variables that a process started with, each ended by a NUL.
func environmentOf(pid int) []byte {
	environment, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/environ") // The process may have exited, or be another user's.
	return environment
}
