package detect

import (
	"context"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/enforcement/workspace/git"
	"github.com/lockstep/lockstep/internal/filekind"
	"github.com/lockstep/lockstep/internal/fspath"
	"github.com/lockstep/lockstep/internal/textfile"
	"github.com/lockstep/lockstep/internal/textio"
)

const (
	maxDepth     = 4
	maxFolders   = 20_000
	maxFileBytes = 1 << 20
)

// tree is a workspace, and the PATH on which its commands find their programs.
type tree struct {
	root     string
	path     string
	folders  map[string]*folder
	projects []*folder
	notes    []string
}

// folder is a folder of the workspace.
type folder struct {
	tree *tree
	dir  string       // The slash-separated path from the workspace, or "" for the workspace itself.
	node *nodePackage // Nil until nodePackage has read it.
}

func (t *tree) folder(dir string) *folder {
	if dir == "." {
		dir = ""
	}
	if t.folders[dir] == nil {
		t.folders[dir] = &folder{tree: t, dir: dir}
	}
	return t.folders[dir]
}

// isAuxiliaryFolder reports whether a folder's name suggests examples, fixtures, build output or third-party code.
func isAuxiliaryFolder(name string) bool {
	name = strings.ToLower(name)
	if strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_") {
		return true
	}
	// These words also mark a folder as part of a longer name, as in example-app.
	words := strings.FieldsFunc(name, func(r rune) bool { return r == '-' || r == '_' || r == '.' })
	nameParts := strings.Fields("example examples fixture fixtures playground playgrounds testdata vendored e2e")
	fullNames := strings.Fields(`node_modules bower_components vendor third_party third-party thirdparty 3rdparty external extern deps
		sample samples demo demos template templates test tests spec bench benches benchmark benchmarks fuzz
		doc docs build dist out target venv site-packages tmp`)
	return slices.Contains(fullNames, name) || slices.ContainsFunc(words, func(word string) bool { return slices.Contains(nameParts, word) })
}

func manifests() []string {
	return slices.Concat(pythonManifests(), gradleManifests(), []string{"go.mod", "Cargo.toml", "pom.xml", "package.json"})
}

// findProjects lists the top folder and each folder below it that has a manifest, outer ones first. It skips
// ignored folders and nested repositories.
func (t *tree) findProjects(ctx context.Context) []*folder {
	// Outside a repository this fails, and nothing is ignored.
	listed, _, _ := git.Query(ctx, t.root, 4*maxFileBytes, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
	ignored := map[string]bool{}
	for name := range strings.SplitSeq(listed, "\x00") {
		ignored[strings.TrimSuffix(name, "/")] = true
	}
	queue := []*folder{t.folder("")}
	var found []*folder
	for i := 0; i < min(len(queue), maxFolders); i++ {
		at := queue[i]
		entries, _ := os.ReadDir(at.file("")) // A folder that cannot be read counts as empty.
		has := func(patterns ...string) bool {
			return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return matchesAny(patterns, entry.Name()) })
		}
		if i > 0 && has(".git", "pyvenv.cfg") {
			continue
		}
		if i == 0 || has(manifests()...) {
			found = append(found, at)
		}
		for _, entry := range entries {
			dir := path.Join(at.dir, entry.Name())
			if entry.IsDir() && !isAuxiliaryFolder(entry.Name()) && !ignored[dir] && strings.Count(dir, "/") < maxDepth {
				queue = append(queue, t.folder(dir))
			}
		}
	}
	return inDependencyOrder(found)
}

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, name)
		return matched
	})
}

// contains reports whether inner is below this folder.
func (f *folder) contains(inner *folder) bool {
	return f != inner && (f.dir == "" || strings.HasPrefix(inner.dir, f.dir+"/"))
}

// selfAndAncestors lists the folder and its parents, up to the top of the workspace.
func (f *folder) selfAndAncestors() []*folder {
	if f.dir == "" {
		return []*folder{f}
	}
	return append([]*folder{f}, f.tree.folder(path.Dir(f.dir)).selfAndAncestors()...)
}

// resolve returns the folder that a relative path leads to, or nil if that is not a folder of the workspace.
func (f *folder) resolve(relative string) *folder {
	dir := path.Join(f.dir, relative)
	info, err := os.Stat(f.file(relative))
	if path.IsAbs(relative) || !fs.ValidPath(dir) || err != nil || !info.IsDir() {
		return nil
	}
	return f.tree.folder(dir)
}

func (f *folder) file(name string) string { return filepath.Join(f.tree.root, f.dir, name) }

func (f *folder) glob(patterns ...string) (names []string) {
	for _, pattern := range patterns {
		found, _ := fs.Glob(os.DirFS(f.file("")), pattern)
		names = append(names, found...)
	}
	return names
}

func (f *folder) has(patterns ...string) bool { return len(f.glob(patterns...)) > 0 }

// read returns the text of a regular file, or "" if it cannot be read.
func (f *folder) read(name string) string {
	info, err := os.Stat(f.file(name))
	if err != nil || !filekind.IsFile(info) {
		return ""
	}
	data, _ := textfile.ReadBytes(f.file(name), maxFileBytes)
	text, err := textio.Decode(data)
	if err != nil {
		text = data // Only ASCII words are searched for, so text in another encoding still works.
	}
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

// text concatenates the matching files that can be read.
func (f *folder) text(patterns ...string) string {
	var all []string
	for _, name := range f.glob(patterns...) {
		all = append(all, f.read(name))
	}
	return strings.Join(all, "\n")
}

// canRun reports whether a path relative to the folder names an executable.
func (f *folder) canRun(name string) bool {
	_, err := exec.LookPath(fspath.Abs(f.file(""), name))
	return err == nil
}

func (t *tree) isInstalled(program string) bool { return fspath.LookPath(program, t.path, "") != "" }

func matches(pattern, text string) bool { return regexp.MustCompile(pattern).MatchString(text) }
