package parentprocess

import (
	"path/filepath"
	"unsafe"

	"golang.org/x/sys/windows"
)

func lookUp(pid int) (process, bool) {
	handle, err := windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION, false, uint32(pid))
	if err != nil {
		return process{}, false
	}
	defer windows.CloseHandle(handle)
	var created, exited, kernel, user windows.Filetime
	if err := windows.GetProcessTimes(handle, &created, &exited, &kernel, &user); err != nil {
		return process{}, false
	}
	var basic windows.PROCESS_BASIC_INFORMATION
	if err := windows.NtQueryInformationProcess(handle, windows.ProcessBasicInformation, unsafe.Pointer(&basic), uint32(unsafe.Sizeof(basic)), nil); err != nil {
		return process{}, false
	}
	path := make([]uint16, windows.MAX_LONG_PATH)
	length := uint32(len(path))
	if err := windows.QueryFullProcessImageName(handle, 0, &path[0], &length); err != nil {
		return process{}, false
	}
	name := filepath.Base(windows.UTF16ToString(path[:length]))
	return process{name: name, parent: int(basic.InheritedFromUniqueProcessId), started: created.Nanoseconds()}, true
}
