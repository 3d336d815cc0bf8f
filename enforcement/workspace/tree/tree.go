// Package tree computes the git tree hash that a commit of a workspace would have,
// under git's rules as they were when the session began. Start reading at [Begin]
// and [Hasher.Hash]; walk.go lists the files and blobs.go hashes them.
//
// It walks and hashes the files itself, because git cannot be told to use old
// ignore rules for tracked and untracked files alike, trusts the flags in its
// index, and compares times only to the second. Git is asked only which paths are
// tracked, and for the ids of files that attributes may convert. This package must
// never write to the workspace or its repository.
//
// This package is not part of the promised API.
package tree

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/lockstep/lockstep/enforcement/workspace/git"
	"github.com/lockstep/lockstep/internal/fspath"
)

// MaxFilesOutsideGit limits the files of a workspace that is not in a repository. Files that its
// .gitignore files name do not count.
const MaxFilesOutsideGit = 20_000

var (
	// ErrTooManyFiles is wrapped by the error for a workspace with more than [MaxFilesOutsideGit] files.
	ErrTooManyFiles = errors.New("too many files to hash")
	// ErrUnknown is wrapped by the error for a hash whose content is neither in the state folder nor in the repository.
	ErrUnknown = errors.New("the content of that tree is not known")
)

var errNoStateFolder = errors.New("a session's trees need a state folder")

// Hasher hashes one session's workspace under frozen rules. It is immutable. Any number of goroutines
// and processes may use the same state folder at once.
type Hasher struct {
	rules  *rules
	digest string
	store  store
	start  *startState
}

// Begin freezes git's current filters, attributes, ignore rules and sparse checkout into
// stateDir, a folder outside the workspace that belongs to one session. Later changes to
// them can neither hide an edit nor run a program.
//
// Calling it again with the same folder adopts the rules of that moment. Earlier hashes
// stay valid for [Hasher.Changed].
func Begin(ctx context.Context, dir, stateDir string) (*Hasher, error) {
	if stateDir == "" {
		return nil, errNoStateFolder
	}
	h, _, err := freeze(ctx, dir, store(stateDir), nil)
	if err != nil {
		return nil, err
	}
	stateDir, _ = fspath.Resolve(stateDir)
	if inside, err := filepath.Rel(h.rules.Dir, stateDir); err == nil && filepath.IsLocal(inside) {
		if watched, _ := h.Watches(ctx, filepath.ToSlash(inside)); watched {
			return nil, fmt.Errorf("the session's state in %s would count as edits to the workspace; set LOCKSTEP_HOME to a folder outside it", stateDir)
		}
	}
	return h, nil
}

// Resume opens the state folder that [Begin] wrote, given the [Hasher.RulesDigest] that it had.
// If the folder was lost, the rules are frozen again; see [Hasher.RulesLost].
func Resume(ctx context.Context, dir, stateDir, rulesDigest string) (*Hasher, error) {
	if stateDir == "" {
		return nil, errNoStateFolder
	}
	s := store(stateDir)
	if r, ok := s.loadRules(); ok {
		start, _ := s.loadStart()
		return &Hasher{rules: r, digest: r.digest(), store: s, start: start}, nil
	}
	h, _, err := freeze(ctx, dir, s, &rulesDigest)
	return h, err
}

// HashNow is [Hasher.Hash] without a session. It applies the rules and runs the filters that the
// repository has now, and stores nothing.
func HashNow(ctx context.Context, dir string) (string, error) {
	_, _, root, err := loadWorkingTree(ctx, dir)
	return root.blob().ID, err
}

// OfRevision returns what [Hasher.Hash] would return for a clean checkout of a revision.
func OfRevision(ctx context.Context, dir, rev string) (string, error) {
	_, _, root, err := loadRevision(ctx, dir, rev)
	return root.blob().ID, err
}

// locate returns empty rules for the workspace in dir, with its repository if it is in one.
func locate(ctx context.Context, dir string) (*rules, error) {
	dir, err := fspath.Resolve(dir)
	if err != nil {
		return nil, fmt.Errorf("cannot open the workspace: %w", err)
	}
	if info, err := os.Stat(dir); err == nil && !info.IsDir() {
		return nil, fmt.Errorf("the workspace %s is a file; name its folder", dir)
	}
	r := &rules{Dir: dir, Repos: map[string]*repoRules{}}
	r.Repo, r.Prefix, err = git.Find(ctx, dir)
	if err != nil && !errors.Is(err, git.ErrNoRepository) {
		return nil, err
	}
	return r, nil
}

// freeze hashes the workspace for the first time, and records git's rules on the way. If expected is
// set, the session has already begun and has lost its state, so the repository's index is not trusted,
// and the rules are marked as lost unless they have that digest.
func freeze(ctx context.Context, dir string, s store, expected *string) (*Hasher, *walk, error) {
	r, err := locate(ctx, dir)
	if err != nil {
		return nil, nil, err
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	cache := statCache{root: entry{mode: modeFolder}}
	w := &walk{ctx: ctx, fail: fail, rules: r, store: s, start: newStartState(), freezing: true, trustIndex: expected == nil}
	err = w.run(&cache.root, &emptyEntry)
	if errors.Is(err, errIgnoredWorkspace) {
		// No commit would hold any of its files, so treat it as a folder outside git.
		r = &rules{Dir: r.Dir, Repos: map[string]*repoRules{}}
		w.rules = r
		w.repos = nil
		err = w.run(&cache.root, &emptyEntry)
	}
	if err != nil {
		return nil, nil, err
	}
	if expected != nil && r.digest() != *expected {
		r.markLost()
	}
	h := &Hasher{rules: r, digest: r.digest(), store: s, start: w.start}
	if err := h.hashWalk(w, &cache); err != nil {
		return nil, nil, err
	}
	if s == "" {
		return h, w, nil
	}
	h.start.tree = w.rootID
	if earlier, ok := s.loadStart(); ok {
		// The files that have become untracked since the session began are its own work.
		h.start.untracked = earlier.untracked
	}
	return h, w, h.saveState()
}

// saveState writes the rules last, since their file shows that the folder is complete.
func (h *Hasher) saveState() error {
	if err := h.store.saveStart(h.start); err != nil {
		return err
	}
	return h.store.saveRules(h.rules)
}

// RulesDigest identifies the frozen rules. Keep it in the record, to pass to [Resume].
func (h *Hasher) RulesDigest() string { return h.digest }

// RulesLost reports whether the state folder was lost after the rules had changed. The newer ignore
// rules then apply, and no filter runs.
func (h *Hasher) RulesLost() bool { return h.rules.Lost }

// HasFilters reports whether the frozen rules may pass a file of the workspace's own repository through a filter.
func (h *Hasher) HasFilters() bool {
	own := h.rules.Repos[""]
	return len(own.Filters) > 0 && own.mergeAttributes().Rewrites
}

// InGit reports whether the workspace is in a repository that does not ignore all of it. If not, its
// hashes are those that a SHA-1 repository with the same files would have.
func (h *Hasher) InGit() bool { return h.rules.inGit() }

// Hash returns the hex id of the tree that "git add -A" and a commit would give the workspace's
// folder, without .lockstep/notes and .lockstep/records. It stores the tree for [Hasher.Changed].
//
// What the checks would see and that commit would lack is in the tree too, so that no commit has its
// hash. [Hasher.Inspect] lists those paths. A submodule with uncommitted edits is hashed as a plain folder.
func (h *Hasher) Hash(ctx context.Context) (string, error) {
	w, err := h.walk(ctx)
	if err != nil {
		return "", err
	}
	return w.hash(), nil
}

// walk hashes the workspace under the frozen rules, and returns the finished walk.
func (h *Hasher) walk(ctx context.Context) (*walk, error) {
	if !h.store.hasRules() {
		if err := h.saveState(); err != nil {
			return nil, fmt.Errorf("cannot restore the session's state: %w", err)
		}
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	previous := h.store.loadStatCache(h.digest)
	current := statCache{root: entry{mode: modeFolder}, base: previous.base, size: previous.size}
	w := &walk{ctx: ctx, fail: fail, rules: h.rules, store: h.store, start: h.currentStart()}
	if err := w.run(&current.root, &previous.root); err != nil {
		return nil, err
	}
	return w, h.hashWalk(w, &current)
}

// hashWalk hashes the files that a walk found, builds their trees, and stores them.
func (h *Hasher) hashWalk(w *walk, cache *statCache) error {
	if err := w.finish(); err != nil {
		return err
	}
	w.trees = objects{}
	w.rootID = w.trees.add(newHash(h.rules.Repo.SHA256), &cache.root)
	if h.store == "" {
		return nil
	}
	base, err := h.store.saveTrees(w.rootID, w.trees, cache.base)
	if err != nil {
		return fmt.Errorf("cannot keep the tree in the session's state: %w", err)
	}
	readAnyFile := slices.ContainsFunc(w.repos, func(r *repoWalk) bool { return len(r.toHash) > 0 })
	if base != cache.base || readAnyFile {
		cache.base = base
		h.store.saveStatCache(h.digest, cache)
	}
	return nil
}

// Changed returns the sorted paths whose content or mode differs between two results of [Hasher.Hash].
// A rename yields both of its paths.
func (h *Hasher) Changed(ctx context.Context, from, to string) ([]string, error) {
	if from == to {
		return nil, nil
	}
	all := objects{}
	before, err := h.load(ctx, from, all)
	if err != nil {
		return nil, err
	}
	after, err := h.load(ctx, to, all)
	if err != nil {
		return nil, err
	}
	paths := all.diff(nil, "", before, after)
	slices.Sort(paths)
	return paths, nil
}

// loadCommitted looks in the repository for a tree that the state folder lacks. It also tries HEAD,
// whose tree has a different id in git if records are committed in it.
func (h *Hasher) loadCommitted(ctx context.Context, id string, into objects) bool {
	if !h.InGit() {
		return false
	}
	candidates := []struct{ revision, prefix string }{{hex.EncodeToString([]byte(id)), ""}, {"HEAD", h.rules.Prefix}}
	for _, candidate := range candidates {
		files, err := h.rules.Repo.Files(ctx, candidate.revision, candidate.prefix)
		if err != nil {
			continue
		}
		loaded := into.addFiles(newHash(h.rules.Repo.SHA256), files)
		if loaded == id {
			return true
		}
	}
	return false
}
