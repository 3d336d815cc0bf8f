package scratch

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/filekind"
	"github.com/lockstep/lockstep/internal/filestamp"
	"github.com/lockstep/lockstep/internal/fspath"
)

// Limits on the untracked files that are copied, installed dependencies apart. A test that
// needs one that was left out fails in the copy whatever the code, and so proves nothing.
const (
	maxUntrackedFileBytes = 256 << 20
	maxUntrackedBytes     = 2 << 30
	maxUntrackedFiles     = 200_000
)

// listUntracked finds the checkout's files that no tree has. It lists the checkout before it hashes it
// again, so that a file which the agent adds meanwhile is not mistaken for an ignored one.
func (c *Copy) listUntracked(ctx context.Context) error {
	tracked, err := c.store.CurrentFiles(ctx)
	if err != nil {
		return err
	}
	l := lister{copy: c, ctx: ctx, found: map[string]fileSpec{}, trackedFolders: map[string]bool{}}
	for name := range tracked {
		addFolders(l.trackedFolders, c.prefix+name)
	}
	// The workspace comes first, in case the rest of a large repository exceeds the limits.
	l.list(strings.TrimSuffix(c.prefix, "/"), false)
	if c.prefix != "" {
		l.list("", false)
	}
	c.checkoutFiles, err = c.store.CurrentFiles(ctx)
	if err != nil {
		return err
	}
	for name := range c.checkoutFiles {
		delete(l.found, c.prefix+name)
	}
	for name := range tracked {
		delete(l.found, c.prefix+name)
	}
	c.untracked = l.found
	return ctx.Err()
}

// addFolders adds every folder above a file.
func addFolders(folders map[string]bool, file string) {
	for folder := path.Dir(file); folder != "." && !folders[folder]; folder = path.Dir(folder) {
		folders[folder] = true
	}
}

// lister walks the checkout and collects the files to copy, within the limits.
type lister struct {
	copy           *Copy
	ctx            context.Context
	trackedFolders map[string]bool
	found          map[string]fileSpec
	bytes, files   int64
}

func (l *lister) list(folder string, inDependencies bool) {
	dir := filepath.Join(l.copy.checkout, folder)
	entries, err := os.ReadDir(dir)
	if err != nil || l.ctx.Err() != nil {
		return
	}
	if len(entries) == 0 && folder != "" {
		l.found[folder] = fileSpec{mode: fs.ModeDir}
	}
	repo, _ := l.copy.store.Trees.Repository()
	for _, entry := range entries {
		name := path.Join(folder, entry.Name())
		source := filepath.Join(dir, entry.Name())
		switch {
		case entry.Name() == ".git" || name+"/" == l.copy.prefix:
		case l.trackedFolders[name] && isJunction(source): // The tree holds the files behind it.
			l.list(name, false)
		case !entry.IsDir():
			l.addFile(name, source, entry, inDependencies)
		case inDependencies:
			if !isCacheOfDependencies(name) {
				l.list(name, true)
			}
		case l.trackedFolders[name]:
			l.list(name, false)
		case holdsDependencies(source):
			l.list(name, true)
		case !isBuildCache(source) && !isRebuiltEachTime(source) && !repo.HasWorktreeAt(source) && !fspath.Contains(source, l.copy.folder):
			l.list(name, false)
		}
	}
}

func (l *lister) addFile(name, source string, entry fs.DirEntry, inDependencies bool) {
	info, err := entry.Info()
	if err != nil || !filekind.IsFile(info) && !filekind.IsLink(entry) {
		return
	}
	mode := info.Mode() &^ fs.ModeIrregular
	if filekind.IsJunction(info) { // Package managers link folders with these on Windows.
		mode |= fs.ModeSymlink
	}
	if !inDependencies {
		if info.Size() > maxUntrackedFileBytes || l.bytes+info.Size() > maxUntrackedBytes || l.files == maxUntrackedFiles {
			return
		}
		l.bytes += info.Size()
		l.files++
	}
	l.found[name] = fileSpec{version: fmt.Sprint(filestamp.Of(info, nil)), mode: mode, source: source,
		relocate: inDependencies && containsAbsolutePath(name)}
}

func isJunction(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && filekind.IsJunction(info)
}

func exists(elements ...string) bool {
	_, err := os.Lstat(filepath.Join(elements...))
	return err == nil
}

// holdsDependencies recognises node_modules, a virtualenv and a conda environment.
func holdsDependencies(dir string) bool {
	return filepath.Base(dir) == "node_modules" || exists(dir, "pyvenv.cfg") || exists(dir, "conda-meta")
}

func isCacheOfDependencies(name string) bool {
	return path.Base(path.Dir(name)) == "node_modules" && slices.Contains([]string{".cache", ".vite", ".vite-temp"}, path.Base(name))
}

// isBuildCache recognises a folder that a tool keeps up to date by itself. The copy keeps its own.
func isBuildCache(dir string) bool {
	switch filepath.Base(dir) {
	case ".gradle", ".turbo", ".nx", ".next":
		return true
	case "build":
		return exists(dir, "..", "build.gradle") || exists(dir, "..", "build.gradle.kts")
	}
	return exists(dir, "CACHEDIR.TAG") && !holdsDependencies(dir)
}

// isRebuiltEachTime recognises output that its tool may go on using after the sources have changed.
func isRebuiltEachTime(dir string) bool {
	name := filepath.Base(dir)
	return name == "__pycache__" || name == "target" && exists(dir, "..", "pom.xml")
}

// containsAbsolutePath recognises the installed files that hold the checkout's absolute path: launchers and editable installs.
func containsAbsolutePath(name string) bool {
	folder := path.Base(path.Dir(name))
	base := path.Base(name)
	return folder == "bin" || folder == ".bin" || base == "pyvenv.cfg" || strings.HasPrefix(base, "__editable__") ||
		slices.Contains([]string{".pth", ".egg-link"}, path.Ext(base))
}
