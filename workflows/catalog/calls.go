package catalog

import (
	"io/fs"
	"path"
	"path/filepath"
	"strings"

	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/library"
)

// sourceIndex maps workflow ids to sources, to find called workflows that are not near their
// caller. It lives for one call to the catalog, and reads the disk only on first use.
type sourceIndex struct {
	catalog *Catalog
	folders []string
	sources map[string]string // by id
}

// cachedIDs holds the workflow ids in a file, as it was last read.
type cachedIDs struct {
	files trackedFS
	ids   []string
}

func (c *Catalog) newSourceIndex(folders []string) *sourceIndex {
	return &sourceIndex{catalog: c, folders: folders}
}

// find returns the first source that has the id, or "". A broken source counts, so that its error
// is reported.
func (d *sourceIndex) find(id string) string {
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

// idsIn returns the ids of the workflows in a source, from the cache if the file has not changed.
func (c *Catalog) idsIn(source string) []string {
	last, _ := c.idCache.Load(source)
	file, known := last.(*cachedIDs)
	if !known || !file.files.unchanged() {
		file = new(cachedIDs)
		file.ids = workflows.IDs(file.files.openSource(source))
		c.idCache.Store(source, file)
	}
	return file.ids
}

// openSource returns the file system from which a source is read, and its name there.
func (w *trackedFS) openSource(source string) (fs.FS, string) {
	if name, ok := strings.CutPrefix(source, Bundled); ok {
		return library.Files(), name
	}
	return w, w.rootAbove(source)
}

// bundleInputs records what a bundle was read from, so that a change can be detected without
// reading it again.
type bundleInputs struct {
	folders []*trackedFS      // one for each source that was opened
	called  map[string]string // the source that the index returned for each id, or ""
}

// openSource is like [trackedFS.openSource], and tracks the files that are read from the result.
func (r *bundleInputs) openSource(source string) (fs.FS, string) {
	folder := new(trackedFS)
	r.folders = append(r.folders, folder)
	return folder.openSource(source)
}

// read reads the bundle of a source. It looks up called workflows in index if they are not near it.
func (r *bundleInputs) read(source string, index *sourceIndex) (workflows.Bundle, error) {
	r.called = map[string]string{}
	locate := workflows.Locator(func(id string) (fs.FS, string) {
		r.called[id] = index.find(id)
		if r.called[id] == "" {
			return nil, ""
		}
		return r.openSource(r.called[id])
	})
	folder, name := r.openSource(source)
	return locate.ReadBundle(folder, name)
}

// unchanged reports whether no file has changed, and every called id still leads to the same
// source.
func (r *bundleInputs) unchanged(index *sourceIndex) bool {
	for _, folder := range r.folders {
		if !folder.unchanged() {
			return false
		}
	}
	for id, source := range r.called {
		if index.find(id) != source {
			return false
		}
	}
	return true
}

// Origin returns the path that a file of a bundle from [Read] was read from.
func Origin(file, source string, folders ...string) string {
	return Origins(source, folders...)(file)
}

// Origins returns [Origin] for the files of one bundle. It searches the folders at most once.
func Origins(source string, folders ...string) func(file string) string {
	index := new(Catalog).newSourceIndex(folders)
	return func(file string) string { return index.origin(file, source) }
}

func (d *sourceIndex) origin(file, source string) string {
	if id, rest, called := workflows.CutCalled(file); called {
		source = d.find(id)
		file = rest
	}
	file = strings.Replace(file, workflows.SiblingFolder+"/", "../", 1)
	if name, ok := strings.CutPrefix(source, Bundled); ok {
		return Bundled + path.Join(path.Dir(name), file)
	}
	return filepath.Join(filepath.Dir(source), file)
}
