package tree

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/lockstep/lockstep/enforcement/workspace/git"
	"github.com/lockstep/lockstep/enforcement/workspace/gitrules"
)

// rules is everything that is frozen when a session begins.
type rules struct {
	Dir    string
	Repo   git.Repo // zero outside git
	Prefix string   // Dir from the top of Repo: empty, or ending in a slash
	// Repos holds the workspace's own rules under "", and those of each nested
	// repository under its folder.
	Repos map[string]*repoRules
	// Lost is true if these are not the rules that the session began with.
	Lost bool
}

// repoRules is the frozen rules of one repository.
type repoRules struct {
	git.Settings
	Ignore     map[string]string // folder to the text of its .gitignore
	Attributes map[string]string // folder to the text of its .gitattributes
	Sparse     []string          // the tracked paths that a sparse checkout leaves off the disk
}

func newRepoRules(s git.Settings) *repoRules {
	return &repoRules{Settings: s, Ignore: map[string]string{}, Attributes: map[string]string{}}
}

// addCommittedRuleFiles adds the .gitignore and .gitattributes files among files, as the repository stores them.
func (r *repoRules) addCommittedRuleFiles(ctx context.Context, repo git.Repo, files []git.File) {
	tables := map[string]map[string]string{".gitignore": r.Ignore, ".gitattributes": r.Attributes}
	paths := map[string][]string{}
	for _, f := range files {
		if tables[path.Base(f.Path)] != nil && f.Mode != modeSymlink {
			id := hex.EncodeToString([]byte(f.ID))
			paths[id] = append(paths[id], f.Path)
		}
	}
	if len(paths) == 0 {
		return
	}
	// A partial clone may lack the content. Like git, treat an unreadable file as empty.
	_ = repo.ReadObjects(ctx, slices.Collect(maps.Keys(paths)), gitrules.MaxFileBytes, func(id string, content []byte) error {
		for _, file := range paths[id] {
			folder, name := path.Split(file)
			tables[name][folder] = string(content)
		}
		return nil
	})
}

func (r *rules) inGit() bool { return r.Repo.GitDir != "" }

// innermostRepo returns the folder of the most deeply nested repository that contains a path, or "" for the workspace's own.
func (r *rules) innermostRepo(path string) string {
	innermost := ""
	for folder := range r.Repos {
		if len(folder) > len(innermost) && strings.HasPrefix(path, folder) {
			innermost = folder
		}
	}
	return innermost
}

// hashFiles sets the id of each file in one repository that no cache had an id for.
func (w *walk) hashFiles(r *repoWalk) error {
	if len(r.toHash) == 0 {
		return nil
	}
	hasCR := w.hashUnconverted(r)
	if err := context.Cause(w.ctx); err != nil || !w.rules.inGit() {
		return err
	}
	return w.hashConverted(r, hasCR)
}

// hashUnconverted hashes the pending files in parallel, as they are on disk. It
// reports, for each of them, whether it contains a carriage return.
func (w *walk) hashUnconverted(r *repoWalk) (hasCR []bool) {
	hasCR = make([]bool, len(r.toHash))
	var next atomic.Int64
	var readers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), len(r.toHash)) {
		readers.Go(func() {
			reader := blobReader{hash: newHash(w.rules.Repo.SHA256), buffer: make([]byte, 64<<10)}
			for w.ctx.Err() == nil {
				i := int(next.Add(1)) - 1
				if i >= len(r.toHash) {
					return
				}
				file := r.toHash[i]
				err := reader.read(w.ctx, r.top+file.path, file.entry.mode)
				if errors.Is(err, fs.ErrNotExist) {
					file.entry.mode = 0
				} else if err != nil {
					w.fail(fmt.Errorf("cannot hash the workspace: %w", err))
				}
				file.entry.id = string(reader.hash.Sum(nil))
				hasCR[i] = reader.hasCR
			}
		})
	}
	readers.Wait()
	return hasCR
}

// hashConverted has git hash the pending files again if an attribute or core.autocrlf may convert them.
func (w *walk) hashConverted(r *repoWalk, hasCR []bool) error {
	attributes := r.rules.mergeAttributes()
	convertsLineEnds := attributes.LineEnds || r.rules.AutoCRLF
	var paths []string
	for i, file := range r.toHash {
		isRegular := file.entry.mode == modeFile || file.entry.mode == modeExecutable
		if isRegular && (attributes.Rewrites || convertsLineEnds && hasCR[i]) {
			paths = append(paths, file.path)
		}
	}
	if len(paths) == 0 {
		return nil
	}
	converted, err := r.repo.HashConverted(w.ctx, r.rules.Settings, attributes.Text, r.index(), paths)
	for _, file := range r.toHash {
		if f, ok := converted.Lookup(file.path); ok {
			file.entry.id = f.ID
		}
	}
	return err
}

// digest identifies the rules. It leaves out the workspace's location, so that it survives a move.
func (r *rules) digest() string {
	e := newEncoder("rules", 0)
	(&rules{Prefix: r.Prefix, Repos: r.Repos, Lost: r.Lost}).encode(e)
	return fmt.Sprintf("%x", sha256.Sum256(e.data))
}

// encode writes the rules in a binary form, since JSON would alter paths and rule files that are not
// valid UTF-8.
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
		folder := d.text()
		r.Repos[folder] = repo
		d.fields(repo.fields())
		repo.Filters = d.list()
		repo.Sparse = d.list()
		repo.Ignore = d.table()
		repo.Attributes = d.table()
	}
	return r
}

// fields returns the strings and flags that are stored, in their stored order.
func (r *rules) fields() ([]*string, []*bool) {
	return []*string{&r.Dir, &r.Prefix, &r.Repo.WorkTree, &r.Repo.GitDir, &r.Repo.CommonDir}, []*bool{&r.Repo.SHA256, &r.Lost}
}

func (r *repoRules) fields() ([]*string, []*bool) {
	return []*string{&r.UserIgnore, &r.UserAttributes, &r.InfoIgnore, &r.InfoAttributes},
		[]*bool{&r.AutoCRLF, &r.NoFileMode, &r.NoSymlinks, &r.IgnoreCase, &r.Precompose}
}

// markLost marks the rules as lost and drops the filters, since the agent may have configured them.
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

func (r *repoRules) mergeAttributes() gitrules.Attributes {
	files := []gitrules.AttributeFile{{Text: r.UserAttributes}}
	for _, folder := range slices.Sorted(maps.Keys(r.Attributes)) { // a folder sorts before those in it
		files = append(files, gitrules.AttributeFile{Folder: folder, Text: r.Attributes[folder]})
	}
	return gitrules.MergeAttributes(append(files, gitrules.AttributeFile{Text: r.InfoAttributes}))
}

// isToolFolder reports whether a folder is one that a common tool creates, with a .gitignore of "*"
// inside, when a check first runs. This is the only kind of new ignore rule that is honoured.
func isToolFolder(path string) bool {
	switch filepath.Base(path) {
	case ".pytest_cache", ".ruff_cache", ".mypy_cache", ".hypothesis", ".tox", ".nox", ".venv", "htmlcov":
		return slices.Contains(strings.Fields(readRuleFile(path+"/.gitignore")), "*")
	}
	return false
}
