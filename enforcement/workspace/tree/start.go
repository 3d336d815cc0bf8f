package tree

import (
	"maps"
	"slices"

	"github.com/lockstep/lockstep/internal/atomicfile"
)

// startState is what the workspace held when the rules were frozen. It is not part of their digest. Its
// paths are from the workspace, and its ids are raw bytes.
type startState struct {
	tree string
	// untracked maps each untracked file of the workspace's own repository to its id.
	untracked map[string]string
	// submodules maps each submodule's folder, with a final slash, to the commit that the index named.
	submodules map[string]string
	// ignoringUntracked lists the folders of the submodules whose untracked files "git status" does not show.
	ignoringUntracked []string
	// leftOut holds the untracked files and folders in those submodules that count as ignored: the ones
	// that were there at the start, and the ones that a check has written since.
	leftOut map[string]bool
}

func newStartState() *startState {
	return &startState{untracked: map[string]string{}, submodules: map[string]string{}, leftOut: map[string]bool{}}
}

func (s store) saveStart(start *startState) error {
	e := newEncoder("start", 0)
	e.text(start.tree)
	e.table(start.untracked)
	e.table(start.submodules)
	e.list(start.ignoringUntracked)
	e.list(slices.Sorted(maps.Keys(start.leftOut)))
	return atomicfile.Write(s.path("start"), e.finish())
}

// loadStart returns an empty state and false if the folder has none. Nothing is then left out of a tree.
func (s store) loadStart() (*startState, bool) {
	d := openStateFile(s.path("start"), "start")
	start := newStartState()
	start.tree = d.text()
	start.untracked = d.table()
	start.submodules = d.table()
	start.ignoringUntracked = d.list()
	for _, path := range d.list() {
		start.leftOut[path] = true
	}
	if d.failed {
		return newStartState(), false
	}
	return start, true
}

// currentStart reads the state again, since another process may have added to it.
func (h *Hasher) currentStart() *startState {
	if start, ok := h.store.loadStart(); ok {
		return start
	}
	return h.start
}
