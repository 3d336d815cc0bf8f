// Package tree computes the git tree hash that a commit of a workspace would
// have, under rules that were frozen earlier.
//
// It walks and hashes the files itself, because git cannot be told to use old
// ignore rules for tracked and untracked files alike, believes its index's
// flags, and compares times only to the second. Git is asked which paths are
// tracked, and for the ids of files that attributes may convert. Nothing here
// may write to the workspace or its repository.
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
	"strings"

	"github.com/lockstep/lockstep/enforcement/workspace/git"
	"github.com/lockstep/lockstep/enforcement/workspace/scope"
	"github.com/lockstep/lockstep/internal/place"
)

// MaxFilesOutsideGit bounds a workspace that is in no repository.
const MaxFilesOutsideGit = 20_000

// Errors that callers tell apart.
var (
	ErrTooManyFiles = errors.New("too many files to hash")
	ErrUnknown      = errors.New("the content of that tree is not known")
)

var errNoStateFolder = errors.New("a session's trees need a state folder")

// Hasher hashes one workspace under frozen rules. It never changes once made.
type Hasher struct {
	rules  *rules
	digest string
	store  store
}

// Begin freezes the rules as they are now into the state folder.
func Begin(ctx context.Context, dir, state string) (*Hasher, error) {
	if state == "" {
		return nil, errNoStateFolder
	}
	h, _, err := freeze(ctx, dir, store(state), nil)
	if err != nil {
		return nil, err
	}
	state, _ = place.Real(state)
	if inside, err := filepath.Rel(h.rules.Dir, state); err == nil && filepath.IsLocal(inside) {
		if watched, _ := h.Watches(ctx, filepath.ToSlash(inside)); watched {
			return nil, fmt.Errorf("the session's state in %s would count as edits to the workspace; set LOCKSTEP_HOME to a folder outside it", state)
		}
	}
	return h, nil
}

// Resume takes the rules from the state folder. If they are gone it freezes
// them again, and marks them lost unless they have the given digest.
func Resume(ctx context.Context, dir, state, digest string) (*Hasher, error) {
	if state == "" {
		return nil, errNoStateFolder
	}
	if r, ok := store(state).loadRules(); ok {
		return &Hasher{r, r.digest(), store(state)}, nil
	}
	h, _, err := freeze(ctx, dir, store(state), &digest)
	return h, err
}

// HashNow hashes a workspace under its present rules, and keeps nothing.
func HashNow(ctx context.Context, dir string) (string, error) {
	_, id, err := freeze(ctx, dir, "", nil)
	return id, err
}

// OfRevision returns the hash that the workspace has in a revision.
func OfRevision(ctx context.Context, dir, rev string) (string, error) {
	r, err := locate(ctx, dir)
	if err != nil {
		return "", err
	} else if !r.inGit() {
		return "", fmt.Errorf("cannot read revision %q: %s is %w", rev, dir, git.ErrNoRepository)
	}
	files, err := r.Repo.Files(ctx, rev, r.Prefix)
	if err != nil {
		return "", err
	}
	return hex.EncodeToString([]byte(objects{}.addFiles(newHash(r.Repo.SHA256), files))), nil
}

func locate(ctx context.Context, dir string) (*rules, error) {
	dir, err := place.Real(dir)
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

// freeze records the rules in the course of a first hash. With an expected
// digest, the session is under way and the repository is not to be believed.
func freeze(ctx context.Context, dir string, s store, expected *string) (*Hasher, string, error) {
	r, err := locate(ctx, dir)
	if err != nil {
		return nil, "", err
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	now := stamps{root: entry{mode: modeFolder}}
	w := &walk{ctx: ctx, fail: fail, rules: r, store: s, freezing: true, useSeen: expected == nil}
	err = w.run(&now.root, &nothingCached)
	if errors.Is(err, errIgnoredWorkspace) {
		// No commit would hold any of it, so it is as good as outside git.
		r = &rules{Dir: r.Dir, Repos: map[string]*repoRules{}}
		w.rules = r
		w.repos = nil
		err = w.run(&now.root, &nothingCached)
	}
	if err != nil {
		return nil, "", err
	}
	if expected != nil && r.digest() != *expected {
		r.markLost()
	}
	h := &Hasher{r, r.digest(), s}
	id, err := h.complete(w, &now)
	if err == nil && s != "" {
		err = s.saveRules(r)
	}
	if err != nil {
		return nil, "", err
	}
	return h, id, nil
}

// RulesDigest identifies the frozen rules.
func (h *Hasher) RulesDigest() string { return h.digest }

// RulesLost reports whether the rules are not those that the session began with.
func (h *Hasher) RulesLost() bool { return h.rules.Lost }

// InGit reports whether the workspace is in a repository.
func (h *Hasher) InGit() bool { return h.rules.inGit() }

// Hash returns the workspace's tree hash, and keeps its content for Changed.
func (h *Hasher) Hash(ctx context.Context) (string, error) {
	if !h.store.hasRules() {
		if err := h.store.saveRules(h.rules); err != nil {
			return "", fmt.Errorf("cannot restore the session's state: %w", err)
		}
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	last := h.store.loadStamps(h.digest)
	now := stamps{root: entry{mode: modeFolder}, base: last.base, size: last.size}
	w := &walk{ctx: ctx, fail: fail, rules: h.rules, store: h.store}
	if err := w.run(&now.root, &last.root); err != nil {
		return "", err
	}
	return h.complete(w, &now)
}

func (h *Hasher) complete(w *walk, now *stamps) (string, error) {
	if err := w.finish(); err != nil {
		return "", err
	}
	all := objects{}
	id := all.add(newHash(h.rules.Repo.SHA256), &now.root)
	if h.store != "" {
		base, err := h.store.saveTrees(id, all, now.base)
		if err != nil {
			return "", fmt.Errorf("cannot keep the tree in the session's state: %w", err)
		}
		if base != now.base || slices.ContainsFunc(w.repos, func(r *repoWalk) bool { return len(r.unread) > 0 }) {
			now.base = base
			h.store.saveStamps(h.digest, now)
		}
	}
	return hex.EncodeToString([]byte(id)), nil
}

// Changed lists, in order, the paths that differ between two hashes.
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

// Watches reports whether an edit at a path of the workspace could change its hash.
func (h *Hasher) Watches(ctx context.Context, path string) (bool, error) {
	if scope.IsNoteOrRecord(path) || slices.Contains(strings.Split(path, "/"), ".git") {
		return false, nil
	}
	folder := "" // of the innermost repository that holds the path
	for nested := range h.rules.Repos {
		if len(nested) > len(folder) && strings.HasPrefix(path, nested) {
			folder = nested
		}
	}
	repo := h.rules.Repo
	prefix := h.rules.Prefix
	rules := h.rules.Repos[folder]
	if folder != "" {
		prefix = ""
	}
	info, err := os.Lstat(filepath.Join(h.rules.Dir, path))
	isFolder := err == nil && info.IsDir()
	path = prefix + path[len(folder):]
	ignore := rules.baseIgnore()
	ignored := false
	walked := ""
	for name := range strings.SplitAfterSeq(path, "/") {
		ignore = ignore.With(walked, rules.Ignore[walked], rules.IgnoreCase)
		walked += name
		ignored = ignored || ignore.Ignores(strings.TrimSuffix(walked, "/"), isFolder || walked != path) ||
			len(walked) > len(prefix) && isToolFolder(filepath.Join(h.rules.Dir, folder, walked[len(prefix):]))
	}
	if !ignored || !h.InGit() {
		return !ignored, nil
	}
	if folder != "" {
		repo, err = git.Nested(ctx, filepath.Join(h.rules.Dir, folder))
		if err != nil {
			return true, err
		}
	}
	index, err := h.store.index(ctx, repo, prefix)
	_, tracked := index.Lookup(path)
	return tracked || index.HasPrefix(path+"/") || err != nil, err
}

// loadCommitted looks in the repository for a tree that the state folder lacks.
// HEAD is tried too, as its tree has another id if it holds records.
func (h *Hasher) loadCommitted(ctx context.Context, id string, into objects) bool {
	if !h.InGit() {
		return false
	}
	for _, at := range [][2]string{{hex.EncodeToString([]byte(id)), ""}, {"HEAD", h.rules.Prefix}} {
		files, err := h.rules.Repo.Files(ctx, at[0], at[1])
		if err == nil && into.addFiles(newHash(h.rules.Repo.SHA256), files) == id {
			return true
		}
	}
	return false
}
