// Package techniques finds the techniques and resources that a workflow of m2ux/workflow-server
// refers to, and copies them with their links turned into ids. It never rewords them.
//
// Start with [Library]. links.go rewrites the links, and technique.go reads the variables that a
// technique declares.
//
// This package is not part of the promised API.
package techniques

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/workflows/importer/source"
	"github.com/lockstep/lockstep/workflows/section"
)

const (
	techniquesFolder = "techniques"
	resourcesFolder  = "resources"
	// contractFile is the file whose inputs, outputs and rules hold for all techniques in its folder and below.
	contractFile = "TECHNIQUE.md"
	// engineTechniques is the folder of the techniques with which workflow-server runs a workflow.
	engineTechniques = source.Shared + "/" + techniquesFolder + "/workflow-engine/"
	// protocolFile tells an agent how to call workflow-server. If it were inherited, it would
	// mislead an agent that calls Lockstep.
	protocolFile = engineTechniques + contractFile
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

// New prepares to import the workflow in the folder main. Its files keep their ids. Those of
// another workflow get its name as a prefix.
func New(folder fs.FS, main, id string, report *source.Report) *Library {
	return &Library{
		Files:      map[string]string{},
		report:     report,
		folder:     folder,
		main:       main,
		id:         id,
		originals:  map[string]string{},
		copiedFrom: map[string]string{},
	}
}

// CopyAll copies all the techniques and resources of the workflow being imported. It reports a loss
// for each other file, unless isRead says that the importer has read it.
func (l *Library) CopyAll(isRead func(file string) bool) { l.copyFolder(l.main, isRead) }

// copyFolder is [Library.CopyAll] for one folder. It skips hidden files and folders.
func (l *Library) copyFolder(folder string, isRead func(file string) bool) {
	_ = fs.WalkDir(l.folder, folder, func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			l.report.AddLoss(source.Place{File: file, Line: 1}, "This cannot be read, and was not copied: %v.", err)
		case file != l.main && strings.HasPrefix(entry.Name(), ".") && entry.IsDir():
			return fs.SkipDir
		case entry.IsDir() || strings.HasPrefix(entry.Name(), ".") || isRead(file):
		case l.isTechniqueOrResource(file):
			l.copy(file)
		case path.Dir(file) == l.main && l.isFolder(file): // a symbolic link; deeper ones are not followed, so there can be no cycle
			l.copyFolder(file, isRead)
		default:
			l.report.AddLoss(source.Place{File: file, Line: 1}, "The file is not a technique or resource in Markdown, and was not copied.")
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

// isTechniqueOrResource reports whether a file is a technique or a resource that may be copied.
func (l *Library) isTechniqueOrResource(file string) bool {
	_, kind, rest := split(file)
	return (file != protocolFile || l.main == source.Shared) && path.Ext(file) == ".md" && (kind == resourcesFolder || kind == techniquesFolder && rest != "README.md") && source.IsFile(l.folder, file)
}

// original returns a file's text before rewriting. It reads each file once.
func (l *Library) original(file string) string {
	text, known := l.originals[file]
	if !known {
		text, _ = source.ReadFile(l.folder, file, l.report)
		l.originals[file] = text
	}
	return text
}

// copy adds a file to the result, with all that it links to or inherits from, and returns its id
// there.
func (l *Library) copy(file string) string {
	workflow, kind, rest := split(file)
	id := strings.TrimSuffix(rest, ".md")
	if workflow != l.main {
		id = workflow + "/" + id
	}
	name := kind + "/" + id + ".md"
	if other := l.copiedFrom[name]; other != "" {
		if other != file {
			l.report.AddError(source.Place{File: file, Line: 1}, "This file and %s would both become %s. Rename one.", other, name)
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
	if _, kind, _ := split(file); kind != techniquesFolder {
		return nil
	}
	for folder := path.Dir(file); strings.Contains(folder, "/"); folder = path.Dir(folder) {
		if parent := path.Join(folder, contractFile); parent != file && l.isTechniqueOrResource(parent) {
			files = slices.Insert(files, 0, parent)
		} else if parent != file && parent == protocolFile && source.IsFile(l.folder, parent) {
			l.report.AddLoss(source.Place{File: parent, Line: 1}, "These rules are about calling workflow-server, so the techniques beside them no longer inherit them.")
		}
	}
	return files
}

// folderOf returns the folder of the workflow with that id. Only the workflow being imported may be
// in a folder of another name.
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
		stems = append(stems, path.Join(folder, techniquesFolder, activity, name))
	}
	stems = append(stems, path.Join(folder, techniquesFolder, name), path.Join(l.main, techniquesFolder, name))
	if qualified {
		stems = append(stems, path.Join(l.folderOf(workflow), techniquesFolder, strings.TrimPrefix(rest, techniquesFolder+"/")))
	}
	for _, stem := range append(stems, path.Join(source.Shared, techniquesFolder, name)) {
		for _, file := range []string{stem + ".md", path.Join(stem, contractFile)} {
			if _, kind, _ := split(file); kind == techniquesFolder && ref != "" && l.isTechniqueOrResource(file) {
				return file
			}
		}
	}
	return ""
}

// findResource resolves `name` or `workflow/name`.
func (l *Library) findResource(ref, folder string) string {
	workflow, rest, _ := strings.Cut(ref, "/")
	for _, stem := range []string{path.Join(folder, resourcesFolder, ref), path.Join(l.folderOf(workflow), resourcesFolder, rest), path.Join(source.Shared, resourcesFolder, ref)} {
		if l.isTechniqueOrResource(stem + ".md") {
			return stem + ".md"
		}
	}
	return ""
}
