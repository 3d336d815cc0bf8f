package tree

import (
	"context"
	"encoding/hex"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/enforcement/workspace/git"
)

// enterFolder handles a folder that may be a submodule or another repository. It returns the position
// inside it, and false for a linked worktree, whose files belong to another checkout.
func (w *walk) enterFolder(at position, self *entry) (position, bool) {
	if self == at.root || !w.rules.inGit() {
		return at, true
	}
	folder := at.inWorkspace(at.path)
	_, hasGitDir := self.find(".git")
	isRepo := hasGitDir && !at.index().HasPrefix(at.path)
	if isRepo && !w.includesWorktrees && at.repo.HasWorktreeAt(at.top+at.path) {
		w.appendPath(&w.worktrees, strings.TrimSuffix(folder, "/"))
		return at, false
	}
	link, _ := at.index().Lookup(strings.TrimSuffix(at.path, "/"))
	isSubmodule := link.Mode == modeSubmodule
	if isSubmodule && w.freezing {
		at.leavesOutUntracked = w.freezeSubmodule(at, link)
	}
	inner := at
	if isRepo {
		inner = w.enterNested(at, self)
	}
	if isSubmodule && inner.repoWalk == at.repoWalk {
		// A submodule that is not checked out has no files, apart from ignored ones.
		self.checkout = &checkout{commit: link.ID, tree: objects{}.add(newHash(w.rules.Repo.SHA256), &entry{})}
		w.appendPath(&w.emptySubmodules, at.inWorkspace(link.Path))
	}
	return inner, true
}

// freezeSubmodule records a submodule in the start state, and reports whether its untracked files are left out.
func (w *walk) freezeSubmodule(at position, link git.File) bool {
	ignoresUntracked := at.leavesOutUntracked || at.ignoringUntracked()[link.Path]
	folder := at.inWorkspace(at.path)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.start.submodules[folder] = link.ID
	if ignoresUntracked {
		w.start.ignoringUntracked = append(w.start.ignoringUntracked, folder)
	}
	// If the session's state was lost, the untracked files may be the agent's.
	return ignoresUntracked && w.trustIndex
}

// enterNested returns the position at the root of a nested repository, or at itself if git cannot use
// that repository.
func (w *walk) enterNested(at position, self *entry) position {
	repo, err := git.Nested(w.ctx, at.top+at.path)
	if err != nil || repo.SHA256 != w.rules.Repo.SHA256 {
		return at // no repository that git could link to: a plain folder
	}
	nested := &repoWalk{repo: repo, top: repo.WorkTree, folder: at.inWorkspace(at.path), root: self,
		parent: at.repoWalk, pathInParent: strings.TrimSuffix(at.path, "/")}
	if !w.freezing && w.rules.Repos[nested.folder] == nil {
		nested.pinned = w.pinnedFiles(at, repo)
	}
	inner, err := w.enterRepo(nested)
	if err != nil {
		w.fail(err)
		return at
	}
	inner.leavesOutUntracked = at.leavesOutUntracked
	if commit, tree, err := repo.Head(w.ctx); err == nil {
		rawCommit, _ := hex.DecodeString(commit)
		rawTree, _ := hex.DecodeString(tree)
		self.checkout = &checkout{string(rawCommit), string(rawTree)}
	}
	return inner
}

// pinnedFiles lists the files of the commit that the project named for a submodule when the session
// began. It returns nil for a repository that was no submodule then.
func (w *walk) pinnedFiles(at position, repo git.Repo) []git.File {
	commit := w.start.submodules[at.inWorkspace(at.path)]
	for _, f := range at.pinned {
		if f.Mode == modeSubmodule && f.Path+"/" == at.path {
			commit = f.ID
		}
	}
	if commit == "" {
		return nil
	}
	files, _ := repo.Files(w.ctx, hex.EncodeToString([]byte(commit)), "") // Without that commit, no rule applies.
	return files
}

// rulesOfNewRepo returns the rules of a repository that appeared during the session. Its own settings do
// not apply. A submodule that was only checked out gets the rule files of its pinned commit, which the
// agent cannot have written.
func (w *walk) rulesOfNewRepo(r *repoWalk) *repoRules {
	outer := w.rules.Repos[""]
	rules := newRepoRules(git.Settings{AutoCRLF: outer.AutoCRLF, NoFileMode: outer.NoFileMode,
		NoSymlinks: outer.NoSymlinks, Precompose: outer.Precompose})
	if r.pinned != nil {
		rules.Settings = outer.Settings
		rules.InfoIgnore = ""
		rules.InfoAttributes = ""
		rules.addCommittedRuleFiles(w.ctx, r.repo, r.pinned)
	}
	return rules
}

// isLeftOut reports whether a path is an untracked one that a submodule's "ignore" setting covers.
func (w *walk) isLeftOut(at position, name string) bool {
	if !w.freezing {
		return len(w.start.leftOut) > 0 && w.start.leftOut[at.inWorkspace(at.path+name)]
	}
	if !at.leavesOutUntracked || at.tracks(at.path+name) {
		return false
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.start.leftOut[at.inWorkspace(at.path+name)] = true
	return true
}

// IgnoreBuildOutput is told which paths a check has written. It leaves out of later hashes those that are
// untracked in a submodule whose untracked files git is told to ignore, and that the tree before lacks. It
// reports whether any path may have been left out.
func (h *Hasher) IgnoreBuildOutput(ctx context.Context, before string, written []string) (bool, error) {
	start := *h.currentStart()
	written = slices.DeleteFunc(slices.Clone(written), func(path string) bool {
		return !slices.ContainsFunc(start.ignoringUntracked, func(folder string) bool { return strings.HasPrefix(path, folder) })
	})
	if len(written) == 0 {
		return false, nil
	}
	existing, err := h.Files(ctx, before)
	if err != nil {
		return false, err
	}
	start.leftOut = maps.Clone(start.leftOut)
	for _, path := range written {
		if _, existed := existing[path]; !existed {
			start.leftOut[path] = true
		}
	}
	return true, h.store.saveStart(&start)
}

// submoduleAt returns the repository that is checked out at a path of the workspace.
func (h *Hasher) submoduleAt(ctx context.Context, path string) (git.Repo, bool) {
	dir := filepath.Join(h.rules.Dir, path)
	if _, err := os.Lstat(filepath.Join(dir, ".git")); err != nil || h.rules.Repo.HasWorktreeAt(dir) {
		return git.Repo{}, false
	}
	repo, err := git.Nested(ctx, dir)
	return repo, err == nil
}

// loadSubmodules adds the files of each submodule that was not checked out when a tree was stored, and is now.
func (h *Hasher) loadSubmodules(ctx context.Context, all objects, root treeItem) {
	if !all.maySubmoduleExist() {
		return
	}
	all.walk("", root, func(path string, item treeItem) bool {
		if item.mode == modeSubmodule && all[item.id] == "" {
			h.loadSubmodule(ctx, all, path, item.id)
		}
		return true
	})
}

func (h *Hasher) loadSubmodule(ctx context.Context, all objects, path, commit string) {
	repo, ok := h.submoduleAt(ctx, path)
	if !ok {
		return
	}
	files, err := repo.Files(ctx, hex.EncodeToString([]byte(commit)), "")
	if err == nil {
		all[commit] = all[all.addAllFiles(newHash(h.rules.Repo.SHA256), files)]
	}
}

// maySubmoduleExist is a quick test that spares most projects a walk of their trees.
func (o objects) maySubmoduleExist() bool {
	for _, body := range o {
		if strings.Contains(body, "160000 ") {
			return true
		}
	}
	return false
}

// Submodules lists, by path, the submodules of a tree that have no uncommitted edits.
func (h *Hasher) Submodules(ctx context.Context, tree string) (map[string]Blob, error) {
	all := objects{}
	root, err := h.load(ctx, tree, all)
	if err != nil || !all.maySubmoduleExist() {
		return nil, err
	}
	submodules := map[string]Blob{}
	all.walk("", root, func(path string, item treeItem) bool {
		if item.mode == modeSubmodule {
			submodules[path] = item.blob()
		}
		return true
	})
	return submodules, nil
}

// SubmoduleRepositories returns the repositories of the submodules that the session began with, if they are checked out.
func (h *Hasher) SubmoduleRepositories(ctx context.Context) []git.Repo {
	var repos []git.Repo
	for folder := range h.start.submodules {
		if repo, ok := h.submoduleAt(ctx, folder); ok {
			repos = append(repos, repo)
		}
	}
	return repos
}

// FilesOfSubmodule lists, by path in the workspace, a submodule's files in one of its commits, and reports whether that is checked out.
func (h *Hasher) FilesOfSubmodule(ctx context.Context, path, commit string) (files map[string]Blob, checkedOut bool) {
	repo, ok := h.submoduleAt(ctx, path)
	if !ok {
		return nil, false
	}
	head, _, _ := repo.Head(ctx)
	listed, err := repo.Files(ctx, commit, "")
	return byPath(path+"/", listed), err == nil && head == commit
}

// HasSubmoduleAt reports whether a submodule is checked out at a path, at any commit.
func (h *Hasher) HasSubmoduleAt(ctx context.Context, path string) bool {
	_, ok := h.submoduleAt(ctx, path)
	return ok
}
