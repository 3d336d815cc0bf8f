//go:build !linux && !darwin

package filestamp

import "io/fs"

// changeTimeAndInode returns zeros on other systems, where a stamp has only the size and the modification time.
func changeTimeAndInode(fs.FileInfo) (changed int64, inode uint64) { return 0, 0 }
