// Package texts finds the techniques and resources that a workflow of m2ux/workflow-server
// refers to, and copies them with their links turned into ids. It never rewords them.
//
// This package is not part of the promised API.
package texts

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/workflows/importer/source"
	"github.com/lockstep/lockstep/workflows/section"
)

const (
	techniques = "techniques"
	resources  = "resources"
	// contract is the file whose inputs, outputs and rules hold for all techniques in its folder and below.
	contract = "TECHNIQUE.md"
	// machinery is the techniques with which that server runs a workflow.
	machinery = source.Shared + "/" + techniques + "/workflow-engine/"
	// protocol tells an agent how to call that server. Inherited, it would mislead one that calls Lockstep.
	protocol = machinery + contract
)

// Library is the folder that holds the workflows, and what has been copied from it.
type Library struct {
	// Files is the copies, by their path in the result.
	Files map[string]string

	report     *source.Report
	folder     fs.FS
	main, id   string // the folder of the workflow being imported, and its id
	originals  map[string]string
	copiedFrom map[string]string
}

// New prepares to import the workflow in the folder main. Its texts keep their ids; another's get its name before theirs.
func New(folder fs.FS, main, id string, report *source.Report) *Library {
	return &Library{map[string]string{}, report, folder, main, id, map[string]string{}, map[string]string{}}
}

// CopyOwn copies all techniques and resources of the workflow being imported, and lists its other files.
func (l *Library) CopyOwn(isRead func(file string) bool) { l.copyFolder(l.main, isRead) }

func (l *Library) copyFolder(folder string, isRead func(file string) bool) {
	_ = fs.WalkDir(l.folder, folder, func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			l.report.Lose(source.Place{File: file, Line: 1}, "This cannot be read, and was not copied: %v.", err)
		case file != l.main && strings.HasPrefix(entry.Name(), ".") && entry.IsDir():
			return fs.SkipDir
		case entry.IsDir() || strings.HasPrefix(entry.Name(), ".") || isRead(file):
		case l.isText(file):
			l.copy(file)
		case path.Dir(file) == l.main && l.isFolder(file): // a link; deeper ones are not followed, so none can lead in a circle
			l.copyFolder(file, isRead)
		default:
			l.report.Lose(source.Place{File: file, Line: 1}, "The file is no technique or resource in Markdown, and was not copied.")
		}
		return nil
	})
}

func (l *Library) isFolder(name string) bool {
	info, err := fs.Stat(l.folder, name)
	return err == nil && info.IsDir()
}

// split divides a path into its workflow's folder, the folder in that, and the rest.
func split(file string) (workflow, kind, rest string) {
	workflow, rest, _ = strings.Cut(file, "/")
	kind, rest, _ = strings.Cut(rest, "/")
	return workflow, kind, rest
}

func (l *Library) isText(file string) bool {
	_, kind, rest := split(file)
	return (file != protocol || l.main == source.Shared) && path.Ext(file) == ".md" && (kind == resources || kind == techniques && rest != "README.md") && source.IsFile(l.folder, file)
}

func (l *Library) original(file string) string {
	text, known := l.originals[file]
	if !known {
		text, _ = source.ReadFile(l.folder, file, l.report)
		l.originals[file] = text
	}
	return text
}

// copy puts a text in the result, with all that it links to, and returns its id there.
func (l *Library) copy(file string) string {
	workflow, kind, rest := split(file)
	id := strings.TrimSuffix(rest, ".md")
	if workflow != l.main {
		id = workflow + "/" + id
	}
	name := kind + "/" + id + ".md"
	if other := l.copiedFrom[name]; other != "" {
		if other != file {
			l.report.Fault(source.Place{File: file, Line: 1}, "This file and %s would both become %s. Rename one.", other, name)
		}
		return id
	}
	l.copiedFrom[name] = file
	text := l.rewrite(file)
	var parents []string
	for _, parent := range l.contracts(file) {
		parents = append(parents, l.copy(parent))
	}
	if line := "---\ninherits: [" + strings.Join(parents, ", ") + "]\n"; len(parents) > 0 && section.FrontMatter(text) == "" {
		text = line + "---\n\n" + text
	} else if len(parents) > 0 {
		_, rest, _ := strings.Cut(text, "\n")
		text = line + rest
	}
	l.Files[name] = text
	return id
}

// contracts lists the files that a technique inherits from, the outermost first.
func (l *Library) contracts(file string) (files []string) {
	if _, kind, _ := split(file); kind != techniques {
		return nil
	}
	for folder := path.Dir(file); strings.Contains(folder, "/"); folder = path.Dir(folder) {
		if parent := path.Join(folder, contract); parent != file && l.isText(parent) {
			files = slices.Insert(files, 0, parent)
		} else if parent != file && parent == protocol && source.IsFile(l.folder, parent) {
			l.report.Lose(source.Place{File: parent, Line: 1}, "These rules are about calling workflow-server, so the techniques beside them no longer inherit them.")
		}
	}
	return files
}

// folderOf is where a workflow of that id is. Only the one being imported may be in a folder of another name.
func (l *Library) folderOf(id string) string {
	if id == l.id {
		return l.main
	}
	return id
}

// findTechnique resolves `op`, `group::op`, `workflow::group::op` or `workflow/op`. A bare
// name is first looked for in the group named after the activity.
func (l *Library) findTechnique(ref, folder, activity string) string {
	name := strings.ReplaceAll(ref, "::", "/")
	workflow, rest, qualified := strings.Cut(name, "/")
	var stems []string
	if !qualified && activity != "" {
		stems = append(stems, path.Join(folder, techniques, activity, name))
	}
	stems = append(stems, path.Join(folder, techniques, name), path.Join(l.main, techniques, name))
	if qualified {
		stems = append(stems, path.Join(l.folderOf(workflow), techniques, strings.TrimPrefix(rest, techniques+"/")))
	}
	for _, stem := range append(stems, path.Join(source.Shared, techniques, name)) {
		for _, file := range []string{stem + ".md", path.Join(stem, contract)} {
			if _, kind, _ := split(file); kind == techniques && ref != "" && l.isText(file) {
				return file
			}
		}
	}
	return ""
}

// findResource resolves `name` or `workflow/name`.
func (l *Library) findResource(ref, folder string) string {
	workflow, rest, _ := strings.Cut(ref, "/")
	for _, stem := range []string{path.Join(folder, resources, ref), path.Join(l.folderOf(workflow), resources, rest), path.Join(source.Shared, resources, ref)} {
		if l.isText(stem + ".md") {
			return stem + ".md"
		}
	}
	return ""
}
