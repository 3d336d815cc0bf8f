package tree

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/enforcement/workspace/git"
	"github.com/lockstep/lockstep/enforcement/workspace/manifest"
	"github.com/lockstep/lockstep/enforcement/workspace/scope"
)

// Cause says why "git add -A" and a commit would not give a path as the checks see it.
type Cause string

// These are the causes.
const (
	// SkipWorktree and AssumeUnchanged are edits to a file that has that flag in the index.
	SkipWorktree    Cause = "skip-worktree"
	AssumeUnchanged Cause = "assume-unchanged"
	// NewlyIgnored is a file that only git's newer rules ignore, and NoLongerIgnored one that only the frozen rules do.
	NewlyIgnored    Cause = "newly-ignored"
	NoLongerIgnored Cause = "no-longer-ignored"
	// InSubmodule is an edit that is not committed in its submodule.
	InSubmodule Cause = "in-submodule"
	// NestedRepository is a repository that is no declared submodule. A commit has only a link to it, which no clone can follow.
	NestedRepository Cause = "nested-repository"
	// InEmptySubmodule is a file in the folder of a submodule that is not checked out.
	InEmptySubmodule Cause = "in-empty-submodule"
	// CaseClash is a file that git takes for a tracked one with a name in another case.
	CaseClash Cause = "case-clash"
	// Untracked is a file that was untracked when the session began, and still is. "git add -A" would
	// commit it, but it is often a personal one.
	Untracked Cause = "untracked"
)

// Inspection is the workspace's tree, and how a commit would differ from it.
type Inspection struct {
	// Tree is what [Hasher.Hash] returns.
	Tree     string
	Manifest manifest.Manifest
	// Uncommittable lists, in order, the paths that have each cause.
	Uncommittable map[Cause][]string
	// Dropped lists the files that were untracked when the session began, and that git has been told to ignore since.
	Dropped []string
	// Ignored lists, in order, the outermost files and folders that the tree leaves out as ignored.
	Ignored []string
}

// Inspect is [Hasher.Hash], and also compares the tree with what git would commit. It runs no filter but the frozen ones.
func (h *Hasher) Inspect(ctx context.Context) (Inspection, error) {
	w, err := h.walk(ctx)
	if err != nil {
		return Inspection{}, err
	}
	return h.inspect(ctx, w)
}

// LackedByCommit lists the paths that the working tree has, and that no commit of it would give a clone as they are.
// It needs no session. The edits in a submodule are not among them, since they can still be committed there.
func LackedByCommit(ctx context.Context, dir string) ([]string, error) {
	h, w, err := freeze(ctx, dir, "", nil)
	if err != nil {
		return nil, err
	}
	inspection, err := h.inspect(ctx, w)
	found := inspection.Uncommittable
	return slices.Concat(found[SkipWorktree], found[AssumeUnchanged], found[NestedRepository], found[InEmptySubmodule], found[CaseClash]), err
}

func (h *Hasher) inspect(ctx context.Context, w *walk) (Inspection, error) {
	in := &inspector{ctx: ctx, walk: w, files: map[string]treeItem{}, causes: map[string]Cause{}}
	listed := w.trees.leaves(w.root(), nil)
	for _, file := range listed {
		in.files[file.Path] = treeItem{uint64(file.Mode), file.ID}
	}
	result := Inspection{Tree: w.hash(), Manifest: manifest.New(listed), Uncommittable: map[Cause][]string{}, Dropped: w.dropped}
	result.Ignored = slices.Sorted(slices.Values(slices.Concat(w.ignored, w.dropped)))
	if !h.InGit() {
		return result, nil
	}
	result.Manifest.Worktrees = slices.Sorted(slices.Values(w.worktrees))
	undeclared := in.findUndeclared()
	result.Manifest.Unreachable = slices.DeleteFunc(slices.Clone(undeclared), func(path string) bool { return in.files[path].mode != modeSubmodule })
	result.Manifest.Submodules = in.findSubmoduleEdits(undeclared)
	in.findFlaggedEdits()
	if err := in.findUntracked(slices.Concat(result.Manifest.Submodules, w.emptySubmodules, undeclared)); err != nil {
		return Inspection{}, err
	}
	if err := in.findNoLongerIgnored(); err != nil {
		return Inspection{}, err
	}
	for _, path := range slices.Sorted(maps.Keys(in.causes)) {
		cause := in.causes[path]
		result.Uncommittable[cause] = append(result.Uncommittable[cause], path)
	}
	return result, nil
}

// inspector compares a finished walk with git's index and current rules.
type inspector struct {
	ctx  context.Context
	walk *walk
	// files holds the tree's files, and its submodules that have no uncommitted edits.
	files  map[string]treeItem
	causes map[string]Cause
}

// findUndeclared notes the nested repositories that have files in the tree and are no submodules, and returns their paths in order.
func (in *inspector) findUndeclared() []string {
	var undeclared []string
	declared := map[*repoWalk]map[string]bool{}
	for _, r := range in.walk.repos[1:] {
		if declared[r.parent] == nil {
			declared[r.parent] = r.parent.repo.DeclaredSubmodules(in.ctx)
		}
		folder := strings.TrimSuffix(r.folder, "/")
		isInTree := in.walk.trees.find(in.walk.root(), folder).mode != 0
		if isInTree && !declared[r.parent][r.pathInParent] {
			in.causes[folder] = NestedRepository
			undeclared = append(undeclared, folder)
		}
	}
	slices.Sort(undeclared)
	return undeclared
}

// findSubmoduleEdits notes the uncommitted edits in submodules, and returns those submodules' paths.
func (in *inspector) findSubmoduleEdits(undeclared []string) []string {
	var edited []string
	trees := in.walk.trees
	for _, r := range in.walk.repos[1:] {
		folder := strings.TrimSuffix(r.folder, "/")
		current := trees.find(in.walk.root(), folder)
		if current.mode != modeFolder || containsOrIsAbove(undeclared, folder) {
			continue
		}
		edited = append(edited, folder)
		files, _ := r.repo.Files(in.ctx, "HEAD", "") // A repository with no commit has no files.
		committed := treeItem{modeFolder, trees.addAllFiles(newHash(r.repo.SHA256), files)}
		for _, path := range trees.diff(nil, folder, committed, current) {
			in.causes[path] = InSubmodule
		}
	}
	slices.Sort(edited)
	return edited
}

// findFlaggedEdits notes the edits that a flag in the index keeps "git add" from seeing.
func (in *inspector) findFlaggedEdits() {
	r := in.walk.repos[0]
	note := func(cause Cause, flagged []git.File) {
		for _, f := range flagged {
			path := r.inWorkspace(f.Path)
			if in.files[path] != (treeItem{uint64(f.Mode), f.ID}) && !scope.IsNoteOrRecord(path) {
				in.causes[path] = cause
			}
		}
	}
	note(AssumeUnchanged, r.index().AssumeUnchanged())
	note(SkipWorktree, r.index().SkipWorktree())
}

// findUntracked notes the untracked files that a commit may lack. Submodules are the folders whose files the index cannot have.
func (in *inspector) findUntracked(submodules []string) error {
	w := in.walk
	r := w.repos[0]
	slices.Sort(submodules)
	slices.Sort(w.emptySubmodules)
	slices.Sort(w.caseClashes)
	var untracked []string
	for path, item := range in.files {
		switch {
		case r.index().Has(r.prefix + path):
		case item.mode != modeSubmodule && containsOrIsAbove(w.emptySubmodules, path):
			in.causes[path] = InEmptySubmodule
		case containsOrIsAbove(submodules, path):
		case containsOrIsAbove(w.caseClashes, path):
			in.causes[path] = CaseClash
		default:
			untracked = append(untracked, r.prefix+path)
		}
	}
	ignored, err := r.repo.Ignored(in.ctx, untracked)
	for _, inRepo := range untracked {
		path := r.inWorkspace(inRepo)
		if ignored[inRepo] {
			in.causes[path] = NewlyIgnored
		} else if w.start.untracked[path] == in.files[path].id {
			in.causes[path] = Untracked
		}
	}
	return err
}

// findNoLongerIgnored notes the files that a commit would have and the tree lacks. That takes a second
// walk by git, so it looks only if a .gitignore file has changed.
func (in *inspector) findNoLongerIgnored() error {
	r := in.walk.repos[0]
	folders := slices.Collect(maps.Keys(r.rules.Ignore))
	for file := range in.files {
		if folder, name := path.Split(r.prefix + file); name == ".gitignore" {
			folders = append(folders, folder)
		}
	}
	hasChanged := func(folder string) bool { return readRuleFile(r.top+folder+".gitignore") != r.rules.Ignore[folder] }
	if !slices.ContainsFunc(folders, hasChanged) {
		return nil
	}
	untracked, err := r.repo.Untracked(in.ctx, r.prefix)
	for _, inRepo := range untracked {
		file := r.inWorkspace(inRepo)
		if _, inTree := in.files[file]; !inTree && !strings.HasSuffix(file, "/") && !scope.IsNoteOrRecord(file) {
			in.causes[file] = NoLongerIgnored
		}
	}
	return err
}
