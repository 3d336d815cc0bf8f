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
		return &Hasher{rules: r, digest: r.digest(), store: s}, nil
	}
	h, _, err := freeze(ctx, dir, s, &rulesDigest)
	return h, err
}

// HashNow is [Hasher.Hash] without a session. It applies the rules and runs the filters that the
// repository has now, and stores nothing.
func HashNow(ctx context.Context, dir string) (string, error) {
	_, id, err := freeze(ctx, dir, "", nil)
	return id, err
}

// OfRevision returns what [Hasher.Hash] would return for a clean checkout of a revision.
func OfRevision(ctx context.Context, dir, rev string) (string, error) {
	r, err := locate(ctx, dir)
	if err != nil {
		return "", err
	}
	if !r.inGit() {
		return "", fmt.Errorf("cannot read revision %q: %s is %w", rev, dir, git.ErrNoRepository)
	}
	files, err := r.Repo.Files(ctx, rev, r.Prefix)
	if err != nil {
		return "", err
	}
	return hex.EncodeToString([]byte(objects{}.addFiles(newHash(r.Repo.SHA256), files))), nil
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
func freeze(ctx context.Context, dir string, s store, expected *string) (*Hasher, string, error) {
	r, err := locate(ctx, dir)
	if err != nil {
		return nil, "", err
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	cache := statCache{root: entry{mode: modeFolder}}
	w := &walk{ctx: ctx, fail: fail, rules: r, store: s, freezing: true, trustIndex: expected == nil}
	err = w.run(&cache.root, &emptyEntry)
	if errors.Is(err, errIgnoredWorkspace) {
		// No commit would hold any of its files, so treat it as a folder outside git.
		r = &rules{Dir: r.Dir, Repos: map[string]*repoRules{}}
		w.rules = r
		w.repos = nil
		err = w.run(&cache.root, &emptyEntry)
	}
	if err != nil {
		return nil, "", err
	}
	if expected != nil && r.digest() != *expected {
		r.markLost()
	}
	h := &Hasher{rules: r, digest: r.digest(), store: s}
	id, err := h.hashWalk(w, &cache)
	if err != nil {
		return nil, "", err
	}
	if s != "" {
		if err := s.saveRules(r); err != nil {
			return nil, "", err
		}
	}
	return h, id, nil
}

// RulesDigest identifies the frozen rules. Keep it in the record, to pass to [Resume].
func (h *Hasher) RulesDigest() string { return h.digest }

// RulesLost reports whether the state folder was lost after the rules had changed. The newer ignore
// rules then apply, and no filter runs.
func (h *Hasher) RulesLost() bool { return h.rules.Lost }

// InGit reports whether the workspace is in a repository that does not ignore all of it. If not, its
// hashes are those that a SHA-1 repository with the same files would have.
func (h *Hasher) InGit() bool { return h.rules.inGit() }

// Hash returns the hex id of the tree that "git add -A" and a commit would give the workspace's
// folder, without .lockstep/notes and .lockstep/records. It stores the tree for [Hasher.Changed].
//
// A submodule or nested repository with uncommitted work is hashed as a plain folder, so that
// edits in it count. No commit has such a hash.
func (h *Hasher) Hash(ctx context.Context) (string, error) {
	if !h.store.hasRules() {
		if err := h.store.saveRules(h.rules); err != nil {
			return "", fmt.Errorf("cannot restore the session's state: %w", err)
		}
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	previous := h.store.loadStatCache(h.digest)
	current := statCache{root: entry{mode: modeFolder}, base: previous.base, size: previous.size}
	w := &walk{ctx: ctx, fail: fail, rules: h.rules, store: h.store}
	if err := w.run(&current.root, &previous.root); err != nil {
		return "", err
	}
	return h.hashWalk(w, &current)
}

// hashWalk hashes the files that a walk found, builds their trees, and stores them.
func (h *Hasher) hashWalk(w *walk, cache *statCache) (string, error) {
	if err := w.finish(); err != nil {
		return "", err
	}
	trees := objects{}
	id := trees.add(newHash(h.rules.Repo.SHA256), &cache.root)
	if h.store == "" {
		return hex.EncodeToString([]byte(id)), nil
	}
	base, err := h.store.saveTrees(id, trees, cache.base)
	if err != nil {
		return "", fmt.Errorf("cannot keep the tree in the session's state: %w", err)
	}
	readAnyFile := slices.ContainsFunc(w.repos, func(r *repoWalk) bool { return len(r.toHash) > 0 })
	if base != cache.base || readAnyFile {
		cache.base = base
		h.store.saveStatCache(h.digest, cache)
	}
	return hex.EncodeToString([]byte(id)), nil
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
