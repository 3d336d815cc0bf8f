package scratch

import (
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/internal/lazyregexp"
)

// This file lets the copy reach the projects outside the repository that its manifests name by a
// relative path, as in "replace x => ../../x". The copy lies in as many nested folders as those paths
// climb, and the folders hold links to the projects.

var manifestNames = []string{"go.mod", "go.work", "Cargo.toml", "package.json", "pnpm-workspace.yaml", "pyproject.toml", "requirements.txt", "pom.xml", "settings.gradle", "settings.gradle.kts"}

// parentPath matches a path that starts with "..", also after a variable for the project's folder.
var parentPath = lazyregexp.New(`(?:[\s"':=>]|\}/)((?:\./)?\.\.(?:/[^\s"',;<)}\]]*)?)`)

// createRoot chooses and creates the copy's top folder, and the links around it.
func (c *Copy) createRoot() error {
	outside := c.outsidePaths()
	depth := 1
	for _, name := range outside {
		depth = max(depth, levelsUp(name))
	}
	// The depth never shrinks, since the base may need a link that the change no longer does.
	entries, _ := os.ReadDir(c.folder)
	for _, entry := range entries {
		depth = max(depth, depthOf(entry.Name()))
	}
	for _, entry := range entries {
		if old := depthOf(entry.Name()); old > 0 && old < depth {
			_ = removeAll(filepath.Join(c.folder, entry.Name())) // It only takes up room.
		}
	}
	top := filepath.Join(c.folder, topName(depth))
	// The folders keep their names, since some tools take a project's name from its folder.
	below, err := filepath.Rel(filepath.Join(c.checkout, strings.Repeat("../", depth)), c.checkout)
	if err != nil {
		return err
	}
	c.root = filepath.Join(top, below)
	if err := os.MkdirAll(top, 0o700); err != nil {
		return err
	}
	// No write through this can follow a link out of the folder.
	confined, err := os.OpenRoot(top)
	if err != nil {
		return err
	}
	defer confined.Close()
	if err := confined.MkdirAll(below, 0o700); err != nil {
		return err
	}
	for _, name := range outside {
		// This fails if the link is there already. Without a link, a run fails whatever the code, and proves nothing.
		_ = confined.Symlink(filepath.Join(c.checkout, name), filepath.Join(below, name))
	}
	return nil
}

// topName names the folder that holds a copy at some depth. Each depth has its own, so that a link
// never stands where another depth needs a folder.
func topName(depth int) string {
	if depth == 1 {
		return "copy"
	}
	return "copy" + strconv.Itoa(depth)
}

// depthOf is the inverse of [topName]. It returns 0 for any other name.
func depthOf(name string) int {
	suffix, found := strings.CutPrefix(name, "copy")
	if !found {
		return 0
	}
	depth, _ := strconv.Atoi(suffix)
	return max(depth, 1)
}

// levelsUp counts the ".." elements at the start of a clean path with slashes.
func levelsUp(name string) int {
	levels := 0
	for element := range strings.SplitSeq(name, "/") {
		if element != ".." {
			break
		}
		levels++
	}
	return levels
}

// outsidePaths returns what must be linked, by its path from the checkout. It also follows the
// manifests of the projects that it finds, since those can name further ones.
func (c *Copy) outsidePaths() []string {
	links := map[string]bool{}
	visited := map[string]bool{}
	pending := c.manifests()
	for len(pending) > 0 {
		manifest := pending[0]
		pending = pending[1:]
		text, _ := os.ReadFile(manifest)
		for _, match := range parentPath().FindAllSubmatch(text, -1) {
			target := filepath.Join(filepath.Dir(manifest), string(match[1]))
			name, err := filepath.Rel(c.checkout, target)
			if err != nil || filepath.IsLocal(name) || visited[target] {
				continue
			}
			visited[target] = true
			for _, link := range c.linksFor(filepath.ToSlash(name)) {
				links[link] = true
			}
			pending = append(pending, manifestsIn(target)...)
		}
	}
	return slices.Sorted(maps.Keys(links))
}

// linksFor returns the links that make a path outside the checkout resolve. That is its first element
// after the "..", or, for a project that holds the checkout, each of that project's entries.
func (c *Copy) linksFor(name string) (links []string) {
	ancestor := strings.Repeat("../", levelsUp(name))
	var entries []string
	if rest, found := strings.CutPrefix(name, ancestor); found {
		first, _, _ := strings.Cut(rest, "/")
		entries = append(entries, first)
	} else if folder := filepath.Join(c.checkout, name); len(manifestsIn(folder)) > 0 {
		listed, _ := os.ReadDir(folder)
		for _, entry := range listed {
			entries = append(entries, entry.Name())
		}
	}
	for _, entry := range entries {
		// Hidden files are repositories and secrets, and not projects.
		if !strings.HasPrefix(entry, ".") && exists(c.checkout, ancestor, entry) {
			links = append(links, ancestor+entry)
		}
	}
	return links
}

// manifests returns the paths of the checkout's manifests, apart from those of installed dependencies.
func (c *Copy) manifests() (paths []string) {
	add := func(name string) {
		isInstalled := strings.Contains(name, "node_modules/") || strings.Contains(name, "site-packages/")
		if !isInstalled && slices.Contains(manifestNames, path.Base(name)) {
			paths = append(paths, filepath.Join(c.checkout, name))
		}
	}
	for name := range c.checkoutFiles {
		add(c.prefix + name)
	}
	for name := range c.untracked {
		add(name)
	}
	return paths
}

func manifestsIn(folder string) (paths []string) {
	for _, name := range manifestNames {
		if exists(folder, name) {
			paths = append(paths, filepath.Join(folder, name))
		}
	}
	return paths
}
