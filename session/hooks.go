package session

import (
	"github.com/lockstep/lockstep/session/evidence"
	"github.com/lockstep/lockstep/session/hookstate"
	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/session/workspaces"
	"github.com/lockstep/lockstep/workflows/engine"
)

// This file connects the call path to what a client's hooks know. They see only a home's own sessions.

// NeedsRootsToCheck reports whether the client's roots could show that the agent has left a session's workspace.
func (s *Service) NeedsRootsToCheck() bool { return s.workspaces.HasWorktrees() }

// commitDenials is the store's BeforeUse.
func (s *Service) commitDenials(locked host.Locked) error {
	return hookstate.CommitDenials(s.options.Home, locked, s.options.Now())
}

// updateHooks tells hooks where a call has left its session, and whose it is.
func (c *call) updateHooks() {
	s := c.service
	if s.options.Host != nil || c.session == nil {
		return
	}
	if c.op.kind == onSession && len(c.events) > 0 && !c.session.Ended() {
		s.workspaces.NoteMove(c.session.Start.Session)
	}
	hookstate.UpdateCache(s.options.Home, c.session)
}

// requireSameWorktree refuses to look at a workspace on this machine for an agent that works in another worktree.
func (c *call) requireSameWorktree() error {
	start := c.session.Start
	if c.rerun != nil || c.op.kind == inBackground || start.Workspace == "" || start.Remote() {
		return nil
	}
	return c.service.workspaces.RequireAgentIn(start.Session, start.Workspace, c.req.Roots)
}

// requireNoEditsElsewhere refuses once to run an activity's checks if the agent seems to have edited another worktree.
func (c *call) requireNoEditsElsewhere(inspection *evidence.Inspection, activity *engine.Activity) error {
	start := c.session.Start
	if c.rerun != nil || start.Remote() || len(activity.Checks) == 0 {
		return nil
	}
	return c.service.workspaces.RequireNoEditsElsewhere(c.ctx, workspaces.Checking{
		Index:     start.Session,
		Workspace: start.Workspace,
		Started:   start.Time,
		HasEdits:  inspection.Tree != inspection.Base,
		IsTaken: func(folder string) bool {
			open, _ := c.service.AsOwner().OpenIndexes(c.ctx, func(other string) bool { return other == folder })
			return len(open) > 0
		},
	})
}
