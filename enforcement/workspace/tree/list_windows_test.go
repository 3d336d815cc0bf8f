package tree

import (
	"io/fs"
	"syscall"
	"testing"
	"testing/fstest"
)

// A test cannot make a cloud service's placeholder, so these are described as Go describes them.
func TestReparsePointsAreListedAsGitSeesThem(t *testing.T) {
	reparsePoint := func(mode fs.FileMode, attributes uint32) *fstest.MapFile {
		return &fstest.MapFile{Mode: mode, Sys: &syscall.Win32FileAttributeData{FileAttributes: syscall.FILE_ATTRIBUTE_REPARSE_POINT | attributes}}
	}
	folder := fstest.MapFS{
		"junction":     reparsePoint(fs.ModeIrregular, syscall.FILE_ATTRIBUTE_DIRECTORY),
		"cloud file":   reparsePoint(fs.ModeIrregular, 0),
		"cloud folder": reparsePoint(fs.ModeIrregular|fs.ModeDir, syscall.FILE_ATTRIBUTE_DIRECTORY),
		"link":         reparsePoint(fs.ModeSymlink, syscall.FILE_ATTRIBUTE_DIRECTORY),
		"socket":       reparsePoint(fs.ModeSocket, 0),
	}
	for name, want := range map[string]uint32{"junction": modeFolder, "cloud file": modeFile, "cloud folder": modeFolder, "link": modeSymlink, "socket": 0} {
		info, err := folder.Lstat(name)
		if err != nil {
			t.Fatal(err)
		}
		if got := entryOf(t.TempDir(), info).mode; got != want {
			t.Errorf("%s has the mode %o, want %o", name, got, want)
		}
	}
}
