// Package checkout finds the git worktree and the project that a folder belongs to, and the repository's other worktrees.
//
// Start at [Find] and [ProjectRoot]. Hooks call it before every tool, so it reads git's files itself. It must never
// start a process or write a file.
//
// This package is not part of the promised API.
package checkout

import (
	"iter"
	"os"
	"path/filepath"
	"strings"

	"github.com/lockstep/lockstep/enforcement/workspace/config"
	"github.com/lockstep/lockstep/internal/filekind"
	"github.com/lockstep/lockstep/internal/fspath"
)

// Checkout is one working tree of a repository. Its paths are absolute, and have no symbolic links.
type Checkout struct {
	// Top is the folder that holds .git.
	Top string
	// GitDir is this working tree's own folder in the repository, and CommonDir the one that all its worktrees share.
	GitDir, CommonDir string
}

// IsLinked reports whether "git worktree add" made the checkout.
func (c Checkout) IsLinked() bool { return c.GitDir != c.CommonDir }

// isSubmodule reports whether the checkout's repository is stored inside another one.
func (c Checkout) isSubmodule() bool {
	return !c.IsLinked() && strings.Contains(filepath.ToSlash(c.GitDir), "/modules/") && filepath.Dir(c.GitDir) != c.Top
}

// Find returns the innermost checkout that holds a path, which need not exist.
func Find(path string) (Checkout, bool) {
	for found := range enclosing(path) {
		return found, true
	}
	return Checkout{}, false
}

// enclosing yields the checkouts that hold a path, the innermost first.
func enclosing(path string) iter.Seq[Checkout] {
	return func(yield func(Checkout) bool) {
		for folder := range ancestors(fspath.Real(path)) {
			found, isTop := at(folder)
			if isTop && !yield(found) {
				return
			}
		}
	}
}

// ancestors yields an absolute path, and then each folder above it.
func ancestors(path string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for filepath.IsAbs(path) && yield(path) && path != filepath.Dir(path) {
			path = filepath.Dir(path)
		}
	}
}

// at returns the checkout whose top is a folder.
func at(folder string) (Checkout, bool) {
	dotGit := filepath.Join(folder, ".git")
	info, err := os.Stat(dotGit)
	if err != nil {
		return Checkout{}, false
	}
	if info.IsDir() {
		gitDir := fspath.Real(dotGit)
		return Checkout{Top: folder, GitDir: gitDir, CommonDir: gitDir}, true
	}
	gitDir := readPointer(dotGit, "gitdir: ")
	if gitDir == "" {
		return Checkout{}, false
	}
	found := Checkout{Top: folder, GitDir: gitDir, CommonDir: gitDir}
	if common := readPointer(filepath.Join(gitDir, "commondir"), ""); common != "" {
		found.CommonDir = common
	}
	return found, true
}

// readPointer returns the path that one of git's one-line files names after a prefix, or "".
func readPointer(file, prefix string) string {
	const maxBytes = 8 << 10
	if info, err := os.Stat(file); err != nil || !filekind.IsFile(info) || info.Size() > maxBytes {
		return ""
	}
	text, _ := os.ReadFile(file)
	path, hasPrefix := strings.CutPrefix(strings.TrimRight(string(text), "\r\n"), prefix)
	if !hasPrefix || path == "" {
		return ""
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(file), path)
	}
	return fspath.Real(filepath.Clean(path))
}

// Main returns the repository's first checkout. A bare repository has none.
func (c Checkout) Main() (Checkout, bool) {
	if !c.IsLinked() {
		return c, true
	}
	main, found := at(filepath.Dir(c.CommonDir))
	return main, found && main.GitDir == c.CommonDir
}

// Others returns the other checkouts of the same repository.
func (c Checkout) Others() []Checkout {
	var others []Checkout
	if main, found := c.Main(); found && main != c {
		others = append(others, main)
	}
	entries, _ := os.ReadDir(filepath.Join(c.CommonDir, "worktrees"))
	for _, entry := range entries {
		dotGit := readPointer(filepath.Join(c.CommonDir, "worktrees", entry.Name(), "gitdir"), "")
		if dotGit == "" {
			continue
		}
		if other, found := at(filepath.Dir(dotGit)); found && other.CommonDir == c.CommonDir && other != c {
			others = append(others, other)
		}
	}
	return others
}

// Counterpart is a workspace's folder in another checkout of its repository.
type Counterpart struct {
	Folder string
	// From is the workspace's own checkout, and To is the one that holds Folder.
	From, To Checkout
}

// CounterpartAt returns a workspace's counterpart, if path lies in another checkout of the workspace's repository.
func CounterpartAt(workspace, path string) (Counterpart, bool) {
	own, found := Find(workspace)
	if !found {
		return Counterpart{}, false
	}
	for other := range enclosing(path) {
		if other.CommonDir == own.CommonDir {
			return Counterpart{Folder: own.SameFolderIn(other, workspace), From: own, To: other}, other.Top != own.Top
		}
	}
	return Counterpart{}, false
}

// SameFolderIn returns the path that a folder of this checkout has in another.
func (c Checkout) SameFolderIn(other Checkout, folder string) string {
	relative, _ := fspath.Relative(c.Top, folder)
	return filepath.Join(other.Top, relative)
}

// ProjectRoot returns the nearest folder at or above a path that has a config or workflows of Lockstep's. The search
// goes on from a submodule to its superproject, and otherwise ends at the top of a checkout.
func ProjectRoot(path string) (root string, found bool) {
	for folder := range ancestors(fspath.Real(path)) {
		if exists(filepath.Join(folder, config.Path)) || exists(filepath.Join(folder, ".lockstep", "workflows")) {
			return folder, true
		}
		if top, isTop := at(folder); isTop && !top.isSubmodule() {
			break
		}
	}
	return "", false
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
