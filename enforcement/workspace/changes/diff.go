package changes

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/enforcement/source"
	"github.com/lockstep/lockstep/enforcement/workspace/config"
	"github.com/lockstep/lockstep/enforcement/workspace/scope"
	"github.com/lockstep/lockstep/enforcement/workspace/tree"
	"github.com/lockstep/lockstep/internal/atomicfile"
	"github.com/lockstep/lockstep/trace/verdict"
)

const (
	// maxReadBytes limits a file whose text is read. A larger one counts as binary.
	maxReadBytes = 4 << 20
	// maxRecordedPaths limits the paths that a row of the record names.
	maxRecordedPaths = 500
	diffFormat       = 1
)

// Entry is a file that differs between two trees.
type Entry struct {
	Path string    `json:"path"`
	Old  tree.Blob `json:"old,omitzero"`
	New  tree.Blob `json:"new,omitzero"`
}

type savedDiff struct {
	Format  int     `json:"format"`
	Entries []Entry `json:"entries"`
}

func (s Store) diffPath(from, to string) string {
	return filepath.Join(s.Folder, "diffs", from+"-"+to+".json")
}

// Diff lists, by path, the files that differ between an earlier tree and the workspace's current one.
// It keeps the list and both versions of each file, for [Store.Saved].
func (s Store) Diff(ctx context.Context, from, present string) ([]Entry, error) {
	if from == present {
		return nil, nil
	}
	before, err := s.Trees.Files(ctx, from)
	if err != nil {
		return nil, err
	}
	after, err := s.Trees.Files(ctx, present)
	if err != nil {
		return nil, err
	}
	// A config is in use only once a person has trusted it, so a change to it is that person's.
	entries := slices.DeleteFunc(differences(before, after), func(e Entry) bool { return e.Path == config.Path })
	edited := map[string]tree.Blob{}
	var blobs []tree.Blob
	for _, entry := range entries {
		edited[entry.Path] = entry.New
		blobs = append(blobs, entry.Old, entry.New)
	}
	if err := s.saveFiles(ctx, edited); err != nil {
		return nil, err
	}
	if err := s.Fetch(ctx, blobs); err != nil {
		return nil, err
	}
	encoded, err := json.Marshal(savedDiff{diffFormat, entries})
	if err != nil {
		return nil, err
	}
	return entries, atomicfile.WriteCache(s.diffPath(from, present), encoded)
}

// differences returns the files that differ between two listings, sorted by path.
func differences(before, after map[string]tree.Blob) (entries []Entry) {
	for path, blob := range before {
		if after[path] != blob {
			entries = append(entries, Entry{Path: path, Old: blob, New: after[path]})
		}
	}
	for path, blob := range after {
		if _, existed := before[path]; !existed {
			entries = append(entries, Entry{Path: path, New: blob})
		}
	}
	slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(a.Path, b.Path) })
	return entries
}

// Saved returns what [Store.Diff] returned for two trees. It needs no workspace.
func (s Store) Saved(from, to string) ([]Entry, error) {
	if from == to {
		return nil, nil
	}
	encoded, err := os.ReadFile(s.diffPath(from, to))
	if err != nil {
		return nil, err
	}
	var saved savedDiff
	if err := json.Unmarshal(encoded, &saved); err != nil || saved.Format != diffFormat {
		return nil, fmt.Errorf("%s is damaged, or from a later Lockstep", s.diffPath(from, to))
	}
	return saved.Entries, nil
}

// Read returns the text and the role of each changed file. The config may be nil.
func (s Store) Read(entries []Entry, cfg *config.Config) []source.File {
	paths := make([]string, len(entries))
	for i, entry := range entries {
		paths[i] = entry.Path
	}
	roles := Roles(paths, cfg)
	files := make([]source.File, len(entries))
	for i, entry := range entries {
		files[i] = source.File{Path: entry.Path, Role: roles[entry.Path], Old: s.text(entry.Old), New: s.text(entry.New)}
	}
	return files
}

// text returns a blob's content, or a short binary placeholder if it is too large or was not stored.
func (s Store) text(blob tree.Blob) []byte {
	if blob.ID == "" {
		return nil
	}
	placeholder := []byte("\x00" + blob.ID)
	if info, err := os.Stat(s.Path(blob)); err != nil || info.Size() > maxReadBytes {
		return placeholder
	}
	content, err := os.ReadFile(s.Path(blob))
	if err != nil {
		return placeholder
	}
	return content
}

// Roles returns the role of each path. The config may be nil.
func Roles(paths []string, cfg *config.Config) map[string]source.Role {
	// The config's path sets were checked when it was read, so this cannot fail.
	tests, _ := scope.Outside(paths, cfg.PathSets(), scope.Scope{Deny: []string{"@tests"}})
	roles := make(map[string]source.Role, len(paths))
	for _, path := range paths {
		roles[path] = source.RoleOf(path, false)
	}
	for _, path := range tests {
		roles[path] = source.RoleOf(path, true)
	}
	if cfg == nil {
		return roles
	}
	// A script that a command names decides what that command runs.
	for _, command := range cfg.Commands {
		for _, part := range command.Parts() {
			for _, word := range part.Argv {
				script := filepath.ToSlash(filepath.Join(part.Dir, word))
				if roles[script] == source.Code && isScript(script) {
					roles[script] = source.Harness
				}
			}
		}
	}
	return roles
}

func isScript(path string) bool {
	return slices.Contains([]string{"", ".sh", ".bash", ".ps1", ".bat", ".cmd"}, filepath.Ext(path))
}

// Measure counts what changed.
func Measure(files []source.File) verdict.Change {
	change := verdict.Change{Files: len(files)}
	for _, file := range files {
		added, removed, _ := source.Count(file)
		change.Lines += added + removed
		if file.Role != source.Tests && file.Role != source.Docs && !source.IsLockFile(file.Path) {
			change.CodeLines += added + removed
		}
		if len(change.Paths) < maxRecordedPaths {
			change.Paths = append(change.Paths, file.Path)
		}
	}
	return change
}

// RewindsFolder returns the folder for the files that `lockstep rewind` has replaced.
func (s Store) RewindsFolder() string { return filepath.Join(s.Folder, "rewinds") }

// Trim deletes what no saved diff needs, such as the copies of uncommitted files that were never edited.
func (s Store) Trim() {
	needed := map[string]bool{}
	diffs, _ := os.ReadDir(filepath.Join(s.Folder, "diffs"))
	for _, diff := range diffs {
		from, to, _ := strings.Cut(strings.TrimSuffix(diff.Name(), ".json"), "-")
		entries, _ := s.Saved(from, to)
		for _, entry := range entries {
			needed[entry.Old.ID] = true
			needed[entry.New.ID] = true
		}
	}
	_, isUnfinished := s.Unfinished()
	if _, err := os.Stat(s.RewindsFolder()); len(needed) == 0 && err != nil && !isUnfinished {
		_ = s.Remove()
		return
	}
	_ = atomicfile.RemoveAll(filepath.Join(s.Folder, "runs"))
	_ = atomicfile.Remove(s.tipsPath())
	blobs, _ := os.ReadDir(filepath.Join(s.Folder, "blobs"))
	for _, blob := range blobs {
		if !needed[blob.Name()] {
			_ = atomicfile.Remove(s.Path(tree.Blob{ID: blob.Name()}))
		}
	}
}
