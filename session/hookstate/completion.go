package hookstate

import (
	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/session/chats"
	"github.com/lockstep/lockstep/workflows/engine"
)

// NoteCompletion lets the stop hook know of a change that a session has covered.
func NoteCompletion(homeDir string, c *enforcement.Session) {
	if c.State.Status() != engine.Completed || c.Base.Tree == "" || c.Start.Remote() {
		return
	}
	completion := chats.Completion{From: c.Base.Tree, To: c.Baseline}
	if latest := c.Ledger.Latest; latest != nil && !c.Ledger.Stale {
		completion = chats.Completion{From: latest.Base, To: latest.Tree, Judged: true}
	}
	completion.Started = c.Start.Time
	chats.Store{Home: homeDir}.NoteCompletion(c.Start.Workspace, completion)
}
