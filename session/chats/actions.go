package chats

import (
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/lockstep/lockstep/internal/fspath"
)

// clockLag is how far the clock of a file system may lag.
const clockLag = 10 * time.Millisecond

// action is a line of a chat's log: a tool that could write, or the end of a turn.
type action struct {
	Time time.Time `json:"time"`
	// Paths are the absolute paths that the tool names.
	Paths []string `json:"paths,omitempty"`
	// IsCommand is true if the tool may also write files that it does not name.
	IsCommand bool `json:"is_command,omitempty"`
	IsStop    bool `json:"is_stop,omitempty"`
}

// Actions is what one chat has done, oldest first.
type Actions []action

func (s Store) actionsPath(chatKey string) string { return s.path("chats", chatKey, "actions") }

// NoteTool records that a chat is about to use a tool that writes some absolute paths or, if it is a command, any.
func (s Store) NoteTool(chat Chat, paths []string, isCommand bool, now time.Time) {
	noted := action{Time: now, IsCommand: isCommand}
	for _, path := range paths {
		noted.Paths = append(noted.Paths, fspath.Real(path))
	}
	appendLog(s.actionsPath(key(chat.ID)), encode(noted))
}

// ActionsOf reads a chat's log.
func (s Store) ActionsOf(chat Chat) Actions { return readLog[action](s.actionsPath(key(chat.ID))) }

// MayHaveWritten reports whether the chat could have made the last write to a file: a tool named the file in that turn,
// or a command was running.
func (a Actions) MayHaveWritten(path string, modified time.Time) bool {
	isNamed := false
	for _, done := range a {
		if done.IsStop && done.Time.Before(modified) {
			isNamed = false
		}
		isNamed = isNamed || slices.ContainsFunc(done.Paths, func(named string) bool { return isAtOrBelow(path, named) })
	}
	return isNamed || a.RanCommand(modified, modified.Add(clockLag))
}

// RanCommand reports whether one of the chat's commands was running at some time in a period. No hook sees a command
// end, so it counts as running until the chat's next action.
func (a Actions) RanCommand(from, to time.Time) bool {
	for i, done := range a {
		hasEnded := i+1 < len(a) && a[i+1].Time.Before(from)
		if done.IsCommand && !done.Time.After(to) && !hasEnded {
			return true
		}
	}
	return false
}

func (a Actions) stoppedBetween(from, to time.Time) bool {
	return slices.ContainsFunc(a, func(done action) bool { return done.IsStop && done.Time.After(from) && done.Time.Before(to) })
}

// isAtOrBelow compares paths as text, since it is called for each pair of a file and an action.
func isAtOrBelow(path, folder string) bool {
	rest, hasPrefix := strings.CutPrefix(filepath.ToSlash(path), filepath.ToSlash(folder))
	return hasPrefix && (rest == "" || rest[0] == '/')
}
