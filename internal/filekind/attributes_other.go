//go:build !windows

package filekind

import "io/fs"

func isReparsePoint(fs.FileInfo) bool     { return false }
func hasFolderAttribute(fs.FileInfo) bool { return false }
