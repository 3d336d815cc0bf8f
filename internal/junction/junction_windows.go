package junction

import (
	"encoding/binary"
	"io/fs"
	"os"
	"unicode/utf16"

	"golang.org/x/sys/windows"
)

// Create makes link a junction to the folder at an absolute path.
func Create(target, link string) error {
	if err := os.Mkdir(link, 0o755); err != nil {
		return err
	}
	if err := setMountPoint(link, target); err != nil {
		_ = os.Remove(link)
		return &fs.PathError{Op: "create junction", Path: link, Err: err}
	}
	return nil
}

func setMountPoint(folder, target string) error {
	name, err := windows.UTF16PtrFromString(folder)
	if err != nil {
		return err
	}
	const flags = windows.FILE_FLAG_OPEN_REPARSE_POINT | windows.FILE_FLAG_BACKUP_SEMANTICS
	handle, err := windows.CreateFile(name, windows.GENERIC_WRITE, 0, nil, windows.OPEN_EXISTING, flags, 0)
	if err != nil {
		return err
	}
	defer windows.CloseHandle(handle) //nolint:errcheck // The handle is valid.
	data := reparseData(target)
	var returned uint32
	return windows.DeviceIoControl(handle, windows.FSCTL_SET_REPARSE_POINT, &data[0], uint32(len(data)), nil, 0, &returned, nil)
}

// reparseData returns the REPARSE_DATA_BUFFER of a mount point. It names the target twice: for the kernel, and for people.
func reparseData(target string) []byte {
	substitute := utf16.Encode([]rune(`\??\` + target + "\x00"))
	printed := utf16.Encode([]rune(target + "\x00"))
	substituteBytes := uint16(2 * len(substitute))
	printedBytes := uint16(2 * len(printed))
	// The length of the rest, a reserved field, and each name's offset and length without its terminator.
	fields := []uint16{8 + substituteBytes + printedBytes, 0, 0, substituteBytes - 2, substituteBytes, printedBytes - 2}
	data := binary.LittleEndian.AppendUint32(nil, windows.IO_REPARSE_TAG_MOUNT_POINT)
	for _, part := range [][]uint16{fields, substitute, printed} {
		data, _ = binary.Append(data, binary.LittleEndian, part) // never fails for numbers
	}
	return data
}
