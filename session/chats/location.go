package chats

// Location is where a client's hook last saw its agent.
type Location struct {
	Chat string `json:"chat"`
	Dir  string `json:"dir"`
	// BeforeCall is true if the hook ran before a call of one of Lockstep's tools, so that the location is that call's.
	// Otherwise the agent may have moved since.
	BeforeCall bool `json:"before_call,omitempty"`
}

// LocationOf returns where a client's agent was last seen.
func (s Store) LocationOf(client string) (Location, bool) {
	if client == "" {
		return Location{}, false
	}
	return ReadFile[Location](s.path("clients", client))
}

// Locate stores where a chat is, for the server that the same client has started.
func (s Store) Locate(chat Chat, beforeCall bool) {
	if chat.Client == "" || chat.IsSubagent && !beforeCall {
		return
	}
	last, _ := s.LocationOf(chat.Client)
	hasMoved := last.Chat != chat.ID || last.Dir != chat.Dir
	if hasMoved || beforeCall && !last.BeforeCall {
		// Without it, the server goes by the client's roots and its own folder.
		_ = WriteFile(s.path("clients", chat.Client), Location{Chat: chat.ID, Dir: chat.Dir, BeforeCall: beforeCall})
	}
}
