package runner

import "golang.org/x/sys/windows"

// freeBytes returns the space that this user may use in a folder. Some file systems do not report it.
func freeBytes(folder string) (free uint64, known bool) {
	name, err := windows.UTF16PtrFromString(folder)
	if err != nil {
		return 0, false
	}
	err = windows.GetDiskFreeSpaceEx(name, &free, nil, nil)
	return free, err == nil
}
