package chats

import (
	"slices"
	"time"

	"github.com/lockstep/lockstep/internal/atomicfile"
	"github.com/lockstep/lockstep/internal/parentprocess"
)

// maxIdle is how long after its last call a session of an unknown chat still applies to every chat in its workspace.
const maxIdle = time.Hour

// binding says which chats an open session belongs to.
type binding struct {
	Chats []string `json:"chats,omitempty"`
	// Client is the process that last moved the session.
	Client string `json:"client,omitempty"`
	// Exact is true if a hook saw one of Chats call the session. Otherwise Chats is the server's guess, or empty.
	Exact bool `json:"exact,omitempty"`
}

func (s Store) bindingOf(index string) binding {
	b, _ := ReadFile[binding](s.path("bindings", key(index)))
	return b
}

func (s Store) bind(index string, b binding) {
	old := s.bindingOf(index)
	if old.Client != b.Client || old.Exact != b.Exact || !slices.Equal(old.Chats, b.Chats) {
		_ = WriteFile(s.path("bindings", key(index)), b) // Without it, the session counts as that of an unknown chat.
	}
}

// Unbind forgets the chats of a session that has ended.
func (s Store) Unbind(index string) { _ = atomicfile.Remove(s.path("bindings", key(index))) }

// Take makes a session the chat's alone, since the chat has started or moved it.
func (s Store) Take(chat Chat, index string) {
	if chat.ID != "" {
		s.bind(index, binding{Chats: []string{chat.ID}, Client: chat.Client, Exact: true})
	}
}

// Join makes a session the chat's too, since the chat has asked where it stands. A chat that only looks at the
// session of another client that still runs is left alone.
func (s Store) Join(chat Chat, index string) {
	b := s.bindingOf(index)
	isInUse := b.Client != chat.Client && parentprocess.IsRunning(b.Client)
	if chat.ID == "" || isInUse || slices.Contains(b.Chats, chat.ID) {
		return
	}
	s.bind(index, binding{Chats: append(b.Chats, chat.ID), Client: chat.Client, Exact: true})
}

// Guess is for the server, when its client has started or moved a session. It gives the session to the chat that the
// client's hooks last saw, if any. That is all there is to go by where no hook runs for Lockstep's own tools.
func (s Store) Guess(client string, last Location, index string) {
	b := s.bindingOf(index)
	if client == "" || b.Exact && (b.Client == client || last.Chat == "") {
		return
	}
	guess := binding{Client: client, Exact: last.BeforeCall && last.Chat != ""}
	if last.Chat != "" {
		guess.Chats = []string{last.Chat}
	}
	s.bind(index, guess)
}

// IsBound reports whether a session is known to be the chat's.
func (s Store) IsBound(chat Chat, index string) bool {
	return slices.Contains(s.bindingOf(index).Chats, chat.ID)
}

// Owns reports whether a session is the chat's, or may be. Idle is the time since the session's last call.
func (s Store) Owns(chat Chat, index string, idle time.Duration) bool {
	b := s.bindingOf(index)
	switch {
	case slices.Contains(b.Chats, chat.ID):
		return true
	case chat.ID == "":
	case b.Exact:
		return false
	case len(b.Chats) > 0:
		return b.Client == chat.Client && !s.IsMarked(chat, Started)
	case b.Client != "" && !parentprocess.IsRunning(b.Client):
		return false
	}
	return idle < maxIdle
}
