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
//	stamps             each file's stamp and id at the last hash (a cache)
//	index-<key>        a repository's tracked paths (a cache)
//	trees/<id>.full    every tree object of one hash
//	trees/<id>.delta   those that a full file, which it names, lacks
//
// Each file is replaced whole and is valid whatever the others hold, so
// processes share the folder without a lock.
type store string

func (s store) path(name string) string { return filepath.Join(string(s), name) }

func (s store) saveRules(r *rules) error {
	e := newEncoder("rules", 0)
	r.encode(e)
	return atomicfile.Write(s.path("rules"), e.seal())
}

func (s store) loadRules() (*rules, bool) {
	d := openFile(s.path("rules"), "rules")
	r := decodeRules(d)
	return r, !d.broken && r.Repos[""] != nil
}

func (s store) hasRules() bool {
	_, err := os.Stat(s.path("rules"))
	return err == nil
}

// stamps is the workspace as the last hash saw it.
type stamps struct {
	root entry
	base string // the full tree file that new ones build on
	size int
}

func (s store) loadStamps(rulesDigest string) stamps {
	d := openFile(s.path("stamps"), "stamps")
	if d.text() != rulesDigest {
		return stamps{}
	}
	loaded := stamps{size: len(d.rest), base: d.text()}
	d.entry(&loaded.root)
	if d.broken {
		return stamps{}
	}
	return loaded
}

func (s store) saveStamps(rulesDigest string, st *stamps) {
	e := newEncoder("stamps", st.size+st.size/16)
	e.text(rulesDigest)
	e.text(st.base)
	e.entry(&st.root)
	_ = atomicfile.WriteCache(s.path("stamps"), e.seal()) // without it the next hash is slower, no more
}

// index lists a repository's tracked paths, asking git only when they may have changed.
func (s store) index(ctx context.Context, repo git.Repo, prefix string) (git.Index, error) {
	path := s.path(fmt.Sprintf("index-%.8x", sha256.Sum256([]byte(repo.GitDir+"\x00"+prefix))))
	version := repo.IndexVersion()
	if s != "" {
		if d := openFile(path, "index"); d.text() == version {
			return git.ParseIndex(d.text()), nil
		}
	}
	listing, err := repo.ListIndex(ctx, prefix)
	if err == nil && s != "" {
		e := newEncoder("index", len(listing)+256)
		e.text(version)
		e.text(listing)
		_ = atomicfile.WriteCache(path, e.seal())
	}
	return git.ParseIndex(listing), err
}

func (s store) treePath(id, kind string) string {
	return s.path(fmt.Sprintf("trees/%x.%s", id, kind))
}

// saveTrees keeps the objects of one hash, and returns the base for the next.
func (s store) saveTrees(id string, all objects, base string) (string, error) {
	known := objects{}
	kind := "delta"
	if _, ok := s.readTreeFile(base, "full", known); !ok {
		kind = "full"
		base = id
	} else if builtOn, ok := s.readTreeFile(id, "delta", objects{}); id == base || ok && builtOn == base {
		return base, nil
	}
	e := newEncoder("trees", 0)
	e.text(base)
	for key, body := range all {
		if _, ok := known[key]; !ok {
			e.text(key)
			e.text(body)
		}
	}
	return base, atomicfile.Write(s.treePath(id, kind), e.seal())
}

// loadTrees adds all the objects of one hash, or reports that it cannot.
func (s store) loadTrees(id string, into objects) bool {
	if _, ok := s.readTreeFile(id, "full", into); ok {
		return true
	}
	delta := objects{}
	base, ok := s.readTreeFile(id, "delta", delta)
	if ok {
		_, ok = s.readTreeFile(base, "full", into)
	}
	if ok {
		maps.Copy(into, delta)
	}
	return ok
}

func (s store) readTreeFile(id, kind string, into objects) (base string, ok bool) {
	d := openFile(s.treePath(id, kind), "trees")
	base = d.text()
	for d.rest != "" {
		key := d.text()
		into[key] = d.text()
	}
	return base, !d.broken
}
