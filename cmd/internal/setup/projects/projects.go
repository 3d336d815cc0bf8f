// Package projects stores, in the Lockstep home, what "lockstep init" knows of a project and must not write into it:
// paths of this machine, and what "init --remove" needs to put files back. Start at [Record].
//
// It must never read or write a project's files. Each project has its own file, which is replaced atomically.
package projects

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/enforcement/workspace/checkout"
	"github.com/lockstep/lockstep/internal/atomicfile"
	"github.com/lockstep/lockstep/internal/fspath"
)

const version = 1

// Record is one person's set-up of one project.
type Record struct {
	Version   int    `json:"version"`
	Workspace string `json:"workspace"`
	// Home is set in the default home's record, if the project was set up with another home.
	Home    string   `json:"home,omitempty"`
	Clients []string `json:"clients,omitempty"`
	// Path is the PATH on which init found the checks' programs. A client may start the server with a shorter one.
	Path string `json:"path,omitempty"`
	// ServeFlags are the server's flags in the project's settings, for a client that does not read those in a subfolder.
	ServeFlags []string `json:"serve_flags,omitempty"`
	// CreatedConfig is the digest of the config, if init created it.
	CreatedConfig string `json:"created_config,omitempty"`
	// WereEmpty lists, by file, the objects and lists that were there and empty before init added to them.
	WereEmpty map[string][]string `json:"were_empty,omitempty"`
}

// RememberEmpty adds to WereEmpty.
func (r *Record) RememberEmpty(file, path string) {
	if r.WereEmpty == nil {
		r.WereEmpty = map[string][]string{}
	}
	if !slices.Contains(r.WereEmpty[file], path) {
		r.WereEmpty[file] = append(r.WereEmpty[file], path)
	}
}

// MergePath merges two values of PATH. It keeps every old folder and puts the new ones first, so that a newer
// version of a tool wins.
func MergePath(before, now string) string {
	known := filepath.SplitList(before)
	added := slices.DeleteFunc(filepath.SplitList(now), func(folder string) bool { return slices.Contains(known, folder) })
	return strings.Join(append(added, known...), string(filepath.ListSeparator))
}

func fileOf(home, workspace string) string {
	return filepath.Join(home, "projects", fmt.Sprintf("%x.json", sha256.Sum256([]byte(fspath.Real(workspace)))))
}

// Load returns a workspace's record, which is empty if the home has none.
func Load(home, workspace string) (Record, error) {
	record, err := read(fileOf(home, workspace))
	if errors.Is(err, fs.ErrNotExist) {
		return Record{Workspace: fspath.Real(workspace)}, nil
	}
	return record, err
}

func read(file string) (record Record, err error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return Record{}, err
	}
	err = json.Unmarshal(data, &record)
	switch {
	case record.Version > version:
		return Record{}, fmt.Errorf("%s was written by a newer Lockstep (version %d of the format); upgrade, or delete the file", file, record.Version)
	case err != nil || record.Version != version || record.Workspace == "":
		return Record{}, fmt.Errorf("%s is damaged; delete it, and run init again", file)
	}
	return record, nil
}

// Find returns the record of the project that holds a folder, or of the same project in the repository's main
// checkout. It returns an empty record if there is none that can be read.
func Find(home, folder string) Record {
	if _, err := os.Stat(filepath.Join(home, "projects")); err != nil {
		return Record{}
	}
	candidates := []string{folder}
	if own, isInRepository := checkout.Find(folder); isInRepository && own.IsLinked() {
		if main, hasMain := own.Main(); hasMain {
			candidates = append(candidates, own.SameFolderIn(main, folder))
		}
	}
	for _, candidate := range candidates {
		if root, found := checkout.ProjectRoot(candidate); found {
			if record, err := read(fileOf(home, root)); err == nil {
				return record
			}
		}
	}
	return Record{}
}

// Others returns the records of the other projects whose folders still exist.
func Others(home, workspace string) (records []Record) {
	entries, _ := os.ReadDir(filepath.Join(home, "projects"))
	for _, entry := range entries {
		record, _ := read(filepath.Join(home, "projects", entry.Name()))
		if _, err := os.Stat(record.Workspace); err == nil && record.Workspace != fspath.Real(workspace) {
			records = append(records, record)
		}
	}
	return records
}

// Save stores a record.
func Save(home string, record Record) error {
	record.Version = version
	data, err := json.MarshalIndent(record, "", "  ")
	if err != nil {
		return err
	}
	return atomicfile.Write(fileOf(home, record.Workspace), append(data, '\n'))
}

// SetHome stores, in the default home, which home a workspace uses. An empty otherHome undoes that.
func SetHome(defaultHome, workspace, otherHome string) error {
	record, err := Load(defaultHome, workspace)
	if err != nil || record.Home == otherHome {
		return err
	}
	record.Home = otherHome
	return Save(defaultHome, record)
}

// Delete removes a workspace's record, if there is one.
func Delete(home, workspace string) error {
	if err := os.Remove(fileOf(home, workspace)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
