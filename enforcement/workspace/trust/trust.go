// Package trust stores, in the Lockstep home, what a person trusted
// in each workspace. Start reading at [Get] and [Set]. It
// must never read a workspace's files.
//
// Each workspace has its own file, which is replaced atomically. Processes
// therefore need no lock, and cannot undo each other's entries.
//
// This package is not part of the promised API.
package trust

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/lockstep/lockstep/internal/atomicfile"
)

// version is that of an entry. In version 1, an entry always has a digest, and never has workflows.
const version = 2

// Grant is what a person trusted in a workspace.
type Grant struct {
	// Config is the config's digest, or "" if the workspace was trusted to have none.
	Config string
	// Workflows maps each file of the project's workflows to its digest.
	Workflows map[string]string
}

// entry is the content of one workspace's file.
type entry struct {
	Version   int               `json:"version"`
	Workspace string            `json:"workspace"` // for people; the file's name is the key
	Digest    string            `json:"digest"`
	Workflows map[string]string `json:"workflows,omitempty"`
}

func entryPath(home, workspace string) string {
	return filepath.Join(home, "trust", fmt.Sprintf("%x.json", sha256.Sum256([]byte(workspace))))
}

// Get returns what is trusted in a workspace. If no person has trusted the workspace, found is false.
func Get(home, workspace string) (grant Grant, found bool, err error) {
	path := entryPath(home, workspace)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return Grant{}, false, nil
	}
	if err != nil {
		return Grant{}, false, fmt.Errorf("cannot read the trust store: %w", err)
	}
	var r entry
	err = json.Unmarshal(data, &r)
	switch {
	case r.Version > version:
		return Grant{}, false, fmt.Errorf("%s was written by a newer Lockstep (version %d of the format); upgrade, or run \"lockstep trust\" again", path, r.Version)
	case err != nil || r.Version < 1 || r.Version == 1 && r.Digest == "":
		return Grant{}, false, fmt.Errorf("%s is damaged; run \"lockstep trust\" in %s again", path, workspace)
	}
	return Grant{Config: r.Digest, Workflows: r.Workflows}, true, nil
}

// Set replaces what is trusted in a workspace.
func Set(home, workspace string, grant Grant) error {
	data, err := json.MarshalIndent(entry{Version: version, Workspace: workspace, Digest: grant.Config, Workflows: grant.Workflows}, "", "  ")
	if err != nil {
		return err
	}
	return atomicfile.Write(entryPath(home, workspace), append(data, '\n'))
}
