// Package rewind puts a workspace's files back to earlier versions, at a person's request, and undoes that.
//
// Start at [Journal.Restore]. The package must never replace or remove a file before a copy of it is on disk in the
// journal, write outside the workspace, or touch git's index or branches.
//
//	N/rewind.json   the paths that the Nth rewind wrote
//	N/before/       the files that it replaced or removed
//	N/after/        the files that its undo replaced or removed
//
// This package is not part of the promised API.
package rewind

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/lockstep/lockstep/internal/atomicfile"
)

const journalFormat = 1

// ErrNothingToUndo is returned by [Journal.Undo] if every rewind has been undone.
var ErrNothingToUndo = errors.New("there is no rewind to undo")

// Journal holds what the rewinds of one session have replaced.
type Journal struct {
	// Workspace is the folder whose files are put back.
	Workspace string
	// Folder belongs to the journal, and lies outside the workspace.
	Folder string
}

// Result says what a rewind or an undo did.
type Result struct {
	// Paths are the files that were written or removed.
	Paths []string `json:"paths"`
	// Kept is the folder with the files that were replaced. It is "" if none was.
	Kept string `json:"kept,omitempty"`
}

// entry is the file rewind.json.
type entry struct {
	Format int      `json:"format"`
	Paths  []string `json:"paths"`
	// Created are those of the paths at which there was no file before.
	Created []string `json:"created,omitempty"`
	Undone  bool     `json:"undone,omitempty"`
}

// Restore gives the files the wanted versions. After an error, [Journal.Undo] reverts whatever was done.
func (j Journal) Restore(wanted []File) (Result, error) {
	workspace, err := os.OpenRoot(j.Workspace)
	if err != nil {
		return Result{}, err
	}
	defer workspace.Close()
	changes, current, err := differences(workspace, wanted)
	if err != nil || len(changes) == 0 {
		return Result{}, err
	}
	folder := j.entryFolder(j.count() + 1)
	kept := filepath.Join(folder, "before")
	if err := keep(kept, current); err != nil {
		return Result{}, err
	}
	record := entry{Format: journalFormat, Paths: pathsOf(changes)}
	for _, file := range current {
		if file.Kind == Absent {
			record.Created = append(record.Created, file.Path)
		}
	}
	if err := writeEntry(folder, record); err != nil {
		return Result{}, err
	}
	return Result{Paths: record.Paths, Kept: kept}, writeAll(workspace, changes)
}

// Undo reverts the latest rewind that has not been undone. It keeps the files that it replaces, which may have new edits.
func (j Journal) Undo() (Result, error) {
	folder, record, err := j.latest()
	if err != nil {
		return Result{}, err
	}
	wanted, err := readKept(filepath.Join(folder, "before"), record)
	if err != nil {
		return Result{}, err
	}
	workspace, err := os.OpenRoot(j.Workspace)
	if err != nil {
		return Result{}, err
	}
	defer workspace.Close()
	changes, current, err := differences(workspace, wanted)
	if err != nil {
		return Result{}, err
	}
	result := Result{Paths: pathsOf(changes), Kept: filepath.Join(folder, "after")}
	if err := keep(result.Kept, current); err != nil {
		return Result{}, err
	}
	if err := writeAll(workspace, changes); err != nil {
		return Result{}, err
	}
	record.Undone = true
	return result, writeEntry(folder, record)
}

func (j Journal) entryFolder(number int) string { return filepath.Join(j.Folder, strconv.Itoa(number)) }

// count returns the number of the last entry, which may be one that failed before it changed a file.
func (j Journal) count() int {
	entries, _ := os.ReadDir(j.Folder)
	last := 0
	for _, found := range entries {
		number, _ := strconv.Atoi(found.Name())
		last = max(last, number)
	}
	return last
}

// latest returns the last rewind that has not been undone, and its folder.
func (j Journal) latest() (string, entry, error) {
	for number := j.count(); number > 0; number-- {
		folder := j.entryFolder(number)
		data, err := os.ReadFile(filepath.Join(folder, "rewind.json"))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		var record entry
		if err != nil || json.Unmarshal(data, &record) != nil || record.Format != journalFormat {
			return "", record, fmt.Errorf("%s is damaged, or from a later Lockstep; the replaced files are in its folder \"before\"", folder)
		}
		if !record.Undone {
			return folder, record, nil
		}
	}
	return "", entry{}, ErrNothingToUndo
}

func writeEntry(folder string, record entry) error {
	data, err := json.Marshal(record)
	if err != nil {
		return err
	}
	return atomicfile.Write(filepath.Join(folder, "rewind.json"), data)
}

// keep copies files into a folder of the journal.
func keep(folder string, files []File) error {
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer root.Close()
	existing := slices.DeleteFunc(slices.Clone(files), func(file File) bool { return file.Kind == Absent })
	if err := writeAll(root, existing); err != nil {
		return fmt.Errorf("the present files cannot be kept, so nothing was changed: %w", err)
	}
	return nil
}

// readKept returns the files as they were before a rewind.
func readKept(folder string, record entry) ([]File, error) {
	root, err := os.OpenRoot(folder)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	var files []File
	for _, path := range record.Paths {
		file, err := read(root, path)
		if err != nil {
			return nil, err
		}
		if file.Kind == Absent && !slices.Contains(record.Created, path) {
			return nil, fmt.Errorf("the copy of %s is gone from %s, so nothing was changed", path, folder)
		}
		files = append(files, file)
	}
	return files, nil
}
