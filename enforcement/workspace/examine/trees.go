package examine

import (
	"bytes"
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/enforcement/source"
	"github.com/lockstep/lockstep/enforcement/testresults"
	"github.com/lockstep/lockstep/enforcement/workspace/changes"
	"github.com/lockstep/lockstep/enforcement/workspace/scratch"
	"github.com/lockstep/lockstep/enforcement/workspace/tree"
)

// trees are those that an examination runs commands on.
type trees struct {
	base, changed scratch.Tree
	// oldTests is the new code with the base's tests and harness, and newTests the base's code with the new ones.
	oldTests, newTests scratch.Tree
	// oldHarness is the change with only the base's harness put back.
	oldHarness scratch.Tree
}

func (e *examination) newTrees(entries []changes.Entry) (trees, error) {
	changed, err := e.Store.Trees.Files(e.ctx, e.Tree)
	if err != nil {
		return trees{}, err
	}
	mix := func(content func(source.File) []byte) scratch.Tree {
		tree := scratch.Tree{Files: maps.Clone(changed), Overrides: map[string][]byte{}}
		for i, file := range e.files {
			setVersion(tree, entries[i], file, content(file))
		}
		return tree
	}
	return trees{
		changed:  scratch.Tree{Files: changed},
		base:     revert(changed, entries),
		oldTests: mix(func(f source.File) []byte { return source.Mix(f, true) }),
		newTests: mix(func(f source.File) []byte { return source.Mix(f, false) }),
		oldHarness: mix(func(f source.File) []byte {
			if slices.Contains(e.analysis.Harness, f.Path) {
				return source.Mix(f, true)
			}
			return f.New
		}),
	}, nil
}

// revert returns the changed tree with the entries undone, which is the base.
func revert(changed map[string]tree.Blob, entries []changes.Entry) scratch.Tree {
	files := maps.Clone(changed)
	for _, entry := range entries {
		if entry.Old.ID == "" {
			delete(files, entry.Path)
		} else {
			files[entry.Path] = entry.Old
		}
	}
	return scratch.Tree{Files: files}
}

// setVersion puts a file's content into a tree. If that is the old or the new version, it refers to
// the blob, which also works for a link or a file that was too large to read.
func setVersion(tree scratch.Tree, entry changes.Entry, file source.File, content []byte) {
	switch {
	case content == nil:
		delete(tree.Files, entry.Path)
	case file.New != nil && bytes.Equal(content, file.New):
	case file.Old != nil && bytes.Equal(content, file.Old):
		tree.Files[entry.Path] = entry.Old
	default:
		tree.Overrides[entry.Path] = content
	}
}

var manifests = []string{"go.mod", "package.json", "pyproject.toml", "setup.py", "Cargo.toml", "pom.xml", "build.gradle", "build.gradle.kts"}

// projectsOf lists the projects that the change edits, and those of some tests of a command.
func (e *examination) projectsOf(commandDir string, tests []testresults.Test) (projects []string) {
	for _, file := range e.files {
		if file.Role == source.Code {
			projects = append(projects, e.projectOf(file.Path))
		}
	}
	for _, test := range tests {
		projects = append(projects, e.projectOf(path.Join(cmp.Or(test.Path, commandDir), "file")))
	}
	slices.Sort(projects)
	return slices.Compact(projects)
}

// corrupted returns the changed tree with the code of some projects made unparsable. Tests that still
// pass on it do not run the copy's code.
func (e *examination) corrupted(projects []string) scratch.Tree {
	garbage := []byte(")( ruined on purpose \x00\n")
	tree := scratch.Tree{Files: e.trees.changed.Files, Overrides: map[string][]byte{}}
	changed := map[string]bool{}
	for _, file := range e.files {
		changed[file.Path] = true
	}
	var candidates []string
	for name := range tree.Files {
		inProject := slices.ContainsFunc(projects, func(project string) bool { return strings.HasPrefix(name, project) })
		if changed[name] || inProject && isProgram(name) {
			candidates = append(candidates, name)
		}
	}
	for name, role := range changes.Roles(candidates, e.Config) {
		if role == source.Code {
			tree.Overrides[name] = garbage
		}
	}
	return tree
}

// projectOf is the nearest folder above a file that has a manifest: empty, or ending in a slash.
func (e *examination) projectOf(file string) string {
	for folder := path.Dir(file); folder != "."; folder = path.Dir(folder) {
		for _, manifest := range manifests {
			if _, found := e.trees.changed.Files[folder+"/"+manifest]; found {
				return folder + "/"
			}
		}
	}
	return ""
}
