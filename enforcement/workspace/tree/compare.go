package tree

import (
	"context"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/enforcement/workspace/git"
	"github.com/lockstep/lockstep/enforcement/workspace/manifest"
)

// Compare says how a revision, or the working tree if rev is "", differs from a recorded tree. It needs
// no session, and no commit but that revision.
func Compare(ctx context.Context, dir, rev string, recorded manifest.Recorded) (manifest.Comparison, error) {
	load := func() (*Hasher, objects, treeItem, error) { return loadRevision(ctx, dir, rev) }
	if rev == "" {
		load = func() (*Hasher, objects, treeItem, error) { return loadWorkingTree(ctx, dir) }
	}
	h, all, root, err := load()
	if err != nil {
		return manifest.Comparison{}, err
	}
	var result manifest.Comparison
	files := all.leaves(root, func(path string, submodule treeItem) bool {
		if !slices.Contains(recorded.Manifest.Submodules, path) {
			return false
		}
		if all[submodule.id] == "" {
			h.loadSubmodule(ctx, all, path, submodule.id)
		}
		if all[submodule.id] == "" {
			result.Unavailable = append(result.Unavailable, path)
		}
		return all[submodule.id] != ""
	})
	files = slices.DeleteFunc(files, func(f manifest.File) bool {
		return f.Mode == modeSubmodule && slices.Contains(recorded.Manifest.Worktrees, f.Path)
	})
	result.SameFiles = h.hashOf(files) == recorded.Tree
	if !result.SameFiles && rev == "" && recorded.Manifest.Version == 0 {
		result.SameFiles = hashWithAllCheckouts(ctx, dir) == recorded.Tree
	}
	if result.SameFiles {
		return result, nil
	}
	difference, ok := recorded.Manifest.Diff(files)
	if !ok {
		difference, result.FromCommit = h.diffWithoutManifest(ctx, files, recorded)
	}
	slices.Sort(result.Unavailable)
	result.Difference = difference.Collapse()
	return result, ctx.Err()
}

// hashWithAllCheckouts hashes the working tree as it was hashed for a record without a manifest: with its linked worktrees,
// and all the untracked files of its submodules. It returns "" if that fails.
func hashWithAllCheckouts(ctx context.Context, dir string) string {
	r, err := locate(ctx, dir)
	if err != nil {
		return ""
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	cache := statCache{root: entry{mode: modeFolder}}
	// A walk that does not trust the index leaves out no untracked file of a submodule.
	w := &walk{ctx: ctx, fail: fail, rules: r, start: newStartState(), freezing: true, includesWorktrees: true}
	if err := w.run(&cache.root, &emptyEntry); err != nil {
		return ""
	}
	h := &Hasher{rules: r}
	if err := h.hashWalk(w, &cache); err != nil {
		return ""
	}
	return w.hash()
}

// loadWorkingTree hashes the workspace under git's current rules, and returns its trees and their root.
func loadWorkingTree(ctx context.Context, dir string) (*Hasher, objects, treeItem, error) {
	h, w, err := freeze(ctx, dir, "", nil)
	if err != nil {
		return nil, nil, treeItem{}, err
	}
	return h, w.trees, w.root(), nil
}

// loadRevision returns the trees of the workspace's folder in a revision, and their root.
func loadRevision(ctx context.Context, dir, rev string) (*Hasher, objects, treeItem, error) {
	r, err := locate(ctx, dir)
	if err != nil {
		return nil, nil, treeItem{}, err
	}
	if !r.inGit() {
		return nil, nil, treeItem{}, fmt.Errorf("cannot read revision %q: %s is %w", rev, dir, git.ErrNoRepository)
	}
	files, err := r.Repo.Files(ctx, rev, r.Prefix)
	if err != nil {
		return nil, nil, treeItem{}, err
	}
	all := objects{}
	return &Hasher{rules: r}, all, treeItem{modeFolder, all.addFiles(newHash(r.Repo.SHA256), files)}, nil
}

// hashOf returns the hex id of the tree that has these files.
func (h *Hasher) hashOf(files []manifest.File) string {
	listed := make([]git.File, len(files))
	for i, file := range files {
		listed[i] = git.File(file)
	}
	slices.SortFunc(listed, func(a, b git.File) int { return strings.Compare(a.Path, b.Path) })
	return hex.EncodeToString([]byte(objects{}.addAllFiles(newHash(h.rules.Repo.SHA256), listed)))
}

// diffWithoutManifest compares files with the recorded tree if the repository has it, and otherwise with
// the recorded commit, which it then returns.
func (h *Hasher) diffWithoutManifest(ctx context.Context, files []manifest.File, recorded manifest.Recorded) (difference manifest.Difference, fromCommit string) {
	if !h.InGit() {
		return difference, ""
	}
	listed, err := h.rules.Repo.Files(ctx, recorded.Tree, "")
	if err != nil {
		fromCommit = recorded.Commit
		listed, err = h.rules.Repo.Files(ctx, fromCommit, h.rules.Prefix)
	}
	if err != nil {
		return difference, ""
	}
	remaining := byPath("", listed)
	for _, file := range files {
		if remaining[file.Path] != (treeItem{uint64(file.Mode), file.ID}).blob() {
			difference.Edited = append(difference.Edited, file.Path)
		}
		delete(remaining, file.Path)
	}
	slices.Sort(difference.Edited)
	difference.Missing = slices.Sorted(maps.Keys(remaining))
	return difference, fromCommit
}
