//go:build linux || darwin

package runner

import (
	"os"
	"syscall"
)

// freeBytes returns the space that this user may use in a folder. Some file systems do not report it.
func freeBytes(folder string) (free uint64, known bool) {
	var disk syscall.Statfs_t
	err := syscall.Statfs(folder, &disk)
	if err != nil || disk.Blocks == 0 {
		return 0, false
	}
	if disk.Files > 0 && disk.Ffree == 0 {
		return 0, true
	}
	blocks := disk.Bavail
	if os.Geteuid() == 0 { // root may use the reserve
		blocks = disk.Bfree
	}
	return blocks * uint64(disk.Bsize), true
}
