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
	"github.com/lockstep/lockstep/workflows/extension"
	"github.com/lockstep/lockstep/workflows/xmldoc"
)

// SiblingFolder stands for ".." in the name of a bundle's file, so that no name leads out of a bundle.
const SiblingFolder = "_sibling"

// maxSearched bounds the files that one search for a workflow or a decision opens.
const maxSearched = 500

// IsDecisionModel reports whether a file's name is that of a DMN model.
func IsDecisionModel(name string) bool {
	name = strings.ToLower(name)
	return strings.HasSuffix(name, ".dmn") || strings.HasSuffix(name, ".dmn.xml") || strings.HasSuffix(name, ".dmn11.xml")
}

// pinner builds a bundle. It adds ("pins") the workflows that the model calls and the decisions
// that it uses, and then the dependencies of those.
type pinner struct {
	Bundle
	locator  Locator
	searched map[string]bool // by kind and id
}

// dependency is a workflow, a decision or a DMN import that a model needs from another file.
type dependency struct {
	kind, id string
	// matchesName reports whether a file of that name could hold the dependency.
	matchesName func(name string) bool
	// isDefinedIn reports whether a parsed file holds the dependency.
	isDefinedIn func(root *xmldoc.Element) bool
}

// pinDependencies adds the files that an already pinned file refers to. It leaves a dependency that
// it cannot find for [Compile] to report.
func (p *pinner) pinDependencies(m mount, file string, root *xmldoc.Element) error {
	for _, id := range bpmn.ProcessIDs(root) { // a call back to this file needs no search
		p.searched["workflow "+id] = true
	}
	for _, want := range dependenciesOf(root) {
		if key := want.kind + " " + want.id; !p.searched[key] {
			p.searched[key] = true
			if err := p.pinDependency(m, file, want); err != nil {
				return err
			}
		}
	}
	return p.pinAgents(m, file, root)
}

// dependenciesOf returns the workflows, DMN imports and decisions that a model uses and does not
// define.
func dependenciesOf(root *xmldoc.Element) []dependency {
	var all []dependency
	for _, id := range append(bpmn.ExternalCalls(root), cmmn.ExternalCalls(root)...) {
		all = append(all, dependency{
			kind:        "workflow",
			id:          id,
			matchesName: IsModel,
			isDefinedIn: func(other *xmldoc.Element) bool { return hasProcess(other, id) || findCase(other, id) != nil },
		})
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
			all = append(all, dependency{
				kind:        "import " + namespace,
				id:          strings.TrimSuffix(location, path.Ext(location)),
				matchesName: IsDecisionModel,
				isDefinedIn: func(other *xmldoc.Element) bool { return other.Attr("namespace") == namespace },
			})
		}
	}
	for element := range root.Descendants() {
		ref, _, _ := cmmn.DecisionRef(root, element)
		hasDecision := func(model *xmldoc.Element) bool {
			return slices.ContainsFunc(model.Children, func(e *xmldoc.Element) bool {
				return strings.HasPrefix(e.Name, "decision") && (e.Attr("id") == ref || e.Attr("name") == ref)
			})
		}
		if ref != "" && !slices.ContainsFunc(embedded, hasDecision) {
			all = append(all, dependency{kind: "decision", id: ref, matchesName: IsDecisionModel, isDefinedIn: hasDecision})
		}
	}
	return all
}

func hasProcess(root *xmldoc.Element, id string) bool {
	return slices.Contains(bpmn.ProcessIDs(root), id)
}

// stem returns a file's base name up to its first dot.
func stem(file string) string {
	name, _, _ := strings.Cut(path.Base(file), ".")
	return name
}

// pinDependency looks for a dependency near the file from, and pins it. For a workflow that is not
// there, it asks the locator.
func (p *pinner) pinDependency(m mount, from string, want dependency) error {
	found, err := p.pinFirst(m, m.candidates(from, want), want)
	if found || want.kind != "workflow" || p.locator == nil {
		return err
	}
	return p.pinFromLocator(want)
}

// pinFirst pins the first of the files that defines the dependency. If none does, it pins an
// unparsable file that is named after the dependency, so that [Compile] reports that file's error.
// If such a file cannot even be decoded, it returns the error.
func (p *pinner) pinFirst(m mount, files []string, want dependency) (found bool, err error) {
	var broken Bundle
	var encodingErr error
	for _, file := range files {
		data, err := readModel(m.folder, m.diskPath(file))
		if err != nil {
			continue
		}
		text, err := decodeModel(m.diskPath(file), data)
		if err != nil {
			if stem(file) == want.id && (IsDecisionModel(file) || HoldsModel(m.folder, m.diskPath(file))) {
				encodingErr = err
			}
			continue
		}
		if want.kind == "workflow" && stem(file) != want.id && !strings.Contains(text, want.id) {
			continue
		}
		alone := Bundle{Main: file, Files: map[string]string{file: text}}
		root, _ := alone.parse(file)
		if root != nil && want.isDefinedIn(root) {
			if err := p.pinModel(m, file, text, root); err != nil {
				return true, err
			}
			return true, p.pinDependencies(m, file, root)
		}
		if root == nil && stem(file) == want.id && broken.Main == "" && (IsDecisionModel(file) || HoldsModel(m.folder, m.diskPath(file))) {
			broken = alone
		}
	}
	if encodingErr != nil {
		return true, encodingErr
	}
	maps.Copy(p.Files, broken.Files)
	return broken.Main != "", nil
}

// candidates returns the files in which to look for a dependency: those in the folder of the file
// from and in the model's folder, those in their direct subfolders, and those in a sibling folder
// named after the id. Files named after the id come first.
func (m mount) candidates(from string, want dependency) []string {
	folders := slices.Compact([]string{path.Dir(from), m.prefix})
	topFolders := len(folders)
	isFolderName := fs.ValidPath(want.id) && want.id != "." && !strings.ContainsAny(want.id, `/\`)
	if isFolderName && m.dir != "." && want.id != path.Base(m.dir) {
		folders = append(folders, path.Join(m.prefix, SiblingFolder, want.id))
	}
	var named, others []string
	for i := 0; i < len(folders) && i < maxSearched; i++ {
		entries, _ := fs.ReadDir(m.folder, m.diskPath(folders[i]))
		for _, entry := range entries {
			file := path.Join(folders[i], entry.Name())
			switch {
			case file == from || isSkippedName(entry.Name()): // not a candidate
			case entry.IsDir() && i < topFolders:
				folders = append(folders, file)
			case want.matchesName(file) && stem(file) == want.id:
				named = append(named, file)
			case want.matchesName(file):
				others = append(others, file)
			}
		}
	}
	return append(named, others[:min(len(others), maxSearched)]...)
}

// isSkippedName reports whether the search for dependencies ignores a file or a folder: one that is
// hidden, node_modules, or has a name that a bundle reserves.
func isSkippedName(name string) bool {
	return strings.HasPrefix(name, ".") || name == "node_modules" || name == SiblingFolder || name == calledFolder
}

// pinModel adds a model to the bundle. For a model outside the main model's folder, it also adds
// the techniques and resources that the model refers to.
func (p *pinner) pinModel(m mount, file, text string, root *xmldoc.Element) error {
	p.Files[file] = text
	seen := map[string]bool{}
	if path.Dir(file) != "." {
		for _, name := range referencedFiles(text) {
			if err := p.pinText(m, file, name, seen); err != nil {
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
		if err := p.pinText(m, file, name, seen); err != nil {
			return err
		}
	}
	return p.checkLimits()
}

// pinText adds a technique or a resource from a model's folder, and those that it links to or
// inherits from.
func (p *pinner) pinText(m mount, model, name string, seen map[string]bool) error {
	if seen[name] || !fs.ValidPath(name) {
		return nil
	}
	seen[name] = true
	text, err := readText(m.folder, m.diskPath(path.Join(path.Dir(model), name)))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	if other, taken := p.Files[name]; taken && other != text {
		return fileProblem(model, 1, extension.CodeDuplicateID, fmt.Sprintf(
			"Its %s differs from the one that %s has, and a session knows each by its id alone. Rename one.", name, p.Main))
	}
	p.Files[name] = text
	if err := p.checkLimits(); err != nil {
		return err
	}
	for _, linked := range referencedFiles(text) {
		if err := p.pinText(m, model, linked, seen); err != nil {
			return err
		}
	}
	return nil
}
