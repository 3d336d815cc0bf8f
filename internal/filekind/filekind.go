// Package filekind tells files and folders apart as git does, also where Windows has reparse points.
//
// Go reports a junction, and a file that a cloud service such as OneDrive manages, as irregular. Git takes the first for
// a folder and the second for a plain file. The package does no I/O.
package filekind

import "io/fs"

// IsFile reports whether something is a plain file. Use it in place of [fs.FileMode.IsRegular].
func IsFile(info fs.FileInfo) bool {
	return info.Mode().IsRegular() || isReparsePoint(info) && !hasFolderAttribute(info)
}

// IsJunction reports whether the result of an Lstat, or of listing a folder, is a junction or a mounted volume.
func IsJunction(info fs.FileInfo) bool {
	return isReparsePoint(info) && hasFolderAttribute(info)
}

// IsLink reports whether an entry is a symbolic link or a junction.
func IsLink(entry fs.DirEntry) bool {
	if entry.Type() != fs.ModeIrregular {
		return entry.Type() == fs.ModeSymlink
	}
	info, err := entry.Info()
	return err == nil && IsJunction(info)
}
