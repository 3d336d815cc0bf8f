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
	ctx      context.Context
	fail     context.CancelCauseFunc
	rules    *rules
	store    store
	freezing bool // record the rule files on the way
	useSeen  bool // believe the ids in git's index, for files that are as git saw them
	started  time.Time
	slots    chan struct{}
	running  sync.WaitGroup
	files    atomic.Int64

	mu    sync.Mutex // guards repos, each one's unread, and rules while freezing
	repos []*repoWalk
}

// repoWalk is the part of a walk that lies in one repository. Paths are from
// its top.
type repoWalk struct {
	repo   git.Repo
	rules  *repoRules
	top    string // on disk, ending in a separator
	prefix string // where the walk enters it
	folder string // that place, from the workspace
	root   *entry
	index  func() git.Index // waits for git, which lists it while the walk goes on
	seen   map[string]git.Seen
	unread []unread
}

type unread struct {
	path  string
	entry *entry
}

// spot is a folder to list.
type spot struct {
	*repoWalk
	path    string // empty, or ending in a slash
	ignore  *gitrules.Ignore
	ignored bool
}

// run fills root. Entries of cached whose stamps still hold are not read again.
func (w *walk) run(root, cached *entry) error {
	w.started, w.slots = time.Now(), make(chan struct{}, 2*runtime.GOMAXPROCS(0))
	defer w.running.Wait()
	r := w.rules
	top := r.Repo.WorkTree
	if !r.inGit() {
		top = r.Dir
	}
	at, err := w.enter(&repoWalk{repo: r.Repo, top: top, prefix: r.Prefix, root: root})
	if err != nil {
		return err
	}
	for name := range strings.SplitAfterSeq(r.Prefix, "/") {
		if name != "" {
			at.ignore = w.folderRules(at)
			at.path += name
			at.ignored = at.ignored || at.ignore.Ignores(strings.TrimSuffix(at.path, "/"), true)
		}
	}
	if at.ignored && w.freezing && !at.index().HasPrefix(at.path) {
		return errIgnoredWorkspace
	}
	w.folder(at, root, cached)
	w.running.Wait()
	return context.Cause(w.ctx)
}

var errIgnoredWorkspace = errors.New("the repository ignores the whole workspace")

// enter reads a repository's index, and its settings if they are being frozen.
func (w *walk) enter(r *repoWalk) (spot, error) {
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
			return spot{}, err
		}
		r.seen, err = r.repo.SeenFiles(w.ctx, r.prefix)
		if err != nil {
			return spot{}, err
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
		// A repository that appeared during the session has no say.
		outer := w.rules.Repos[""]
		r.rules = newRepoRules(git.Settings{AutoCRLF: outer.AutoCRLF, NoFileMode: outer.NoFileMode,
			NoSymlinks: outer.NoSymlinks, Precompose: outer.Precompose})
	}
	w.repos = append(w.repos, r)
	return spot{repoWalk: r, ignore: r.rules.baseIgnore()}, nil
}

func (r *repoWalk) sparsePaths() []string {
	var paths []string
	for path, seen := range r.seen {
		if seen.SkipWorktree && !r.leftOut(path) {
			if _, err := os.Lstat(r.top + path); err != nil {
				paths = append(paths, path)
			}
		}
	}
	slices.Sort(paths)
	return paths
}

func (r *repoWalk) leftOut(path string) bool {
	return r.folder == "" && scope.IsNoteOrRecord(path[len(r.prefix):])
}

// folderRules returns the ignore rules in force inside a folder.
func (w *walk) folderRules(at spot) *gitrules.Ignore {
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

// readRuleFile, like git, follows no link and goes on without what it cannot read.
func readRuleFile(path string) string {
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	text, _ := textfile.ReadBytes(path, gitrules.MaxFileBytes)
	return string(text)
}

func (w *walk) folder(at spot, self, cached *entry) {
	if w.ctx.Err() != nil {
		return
	}
	children, err := list(at.top + at.path)
	if err != nil {
		// Git passes over a folder that it may not read, such as a container's data.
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
	if _, nested := self.find(".git"); nested && self != at.root && w.rules.inGit() && !at.index().HasPrefix(at.path) {
		at = w.enterNested(at, self)
	} else if len(children) == 0 {
		// A submodule that is not checked out is an empty folder.
		if f, ok := at.index().Lookup(strings.TrimSuffix(at.path, "/")); ok && f.Mode == modeSubmodule {
			self.mode = f.Mode
			self.id = f.ID
		}
	}
	at.ignore = w.folderRules(at)
	w.choose(at, self, cached)
}

func (w *walk) enterNested(at spot, self *entry) spot {
	repo, err := git.Nested(w.ctx, at.top+at.path)
	if err != nil || repo.SHA256 != w.rules.Repo.SHA256 {
		return at // no repository that git could link to: a plain folder
	}
	inner, err := w.enter(&repoWalk{repo: repo, top: repo.WorkTree, folder: at.folder + at.path[len(at.prefix):], root: self})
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

// choose drops the children that a commit would not hold, and visits the rest.
func (w *walk) choose(at spot, self, cached *entry) {
	kept := self.children[:0]
	earlier := cached.children
	for _, child := range self.children {
		for len(earlier) > 0 && earlier[0].name < child.name {
			earlier = earlier[1:]
		}
		before := &nothingCached
		if len(earlier) > 0 && earlier[0].name == child.name && (earlier[0].mode == modeFolder) == (child.mode == modeFolder) {
			before = &earlier[0]
		}
		if !at.keeps(&child, before) {
			continue
		}
		kept = append(kept, child)
		e := &kept[len(kept)-1]
		if e.mode != modeFolder {
			w.file(at, e, before)
			continue
		}
		inner := spot{at.repoWalk, at.path + e.name + "/", at.ignore, e.ignored}
		select {
		case w.slots <- struct{}{}:
			w.running.Go(func() {
				w.folder(inner, e, before)
				<-w.slots
			})
		default:
			w.folder(inner, e, before)
		}
	}
	self.children = kept
}

var nothingCached entry

func (at spot) keeps(e, before *entry) bool {
	if e.name == ".git" || e.mode == 0 {
		return false
	}
	isFolder := e.mode == modeFolder
	// The rules are frozen, so a file that passed them once passes them again.
	if !isFolder && before.mode != 0 && !before.ignored && !at.ignored {
		return true
	}
	path := at.path + e.name
	if at.leftOut(path) {
		return false
	}
	e.ignored = at.ignored || at.ignore.Ignores(path, isFolder) || isFolder && isToolFolder(at.top+path)
	if !e.ignored {
		return true
	}
	_, tracked := at.index().Lookup(path)
	return tracked || isFolder && at.index().HasPrefix(path+"/")
}

func (w *walk) file(at spot, e, before *entry) {
	if !w.rules.inGit() && w.files.Add(1) > MaxFilesOutsideGit {
		w.fail(fmt.Errorf("%w: %s is not in a git repository (or git is not on the PATH) and holds more than %d files. "+
			"Run \"git init\" there, or list the generated folders in a .gitignore file before the session starts",
			ErrTooManyFiles, w.rules.Dir, MaxFilesOutsideGit))
	}
	if e.mode != modeSymlink && (at.rules.NoFileMode || at.rules.NoSymlinks) {
		tracked, _ := at.index().Lookup(at.path + e.name)
		switch {
		case at.rules.NoSymlinks && tracked.Mode == modeSymlink, at.rules.NoFileMode && tracked.Mode == modeExecutable:
			e.mode = tracked.Mode
		case at.rules.NoFileMode:
			e.mode = modeFile
		}
	}
	if e.stamp == before.stamp && e.mode == before.mode {
		e.id = before.id
		return
	}
	path := at.path + e.name
	if seen := at.seen[path]; w.useSeen && seen.Mode == e.mode && seen.Modified != 0 &&
		seen.Modified == e.stamp.modified && seen.Changed == e.stamp.changed && seen.Size == uint32(e.stamp.size) {
		e.id = seen.ID
		return
	}
	if e.stamp.isRecent(w.started) {
		e.stamp = stamp{}
	}
	w.mu.Lock()
	at.unread = append(at.unread, unread{path, e})
	w.mu.Unlock()
}

// isRecent reports whether a further edit could fall in the same tick of the
// file system's clock, and so leave the stamp as it is.
func (s stamp) isRecent(now time.Time) bool {
	last := max(s.modified, s.changed)
	tick := 100 * time.Millisecond
	if last%int64(time.Second) == 0 {
		tick = 3 * time.Second // a file system that counts in ones or twos of seconds
	}
	return last > now.Add(-tick).UnixNano()
}
