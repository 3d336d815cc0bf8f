package changes

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/lockstep/lockstep/enforcement/workspace/tree"
)

// These limit the filtered files that are kept, since Git LFS may hold gigabytes.
const (
	maxFilteredFileBytes = 1 << 20
	maxFilteredBytes     = 64 << 20
)

// keepFiltered saves the files that git stores through a filter, as they are on the disk. Git's own
// version may be encrypted, and the base's tests would then fail for that reason alone.
func (s Store) keepFiltered(ctx context.Context, files map[string]tree.Blob) error {
	if !s.Trees.HasFilters() || len(files) == 0 {
		return nil
	}
	repo, prefix := s.Trees.Repository()
	var paths []string
	for path := range files {
		paths = append(paths, prefix+path)
	}
	slices.Sort(paths)
	filtered, err := repo.Filtered(ctx, paths)
	if err != nil {
		return err
	}
	kept := map[string]tree.Blob{}
	var total int64
	for _, inRepo := range filtered {
		path := inRepo[len(prefix):]
		info, err := os.Lstat(filepath.Join(s.Workspace, path))
		if err == nil && info.Size() <= maxFilteredFileBytes && total+info.Size() <= maxFilteredBytes {
			total += info.Size()
			kept[path] = files[path]
		}
	}
	return s.saveFiles(ctx, kept)
}
