package chats

import "github.com/lockstep/lockstep/internal/fspath"

// Location is where a client's hook last saw its agent.
type Location struct {
	Chat string `json:"chat"`
	Dir  string `json:"dir"`
	// BeforeCall is true if the hook ran before a call of one of Lockstep's tools, so that the location is that call's.
	// Otherwise the agent may have moved since.
	BeforeCall bool `json:"before_call,omitempty"`
}

// LocationOf returns where the agent of a client was last seen, for a server that the client has started in a folder.
func (s Store) LocationOf(client, serverDir string) (Location, bool) {
	if client == "" {
		return Location{}, false
	}
	if inSameDir, found := ReadFile[Location](s.locationPath(client, serverDir)); found {
		return inSameDir, true
	}
	return ReadFile[Location](s.path("clients", client))
}

func (s Store) locationPath(client, dir string) string {
	return s.path("clients", client+"-"+key(fspath.Real(dir)))
}

// Locate stores where a chat is, for the server that the same client has started.
func (s Store) Locate(chat Chat, beforeCall bool) {
	if chat.Client == "" || chat.IsSubagent && !beforeCall {
		return
	}
	here := Location{Chat: chat.ID, Dir: chat.Dir, BeforeCall: beforeCall}
	updateLocation(s.path("clients", chat.Client), here)
	// One process may run the chats of many folders, which must not be taken for one chat that moves.
	if chat.StaysInDir {
		updateLocation(s.locationPath(chat.Client, chat.Dir), here)
	}
}

func updateLocation(path string, here Location) {
	last, _ := ReadFile[Location](path)
	hasMoved := last.Chat != here.Chat || last.Dir != here.Dir
	if hasMoved || here.BeforeCall && !last.BeforeCall {
		_ = WriteFile(path, here) // Without it, the server goes by the client's roots and its own folder.
	}
}
