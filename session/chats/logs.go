package chats

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/lockstep/lockstep/internal/atomicfile"
)

// maxLogBytes is the size at which a log drops its older half.
const maxLogBytes = 1 << 20

// write is a line of a workspace's log of writes.
type write struct {
	Time int64  `json:"time"` // in milliseconds since 1970
	Chat string `json:"chat"`
	// Path is "" for a command, which may write any file.
	Path string `json:"path,omitempty"`
}

// NoteWrites records that a chat writes some paths, which are relative to the workspace.
func (s Store) NoteWrites(chat Chat, workspace string, paths []string, now time.Time) {
	var lines []byte
	for _, path := range paths {
		lines = append(lines, encode(write{Time: now.UnixMilli(), Chat: key(chat.ID), Path: path})...)
	}
	appendLog(s.path("writes", key(workspace)), lines)
}

// NoteCommand records that a chat starts a command or a tool that may write files which it does not name.
func (s Store) NoteCommand(chat Chat, workspace string, now time.Time) {
	s.NoteWrites(chat, workspace, []string{""}, now)
}

// Authorship tells one chat's edits from those of the other chats in a workspace.
type Authorship struct {
	chat   string
	writes []write
	// others holds the actions of each other chat in writes.
	others map[string]Actions
}

// AuthorshipSince reads what the chats of a workspace have written since a time.
func (s Store) AuthorshipSince(chat Chat, workspace string, since time.Time) Authorship {
	writes := readLog[write](s.path("writes", key(workspace)))
	a := Authorship{chat: key(chat.ID), others: map[string]Actions{}}
	a.writes = slices.DeleteFunc(writes, func(w write) bool { return w.Time < since.UnixMilli() })
	for _, w := range a.writes {
		if _, isRead := a.others[w.Chat]; !isRead && w.Chat != a.chat {
			a.others[w.Chat] = readLog[action](s.actionsPath(w.Chat))
		}
	}
	return a
}

// IsByOtherChat reports whether another chat made the edit to a file that was last written at a time. A file that tools
// have named is another chat's if only other chats named it. Any other file is the work of the last command to start before then.
// A chat that had stopped by then is not the author: its own check never saw the edit.
func (a Authorship) IsByOtherChat(path string, modified time.Time) bool {
	return a.isByOtherChat(path, modified, func(w write) bool { return a.others[w.Chat].stoppedBetween(time.UnixMilli(w.Time), modified) })
}

// IsRemovedByOtherChat is [Authorship.IsByOtherChat] for a file that was removed at or before a time.
func (a Authorship) IsRemovedByOtherChat(path string, latest time.Time) bool {
	return a.isByOtherChat(path, latest, func(write) bool { return false })
}

func (a Authorship) isByOtherChat(path string, modified time.Time, isOver func(write) bool) bool {
	latest := modified.Add(clockLag).UnixMilli()
	namedByOther := false
	lastCommandIsOther := false
	for _, w := range a.writes {
		isNamed := w.Path != "" && isAtOrBelow(path, w.Path)
		isEarlierCommand := w.Path == "" && w.Time <= latest
		switch {
		case isNamed && w.Chat == a.chat:
			return false
		case isNamed && !isOver(w):
			namedByOther = true
		case isEarlierCommand && !isOver(w):
			lastCommandIsOther = w.Chat != a.chat
		}
	}
	return namedByOther || lastCommandIsOther
}

// Completion is a session that was completed.
type Completion struct {
	Started time.Time `json:"started"`
	Time    time.Time `json:"time"`
	// From is the tree on which the session's change began, and To the one on which it ended.
	From string `json:"from"`
	To   string `json:"to"`
	// Judged is true if the change has a verdict.
	Judged bool `json:"judged,omitempty"`
}

// NoteCompletion records a session that was completed in a workspace.
func (s Store) NoteCompletion(workspace string, completion Completion) {
	completion.Time = time.Now()
	appendLog(s.path("completions", key(workspace)), encode(completion))
}

// Completions returns the sessions that were completed in a workspace since a time, oldest first.
func (s Store) Completions(workspace string, since time.Time) []Completion {
	all := readLog[Completion](s.path("completions", key(workspace)))
	return slices.DeleteFunc(all, func(completion Completion) bool { return completion.Time.Before(since) })
}

// appendLog adds lines to a file. If they are lost, a chat is at worst judged on more than it did.
func appendLog(path string, lines []byte) {
	if len(lines) == 0 || os.MkdirAll(filepath.Dir(path), 0o700) != nil {
		return
	}
	if info, err := os.Stat(path); err == nil && info.Size() > maxLogBytes {
		data, _ := os.ReadFile(path)
		_, newer, _ := bytes.Cut(data[len(data)/2:], []byte("\n"))
		_ = atomicfile.WriteCache(path, newer)
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return
	}
	defer file.Close()
	_, _ = file.Write(lines)
}

func readLog[T any](path string) []T {
	data, _ := os.ReadFile(path)
	var values []T
	for line := range bytes.Lines(data) {
		if value, ok := decode[T](line); ok {
			values = append(values, value)
		}
	}
	return values
}
