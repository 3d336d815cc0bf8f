package builtin

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/lockstep/lockstep/enforcement/workspace/config"
	"github.com/lockstep/lockstep/enforcement/workspace/git"
	"github.com/lockstep/lockstep/enforcement/workspace/gitrules"
	"github.com/lockstep/lockstep/internal/filekind"
	"github.com/lockstep/lockstep/session/connector"
)

const (
	ignoreFile = ".gitignore"
	// notesFolder holds what coding agents write for later activities, so a workflow may read it even if git ignores it.
	notesFolder = ".lockstep/notes"
)

// ignoredFiles tells, for one call, which paths git ignores and the config does not allow. Such files hold a
// developer's secrets, as .env does, and installed programs, as node_modules does.
//
// It applies the rules itself, since git answers only for one repository, and not for a submodule or a folder without one.
type ignoredFiles struct {
	ctx       context.Context
	workspace string
	allowed   []string
	// folders holds the folders that have been looked at, by their path in the workspace.
	folders map[string]ruledFolder
	// err is the first failure to read a repository. After one, nothing can be said to be safe.
	err error
}

// ruledFolder is a folder with the ignore rules that apply inside it.
type ruledFolder struct {
	rules *gitrules.Ignore
	// prefix is the folder's path in its repository: empty, or ending in a slash.
	prefix    string
	foldCase  bool
	isIgnored bool
	// tracked returns the repository's index. It is nil outside a repository.
	tracked func() git.Index
}

func newIgnoredFiles(ctx context.Context, call connector.Call) *ignoredFiles {
	f := &ignoredFiles{ctx: ctx, workspace: call.Workspace, allowed: append([]string{notesFolder}, call.Config.AllowIgnored...)}
	f.folders = map[string]ruledFolder{".": f.topFolder()}
	return f
}

// topFolder returns the workspace's own folder, with the rules of the folders above it in its repository.
func (f *ignoredFiles) topFolder() ruledFolder {
	alone := ruledFolder{foldCase: runtime.GOOS != "linux"}.withRulesOf(f.workspace)
	repo, prefix, err := git.Find(f.ctx, f.workspace)
	if err != nil {
		return alone
	}
	folder := f.repositoryFolder(repo)
	for name := range strings.FieldsFuncSeq(prefix, func(r rune) bool { return r == '/' }) {
		folder = folder.child(name, filepath.Join(repo.WorkTree, folder.prefix, name))
	}
	if folder.isIgnored { // The workspace is no part of that repository, which may be one for the user's home.
		return alone
	}
	return folder
}

func (f *ignoredFiles) repositoryFolder(repo git.Repo) ruledFolder {
	settings, err := repo.Settings(f.ctx)
	if err != nil {
		f.err = err
	}
	folder := ruledFolder{foldCase: settings.IgnoreCase}
	folder.rules = folder.rules.With("", settings.UserIgnore, folder.foldCase).With("", settings.InfoIgnore, folder.foldCase)
	folder.tracked = sync.OnceValue(func() git.Index {
		listing, _ := repo.ListIndex(f.ctx, "") // Without it, a tracked file that a rule matches counts as ignored.
		return git.ParseIndex(listing)
	})
	return folder.withRulesOf(repo.WorkTree)
}

// withRulesOf adds the rules of the ignore file in dir. As in git, a link does not count as one.
func (d ruledFolder) withRulesOf(dir string) ruledFolder {
	file := filepath.Join(dir, ignoreFile)
	if info, err := os.Lstat(file); err == nil && filekind.IsFile(info) && info.Size() <= gitrules.MaxFileBytes {
		text, _ := os.ReadFile(file) // git too goes on without a file that it cannot read
		d.rules = d.rules.With(d.prefix, string(text), d.foldCase)
	}
	return d
}

// child returns the subfolder of that name, which is at dir on the disk.
func (d ruledFolder) child(name, dir string) ruledFolder {
	d.isIgnored = d.isIgnored || d.rules.Ignores(d.prefix+name, true)
	d.prefix += name + "/"
	return d.withRulesOf(dir)
}

// ignores reports whether git ignores an entry of the folder. It never ignores what it tracks.
func (d ruledFolder) ignores(name string, isFolder bool) bool {
	name = d.prefix + name
	if !d.isIgnored && !d.rules.Ignores(name, isFolder) {
		return false
	}
	if d.tracked == nil {
		return true
	}
	_, isTracked := d.tracked().Lookup(name)
	return !isTracked && !(isFolder && d.tracked().HasPrefix(name+"/"))
}

func (f *ignoredFiles) folder(name string) ruledFolder {
	folder, isKnown := f.folders[name]
	if isKnown {
		return folder
	}
	dir := filepath.Join(f.workspace, name)
	parent := f.folder(path.Dir(name))
	folder = parent.child(path.Base(name), dir)
	if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil && !parent.ignores(path.Base(name), true) {
		if repo, err := git.Nested(f.ctx, dir); err == nil {
			folder = f.repositoryFolder(repo)
		}
	}
	f.folders[name] = folder
	return folder
}

// excludes reports whether connectors must keep away from a path in the workspace, which has no link in it.
func (f *ignoredFiles) excludes(name string, isFolder bool) bool {
	if name == "." {
		return false
	}
	isIgnored := f.folder(path.Dir(name)).ignores(path.Base(name), isFolder)
	return f.err != nil || isIgnored && !slices.ContainsFunc(f.allowed, func(glob string) bool { return allows(glob, name, isFolder) })
}

// allows reports whether a glob matches a path or a folder above it. It also allows a folder that could hold a match.
func allows(glob, name string, isFolder bool) bool {
	if doublestar.MatchUnvalidated(glob, name) || doublestar.MatchUnvalidated(glob+"/**", name) {
		return true
	}
	for glob = path.Dir(glob); isFolder && glob != "."; glob = path.Dir(glob) {
		if doublestar.MatchUnvalidated(glob, name) {
			return true
		}
	}
	return false
}

// requireAllowed refuses a path that [ignoredFiles.excludes].
func (f *ignoredFiles) requireAllowed(name string, isFolder bool) error {
	isExcluded := f.excludes(name, isFolder)
	switch {
	case f.err != nil:
		return connector.Errorf(connector.Failed, "Git cannot say which files it ignores, so none is used: %.400v.", f.err)
	case isExcluded:
		return connector.Errorf(connector.Forbidden, "Git ignores %.200q, and such a file may hold secrets. To allow it, a person lists it under fs.allow_ignored in %s, and runs `lockstep trust`.",
			name, config.Path)
	}
	return nil
}

// requireRulesKept refuses a new text for an ignore file that could bring an ignored file within reach.
func (r root) requireRulesKept(name, text string) error {
	if !isSpellingOf(path.Base(name), ignoreFile) {
		return nil
	}
	old, _ := r.ReadFile(name) // A new file has no rules to keep.
	kept := strings.TrimRight(string(old), "\r\n")
	added, keepsOld := strings.CutPrefix(strings.TrimPrefix(text, "\ufeff"), strings.TrimPrefix(kept, "\ufeff"))
	startsOnNewLine := kept == "" || added == "" || strings.HasPrefix(strings.TrimPrefix(added, "\r"), "\n")
	if keepsOld && startsOnNewLine && !strings.Contains("\n"+added, "\n!") {
		return nil
	}
	return connector.Errorf(connector.Forbidden, "A connector may only add rules to the end of %.200q, and none that starts with \"!\": any other edit could expose an ignored file.", name)
}
