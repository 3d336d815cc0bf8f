package runner

import (
	"errors"
	"fmt"
	"os"
	"strings"
)

// ErrDiskFull means that a run says nothing about the code, since it had no room to write.
var ErrDiskFull = errors.New("the disk is full")

const (
	// With less than exhaustedBytes free, a write may have failed silently.
	exhaustedBytes = 64 << 10
	// A tool that ran out of room frees what it wrote, so its error message is believed below lowBytes.
	// With more space than that, the message is more likely a test's own output.
	lowBytes = 1 << 30
)

// checkDiskSpace reports a full disk that may have failed a run in dir, or cut off its results in tempDir.
func checkDiskSpace(result Result, dir, tempDir string) error {
	folders := []string{tempDir}
	needed := uint64(exhaustedBytes)
	if !result.Passed() {
		folders = append(folders, dir)
		if mentionsFullDisk(result) {
			cache, _ := os.UserCacheDir() // If there is none, that folder is not checked.
			folders = append(folders, cache)
			needed = lowBytes
		}
	}
	for _, folder := range folders {
		if free, known := freeBytes(folder); known && free < needed {
			return fmt.Errorf("%w at %s", ErrDiskFull, folder)
		}
	}
	return nil
}

func mentionsFullDisk(result Result) bool {
	output := strings.ToLower(result.Output + result.Report.Problem)
	return strings.Contains(output, "no space left on device") || strings.Contains(output, "not enough space on the disk")
}
