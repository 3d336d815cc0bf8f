package catalog

import (
	"io/fs"
	"path"
	"path/filepath"
	"strings"

	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/library"
)

// directory says which source has a workflow, for the calls that are not met beside their
// caller. It serves one question to the catalog, and looks at the disk only once it is asked.
type directory struct {
	catalog *Catalog
	folders []string
	sources map[string]string // by id
}

// declared is the ids in a file, as it was last read.
type declared struct {
	seen watch
	ids  []string
}

func (c *Catalog) directory(folders []string) *directory {
	return &directory{catalog: c, folders: folders}
}

// find returns the first source that has the id, or "". A broken one counts, so that its fault is reported.
func (d *directory) find(id string) string {
	if d.sources == nil {
		d.sources = map[string]string{}
		sources, _ := sourcesIn(d.folders)
		for _, source := range sources {
			for _, id := range d.catalog.idsIn(source) {
				if d.sources[id] == "" {
					d.sources[id] = source
				}
			}
		}
	}
	return d.sources[id]
}

func (c *Catalog) idsIn(source string) []string {
	last, _ := c.declared.Load(source)
	file, known := last.(*declared)
	if !known || !file.seen.unchanged() {
		file = new(declared)
		file.ids = workflows.IDs(file.seen.open(source))
		c.declared.Store(source, file)
	}
	return file.ids
}

// open returns the folder from which a source is read, and its name there.
func (w *watch) open(source string) (fs.FS, string) {
	if name, ok := strings.CutPrefix(source, Bundled); ok {
		return library.Files(), name
	}
	return w, w.around(source)
}

// reading is what a bundle was made from.
type reading struct {
	watches []*watch
	called  map[string]string // the source that the directory gave for each id, or ""
}

func (r *reading) open(source string) (fs.FS, string) {
	seen := new(watch)
	r.watches = append(r.watches, seen)
	return seen.open(source)
}

func (r *reading) read(source string, others *directory) (workflows.Bundle, error) {
	r.called = map[string]string{}
	return workflows.Locator(func(id string) (fs.FS, string) {
		r.called[id] = others.find(id)
		if r.called[id] == "" {
			return nil, ""
		}
		return r.open(r.called[id])
	}).ReadBundle(r.open(source))
}

func (r *reading) unchanged(others *directory) bool {
	for _, seen := range r.watches {
		if !seen.unchanged() {
			return false
		}
	}
	for id, source := range r.called {
		if others.find(id) != source {
			return false
		}
	}
	return true
}

// Origin returns where a file of the bundle that [Read] gives came from.
func Origin(file, source string, folders ...string) string {
	if id, rest, called := workflows.CutCalled(file); called {
		source = new(Catalog).directory(folders).find(id)
		file = rest
	}
	file = strings.Replace(file, workflows.SiblingFolder+"/", "../", 1)
	if name, ok := strings.CutPrefix(source, Bundled); ok {
		return Bundled + path.Join(path.Dir(name), file)
	}
	return filepath.Join(filepath.Dir(source), file)
}
