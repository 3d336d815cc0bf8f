// Package catalog finds workflows in folders and in the bundled library.
//
// Every question looks at the disk again, so new and edited files need no
// restart; a file is compiled again only when it, or one beside it, has
// changed. One broken file never hides another.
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

	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/library"
)

// Bundled starts the source of a workflow from the library.
const Bundled = "bundled:"

// maxVisited bounds the search of one folder, which may be a whole repository by mistake.
const maxVisited = 20_000

// Catalog remembers what it has compiled. The zero value is ready, and safe for concurrent use.
type Catalog struct {
	mu    sync.Mutex
	files map[string]*modelFile // by source
	// declared holds a *declared by source, once a call has been looked for.
	declared sync.Map
}

// Entry is a workflow that can run, and the file that it came from.
type Entry struct {
	*workflows.Workflow
	// Source is an absolute path, or [Bundled] and a path in the library.
	Source string
}

// Broken is a file, or a workflow in one, that cannot run.
type Broken struct {
	// ID is the workflow's or, where the file cannot be read, the file's name without its ending.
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

func sourcesIn(folders []string) (sources []string, faults []Broken) {
	for _, folder := range folders {
		search := search{visited: map[string]bool{}}
		search.walk(folder)
		sources = append(sources, search.sources...)
		faults = append(faults, search.faults...)
	}
	_ = fs.WalkDir(library.Files(), ".", func(name string, _ fs.DirEntry, _ error) error {
		if workflows.IsModel(name) {
			sources = append(sources, Bundled+name)
		}
		return nil
	})
	return sources, faults
}

// List searches the folders in depth, then the library. The first that has an id wins.
func (c *Catalog) List(folders ...string) Listing {
	sources, faults := sourcesIn(folders)
	listing := Listing{Broken: faults}
	others := c.directory(folders)
	taken := map[string]bool{}
	for _, source := range sources {
		file := c.current(source, others)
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

// Digest is that of the bundle that a source holds now, or "" if it cannot be read.
func (c *Catalog) Digest(source string, folders ...string) string {
	return c.current(source, c.directory(folders)).digest
}

// Read reads the bundle of a model's file, or of a source in the library. A workflow
// that it calls is looked for near it, then in the folders, then in the library.
func Read(source string, folders ...string) (workflows.Bundle, error) {
	return new(reading).read(source, new(Catalog).directory(folders))
}

// ReadNear is [Read] with only the files that lie near the model.
func ReadNear(source string) (workflows.Bundle, error) {
	return workflows.ReadBundle(new(watch).open(source))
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
	seen      reading
	digest    string
	workflows []*workflows.Workflow
	err       error // why there is no workflow
	unrelated bool  // YAML that is not meant as one
}

func (c *Catalog) current(source string, others *directory) *modelFile {
	c.mu.Lock()
	last := c.files[source]
	c.mu.Unlock()
	if last != nil && last.seen.unchanged(others) {
		return last
	}
	file := new(modelFile)
	if !workflows.HoldsModel(file.seen.open(source)) {
		file.unrelated = true
	} else if bundle, err := file.seen.read(source, others); err != nil {
		file.err = err
	} else if file.digest = bundle.Digest(); last != nil && last.digest == file.digest {
		file.workflows = last.workflows
		file.err = last.err
	} else {
		file.workflows, file.err = compile(bundle)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.files == nil {
		c.files = map[string]*modelFile{}
	}
	c.files[source] = file
	return file
}

func compile(bundle workflows.Bundle) (compiled []*workflows.Workflow, err error) {
	defer func() {
		if fault := recover(); fault != nil {
			compiled = nil
			err = fmt.Errorf("%s: Lockstep failed on this file (%v). Please report it.", bundle.Main, fault)
		}
	}()
	compiled, problems := workflows.Compile(bundle)
	return compiled, problems.Err()
}

// search finds the model files under one folder, following links but no cycle of them.
type search struct {
	sources []string
	faults  []Broken
	visited map[string]bool
	count   int
}

func (s *search) walk(folder string) {
	resolved, err := filepath.EvalSymlinks(folder)
	if err != nil || s.visited[resolved] {
		return
	}
	s.visited[resolved] = true
	entries, err := os.ReadDir(folder)
	if err != nil {
		s.faults = append(s.faults, Broken{Source: folder, Err: err})
	}
	for _, entry := range entries {
		name := filepath.Join(folder, entry.Name())
		s.count++
		if s.count == maxVisited {
			s.faults = append(s.faults, Broken{Source: folder,
				Err: fmt.Errorf("the search stopped after %d files; name a folder that holds only workflows", maxVisited)})
		}
		switch {
		case s.count >= maxVisited:
			return
		case strings.HasPrefix(entry.Name(), ".") || entry.Name() == "node_modules":
		case entry.IsDir() || entry.Type()&fs.ModeSymlink != 0 && isFolder(name):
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
