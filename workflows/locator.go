package workflows

import (
	"io/fs"
	"net/url"
	"path"
	"strings"

	"github.com/lockstep/lockstep/workflows/bpmn"
	"github.com/lockstep/lockstep/workflows/cmmn"
)

// calledFolder is the folder in a bundle that holds, by id, the workflows that a [Locator] found.
// The name hides where they were found, so a bundle has the same digest on every machine.
const calledFolder = "_called"

// Locator finds the file of a called workflow that is not near its caller. It returns a nil folder
// if there is none.
type Locator func(id string) (folder fs.FS, name string)

// IDs returns the ids of the workflows in a file. For a model that cannot be read, it returns the
// file's name without its extension.
func IDs(folder fs.FS, name string) []string {
	if !HoldsModel(folder, name) {
		return nil
	}
	data, err := readModel(folder, name)
	if err != nil {
		return []string{stem(name)}
	}
	text, _ := decodeModel(name, data) // after an error the text is empty, and has no root
	root, _ := Bundle{Main: name, Files: map[string]string{name: text}}.parse(name)
	if root == nil {
		return []string{stem(name)}
	}
	ids := bpmn.ProcessIDs(root)
	for _, element := range cmmn.Cases(root) {
		ids = append(ids, element.Attr("id"))
	}
	return ids
}

// CutCalled splits the name of a bundle's file that a [Locator] found into the id that was looked
// up and the file's path relative to that workflow's folder. ok is false for any other name.
func CutCalled(file string) (id, rest string, ok bool) {
	file, ok = strings.CutPrefix(file, calledFolder+"/")
	if !ok {
		return "", "", false
	}
	id, rest, ok = strings.Cut(file, "/")
	id, err := url.QueryUnescape(id)
	return id, rest, ok && err == nil
}

// mount maps the names of files in a bundle to paths in a file system.
type mount struct {
	prefix string // the model's folder in the bundle; "." for the main model
	folder fs.FS
	dir    string // the model's folder in the file system
}

// diskPath returns the path in m.folder of a file of the bundle.
func (m mount) diskPath(file string) string {
	if file == m.prefix {
		return m.dir
	}
	file = strings.TrimPrefix(file, m.prefix+"/")
	if rest, ok := strings.CutPrefix(file, SiblingFolder+"/"); ok {
		return path.Join(path.Dir(m.dir), rest)
	}
	return path.Join(m.dir, file)
}

// pinFromLocator adds the workflow that the locator finds for an id, if it finds one.
func (p *pinner) pinFromLocator(want dependency) error {
	folder, name := p.locator(want.id)
	if folder == nil {
		return nil
	}
	// The id is escaped so that it cannot form a path that leaves the bundle.
	escaped := strings.ReplaceAll(url.QueryEscape(want.id), ".", "%2E")
	m := mount{prefix: calledFolder + "/" + escaped, folder: folder, dir: path.Dir(name)}
	_, err := p.pinFirst(m, []string{m.prefix + "/" + path.Base(name)}, want)
	return err
}
