package builtin

import (
	"context"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/enforcement/workspace/git"
	"github.com/lockstep/lockstep/internal/fspath"
	"github.com/lockstep/lockstep/session/connector"
)

// maxHooksPathBytes limits git's list of the values of core.hooksPath.
const maxHooksPathBytes = 64 << 10

// isGitFolder reports whether a folder holds a repository's own files, whatever its name. A submodule's .git may be a
// link to such a folder, or a file that names one.
func (r root) isGitFolder(name string) bool {
	return !slices.ContainsFunc([]string{"HEAD", "objects", "refs"}, func(entry string) bool {
		_, err := r.Lstat(path.Join(name, entry))
		return err != nil
	})
}

// isInGitFolder reports whether a path is, or lies within, a folder for which [root.isGitFolder] is true.
func (r root) isInGitFolder(name string) bool {
	return r.isGitFolder(name) || name != "." && r.isInGitFolder(path.Dir(name))
}

// requireNoHook refuses a file that git would run as a hook from outside its own folder: through a link, or core.hooksPath.
func (r root) requireNoHook(ctx context.Context, name string) error {
	repo, _, err := git.Find(ctx, r.Name())
	if err != nil {
		return nil //nolint:nilerr // without a repository, there are no hooks
	}
	folders := []string{filepath.Join(repo.CommonDir, "hooks")}
	configured, _, _ := git.Query(ctx, r.Name(), maxHooksPathBytes, "config", "-z", "--path", "--get-all", "core.hooksPath")
	for _, folder := range splitRecords(configured) {
		folder = fspath.Abs(repo.WorkTree, folder)
		// Husky's hooks are in .husky/_, and run the scripts in .husky.
		folders = append(folders, strings.TrimSuffix(folder, string(filepath.Separator)+"_"))
	}
	for _, folder := range folders {
		if !fspath.Contains(folder, r.Name()) && r.linksTo(folder, name) {
			return connector.Errorf(connector.Forbidden, "%.200q is among git's hooks, where no connector writes.", name)
		}
	}
	return nil
}
