// Package catalog finds workflows in folders and in the bundled library.
//
// Start with [Catalog.List]. Every call checks the disk again, so new and edited files need no
// restart. A model is compiled again only if it or a file that it depends on has changed. One
// broken file must never hide another.
//
// A source, in this package, is where a model comes from: a path, or [Bundled] and a path in the library.
//
// This package is not part of the promised API.
package catalog

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/lockstep/lockstep/internal/filekind"
	"github.com/lockstep/lockstep/internal/fspath"
	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/library"
)

// Bundled is the prefix of a source in the library.
const Bundled = "bundled:"

// maxVisited bounds the search of one folder, which may be a whole repository by mistake.
const maxVisited = 20_000

// Catalog caches compiled workflows. The zero value is ready to use, and it is safe for concurrent
// use.
type Catalog struct {
	mu    sync.Mutex
	files map[string]*modelFile // by source
	// idCache holds a *cachedIDs for each source, once a called workflow has been looked for.
	idCache sync.Map
}

// Entry is a workflow that can run, and the file that it came from.
type Entry struct {
	*workflows.Workflow
	// Source is an absolute path, or [Bundled] and a path in the library.
	Source string
}

// HidesBundled reports whether the workflow has the id of one in the library, and is not that one.
func (e Entry) HidesBundled() bool {
	return !strings.HasPrefix(e.Source, Bundled) && library.Has(e.ID())
}

// Broken is a file, or a workflow in one, that cannot run.
type Broken struct {
	// ID is the workflow's id or, if the file cannot be read, the file's name without its
	// extension.
	ID     string
	Source string
	Err    error
}

// Listing is what some folders and the library hold.
type Listing struct {
	Entries []Entry
	Broken  []Broken
}

// Find returns the entry of that id.
func (l Listing) Find(id string) (Entry, bool) {
	i := slices.IndexFunc(l.Entries, func(entry Entry) bool { return entry.ID() == id })
	if i < 0 {
		return Entry{}, false
	}
	return l.Entries[i], true
}

// sourcesIn returns the model files under the folders and then those in the library, and the
// folders that could not be searched.
func sourcesIn(folders []string) (sources []string, broken []Broken) {
	for _, folder := range folders {
		search := search{visited: map[string]bool{}}
		search.walk(folder)
		sources = append(sources, search.sources...)
		broken = append(broken, search.broken...)
	}
	_ = fs.WalkDir(library.Files(), ".", func(name string, _ fs.DirEntry, _ error) error {
		if workflows.IsModel(name) {
			sources = append(sources, Bundled+name)
		}
		return nil
	})
	return sources, broken
}

// Sources returns the files under a folder that may hold a model.
func Sources(folder string) []string {
	search := search{visited: map[string]bool{}}
	search.walk(folder)
	return search.sources
}

// List searches the folders recursively, and then the library. If several have a workflow with the
// same id, the first wins.
func (c *Catalog) List(folders ...string) Listing {
	sources, broken := sourcesIn(folders)
	listing := Listing{Broken: broken}
	index := c.newSourceIndex(folders)
	taken := map[string]bool{}
	for _, source := range sources {
		file := c.current(source, index)
		if len(file.workflows) == 0 && !file.unrelated {
			id, _, _ := strings.Cut(filepath.Base(source), ".")
			listing.Broken = append(listing.Broken, Broken{ID: id, Source: source, Err: file.err})
		}
		for _, workflow := range file.workflows {
			if err := workflow.Problems.Err(); err != nil {
				listing.Broken = append(listing.Broken, Broken{ID: workflow.ID(), Source: source, Err: err})
			} else if !taken[workflow.ID()] {
				taken[workflow.ID()] = true
				listing.Entries = append(listing.Entries, Entry{Workflow: workflow, Source: source})
			}
		}
	}
	return listing
}

// Digest returns the digest of a source's current bundle, or "" if it cannot be read.
func (c *Catalog) Digest(source string, folders ...string) string {
	return c.current(source, c.newSourceIndex(folders)).digest
}

// Read reads the bundle of a model's file, or of a source in the library. A workflow
// that it calls is looked for near it, then in the folders, then in the library.
func Read(source string, folders ...string) (workflows.Bundle, error) {
	return new(bundleInputs).read(source, new(Catalog).newSourceIndex(folders))
}

// ReadNear is like [Read], but looks for called workflows only near the model.
func ReadNear(source string) (workflows.Bundle, error) {
	return workflows.ReadBundle(new(trackedFS).openSource(source))
}

// Validate returns the problems of a model's file, or of a DMN file. The error is for a file that cannot be read at all.
func Validate(source string, folders ...string) ([]engine.Problem, error) {
	bundle, err := Read(source, folders...)
	problems, pastLimit := errors.AsType[workflows.Problems](err)
	if err != nil && !pastLimit {
		return nil, err
	}
	if err == nil {
		problems = workflows.Validate(bundle)
	}
	for i := range problems {
		problems[i].File = Origin(problems[i].File, source, folders...)
	}
	return problems, nil
}

// modelFile is a source as it was last read.
type modelFile struct {
	inputs    bundleInputs
	digest    string
	workflows []*workflows.Workflow
	err       error // why there is no workflow
	unrelated bool  // a YAML file that is not meant to be a model
}

// current returns a source's workflows, from the cache if nothing that they depend on has changed.
func (c *Catalog) current(source string, index *sourceIndex) *modelFile {
	c.mu.Lock()
	last := c.files[source]
	c.mu.Unlock()
	if last != nil && last.inputs.unchanged(index) {
		return last
	}
	file := loadFile(source, index, last)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.files == nil {
		c.files = map[string]*modelFile{}
	}
	c.files[source] = file
	return file
}

// loadFile reads and compiles a source. It reuses the workflows of last, which may be nil, if the
// bundle is the same.
func loadFile(source string, index *sourceIndex, last *modelFile) *modelFile {
	file := new(modelFile)
	if !workflows.HoldsModel(file.inputs.openSource(source)) {
		file.unrelated = true
		return file
	}
	bundle, err := file.inputs.read(source, index)
	if err != nil {
		file.err = err
		return file
	}
	file.digest = bundle.Digest()
	if last != nil && last.digest == file.digest {
		file.workflows = last.workflows
		file.err = last.err
		return file
	}
	file.workflows, file.err = compile(bundle)
	return file
}

// compile compiles a bundle. It turns a panic into an error, so that one file cannot break the
// listing.
func compile(bundle workflows.Bundle) (compiled []*workflows.Workflow, err error) {
	defer func() {
		if recovered := recover(); recovered != nil {
			compiled = nil
			err = fmt.Errorf("%s: Lockstep failed on this file (%v). Please report it.", bundle.Main, recovered)
		}
	}()
	compiled, problems := workflows.Compile(bundle)
	return compiled, problems.Err()
}

// search finds the model files under one folder. It follows symbolic links, but visits each folder
// once.
type search struct {
	sources []string
	broken  []Broken
	visited map[string]bool
	count   int
}

// walk adds the model files under a folder, except those in hidden folders and node_modules.
func (s *search) walk(folder string) {
	resolved, err := fspath.Resolve(folder)
	if err != nil || s.visited[resolved] {
		return
	}
	s.visited[resolved] = true
	entries, err := os.ReadDir(folder)
	if err != nil {
		s.broken = append(s.broken, Broken{Source: folder, Err: err})
	}
	for _, entry := range entries {
		name := filepath.Join(folder, entry.Name())
		s.count++
		if s.count == maxVisited {
			s.broken = append(s.broken, Broken{Source: folder,
				Err: fmt.Errorf("the search stopped after %d files; name a folder that holds only workflows", maxVisited)})
		}
		switch {
		case s.count >= maxVisited:
			return
		case strings.HasPrefix(entry.Name(), ".") || entry.Name() == "node_modules":
		case entry.IsDir() || filekind.IsLink(entry) && isFolder(name):
			s.walk(name)
		case workflows.IsModel(name):
			s.sources = append(s.sources, name)
		}
	}
}

func isFolder(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.IsDir()
}
