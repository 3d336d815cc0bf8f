//go:build unix

package process

import (
	"bytes"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

// markerVariable has another value in each run of a command. A process keeps it when it leaves the command's session.
const markerVariable = "COMMAND_RUN_ID"

// killDaemons kills the command's processes, including those that have left its session. Call it before [group.kill],
// because a daemon that has cleared its environment can be found only while its parent runs.
func (g group) killDaemons() {
	killed := map[int]bool{}
	// Scan again after each round, since one may have forked meanwhile.
	for found := true; found; {
		found = false
		for pid := range g.members() {
			if !killed[pid] {
				killed[pid] = true
				err := syscall.Kill(pid, syscall.SIGKILL)
				found = found || err == nil
			}
		}
	}
}

// members returns the processes that are in the command's session or have its marker, and their descendants.
func (g group) members() map[int]bool {
	var pending []int
	children := map[int][]int{}
	for _, pid := range processIDs() {
		parent := parentOf(pid)
		children[parent] = append(children[parent], pid)
		if session, err := unix.Getsid(pid); err == nil && session == g.leader || g.hasMarker(pid) {
			pending = append(pending, pid)
		}
	}
	members := map[int]bool{}
	for ; len(pending) > 0; pending = pending[1:] {
		if pid := pending[0]; !members[pid] {
			members[pid] = true
			pending = append(pending, children[pid]...)
		}
	}
	return members
}

func (g group) hasMarker(pid int) bool {
	entries := bytes.Split(environmentOf(pid), []byte{0})
	return slices.ContainsFunc(entries, func(entry []byte) bool { return string(entry) == g.marker })
}
