package tree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/text/unicode/norm"

	"github.com/lockstep/lockstep/enforcement/workspace/git"
	"github.com/lockstep/lockstep/enforcement/workspace/gitrules"
	"github.com/lockstep/lockstep/enforcement/workspace/scope"
	"github.com/lockstep/lockstep/internal/filekind"
	"github.com/lockstep/lockstep/internal/textfile"
)

// walk is one pass over the workspace. It lists what a commit would hold, and
// notes the files that must be read. It runs no filter.
type walk struct {
	ctx         context.Context
	fail        context.CancelCauseFunc
	rules       *rules
	store       store
	freezing    bool // whether to record the rule files on the way
	trustIndex  bool // whether to use the ids in git's index for files that are as git last saw them
	started     time.Time
	workerSlots chan struct{}
	running     sync.WaitGroup
	files       atomic.Int64
	// includesWorktrees makes a linked worktree count as any nested repository does. See [hashWithAllCheckouts].
	includesWorktrees bool

	mu    sync.Mutex // guards the lists below, each repository's toHash, and rules and start while freezing
	start *startState
	repos []*repoWalk
	// untracked holds the files that were untracked when the session began.
	untracked []pendingFile
	// These lists hold paths from the workspace, in no order.
	worktrees       []string // linked worktrees, which are left out
	emptySubmodules []string // submodules that are not checked out
	caseClashes     []string // see useIndexNames
	sparse          []string // see addSparseFiles
	dropped         []string // see dropNewlyIgnored
	ignored         []string // the outermost files and folders that are left out as ignored

	// trees and rootID are the result, once the files have been hashed.
	trees  objects
	rootID string
}

func (w *walk) root() treeItem { return treeItem{modeFolder, w.rootID} }

// hash returns the id of the workspace's tree, in hex.
func (w *walk) hash() string { return w.root().blob().ID }

// appendPath adds a path to one of the walk's lists.
func (w *walk) appendPath(list *[]string, path string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	*list = append(*list, path)
}

// repoWalk is the part of a walk that lies in one repository. Paths are from
// its top.
type repoWalk struct {
	repo       git.Repo
	rules      *repoRules
	top        string // on disk, ending in a separator
	prefix     string // where the walk enters it
	folder     string // that place, from the workspace
	root       *entry
	index      func() git.Index // waits for git, which lists it while the walk goes on
	indexStats map[string]git.CachedFile
	toHash     []pendingFile
	// parent is the repository around a nested one, and pathInParent is the nested one's folder there.
	parent       *repoWalk
	pathInParent string
	// pinned is set for a submodule that was checked out during the session. See [walk.pinnedFiles].
	pinned []git.File
	// ignoringUntracked returns the paths of the submodules whose untracked files "git status" does not show.
	ignoringUntracked func() map[string]bool
}

// inWorkspace turns a path from the repository's top into one from the workspace.
func (r *repoWalk) inWorkspace(path string) string { return r.folder + path[len(r.prefix):] }

// tracks reports whether the index has a file, or any file in a folder.
func (r *repoWalk) tracks(path string) bool {
	return r.index().Has(path) || r.index().HasPrefix(path+"/")
}

// pendingFile is a file whose content must be read, because no cache has its id.
type pendingFile struct {
	path  string
	entry *entry
}

// position is a folder that a walk has reached, with the ignore rules that apply there.
type position struct {
	*repoWalk
	path    string // empty, or ending in a slash
	ignore  *gitrules.Ignore
	ignored bool
	// leavesOutUntracked is set, while freezing, in a submodule whose untracked files "git status" does not show.
	leavesOutUntracked bool
}

// run fills root with the workspace's files. A file whose stat data is the same as in cached is not
// read again.
func (w *walk) run(root, cached *entry) error {
	w.started = time.Now()
	w.workerSlots = make(chan struct{}, 2*runtime.GOMAXPROCS(0))
	defer w.running.Wait()
	r := w.rules
	top := r.Repo.WorkTree
	if !r.inGit() {
		top = r.Dir
	}
	at, err := w.enterRepo(&repoWalk{repo: r.Repo, top: top, prefix: r.Prefix, root: root})
	if err != nil {
		return err
	}
	for name := range strings.SplitAfterSeq(r.Prefix, "/") {
		if name != "" {
			at.ignore = w.ignoreRulesIn(at)
			at.path += name
			at.ignored = at.ignored || at.ignore.Ignores(strings.TrimSuffix(at.path, "/"), true)
		}
	}
	if at.ignored && w.freezing && !at.index().HasPrefix(at.path) {
		return errIgnoredWorkspace
	}
	w.visitFolder(at, root, cached)
	w.running.Wait()
	return context.Cause(w.ctx)
}

var errIgnoredWorkspace = errors.New("the repository ignores the whole workspace")

// enterRepo starts to read a repository's index, and freezes its settings if this is the first walk.
func (w *walk) enterRepo(r *repoWalk) (position, error) {
	r.top = strings.TrimSuffix(r.top, string(filepath.Separator)) + string(filepath.Separator)
	r.index = sync.OnceValue(func() git.Index {
		if r.repo.GitDir == "" {
			return git.Index{}
		}
		index, err := w.store.index(w.ctx, r.repo, r.prefix)
		if err != nil {
			w.fail(err)
		}
		return index
	})
	w.running.Go(func() { r.index() })
	r.ignoringUntracked = sync.OnceValue(func() map[string]bool { return r.repo.SubmodulesIgnoringUntracked(w.ctx) })
	var settings git.Settings
	if w.freezing && r.repo.GitDir != "" {
		var err error
		settings, err = r.repo.Settings(w.ctx)
		if err != nil {
			return position{}, err
		}
		r.indexStats, err = r.repo.CachedFiles(w.ctx, r.prefix)
		if err != nil {
			return position{}, err
		}
	}
	switch {
	case w.freezing:
		r.rules = newRepoRules(settings)
		w.freezeSparse(r)
	case w.rules.Repos[r.folder] != nil:
		r.rules = w.rules.Repos[r.folder]
	default:
		r.rules = w.rulesOfNewRepo(r)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.freezing {
		w.rules.Repos[r.folder] = r.rules
	}
	w.repos = append(w.repos, r)
	return position{repoWalk: r, ignore: r.rules.baseIgnore()}, nil
}

func (r *repoWalk) isNoteOrRecord(path string) bool {
	return r.folder == "" && scope.IsNoteOrRecord(path[len(r.prefix):])
}

// ignoreRulesIn returns the ignore rules in force inside a folder.
func (w *walk) ignoreRulesIn(at position) *gitrules.Ignore {
	if !w.freezing {
		if text, ok := at.rules.Ignore[at.path]; ok {
			return at.ignore.With(at.path, text, at.rules.IgnoreCase)
		}
		return at.ignore
	}
	ignore := readRuleFile(at.top + at.path + ".gitignore")
	attributes := readRuleFile(at.top + at.path + ".gitattributes")
	w.mu.Lock()
	defer w.mu.Unlock()
	if ignore != "" {
		at.rules.Ignore[at.path] = ignore
	}
	if attributes != "" {
		at.rules.Attributes[at.path] = attributes
	}
	return at.ignore.With(at.path, at.rules.Ignore[at.path], at.rules.IgnoreCase)
}

// readRuleFile returns the text of a .gitignore or .gitattributes file. Like git, it follows no link,
// and treats an unreadable file as empty.
func readRuleFile(path string) string {
	if info, err := os.Lstat(path); err != nil || !filekind.IsFile(info) {
		return ""
	}
	text, _ := textfile.ReadBytes(path, gitrules.MaxFileBytes)
	return string(text)
}

// listFolder is a variable so that a test can imitate a file system that ignores case.
var listFolder = list

// visitFolder lists a folder into self, and visits its children. The entry cached is the folder in the
// last walk.
func (w *walk) visitFolder(at position, self, cached *entry) {
	if w.ctx.Err() != nil {
		return
	}
	children, err := listFolder(at.top + at.path)
	if err != nil {
		// Git skips a folder that it may not read, such as a container's data.
		skip := errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) && !at.index().HasPrefix(at.path)
		if !skip || at.folder == "" && self == at.root {
			w.fail(fmt.Errorf("cannot list %s: %w", at.top+at.path, err))
		}
		return
	}
	if at.rules.Precompose {
		for i := range children {
			children[i].name = norm.NFC.String(children[i].name)
		}
	}
	slices.SortFunc(children, compareNames)
	self.children = children
	at, isPartOfTree := w.enterFolder(at, self)
	if !isPartOfTree {
		self.children = nil
		return
	}
	if at.rules.IgnoreCase {
		w.useIndexNames(at, children)
		slices.SortFunc(children, compareNames)
	}
	at.ignore = w.ignoreRulesIn(at)
	w.visitChildren(at, self, cached)
}

func compareNames(a, b entry) int { return strings.Compare(a.name, b.name) }

// visitChildren drops the children that a commit would not hold, and visits the rest. A subfolder gets
// its own goroutine if a worker slot is free.
func (w *walk) visitChildren(at position, self, cached *entry) {
	kept := self.children[:0]
	cachedChildren := cached.children
	for _, child := range self.children {
		for len(cachedChildren) > 0 && cachedChildren[0].name < child.name {
			cachedChildren = cachedChildren[1:]
		}
		cachedChild := &emptyEntry
		if len(cachedChildren) > 0 && cachedChildren[0].name == child.name && (cachedChildren[0].mode == modeFolder) == (child.mode == modeFolder) {
			cachedChild = &cachedChildren[0]
		}
		included := w.includes(at, &child, cachedChild)
		if !included {
			continue
		}
		kept = append(kept, child)
		e := &kept[len(kept)-1]
		if e.mode != modeFolder {
			w.visitFile(at, e, cachedChild)
			w.noteUntracked(at, e)
			continue
		}
		inner := position{repoWalk: at.repoWalk, path: at.path + e.name + "/", ignore: at.ignore, ignored: e.ignored, leavesOutUntracked: at.leavesOutUntracked}
		select {
		case w.workerSlots <- struct{}{}:
			w.running.Go(func() {
				w.visitFolder(inner, e, cachedChild)
				<-w.workerSlots
			})
		default:
			w.visitFolder(inner, e, cachedChild)
		}
	}
	self.children = kept
}

// emptyEntry stands in for the cached entry of a path that the last walk did not see.
var emptyEntry entry

// includes reports whether a commit would hold an entry of this folder. It also sets e.ignored.
func (w *walk) includes(at position, e, cached *entry) bool {
	if e.name == ".git" || e.mode == 0 {
		return false
	}
	isFolder := e.mode == modeFolder
	isLeftOut := w.isLeftOut(at, e.name)
	// The rules are frozen, so a file that passed them once passes them again.
	if !isFolder && cached.mode != 0 && !cached.ignored && !at.ignored && !isLeftOut {
		return true
	}
	path := at.path + e.name
	if at.isNoteOrRecord(path) {
		return false
	}
	e.ignored = at.ignored || isLeftOut || at.ignore.Ignores(path, isFolder) || isFolder && isToolFolder(at.top+path)
	if !e.ignored {
		return true
	}
	isTracked := at.index().Has(path) || isFolder && at.index().HasPrefix(path+"/")
	if !isTracked {
		w.appendPath(&w.ignored, at.inWorkspace(path))
	}
	return isTracked
}

// isRecent reports whether a further edit could fall in the same tick of the
// file system's clock, and so leave the stat data unchanged.
func (s fileStat) isRecent(now time.Time) bool {
	last := max(s.modified, s.changed)
	tick := 100 * time.Millisecond
	if last%int64(time.Second) == 0 {
		tick = 3 * time.Second // a file system that counts in ones or twos of seconds
	}
	return last > now.Add(-tick).UnixNano()
}
