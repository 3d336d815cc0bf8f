package changes

import (
	"context"
	"os"

	"github.com/lockstep/lockstep/enforcement/workspace/tree"
	"github.com/lockstep/lockstep/internal/atomicfile"
)

// Import makes an earlier tree that another store of the same workspace knows usable in this one, and returns its hash
// here. Present is this store's hash of the workspace as it now is. The two hashes of the earlier tree differ only if
// the stores were frozen under different rules.
func (s Store) Import(ctx context.Context, from Store, earlier, present string) (string, error) {
	presentThere, err := from.Trees.Hash(ctx)
	if err != nil {
		return "", err
	}
	entries, err := from.Diff(ctx, earlier, presentThere)
	if err != nil {
		return "", err
	}
	undo := map[string]tree.Blob{}
	for _, entry := range entries {
		undo[entry.Path] = entry.Old
		if entry.Old.ID == "" || !from.Has(entry.Old) || s.Has(entry.Old) {
			continue
		}
		content, err := os.ReadFile(from.Path(entry.Old))
		if err != nil {
			return "", err
		}
		if err := s.put(entry.Old.ID, content); err != nil {
			return "", err
		}
	}
	return s.Trees.Patch(ctx, present, undo)
}

// ForgetCommits drops what [Store.RecordCommits] recorded, so that its next call records the commits again.
func (s Store) ForgetCommits() { _ = atomicfile.Remove(s.tipsPath()) }
