package changes

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/enforcement/workspace/tree"
	"github.com/lockstep/lockstep/internal/atomicfile"
)

// Head is the commit that is checked out, or "" if there is none.
func (s Store) Head(ctx context.Context) string {
	if !s.Trees.InGit() {
		return ""
	}
	repo, _ := s.Trees.Repository()
	commit, _, _ := repo.Head(ctx)
	return commit
}

func (s Store) tipsPath() string { return filepath.Join(s.Folder, "tips") }

// RecordCommits records, on its first call, which commits the repository has. None of those was made by
// the session.
func (s Store) RecordCommits(ctx context.Context) error {
	if _, err := os.Stat(s.tipsPath()); err == nil || s.Head(ctx) == "" {
		return nil
	}
	repo, _ := s.Trees.Repository()
	tips, err := repo.Tips(ctx)
	if err != nil {
		return err
	}
	return atomicfile.WriteCache(s.tipsPath(), []byte(strings.Join(tips, "\n")))
}

// knownCommits returns what [Store.RecordCommits] recorded. The first is the commit on which the session began.
func (s Store) knownCommits() []string {
	noted, _ := os.ReadFile(s.tipsPath())
	return strings.Fields(string(noted))
}

// Arrived lists, oldest first, the edits that other people's commits have brought since the commit last was checked out.
func (s Store) Arrived(ctx context.Context, last string) ([]Entry, error) {
	arrived, err := s.arrivedInRepository(ctx, last)
	if err != nil {
		return nil, err
	}
	var edits []Entry
	for _, edit := range arrived {
		edits = append(edits, s.expandSubmodule(ctx, edit)...)
	}
	return edits, ctx.Err()
}

// arrivedInRepository is [Store.Arrived] with one entry for each move of a submodule.
func (s Store) arrivedInRepository(ctx context.Context, last string) ([]Entry, error) {
	repo, _ := s.Trees.Repository()
	known := s.knownCommits()
	if len(known) == 0 {
		known = []string{last}
	}
	arrivals, err := repo.Arrivals(ctx, known, last)
	if err != nil {
		return nil, err
	}
	var edits []Entry
	for _, arrival := range arrivals {
		// A commit that lacks the workspace's folder has no files in it.
		before, _ := s.Trees.FilesOfCommit(ctx, arrival.From)
		after, _ := s.Trees.FilesOfCommit(ctx, arrival.To)
		edits = append(edits, differences(before, after)...)
	}
	return edits, nil
}

// Apply returns a tree with edits made to it, in order. An edit to a file that the tree has in another version is merged.
func (s Store) Apply(ctx context.Context, treeHash string, edits []Entry) (string, error) {
	if len(edits) == 0 {
		return treeHash, nil
	}
	files, err := s.Trees.Files(ctx, treeHash)
	if err != nil {
		return "", err
	}
	patch := map[string]tree.Blob{}
	for _, edit := range edits {
		result := edit.New
		if ours := files[edit.Path]; ours != edit.Old && ours != edit.New {
			result = s.merge(ctx, ours, edit)
		}
		files[edit.Path] = result
		patch[edit.Path] = result
	}
	return s.Trees.Patch(ctx, treeHash, patch)
}

// merge returns the three-way merge of an edit into our version of a file. If that is not possible, it
// returns the edit's new version.
func (s Store) merge(ctx context.Context, ours tree.Blob, edit Entry) tree.Blob {
	if ours.ID == "" || edit.Old.ID == "" || edit.New.ID == "" {
		return edit.New
	}
	if err := s.Fetch(ctx, []tree.Blob{ours, edit.Old, edit.New}); err != nil {
		return edit.New
	}
	repo, _ := s.Trees.Repository()
	content, err := repo.MergeFiles(ctx, s.Path(ours), s.Path(edit.Old), s.Path(edit.New))
	if err != nil {
		return edit.New
	}
	merged := tree.Blob{Mode: edit.New.Mode, ID: s.Trees.BlobID(content)}
	if err := s.put(merged.ID, content); err != nil {
		return edit.New
	}
	return merged
}

// Edits lists how some paths differ between two trees.
func (s Store) Edits(ctx context.Context, from, to string, paths []string) ([]Entry, error) {
	before, err := s.Trees.Files(ctx, from)
	if err != nil {
		return nil, err
	}
	after, err := s.Trees.Files(ctx, to)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(differences(before, after), func(e Entry) bool { return !slices.Contains(paths, e.Path) }), nil
}

// Remove deletes all that the session kept.
func (s Store) Remove() error { return atomicfile.RemoveAll(s.Folder) }
