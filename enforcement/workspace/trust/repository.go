package trust

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/lockstep/lockstep/internal/atomicfile"
)

// This file stores what was trusted in a repository, whichever of its worktrees the person was in.

const (
	historyVersion = 1
	// maxHistory limits how many of its configs are remembered for one workspace or repository.
	maxHistory = 50
)

type historyFile struct {
	Version int            `json:"version"`
	Grants  []historyGrant `json:"grants"`
}

// historyGrant is a [Grant] as it is stored.
type historyGrant struct {
	Config    string            `json:"digest"`
	Workflows map[string]string `json:"workflows,omitempty"`
}

func keyedPath(home, folder, key string) string {
	return filepath.Join(home, "trust", folder, fmt.Sprintf("%x.json", sha256.Sum256([]byte(key))))
}

func readHistory(home, identity string) []historyGrant {
	data, _ := os.ReadFile(keyedPath(home, "repositories", identity))
	var file historyFile
	if json.Unmarshal(data, &file) != nil || file.Version != historyVersion {
		return nil
	}
	return file.Grants
}

// History returns, oldest first, what was trusted in the repository of an identity, with each config once.
// A file that cannot be read counts as no trust.
func History(home, identity string) []Grant {
	var grants []Grant
	for _, stored := range readHistory(home, identity) {
		grants = append(grants, Grant(stored))
	}
	return grants
}

// AddToHistory makes a grant the latest of the repository of an identity.
func AddToHistory(home, identity string, grant Grant) error {
	grants := slices.DeleteFunc(readHistory(home, identity), func(earlier historyGrant) bool { return earlier.Config == grant.Config })
	grants = append(grants, historyGrant(grant))
	return writeJSON(keyedPath(home, "repositories", identity), historyFile{Version: historyVersion, Grants: grants[max(0, len(grants)-maxHistory):]})
}

func writeJSON(path string, value any) error {
	data, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	return atomicfile.Write(path, append(data, '\n'))
}
