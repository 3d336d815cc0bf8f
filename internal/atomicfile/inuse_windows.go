package atomicfile

import (
	"errors"

	"golang.org/x/sys/windows"
)

// isInUse includes a denial of access, which is how Windows refuses a rename over an open file, or of a folder that holds one.
func isInUse(err error) bool {
	return isSharingViolation(err) || errors.Is(err, windows.ERROR_ACCESS_DENIED)
}

func isSharingViolation(err error) bool {
	return errors.Is(err, windows.ERROR_SHARING_VIOLATION) || errors.Is(err, windows.ERROR_DELETE_PENDING)
}
