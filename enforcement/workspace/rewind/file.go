package rewind

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strings"
)

// Kind is what is at a path.
type Kind int

// The kinds. A folder counts as absent, since only files are tracked.
const (
	Absent Kind = iota
	Regular
	Link
)

// File is one version of a file.
type File struct {
	// Path is relative to the workspace, with slashes.
	Path string
	Kind Kind
	// Content is a regular file's bytes, or a link's target.
	Content    []byte
	Executable bool

	// mode holds the permissions of a file that was read from the disk. It is 0 for any other.
	mode fs.FileMode
}

func (f File) equals(other File) bool {
	// Windows has no executable bit.
	return f.Kind == other.Kind && bytes.Equal(f.Content, other.Content) && (f.Executable == other.Executable || runtime.GOOS == "windows")
}

func pathsOf(files []File) []string {
	paths := make([]string, len(files))
	for i, file := range files {
		paths[i] = file.Path
	}
	return paths
}

// read returns the file at a path. It follows no link, so nothing lies below one.
func read(root *os.Root, name string) (File, error) {
	file := File{Path: name}
	var info fs.FileInfo
	reached := ""
	for part := range strings.SplitSeq(name, "/") {
		if info != nil && !info.IsDir() {
			return file, nil
		}
		reached = path.Join(reached, part)
		var err error
		info, err = root.Lstat(reached)
		if errors.Is(err, fs.ErrNotExist) {
			return file, nil
		}
		if err != nil {
			return file, err
		}
	}
	switch {
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := root.Readlink(name)
		return File{Path: name, Kind: Link, Content: []byte(filepath.ToSlash(target))}, err
	case info.Mode().IsRegular():
		content, err := root.ReadFile(name)
		return File{Path: name, Kind: Regular, Content: content, Executable: info.Mode()&0o100 != 0, mode: info.Mode().Perm()}, err
	}
	return file, nil
}

// differences returns those of the wanted files that differ from the disk, and what the disk has in their place.
func differences(root *os.Root, wanted []File) (changes, current []File, err error) {
	for _, file := range wanted {
		present, err := read(root, file.Path)
		if err != nil {
			return nil, nil, err
		}
		if present.equals(file) {
			continue
		}
		// Git knows only the executable bit. A private file must stay private.
		if file.mode == 0 && file.Executable == present.Executable {
			file.mode = present.mode
		}
		changes = append(changes, file)
		current = append(current, present)
	}
	return changes, current, nil
}

// writeAll gives each path its file. It removes first, since a file may take the place of a folder or a folder that of a file.
func writeAll(root *os.Root, files []File) error {
	for _, file := range files {
		if err := remove(root, file); err != nil {
			return err
		}
	}
	for _, file := range files {
		if file.Kind == Absent {
			continue
		}
		if err := create(root, file); err != nil {
			return err
		}
	}
	return nil
}

// remove removes what is at a file's path. If the file is to be absent, it also removes the folders that this leaves empty.
func remove(root *os.Root, file File) error {
	present, err := read(root, file.Path)
	if err != nil || present.Kind == Absent {
		return err
	}
	if err := root.Remove(file.Path); err != nil {
		return err
	}
	if file.Kind == Absent {
		removeEmptyFolders(root, path.Dir(file.Path))
	}
	return nil
}

// removeEmptyFolders removes a folder and those above it, up to the first that is not empty.
func removeEmptyFolders(root *os.Root, folder string) {
	for ; folder != "."; folder = path.Dir(folder) {
		if err := root.Remove(folder); err != nil {
			return
		}
	}
}

// create makes a file at a path that has none, and waits until it is on disk.
func create(root *os.Root, file File) error {
	if err := root.MkdirAll(path.Dir(file.Path), 0o777); err != nil {
		return err
	}
	if file.Kind == Link {
		return root.Symlink(filepath.FromSlash(string(file.Content)), file.Path)
	}
	mode := file.mode
	switch {
	case mode != 0:
	case file.Executable:
		mode = 0o777
	default:
		mode = 0o666
	}
	created, err := root.OpenFile(file.Path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	defer created.Close()
	if _, err := created.Write(file.Content); err != nil {
		return err
	}
	return created.Sync()
}
