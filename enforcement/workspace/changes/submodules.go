package changes

import (
	"context"
	"maps"
	"slices"
)

// expandSubmodule turns a submodule's move to another commit into the edits to its files. There are none
// while another commit is checked out in it.
func (s Store) expandSubmodule(ctx context.Context, edit Entry) []Entry {
	if !edit.New.IsSubmodule() || !s.Trees.HasSubmoduleAt(ctx, edit.Path) {
		return []Entry{edit}
	}
	after, checkedOut := s.Trees.FilesOfSubmodule(ctx, edit.Path, edit.New.ID)
	if !checkedOut {
		return nil
	}
	before, _ := s.Trees.FilesOfSubmodule(ctx, edit.Path, edit.Old.ID)
	return append(differences(before, after), edit)
}

// SubmoduleUpdates lists the edits by which "git submodule update" has brought submodules to the commits
// that the project names. Those are the ones from the session's start, or from other people's commits
// since. It leaves out a submodule that the session has changed between its base and its baseline.
func (s Store) SubmoduleUpdates(ctx context.Context, base, baseline, present string) ([]Entry, error) {
	known := s.knownCommits()
	if baseline == present || len(known) == 0 {
		return nil, nil
	}
	before, err := s.Trees.Submodules(ctx, baseline)
	if err != nil || len(before) == 0 {
		return nil, err
	}
	now, err := s.Trees.Submodules(ctx, present)
	if err != nil || maps.Equal(before, now) {
		return nil, err
	}
	inBase, err := s.Trees.Submodules(ctx, base)
	if err != nil {
		return nil, err
	}
	named, _ := s.Trees.FilesOfCommit(ctx, known[0]) // A commit that lacks the workspace's folder has no files in it.
	arrived, err := s.arrivedInRepository(ctx, known[0])
	if err != nil {
		return nil, err
	}
	for _, edit := range arrived {
		named[edit.Path] = edit.New
	}
	var edits []Entry
	for _, path := range slices.Sorted(maps.Keys(before)) {
		old := before[path]
		if named[path].IsSubmodule() && named[path] != old && now[path] != old && inBase[path] == old {
			edits = append(edits, s.expandSubmodule(ctx, Entry{Path: path, Old: old, New: named[path]})...)
		}
	}
	return edits, nil
}
