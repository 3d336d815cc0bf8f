// Package trust stores, in the Lockstep home, the digest of the config that a
// person trusted for each workspace. Start reading at [Digest] and [Set]. It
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

const version = 1

// entry is the content of one workspace's file.
type entry struct {
	Version   int    `json:"version"`
	Workspace string `json:"workspace"` // for people; the file's name is the key
	Digest    string `json:"digest"`
}

func entryPath(home, workspace string) string {
	return filepath.Join(home, "trust", fmt.Sprintf("%x.json", sha256.Sum256([]byte(workspace))))
}

// Digest returns the digest of the config that is trusted for a workspace, or "" if none is.
func Digest(home, workspace string) (string, error) {
	path := entryPath(home, workspace)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	if err != nil {
		return "", fmt.Errorf("cannot read the trust store: %w", err)
	}
	var r entry
	err = json.Unmarshal(data, &r)
	switch {
	case r.Version > version:
		return "", fmt.Errorf("%s was written by a newer Lockstep (version %d of the format); upgrade, or run \"lockstep trust\" again", path, r.Version)
	case err != nil || r.Version != version || r.Digest == "":
		return "", fmt.Errorf("%s is damaged; run \"lockstep trust\" in %s again", path, workspace)
	}
	return r.Digest, nil
}

// Set stores the digest of a workspace's trusted config. With "", the workspace is trusted to have no
// config.
func Set(home, workspace, digest string) error {
	if digest == "" {
		if err := os.Remove(entryPath(home, workspace)); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	data, err := json.MarshalIndent(entry{Version: version, Workspace: workspace, Digest: digest}, "", "  ")
	if err != nil {
		return err
	}
	return atomicfile.Write(entryPath(home, workspace), append(data, '\n'))
}
