package tree

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/enforcement/workspace/git"
	"github.com/lockstep/lockstep/enforcement/workspace/scope"
)

// Watches reports whether an edit at a path, which need not exist, could show in [Hasher.Changed].
// It is false for ignored files, other worktrees, .git, notes and records, so a hook should not hold those to an edit scope.
func (h *Hasher) Watches(ctx context.Context, path string) (bool, error) {
	if scope.IsNoteOrRecord(path) || slices.Contains(strings.Split(path, "/"), ".git") {
		return false, nil
	}
	if h.isOutsideTree(path) {
		return false, nil
	}
	repoFolder := h.rules.innermostRepo(path)
	repo := h.rules.Repo
	prefix := h.rules.Prefix
	if repoFolder != "" {
		prefix = ""
	}
	pathInRepo := prefix + path[len(repoFolder):]
	if !h.isIgnored(repoFolder, prefix, pathInRepo) {
		return true, nil
	}
	if !h.InGit() {
		return false, nil
	}
	// An ignored path still counts if git tracks it.
	if repoFolder != "" {
		var err error
		repo, err = git.Nested(ctx, filepath.Join(h.rules.Dir, repoFolder))
		if err != nil {
			return true, err
		}
	}
	index, err := h.store.index(ctx, repo, prefix)
	if err != nil {
		return true, err
	}
	_, tracked := index.Lookup(pathInRepo)
	return tracked || index.HasPrefix(pathInRepo+"/"), nil
}

// isOutsideTree reports whether a path is in a linked worktree, or is left out as a submodule's untracked file.
func (h *Hasher) isOutsideTree(file string) bool {
	for current := file; current != "." && current != "/"; current = path.Dir(current) {
		if h.start.leftOut[current] || h.rules.Repo.HasWorktreeAt(filepath.Join(h.rules.Dir, current)) {
			return true
		}
	}
	return false
}

// isIgnored reports whether the frozen rules ignore a path or a folder above it. The path is relative
// to the root of a repository, and starts with prefix, which is where the workspace's repoFolder lies in it.
func (h *Hasher) isIgnored(repoFolder, prefix, path string) bool {
	onDisk := func(inRepo string) string { return filepath.Join(h.rules.Dir, repoFolder, inRepo[len(prefix):]) }
	info, err := os.Lstat(onDisk(path))
	isFolder := err == nil && info.IsDir()
	rules := h.rules.Repos[repoFolder]
	ignore := rules.baseIgnore()
	walked := ""
	for name := range strings.SplitAfterSeq(path, "/") {
		ignore = ignore.With(walked, rules.Ignore[walked], rules.IgnoreCase)
		walked += name
		if ignore.Ignores(strings.TrimSuffix(walked, "/"), isFolder || walked != path) {
			return true
		}
		if len(walked) > len(prefix) && isToolFolder(onDisk(walked)) {
			return true
		}
	}
	return false
}
