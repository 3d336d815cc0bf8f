package filekind

import (
	"io/fs"
	"syscall"
)

// isReparsePoint reports whether Go knows nothing of a file's type but that it is a reparse point.
func isReparsePoint(info fs.FileInfo) bool { return info.Mode().Type() == fs.ModeIrregular }

func hasFolderAttribute(info fs.FileInfo) bool {
	data, ok := info.Sys().(*syscall.Win32FileAttributeData)
	return ok && data.FileAttributes&syscall.FILE_ATTRIBUTE_DIRECTORY != 0
}
