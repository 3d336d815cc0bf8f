// Package changes stores the contents of the files that a session changes, and lists what differs
// between its trees. Start reading at [Store] and [Store.Diff].
//
// Contents stay in Lockstep's home and never enter the record. This package must never write to
// the workspace or its repository.
//
// This package is not part of the promised API.
package changes

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/lockstep/lockstep/enforcement/workspace/tree"
	"github.com/lockstep/lockstep/internal/atomicfile"
	"github.com/lockstep/lockstep/internal/filekind"
)

// maxStoredBytes limits a file whose content is kept. A larger one is only named.
const maxStoredBytes = 64 << 20

// Store holds the file contents of one session. Any number of goroutines and processes may use its
// folder at once.
type Store struct {
	// Workspace is the folder that the agent works in.
	Workspace string
	// Folder belongs to the session, and outlives it so that its diff can still be shown.
	Folder string
	// Trees is nil for a session that has ended.
	Trees *tree.Hasher
	// Layout says which of the tree's files are not on the disk. It is needed only to run commands.
	Layout tree.Layout
}

// Path is the file that holds a blob's content, once it has been kept or fetched.
func (s Store) Path(blob tree.Blob) string { return filepath.Join(s.Folder, "blobs", blob.ID) }

// Has reports whether a blob's content is in the store.
func (s Store) Has(blob tree.Blob) bool {
	_, err := os.Stat(s.Path(blob))
	return err == nil
}

func (s Store) put(id string, content []byte) error {
	if err := atomicfile.WriteCache(s.Path(tree.Blob{ID: id}), content); err != nil {
		return fmt.Errorf("cannot keep a copy of a changed file: %w", err)
	}
	return nil
}

// KeepUncommitted saves the files of the workspace's current tree that git could not restore after an
// edit.
func (s Store) KeepUncommitted(ctx context.Context, treeHash string) error {
	files, err := s.Trees.Files(ctx, treeHash)
	if err != nil || len(files) == 0 {
		return err
	}
	if err := s.keepFiltered(ctx, files); err != nil {
		return err
	}
	if s.Trees.InGit() {
		repo, _ := s.Trees.Repository()
		missing, err := repo.MissingObjects(ctx, idsOf(slices.Collect(maps.Values(files))))
		if err != nil {
			return err
		}
		maps.DeleteFunc(files, func(_ string, blob tree.Blob) bool { return !missing[blob.ID] })
	}
	return s.saveFiles(ctx, files)
}

// saveFiles copies files from the workspace into the store. It skips any that is no longer the given
// version.
func (s Store) saveFiles(ctx context.Context, files map[string]tree.Blob) error {
	converted := map[string][]byte{}
	for path, blob := range files {
		if blob.ID == "" || s.Has(blob) {
			continue
		}
		content, err := readFile(filepath.Join(s.Workspace, path))
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, errTooLarge) {
			continue
		}
		if err != nil {
			return err
		}
		if s.Trees.BlobID(content) != blob.ID {
			converted[path] = content
			continue
		}
		if err := s.put(blob.ID, content); err != nil {
			return err
		}
	}
	if len(converted) == 0 {
		return nil
	}
	// Either git converts these files, or they were edited just now. A second hash shows which.
	now, err := s.CurrentFiles(ctx)
	if err != nil {
		return err
	}
	for path, content := range converted {
		if now[path] != files[path] {
			continue
		}
		if err := s.put(files[path].ID, content); err != nil {
			return err
		}
	}
	return nil
}

// CurrentFiles hashes the workspace, and lists its files.
func (s Store) CurrentFiles(ctx context.Context) (map[string]tree.Blob, error) {
	treeHash, err := s.Trees.Hash(ctx)
	if err != nil {
		return nil, err
	}
	return s.Trees.Files(ctx, treeHash)
}

var errTooLarge = errors.New("the file is too large to keep")

// readFile reads a file as git stores it, so a link is its target's name.
func readFile(path string) ([]byte, error) {
	info, err := os.Lstat(path)
	switch {
	case err != nil:
		return nil, fs.ErrNotExist
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := os.Readlink(path)
		return []byte(filepath.ToSlash(target)), err
	case !filekind.IsFile(info):
		return nil, fs.ErrNotExist
	case info.Size() > maxStoredBytes:
		return nil, errTooLarge
	}
	return os.ReadFile(path)
}

// Fetch copies from the repository and its submodules those of the blobs that the store lacks. One that git lacks too stays missing.
func (s Store) Fetch(ctx context.Context, blobs []tree.Blob) error {
	wanted := slices.DeleteFunc(slices.Clone(blobs), func(blob tree.Blob) bool {
		return blob.ID == "" || blob.IsSubmodule() || s.Has(blob)
	})
	if len(wanted) == 0 || !s.Trees.InGit() {
		return nil
	}
	repo, _ := s.Trees.Repository()
	if err := repo.ReadObjects(ctx, idsOf(wanted), maxStoredBytes, s.put); err != nil {
		return err
	}
	wanted = slices.DeleteFunc(wanted, s.Has)
	if len(wanted) == 0 {
		return nil
	}
	for _, submodule := range s.Trees.SubmoduleRepositories(ctx) {
		if err := submodule.ReadObjects(ctx, idsOf(wanted), maxStoredBytes, s.put); err != nil {
			return err
		}
	}
	return nil
}

func idsOf(blobs []tree.Blob) []string {
	ids := make([]string, len(blobs))
	for i, blob := range blobs {
		ids[i] = blob.ID
	}
	return ids
}
