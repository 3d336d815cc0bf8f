package connector

import "golang.org/x/sys/windows"

// Windows has codes of its own, which the errors of package syscall do not match.
func init() {
	Shortages = append(Shortages, windows.ERROR_TOO_MANY_OPEN_FILES, windows.ERROR_NOT_ENOUGH_MEMORY, windows.ERROR_DISK_FULL, windows.ERROR_HANDLE_DISK_FULL)
}
