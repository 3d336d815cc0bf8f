package chats

import (
	"os"
	"strings"
	"time"
)

const (
	workingPrefix = "working-"
	// stopped is written each time that the chat ends a turn.
	stopped Marker = "stopped"
)

// Working returns the marker of a chat that has used a tool in a checkout since it last stopped.
func Working(top string) Marker { return Marker(workingPrefix + key(top)) }

// EndTurn notes that a chat has stopped working, so that what changes next is someone else's work.
func (s Store) EndTurn(chat Chat) {
	appendLog(s.actionsPath(key(chat.ID)), encode(action{Time: time.Now(), IsStop: true}))
	entries, _ := os.ReadDir(s.path("chats", key(chat.ID)))
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), workingPrefix) {
			s.Mark(chat, stopped)
			s.Unmark(chat, Marker(entry.Name()))
		}
	}
}

// LastStop returns when a chat last ended a turn, by the file system's clock. It is zero if the chat never has.
func (s Store) LastStop(chat Chat) time.Time {
	info, err := os.Stat(s.path("chats", key(chat.ID), string(stopped)))
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// File returns the path of the file of some kind that is kept about a chat in a folder.
func (s Store) File(chat Chat, kind, folder string) string {
	return s.path("chats", key(chat.ID), kind+"-"+key(folder))
}
