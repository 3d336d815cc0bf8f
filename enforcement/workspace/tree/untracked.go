package tree

// noteUntracked keeps track of the files that were untracked when the session began.
func (w *walk) noteUntracked(at position, e *entry) {
	if at.folder != "" || !w.freezing && len(w.start.untracked) == 0 {
		return
	}
	path := at.path + e.name
	var wasUntracked bool
	if w.freezing {
		// In a repository that tracks nothing yet, the untracked files are the project.
		_, tracked := at.indexStats[path]
		wasUntracked = !tracked && len(at.indexStats) > 0 && w.trustIndex
	} else {
		_, wasUntracked = w.start.untracked[at.inWorkspace(path)]
	}
	if wasUntracked {
		w.mu.Lock()
		w.untracked = append(w.untracked, pendingFile{path: path, entry: e})
		w.mu.Unlock()
	}
}

// dropNewlyIgnored leaves out each file that was untracked when the session began, is still the same, and
// is ignored now. Such a rule can hide no edit, since the file comes back into the tree if it changes.
func (w *walk) dropNewlyIgnored() error {
	r := w.repos[0]
	var unchanged []string
	for _, file := range w.untracked {
		if w.freezing {
			w.start.untracked[r.inWorkspace(file.path)] = file.entry.id
		} else if w.start.untracked[r.inWorkspace(file.path)] == file.entry.id && !r.tracks(file.path) {
			unchanged = append(unchanged, file.path)
		}
	}
	ignored, err := r.repo.Ignored(w.ctx, unchanged)
	for _, file := range w.untracked {
		if ignored[file.path] {
			file.entry.mode = 0
			w.dropped = append(w.dropped, r.inWorkspace(file.path))
		}
	}
	return err
}
