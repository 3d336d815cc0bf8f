// Package chats stores what hooks know about the chats of coding clients: where each works, which sessions are its own,
// and which files it has written. Hooks write it, and the server reads it.
//
// Start at [Store] and [Chat]. All of it can be lost without harm to a session, so a file that is missing, damaged or of
// another version counts as empty. The package must never open a session or read a workspace.
//
//	chats/ID/MARKER               a [Marker] of the chat whose id has that hash
//	chats/ID/actions              its tools that could write, and its stops
//	chats/ID/WORKSPACE/           the chat's edits that wait for a verdict; see package autocheck
//	clients/PROCESS[-DIR]         the chat that a client's process last ran a hook for
//	bindings/INDEX                the chats that an open session belongs to
//	writes/WORKSPACE              which chat wrote which file
//	completions/WORKSPACE         the trees on which sessions began and were completed
//
// This package is not part of the promised API.
package chats

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/lockstep/lockstep/internal/atomicfile"
)

const (
	// format is the version of every file of the package.
	format = 1
	// keepFor is how long the files of a chat that has not been used are kept.
	keepFor = 7 * 24 * time.Hour

	subagentPrefix  = "subagent-"
	maxSubagentTime = 30 * time.Minute
)

// Chat is a conversation in a client, as a hook sees it. Its sub-agents are part of it.
type Chat struct {
	// ID is the client's id for the chat, or "" if it sends none.
	ID string
	// Client identifies the client's process, or is "".
	Client string
	// Dir is the folder that the agent is in.
	Dir string
	// StaysInDir is true in a client whose chats never leave the folder in which it has started their servers.
	StaysInDir bool
	// IsSubagent is true if a sub-agent acts, which may have a worktree of its own.
	IsSubagent bool
}

// Store is the folder "chatstate" of a home.
type Store struct{ Home string }

func (s Store) path(names ...string) string {
	return filepath.Join(s.Home, "chatstate", filepath.Join(names...))
}

// key returns a file name for any text.
func key(text string) string { return fmt.Sprintf("%.12x", sha256.Sum256([]byte(text))) }

// Folder returns the folder for what is kept about a chat in a workspace.
func (s Store) Folder(chat Chat, workspace string) string {
	return s.path("chats", key(chat.ID), key(workspace))
}

// Folders lists those results of [Store.Folder] for a chat that exist.
func (s Store) Folders(chat Chat) []string {
	var folders []string
	entries, _ := os.ReadDir(s.path("chats", key(chat.ID)))
	for _, entry := range entries {
		if entry.IsDir() {
			folders = append(folders, s.path("chats", key(chat.ID), entry.Name()))
		}
	}
	return folders
}

// LockName returns the name of the home's lock for a chat. Chats share a few locks, since a lock's file is never removed.
func LockName(chat Chat) string { return "chat-" + key(chat.ID)[:3] }

// Marker is a fact about a chat.
type Marker string

// The markers.
const (
	// Started means that a hook saw the chat begin, so it is not an earlier chat under a new id.
	Started Marker = "started"
	// Compacted means that the chat may have lost its context since it was last reminded of its session.
	Compacted Marker = "compacted"
	// Unintroduced means that the chat has begun, and is to be told of the workflows with its first prompt.
	Unintroduced Marker = "unintroduced"
)

// Subagent returns the marker of a sub-agent that runs.
func Subagent(id string) Marker { return Marker(subagentPrefix + key(id)) }

// HasSubagents reports whether a sub-agent of the chat runs. One that was killed leaves its marker, which therefore expires.
func (s Store) HasSubagents(chat Chat, now time.Time) bool {
	entries, _ := os.ReadDir(s.path("chats", key(chat.ID)))
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		info, err := entry.Info()
		return strings.HasPrefix(entry.Name(), subagentPrefix) && err == nil && now.Sub(info.ModTime()) < maxSubagentTime
	})
}

// Mark sets a marker.
func (s Store) Mark(chat Chat, marker Marker) {
	_ = atomicfile.WriteCache(s.path("chats", key(chat.ID), string(marker)), nil) // Without it, the chat is treated as an unknown one.
}

// Unmark removes a marker, and reports whether it was set.
func (s Store) Unmark(chat Chat, marker Marker) (wasSet bool) {
	return atomicfile.Remove(s.path("chats", key(chat.ID), string(marker))) == nil
}

// IsMarked reports whether a marker is set.
func (s Store) IsMarked(chat Chat, marker Marker) bool {
	_, err := os.Stat(s.path("chats", key(chat.ID), string(marker)))
	return err == nil
}

// Prune removes the files of the chats, clients and workspaces that have not been used for a week.
func (s Store) Prune(now time.Time) {
	for _, folder := range []string{"chats", "clients", "writes", "completions"} {
		entries, _ := os.ReadDir(s.path(folder))
		for _, entry := range entries {
			path := s.path(folder, entry.Name())
			if now.Sub(lastUse(path)) > keepFor {
				_ = atomicfile.RemoveAll(path)
			}
		}
	}
}

// lastUse returns when a file was last written or, for a folder, anything that it holds directly.
func lastUse(path string) time.Time {
	var last time.Time
	if info, err := os.Stat(path); err == nil {
		last = info.ModTime()
	}
	entries, _ := os.ReadDir(path)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && info.ModTime().After(last) {
			last = info.ModTime()
		}
	}
	return last
}

// versioned is a value as it is stored.
type versioned[T any] struct {
	Format int `json:"format"`
	Value  T   `json:"value"`
}

func encode[T any](value T) []byte {
	data, _ := json.Marshal(versioned[T]{Format: format, Value: value}) // The values are plain data.
	return append(data, '\n')
}

func decode[T any](data []byte) (value T, ok bool) {
	var stored versioned[T]
	if json.Unmarshal(data, &stored) != nil || stored.Format != format {
		return value, false
	}
	return stored.Value, true
}

// ReadFile returns the value that [WriteFile] stored.
func ReadFile[T any](path string) (value T, ok bool) {
	data, _ := os.ReadFile(path)
	return decode[T](data)
}

// WriteFile replaces a file with a value and its format's version. It does not wait for the disk.
func WriteFile[T any](path string, value T) error { return atomicfile.WriteCache(path, encode(value)) }
