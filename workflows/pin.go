package workflows

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/workflows/bpmn"
	"github.com/lockstep/lockstep/workflows/cmmn"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/extension"
	"github.com/lockstep/lockstep/workflows/xmldoc"
)

// SiblingFolder stands for ".." in the name of a bundle's file, so that no name leads out of a bundle.
const SiblingFolder = "_sibling"

// maxSearched bounds the files that one search for a workflow or a decision opens.
const maxSearched = 500

// IsDecisionModel tells whether a file's name is that of a DMN model.
func IsDecisionModel(name string) bool {
	name = strings.ToLower(name)
	return strings.HasSuffix(name, ".dmn") || strings.HasSuffix(name, ".dmn.xml") || strings.HasSuffix(name, ".dmn11.xml")
}

// pinner adds to a bundle the workflows that its model calls and the decisions that it uses, and theirs in turn.
type pinner struct {
	Bundle
	locator  Locator
	searched map[string]bool // by kind and id
}

// wanted is something to find in another file.
type wanted struct {
	kind, id string
	isFile   func(name string) bool
	isIn     func(root *xmldoc.Element) bool
}

// follow pins what a pinned file refers to. What is not found is left for [Compile] to report.
func (p *pinner) follow(m mount, file string, root *xmldoc.Element) error {
	for _, id := range bpmn.Provides(root) { // what calls back finds it here
		p.searched["workflow "+id] = true
	}
	for _, want := range needs(root) {
		if key := want.kind + " " + want.id; !p.searched[key] {
			p.searched[key] = true
			if err := p.find(m, file, want); err != nil {
				return err
			}
		}
	}
	return p.pinAgents(m, file, root)
}

func needs(root *xmldoc.Element) []wanted {
	var all []wanted
	for _, id := range append(bpmn.Calls(root), cmmn.Calls(root)...) {
		all = append(all, wanted{"workflow", id, IsModel, func(other *xmldoc.Element) bool { return provides(other, id) || caseIn(other, id) != nil }})
	}
	var embedded []*xmldoc.Element
	for element := range root.Descendants() {
		if !extension.IsDMN(element) {
			continue
		}
		embedded = append(embedded, element)
		for _, imported := range element.All(element.Space, "import") {
			namespace := imported.Attr("namespace")
			location := path.Base(imported.Attr("locationURI"))
			all = append(all, wanted{"import " + namespace, strings.TrimSuffix(location, path.Ext(location)), IsDecisionModel,
				func(other *xmldoc.Element) bool { return other.Attr("namespace") == namespace }})
		}
	}
	for element := range root.Descendants() {
		ref, _, _ := cmmn.DecisionRef(root, element)
		decides := func(model *xmldoc.Element) bool {
			return slices.ContainsFunc(model.Children, func(e *xmldoc.Element) bool {
				return strings.HasPrefix(e.Name, "decision") && (e.Attr("id") == ref || e.Attr("name") == ref)
			})
		}
		if ref != "" && !slices.ContainsFunc(embedded, decides) {
			all = append(all, wanted{"decision", ref, IsDecisionModel, decides})
		}
	}
	return all
}

func provides(root *xmldoc.Element, id string) bool { return slices.Contains(bpmn.Provides(root), id) }

func stem(file string) string {
	name, _, _ := strings.Cut(path.Base(file), ".")
	return name
}

// find pins what is wanted from near the file that asks or, for a workflow, from wherever the locator has it.
func (p *pinner) find(m mount, from string, want wanted) error {
	if found, err := p.pinFirst(m, m.candidates(from, want), want); found || want.kind != "workflow" || p.locator == nil {
		return err
	}
	return p.locate(want)
}

// pinFirst pins the first file that has what is wanted. Failing that, it pins a broken file of its name, whose fault is then reported.
func (p *pinner) pinFirst(m mount, files []string, want wanted) (found bool, err error) {
	var broken Bundle
	for _, file := range files {
		data, err := readModel(m.folder, m.onDisk(file))
		if err != nil {
			continue
		}
		text := decodeModel(file, data)
		if want.kind == "workflow" && stem(file) != want.id && !strings.Contains(text, want.id) {
			continue
		}
		alone := Bundle{Main: file, Files: map[string]string{file: text}}
		if root, _ := alone.parse(file); root != nil && want.isIn(root) {
			if err := p.add(m, file, text, root); err != nil {
				return true, err
			}
			return true, p.follow(m, file, root)
		} else if root == nil && stem(file) == want.id && broken.Main == "" && (IsDecisionModel(file) || HoldsModel(m.folder, m.onDisk(file))) {
			broken = alone
		}
	}
	maps.Copy(p.Files, broken.Files)
	return broken.Main != "", nil
}

// candidates lists the files beside the one that asks and beside the model, those in
// their subfolders, and those in a sibling folder named for the id. A file named for the id comes first.
func (m mount) candidates(from string, want wanted) []string {
	folders := slices.Compact([]string{path.Dir(from), m.prefix})
	beside := len(folders)
	if m.home != "." && !strings.ContainsAny(want.id, `/\`) && fs.ValidPath(want.id) && want.id != "." && want.id != path.Base(m.home) {
		folders = append(folders, path.Join(m.prefix, SiblingFolder, want.id))
	}
	var named, others []string
	for i := 0; i < len(folders) && i < maxSearched; i++ {
		entries, _ := fs.ReadDir(m.folder, m.onDisk(folders[i]))
		for _, entry := range entries {
			switch file := path.Join(folders[i], entry.Name()); {
			case strings.HasPrefix(entry.Name(), ".") || entry.Name() == "node_modules" || file == from || entry.Name() == SiblingFolder || entry.Name() == calledFolder:
			case entry.IsDir() && i < beside:
				folders = append(folders, file)
			case want.isFile(file) && stem(file) == want.id:
				named = append(named, file)
			case want.isFile(file):
				others = append(others, file)
			}
		}
	}
	return append(named, others[:min(len(others), maxSearched)]...)
}

// add pins a file. A model from another folder brings the techniques and resources that it names.
func (p *pinner) add(m mount, file, text string, root *xmldoc.Element) error {
	p.Files[file] = text
	seen := map[string]bool{}
	if path.Dir(file) != "." {
		for _, name := range referredFiles(text) {
			if err := p.addText(m, file, name, seen); err != nil {
				return err
			}
		}
	}
	for element := range root.Descendants() {
		var name string
		switch {
		case element.Space != extension.Namespace || path.Dir(file) == ".":
			continue
		case element.Name == "step" && element.Attr("technique") != "":
			id, _ := cutSection(element.Attr("technique"))
			name = techniquesFolder + "/" + id + ".md"
		case element.Name == "resource":
			id, _ := cutSection(element.Attr("id"))
			name = resourcesFolder + "/" + id + ".md"
		}
		if err := p.addText(m, file, name, seen); err != nil {
			return err
		}
	}
	return p.withinLimits()
}

// addText pins a technique or a resource from beside a model, with those that it links to or inherits.
func (p *pinner) addText(m mount, model, name string, seen map[string]bool) error {
	if seen[name] || !fs.ValidPath(name) {
		return nil
	}
	seen[name] = true
	text, err := readText(m.folder, m.onDisk(path.Join(path.Dir(model), name)))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if other, taken := p.Files[name]; taken && other != text {
		return fileProblem(model, 1, extension.CodeDuplicateID, fmt.Sprintf(
			"Its %s differs from the one that %s has, and a session knows each by its id alone. Rename one.", name, p.Main))
	}
	p.Files[name] = text
	err = p.withinLimits()
	for _, linked := range referredFiles(text) {
		if err == nil {
			err = p.addText(m, model, linked, seen)
		}
	}
	return err
}

// beside is a bundle as the readers of models see it.
type beside struct {
	Bundle
	parsed map[string]parsedFile
}

type parsedFile struct {
	root     *xmldoc.Element
	problems Problems
}

func (b beside) file(name string) parsedFile {
	file, known := b.parsed[name]
	if !known {
		file.root, file.problems = b.parse(name)
		b.parsed[name] = file
	}
	return file
}

func (b beside) Workflow(id string) (string, *xmldoc.Element, []engine.Problem) {
	var problems Problems
	for _, name := range append([]string{b.Main}, slices.Sorted(maps.Keys(b.Files))...) {
		if !IsModel(name) {
			continue
		}
		if file := b.file(name); file.root != nil && provides(file.root, id) {
			return name, file.root, nil
		} else if stem(name) == id {
			problems = file.problems
		}
	}
	return "", nil, problems
}

func (b beside) DecisionFiles() map[string][]byte {
	files := map[string][]byte{}
	for name, text := range b.Files {
		if IsDecisionModel(name) {
			files[name] = []byte(text)
		}
	}
	return files
}
