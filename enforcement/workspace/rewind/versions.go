package rewind

import (
	"context"
	"fmt"
	"os"

	"github.com/lockstep/lockstep/enforcement/workspace/changes"
	"github.com/lockstep/lockstep/enforcement/workspace/git"
)

// OldVersions returns the old version of each changed file, as it was on the disk. It leaves out submodules' commits.
func OldVersions(ctx context.Context, store changes.Store, entries []changes.Entry) ([]File, error) {
	repo, prefix, err := git.Find(ctx, store.Workspace)
	isInGit := err == nil
	var files []File
	for _, entry := range entries {
		if entry.Old.IsSubmodule() || entry.New.IsSubmodule() {
			continue
		}
		file := File{Path: entry.Path}
		if entry.Old.ID == "" {
			files = append(files, file)
			continue
		}
		file.Kind = Regular
		file.Executable = entry.Old.IsExecutable()
		if entry.Old.IsLink() {
			file.Kind = Link
		}
		// The store may hold what git stores, which lacks the checkout's line endings, or is an LFS pointer.
		found := false
		if isInGit && file.Kind == Regular {
			file.Content, found, err = repo.CheckedOutContent(ctx, prefix+entry.Path, entry.Old.ID)
			if err != nil {
				return nil, err
			}
		}
		if !found {
			file.Content, err = os.ReadFile(store.Path(entry.Old))
			if err != nil {
				return nil, fmt.Errorf("the earlier content of %s is neither in git nor in Lockstep's home, so nothing was changed", entry.Path)
			}
		}
		files = append(files, file)
	}
	return files, nil
}
