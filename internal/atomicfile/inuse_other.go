//go:build !windows

package atomicfile

func isInUse(error) bool            { return false }
func isSharingViolation(error) bool { return false }
