package tree

import (
	"context"
	"encoding/hex"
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

	mu    sync.Mutex // guards repos, each one's toHash, and rules while freezing
	repos []*repoWalk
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
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.freezing {
		w.rules.Repos[r.folder] = newRepoRules(settings)
		w.rules.Repos[r.folder].Sparse = r.sparsePaths()
	}
	r.rules = w.rules.Repos[r.folder]
	if r.rules == nil {
		// The rules of a repository that appeared during the session do not apply.
		outer := w.rules.Repos[""]
		r.rules = newRepoRules(git.Settings{AutoCRLF: outer.AutoCRLF, NoFileMode: outer.NoFileMode,
			NoSymlinks: outer.NoSymlinks, Precompose: outer.Precompose})
	}
	w.repos = append(w.repos, r)
	return position{repoWalk: r, ignore: r.rules.baseIgnore()}, nil
}

func (r *repoWalk) sparsePaths() []string {
	var paths []string
	for path, indexStats := range r.indexStats {
		if indexStats.SkipWorktree && !r.isNoteOrRecord(path) {
			if _, err := os.Lstat(r.top + path); err != nil {
				paths = append(paths, path)
			}
		}
	}
	slices.Sort(paths)
	return paths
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
	return at.ignore.With(at.path, ignore, at.rules.IgnoreCase)
}

// readRuleFile returns the text of a .gitignore or .gitattributes file. Like git, it follows no link,
// and treats an unreadable file as empty.
func readRuleFile(path string) string {
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	text, _ := textfile.ReadBytes(path, gitrules.MaxFileBytes)
	return string(text)
}

// visitFolder lists a folder into self, and visits its children. The entry cached is the folder in the
// last walk.
func (w *walk) visitFolder(at position, self, cached *entry) {
	if w.ctx.Err() != nil {
		return
	}
	children, err := list(at.top + at.path)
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
	slices.SortFunc(children, func(a, b entry) int { return strings.Compare(a.name, b.name) })
	self.children = children
	_, hasGitDir := self.find(".git")
	isNestedRepo := hasGitDir && self != at.root && w.rules.inGit() && !at.index().HasPrefix(at.path)
	if isNestedRepo {
		at = w.enterNested(at, self)
	} else if len(children) == 0 {
		// A submodule that is not checked out is an empty folder.
		if f, ok := at.index().Lookup(strings.TrimSuffix(at.path, "/")); ok && f.Mode == modeSubmodule {
			self.mode = f.Mode
			self.id = f.ID
		}
	}
	at.ignore = w.ignoreRulesIn(at)
	w.visitChildren(at, self, cached)
}

// enterNested returns the position at the root of a nested repository, or at itself if git cannot use
// that repository.
func (w *walk) enterNested(at position, self *entry) position {
	repo, err := git.Nested(w.ctx, at.top+at.path)
	if err != nil || repo.SHA256 != w.rules.Repo.SHA256 {
		return at // no repository that git could link to: a plain folder
	}
	inner, err := w.enterRepo(&repoWalk{repo: repo, top: repo.WorkTree, folder: at.folder + at.path[len(at.prefix):], root: self})
	if err != nil {
		w.fail(err)
		return at
	}
	if commit, tree, err := repo.Head(w.ctx); err == nil {
		rawCommit, _ := hex.DecodeString(commit)
		rawTree, _ := hex.DecodeString(tree)
		self.checkout = &checkout{string(rawCommit), string(rawTree)}
	}
	return inner
}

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
		included := at.includes(&child, cachedChild)
		if !included {
			continue
		}
		kept = append(kept, child)
		e := &kept[len(kept)-1]
		if e.mode != modeFolder {
			w.visitFile(at, e, cachedChild)
			continue
		}
		inner := position{repoWalk: at.repoWalk, path: at.path + e.name + "/", ignore: at.ignore, ignored: e.ignored}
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
func (at position) includes(e, cached *entry) bool {
	if e.name == ".git" || e.mode == 0 {
		return false
	}
	isFolder := e.mode == modeFolder
	// The rules are frozen, so a file that passed them once passes them again.
	if !isFolder && cached.mode != 0 && !cached.ignored && !at.ignored {
		return true
	}
	path := at.path + e.name
	if at.isNoteOrRecord(path) {
		return false
	}
	e.ignored = at.ignored || at.ignore.Ignores(path, isFolder) || isFolder && isToolFolder(at.top+path)
	if !e.ignored {
		return true
	}
	_, tracked := at.index().Lookup(path)
	return tracked || isFolder && at.index().HasPrefix(path+"/")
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
