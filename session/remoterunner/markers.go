package remoterunner

import (
	"crypto/sha256"
	"encoding/hex"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/session/home"
	"github.com/lockstep/lockstep/session/hookstate"
	"github.com/lockstep/lockstep/session/workspaces"
)

// This file keeps a marker file for each session that is open on this machine. It names the
// session's workspace, and is how hooks and commands know of the session without asking the server.

const (
	remotesFolder = "remotes"
	markerPrefix  = "lockstep-remote-session/1\n"
)

// Folder returns where a home keeps what belongs to the server at a URL. For "", it uses the default home.
func Folder(homeDir, url string) (folder string, err error) {
	if homeDir == "" {
		homeDir, err = home.Default()
	}
	sum := sha256.Sum256([]byte(url))
	return filepath.Join(homeDir, remotesFolder, hex.EncodeToString(sum[:8])), err
}

// FoldersInUse lists the [Folder] of each server that may have a session open on this machine: the one of that index or, for "", any.
func FoldersInUse(homeDir, index string) []string {
	if homeDir == "" {
		homeDir, _ = home.Default()
	}
	return slices.DeleteFunc(Folders(homeDir), func(folder string) bool { return !hasMarker(folder, index) })
}

// Folders lists the [Folder] of each server that a home has used.
func Folders(homeDir string) []string {
	var folders []string
	entries, _ := os.ReadDir(filepath.Join(homeDir, remotesFolder))
	for _, entry := range entries {
		folders = append(folders, filepath.Join(homeDir, remotesFolder, entry.Name()))
	}
	return folders
}

func hasMarker(folder, index string) bool {
	if index == "" {
		return hookstate.AnyOpen(folder)
	}
	_, err := os.Stat(filepath.Join(folder, "open", index))
	return err == nil && isValidIndex(index)
}

// isValidIndex reports whether an index, which comes from the server or an agent, is safe to use as a file's name.
func isValidIndex(index string) bool {
	return index != "" && len(index) <= 64 && strings.Trim(index, "abcdefghijklmnopqrstuvwxyz0123456789") == ""
}

func (r *Runner) markersFolder() string { return filepath.Join(r.machine.Sessions, "open") }

func (r *Runner) markerPath(index string) string { return filepath.Join(r.markersFolder(), index) }

func (r *Runner) openIndexes() []string {
	indexes, _ := r.config.Home.Names(r.markersFolder())
	return indexes
}

// workspaceOf returns the workspace of a session that is open on this machine, or "".
func (r *Runner) workspaceOf(index string) string {
	if !isValidIndex(index) {
		return ""
	}
	marker, _ := r.config.Home.Read(r.markerPath(index))
	folder, isMarker := strings.CutPrefix(string(marker), markerPrefix)
	if !isMarker {
		return ""
	}
	return folder
}

// OpenIn lists the sessions that are open with that folder as their workspace.
func (r *Runner) OpenIn(folder string) []string {
	folder, err := workspaces.RealFolder(folder)
	if err != nil {
		return nil
	}
	return slices.DeleteFunc(r.openIndexes(), func(index string) bool { return r.workspaceOf(index) != folder })
}

// updateMarker writes or removes a session's marker, after a reply that says where the session is.
func (r *Runner) updateMarker(where *Location, offered string) {
	switch {
	case where == nil:
	case where.Ended:
		r.forget(where.Session)
	case r.workspaceOf(where.Session) != where.Folder && r.mayRead(where.Session, where.Folder, offered):
		_ = r.config.Home.Write(r.markerPath(where.Session), []byte(markerPrefix+where.Folder)) // without it, hooks raise no objection
		r.config.Workspaces.NoteMove(where.Session)
	}
}

// forget stops a session's checks, and removes what only an open session needs.
func (r *Runner) forget(index string) {
	if !isValidIndex(index) {
		return
	}
	r.jobs.Cancel(index)
	r.machine.End(index)
	_ = r.config.Home.FS.RemoveAll(r.markerPath(index))
	hookstate.Forget(r.config.Home.FS, r.machine, index)
}
