package workflows

import (
	"io/fs"
	"net/url"
	"path"
	"strings"

	"github.com/lockstep/lockstep/workflows/bpmn"
	"github.com/lockstep/lockstep/workflows/cmmn"
)

// calledFolder holds, by id, what a [Locator] found. The name does not say where
// it was, so a bundle has the same digest on every machine.
const calledFolder = "_called"

// Locator finds the file of a called workflow that does not lie near its caller. With none, the folder is nil.
type Locator func(id string) (folder fs.FS, name string)

// IDs lists the workflows in a file. One that cannot be read stands for the workflow of its own name.
func IDs(folder fs.FS, name string) []string {
	if !HoldsModel(folder, name) {
		return nil
	}
	data, err := readModel(folder, name)
	root, _ := Bundle{Main: name, Files: map[string]string{name: decodeModel(name, data)}}.parse(name)
	if err != nil || root == nil {
		return []string{stem(name)}
	}
	ids := bpmn.Provides(root)
	for _, element := range cmmn.Cases(root) {
		ids = append(ids, element.Attr("id"))
	}
	return ids
}

// CutCalled splits the name of a pinned file that a [Locator] led to: the id that
// was asked for, and the file's path from the folder of that workflow.
func CutCalled(file string) (id, rest string, ok bool) {
	file, ok = strings.CutPrefix(file, calledFolder+"/")
	if !ok {
		return "", "", false
	}
	id, rest, ok = strings.Cut(file, "/")
	id, err := url.QueryUnescape(id)
	return id, rest, ok && err == nil
}

// mount is a model's folder, with the prefix that its files have in a bundle.
type mount struct {
	prefix string // "." for the bundle's own model
	folder fs.FS
	home   string // the model's own folder in it
}

func (m mount) onDisk(file string) string {
	if file == m.prefix {
		return m.home
	}
	file = strings.TrimPrefix(file, m.prefix+"/")
	if rest, ok := strings.CutPrefix(file, SiblingFolder+"/"); ok {
		return path.Join(path.Dir(m.home), rest)
	}
	return path.Join(m.home, file)
}

// locate pins the workflow that the locator has for an id, if any.
func (p *pinner) locate(want wanted) error {
	folder, name := p.locator(want.id)
	if folder == nil {
		return nil
	}
	// Escaped, no id leads out of the bundle.
	there := mount{calledFolder + "/" + strings.ReplaceAll(url.QueryEscape(want.id), ".", "%2E"), folder, path.Dir(name)}
	_, err := p.pinFirst(there, []string{there.prefix + "/" + path.Base(name)}, want)
	return err
}
