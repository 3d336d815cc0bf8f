package tree

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/enforcement/workspace/git"
	"github.com/lockstep/lockstep/enforcement/workspace/gitrules"
)

// rules is all that is frozen when a session begins.
type rules struct {
	Dir    string
	Repo   git.Repo // zero outside git
	Prefix string   // Dir from the top of Repo: empty, or ending in a slash
	// Repos holds the workspace's own rules under "", and those of each nested
	// repository under its folder.
	Repos map[string]*repoRules
	// Lost is set where these are not the rules that the session began with.
	Lost bool
}

type repoRules struct {
	git.Settings
	Ignore     map[string]string // folder to the text of its .gitignore
	Attributes map[string]string // folder to the text of its .gitattributes
	Sparse     []string          // tracked, but rightly absent from the disk
}

func newRepoRules(s git.Settings) *repoRules {
	return &repoRules{Settings: s, Ignore: map[string]string{}, Attributes: map[string]string{}}
}

func (r *rules) inGit() bool { return r.Repo.GitDir != "" }

// digest leaves out where the workspace is, so that it survives a move.
func (r *rules) digest() string {
	e := newEncoder("rules", 0)
	(&rules{Prefix: r.Prefix, Repos: r.Repos, Lost: r.Lost}).encode(e)
	return fmt.Sprintf("%x", sha256.Sum256(e.data))
}

// Paths and rule files are bytes, which JSON would not keep as they are.
func (r *rules) encode(e *encoder) {
	e.fields(r.fields())
	e.count(len(r.Repos))
	for _, folder := range slices.Sorted(maps.Keys(r.Repos)) {
		repo := r.Repos[folder]
		e.text(folder)
		e.fields(repo.fields())
		e.list(repo.Filters)
		e.list(repo.Sparse)
		e.table(repo.Ignore)
		e.table(repo.Attributes)
	}
}

func decodeRules(d *decoder) *rules {
	r := &rules{Repos: map[string]*repoRules{}}
	d.fields(r.fields())
	for range d.length() {
		repo := &repoRules{}
		r.Repos[d.text()] = repo
		d.fields(repo.fields())
		repo.Filters, repo.Sparse, repo.Ignore, repo.Attributes = d.list(), d.list(), d.table(), d.table()
	}
	return r
}

func (r *rules) fields() ([]*string, []*bool) {
	return []*string{&r.Dir, &r.Prefix, &r.Repo.WorkTree, &r.Repo.GitDir, &r.Repo.CommonDir}, []*bool{&r.Repo.SHA256, &r.Lost}
}

func (r *repoRules) fields() ([]*string, []*bool) {
	return []*string{&r.UserIgnore, &r.UserAttributes, &r.InfoIgnore, &r.InfoAttributes},
		[]*bool{&r.AutoCRLF, &r.NoFileMode, &r.NoSymlinks, &r.IgnoreCase, &r.Precompose}
}

// markLost gives up the filters: nobody knows who configured them.
func (r *rules) markLost() {
	r.Lost = true
	for _, repo := range r.Repos {
		repo.Filters = nil
	}
}

func (r *repoRules) baseIgnore() *gitrules.Ignore {
	var none *gitrules.Ignore
	return none.With("", r.UserIgnore, r.IgnoreCase).With("", r.InfoIgnore, r.IgnoreCase)
}

func (r *repoRules) foldAttributes() gitrules.Attributes {
	files := []gitrules.AttributeFile{{Text: r.UserAttributes}}
	for _, folder := range slices.Sorted(maps.Keys(r.Attributes)) { // a folder sorts before those in it
		files = append(files, gitrules.AttributeFile{Folder: folder, Text: r.Attributes[folder]})
	}
	return gitrules.FoldAttributes(append(files, gitrules.AttributeFile{Text: r.InfoAttributes}))
}

// isToolFolder knows the folders that common tools make, with a .gitignore of
// "*" inside, the first time a check runs. Only there is a new rule honoured.
func isToolFolder(path string) bool {
	switch filepath.Base(path) {
	case ".pytest_cache", ".ruff_cache", ".mypy_cache", ".hypothesis", ".tox", ".nox", ".venv", "htmlcov":
		return slices.Contains(strings.Fields(readRuleFile(path+"/.gitignore")), "*")
	}
	return false
}
