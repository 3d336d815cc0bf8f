package tree

import (
	"context"
	"os"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/lockstep/lockstep/enforcement/workspace/git"
)

// offDisk lists, in order, the tracked files that git keeps in a commit although they are not on the disk.
func (r *repoWalk) offDisk() []git.File {
	// Most of these files are in folders that are absent, which spares a call for each.
	absentFolder := ""
	return slices.DeleteFunc(r.index().SkipWorktree(), func(f git.File) bool {
		if r.isNoteOrRecord(f.Path) {
			return true
		}
		if absentFolder != "" && strings.HasPrefix(f.Path, absentFolder) {
			return false
		}
		folder, _ := path.Split(f.Path)
		if _, err := os.Lstat(r.top + folder); err != nil {
			absentFolder = folder
		}
		_, err := os.Lstat(r.top + f.Path)
		return err == nil
	})
}

// freezeSparse records the files that are off the disk, and the rule files among them, which apply once the checkout is widened.
func (w *walk) freezeSparse(r *repoWalk) {
	files := r.offDisk()
	for _, f := range files {
		r.rules.Sparse = append(r.rules.Sparse, f.Path)
	}
	r.rules.addCommittedRuleFiles(w.ctx, r.repo, files)
}

// addSparseFiles adds the files that a sparse checkout leaves off the disk. A file that was only marked
// as skip-worktree during the session, and then removed, counts as deleted.
func (w *walk) addSparseFiles(r *repoWalk) {
	isSparse := sync.OnceValue(func() bool { return r.repo.IsSparse(w.ctx) })
	for _, f := range r.offDisk() {
		_, wasOffDisk := slices.BinarySearch(r.rules.Sparse, f.Path)
		if wasOffDisk || isSparse() {
			r.root.insert(f.Path[len(r.prefix):], f)
			w.sparse = append(w.sparse, r.inWorkspace(f.Path))
		}
	}
}

// Layout says which files of a tree are not on the disk, because of a sparse checkout or a submodule
// that is not checked out. Two checkouts with the same hash can differ in that.
type Layout struct {
	// Absent lists, in order, the files and submodules that are not on the disk.
	Absent []string
	// Removed holds the tree's files that are absent now, but that checks must see. It is empty unless a
	// file that was on the disk when the session began, or that the session changed, has become absent.
	Removed map[string]bool
}

// Covers reports whether a file is absent, or in a submodule that is.
func (l Layout) Covers(path string) bool { return containsOrIsAbove(l.Absent, path) }

// containsOrIsAbove reports whether a sorted list has a path, or a folder above it.
func containsOrIsAbove(sorted []string, path string) bool {
	for len(sorted) > 0 {
		if _, found := slices.BinarySearch(sorted, path); found {
			return true
		}
		slash := strings.LastIndexByte(path, '/')
		if slash < 0 {
			break
		}
		path = path[:slash]
	}
	return false
}

// Layout reads the workspace's layout. Changed lists the paths that the session has changed.
func (h *Hasher) Layout(ctx context.Context, changed []string) (Layout, error) {
	w, err := h.walk(ctx)
	if err != nil {
		return Layout{}, err
	}
	layout := Layout{Absent: slices.Concat(w.sparse, w.emptySubmodules)}
	slices.Sort(layout.Absent)
	if len(layout.Absent) == 0 {
		return layout, nil
	}
	files, err := h.Files(ctx, w.hash())
	if err != nil {
		return Layout{}, err
	}
	atStart := objects{}
	h.store.loadTrees(w.start.tree, atStart)
	startFiles := map[string]Blob{}
	atStart.list(startFiles, treeItem{modeFolder, w.start.tree})
	hidesChange := slices.ContainsFunc(changed, func(path string) bool { return files[path].ID != "" && layout.Covers(path) })
	mustRestore := hidesChange
	removed := map[string]bool{}
	for path := range files {
		if layout.Covers(path) && (hidesChange || !h.wasOffDisk(path)) {
			removed[path] = true
			// A file that a pull has added outside the sparse checkout was never on the disk.
			mustRestore = mustRestore || startFiles[path].ID != ""
		}
	}
	if mustRestore {
		layout.Removed = removed
	}
	return layout, nil
}

// wasOffDisk reports whether a sparse checkout left a file off the disk when the rules were frozen.
func (h *Hasher) wasOffDisk(path string) bool {
	folder := h.rules.innermostRepo(path)
	inRepo := path[len(folder):]
	if folder == "" {
		inRepo = h.rules.Prefix + path
	}
	return containsOrIsAbove(h.rules.Repos[folder].Sparse, inRepo)
}
