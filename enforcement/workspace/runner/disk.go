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
	// With less than exhaustedBytes free, a write may have failed without a word.
	exhaustedBytes = 64 << 10
	// A tool that ran out of room frees what it wrote, so its complaint is believed up to lowBytes.
	// With more room than that, the words are more likely a test's own.
	lowBytes = 1 << 30
)

// checkRoom reports a full disk that may have failed a run in dir, or cut off its results in tempDir.
func checkRoom(result Result, dir, tempDir string) error {
	folders := []string{tempDir}
	needed := uint64(exhaustedBytes)
	if !result.Passed() {
		folders = append(folders, dir)
		if complainsOfRoom(result) {
			cache, _ := os.UserCacheDir() // without one there is a folder less to look at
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

func complainsOfRoom(result Result) bool {
	said := strings.ToLower(result.Output + result.Report.Problem)
	return strings.Contains(said, "no space left on device") || strings.Contains(said, "not enough space on the disk")
}
