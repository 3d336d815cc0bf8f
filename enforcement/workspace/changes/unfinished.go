package changes

import (
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/lockstep/lockstep/internal/atomicfile"
)

const unfinishedFormat = 1

// Unfinished is how a workspace stood when its session was ended early. No row of the record has the last edits.
// Its trees are empty if the workspace could not be read.
type Unfinished struct {
	// Base is the tree on which the session's change began, Baseline the one on which its open activities did,
	// and Tree the workspace's.
	Base     string `json:"base,omitempty"`
	Baseline string `json:"baseline,omitempty"`
	Tree     string `json:"tree,omitempty"`
}

type unfinishedFile struct {
	Format int `json:"format"`
	Unfinished
}

func (s Store) unfinishedPath() string { return filepath.Join(s.Folder, "unfinished.json") }

// SaveUnfinished stores the trees of a session that was ended early.
func (s Store) SaveUnfinished(trees Unfinished) error {
	encoded, err := json.Marshal(unfinishedFile{unfinishedFormat, trees})
	if err != nil {
		return err
	}
	return atomicfile.WriteCache(s.unfinishedPath(), encoded)
}

// ForgetUnfinished removes what [Store.SaveUnfinished] stored, if anything.
func (s Store) ForgetUnfinished() { _ = atomicfile.Remove(s.unfinishedPath()) }

// Unfinished returns what [Store.SaveUnfinished] stored. The trees of a damaged file, or one from a later Lockstep, are empty.
func (s Store) Unfinished() (trees Unfinished, found bool) {
	encoded, err := os.ReadFile(s.unfinishedPath())
	var file unfinishedFile
	if json.Unmarshal(encoded, &file) != nil || file.Format != unfinishedFormat {
		return Unfinished{}, err == nil
	}
	return file.Unfinished, true
}
