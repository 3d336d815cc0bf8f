package backup

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/spf13/afero"

	"github.com/lockstep/lockstep/internal/atomicfile"
	"github.com/lockstep/lockstep/internal/filekind"
	"github.com/lockstep/lockstep/session/backup/archive"
)

// This file saves and restores the files that the home keeps for a session.

func (s Storage) folderPath(index, folder string) string {
	if folder == archive.TreesFolder {
		return s.Machine.TreesFolder(index)
	}
	return s.Machine.Store(index, "", nil).Folder
}

// writeFiles adds a session's files to a backup. A file that vanishes meanwhile is left out.
func (s Storage) writeFiles(writer *archive.Writer, index string) error {
	buffer := make([]byte, entryBytes)
	for _, folder := range []string{archive.TreesFolder, archive.ChangesFolder} {
		root := s.folderPath(index, folder)
		err := afero.Walk(s.Home.FS, root, func(path string, info fs.FileInfo, err error) error {
			relative, _ := filepath.Rel(root, path)
			entry := archive.File{Folder: folder, Path: filepath.ToSlash(relative)}
			switch {
			case err != nil:
			case info.IsDir():
				entry.Path += "/"
				return writer.Add(archive.Entry{File: &entry})
			case filekind.IsFile(info):
				err = s.writeFile(writer, entry, path, buffer)
			}
			if errors.Is(err, fs.ErrNotExist) {
				return nil
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (s Storage) writeFile(writer *archive.Writer, entry archive.File, path string, buffer []byte) error {
	file, err := s.Home.FS.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	for {
		n, err := io.ReadFull(file, buffer)
		if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
			return err
		}
		entry.Data = buffer[:n]
		entry.More = n == len(buffer)
		if err := writer.Add(archive.Entry{File: &entry}); err != nil || !entry.More {
			return err
		}
	}
}

// restoreFile writes a part of a file of the last session. The file appears once it is whole, and replaces none.
func (r *restorer) restoreFile(part archive.File) error {
	if !r.wantedFolders[part.Folder] {
		return nil
	}
	if !filepath.IsLocal(filepath.FromSlash(part.Path)) {
		return fmt.Errorf("%.200q is not a path that this system can restore", part.Path)
	}
	path := filepath.Join(r.folderPath(r.session, part.Folder), filepath.FromSlash(part.Path))
	if strings.HasSuffix(part.Path, "/") {
		return r.Home.FS.MkdirAll(path, 0o700)
	}
	if r.file == nil {
		exists, err := afero.Exists(r.Home.FS, path)
		if exists || err != nil {
			return err
		}
		if err := r.Home.FS.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		r.file, err = atomicfile.Create(r.Home.FS, path, 0o600)
		if err != nil {
			return err
		}
		r.file.SkipSync = true // The session did not wait for the disk either when it wrote the file.
	}
	if _, err := r.file.File.Write(part.Data); err != nil || part.More {
		return err
	}
	defer r.discardFile()
	return r.file.Commit()
}

func (r *restorer) discardFile() {
	if r.file != nil {
		r.file.Discard()
		r.file = nil
	}
}
