package tree

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"

	"github.com/lockstep/lockstep/enforcement/workspace/git"
	"github.com/lockstep/lockstep/internal/atomicfile"
)

// store is a session's state folder, or empty to keep nothing.
//
//	rules              what was frozen
//	start              what the workspace held then
//	stamps             each file's stat data and id at the last hash (a cache)
//	tracked-<key>      a repository's tracked paths (a cache)
//	trees/<id>.full    every tree object of one hash
//	trees/<id>.delta   those that a full file, which it names, lacks
//
// Each file is replaced atomically and is valid whatever the others hold, so
// processes share the folder without a lock.
type store string

func (s store) path(name string) string { return filepath.Join(string(s), name) }

func (s store) saveRules(r *rules) error {
	e := newEncoder("rules", 0)
	r.encode(e)
	return atomicfile.Write(s.path("rules"), e.finish())
}

func (s store) loadRules() (*rules, bool) {
	d := openStateFile(s.path("rules"), "rules")
	r := decodeRules(d)
	return r, !d.failed && r.Repos[""] != nil
}

func (s store) hasRules() bool {
	_, err := os.Stat(s.path("rules"))
	return err == nil
}

// statCache is the workspace's files as the last hash saw them, so that unchanged files are not read
// again.
type statCache struct {
	root entry
	base string // the full tree file that new ones build on
	size int    // the size of the encoded cache, as a hint for the next buffer
}

func (s store) loadStatCache(rulesDigest string) statCache {
	d := openStateFile(s.path("stamps"), "stamps")
	cachedDigest := d.text()
	if cachedDigest != rulesDigest {
		return statCache{}
	}
	loaded := statCache{base: d.text()}
	loaded.size = len(d.rest)
	d.entry(&loaded.root)
	if d.failed {
		return statCache{}
	}
	return loaded
}

func (s store) saveStatCache(rulesDigest string, st *statCache) {
	e := newEncoder("stamps", st.size+st.size/16)
	e.text(rulesDigest)
	e.text(st.base)
	e.entry(&st.root)
	_ = atomicfile.WriteCache(s.path("stamps"), e.finish()) // Without it, the next hash is only slower.
}

// index returns a repository's tracked paths. It asks git only if they may have changed.
func (s store) index(ctx context.Context, repo git.Repo, prefix string) (git.Index, error) {
	path := s.path(fmt.Sprintf("tracked-%.8x", sha256.Sum256([]byte(repo.GitDir+"\x00"+prefix))))
	version := repo.IndexVersion()
	if s != "" {
		d := openStateFile(path, "tracked")
		cachedVersion := d.text()
		if cachedVersion == version {
			return git.ParseIndex(d.text()), nil
		}
	}
	listing, err := repo.ListIndex(ctx, prefix)
	if err == nil && s != "" {
		e := newEncoder("tracked", len(listing)+256)
		e.text(version)
		e.text(listing)
		_ = atomicfile.WriteCache(path, e.finish())
	}
	return git.ParseIndex(listing), err
}

// visitFile sets a file's id from a cache if the file is unchanged, and otherwise queues it to be hashed.
func (w *walk) visitFile(at position, e, cached *entry) {
	if !w.rules.inGit() {
		w.countFileOutsideGit()
	}
	at.applyModeSettings(e)
	if e.stat == cached.stat && e.mode == cached.mode {
		e.id = cached.id
		return
	}
	path := at.path + e.name
	if inIndex := at.indexStats[path]; w.trustIndex && e.matchesIndex(inIndex) {
		e.id = inIndex.ID
		return
	}
	if e.stat.isRecent(w.started) {
		e.stat = fileStat{}
	}
	w.mu.Lock()
	at.toHash = append(at.toHash, pendingFile{path: path, entry: e})
	w.mu.Unlock()
}

// countFileOutsideGit fails the walk once it has seen more than MaxFilesOutsideGit files.
func (w *walk) countFileOutsideGit() {
	count := w.files.Add(1)
	if count > MaxFilesOutsideGit {
		w.fail(fmt.Errorf("%w: %s is not in a git repository (or git is not on the PATH) and holds more than %d files. "+
			"Run \"git init\" there, or list the generated folders in a .gitignore file before the session starts",
			ErrTooManyFiles, w.rules.Dir, MaxFilesOutsideGit))
	}
}

// applyModeSettings takes a file's mode from the index where core.fileMode or core.symlinks is off.
func (at position) applyModeSettings(e *entry) {
	if e.mode == modeSymlink || !at.rules.NoFileMode && !at.rules.NoSymlinks {
		return
	}
	tracked, _ := at.index().Lookup(at.path + e.name)
	switch {
	case at.rules.NoSymlinks && tracked.Mode == modeSymlink, at.rules.NoFileMode && tracked.Mode == modeExecutable:
		e.mode = tracked.Mode
	case at.rules.NoFileMode:
		e.mode = modeFile
	}
}

// matchesIndex reports whether a file is as it was when git last hashed it.
func (e *entry) matchesIndex(f git.CachedFile) bool {
	return f.Mode == e.mode && f.Modified != 0 &&
		f.Modified == e.stat.modified && f.Changed == e.stat.changed && f.Size == uint32(e.stat.size)
}

func (s store) treePath(id, kind string) string {
	return s.path(fmt.Sprintf("trees/%x.%s", id, kind))
}

// saveTrees stores the tree objects of one hash, as a delta against the full file base if that
// exists. It returns the base to pass for the next hash.
func (s store) saveTrees(id string, all objects, base string) (string, error) {
	inBase := objects{}
	kind := "delta"
	_, hasBase := s.readTreeFile(base, "full", inBase)
	if !hasBase {
		kind = "full"
		base = id
	} else if id == base || s.hasDelta(id, base) {
		return base, nil
	}
	e := newEncoder("trees", 0)
	e.text(base)
	for key, body := range all {
		if _, ok := inBase[key]; !ok {
			e.text(key)
			e.text(body)
		}
	}
	return base, atomicfile.Write(s.treePath(id, kind), e.finish())
}

// hasDelta reports whether a hash is already stored as a delta against base.
func (s store) hasDelta(id, base string) bool {
	storedBase, ok := s.readTreeFile(id, "delta", objects{})
	return ok && storedBase == base
}

// loadTrees adds all the tree objects of one hash to into, and reports whether it found them.
func (s store) loadTrees(id string, into objects) bool {
	if _, ok := s.readTreeFile(id, "full", into); ok {
		return true
	}
	delta := objects{}
	base, ok := s.readTreeFile(id, "delta", delta)
	if !ok {
		return false
	}
	if _, ok := s.readTreeFile(base, "full", into); !ok {
		return false
	}
	maps.Copy(into, delta)
	return true
}

func (s store) readTreeFile(id, kind string, into objects) (base string, ok bool) {
	d := openStateFile(s.treePath(id, kind), "trees")
	base = d.text()
	for d.rest != "" {
		key := d.text()
		into[key] = d.text()
	}
	return base, !d.failed
}
