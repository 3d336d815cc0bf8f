//go:build !windows

package filestamp

import "os"

// FileID returns a number that a file or folder keeps when it is renamed, or 0 if there is none.
func FileID(path string) uint64 { return Of(os.Stat(path)).inode }
