package enforcement

import (
	"iter"

	"github.com/lockstep/lockstep/workflows/agent"
	"github.com/lockstep/lockstep/workflows/engine"
)

// The statuses of a session that has not ended.
const (
	StatusActive     = "active"
	StatusCheckpoint = "checkpoint"
	StatusWaiting    = "waiting"
	StatusIncident   = "incident"
)

// Status returns one of the Status constants for a running session, and otherwise how it ended.
func (s *Session) Status() string {
	waits := s.State.Waits()
	switch active := s.ActiveCheckpoint(); {
	case s.Ended():
		return string(s.State.Status())
	case active != nil && active.Presented != nil && active.Rules.Assurance == engine.Identified:
		return StatusWaiting
	case active != nil:
		return StatusCheckpoint
	case waits.Count(engine.WaitActivity) > 0:
		return StatusActive
	case waits.Count(engine.WaitIncident) > 0:
		return StatusIncident
	case waits.Count(engine.WaitChoice) > 0 && !s.LeftToAgents():
		return StatusActive
	}
	return StatusWaiting
}

// LeftToAgents reports whether all the work on offer is reserved for an agent:run task in case mode to
// choose.
func (s *Session) LeftToAgents() bool {
	asker, ok := s.State.(agent.CaseState)
	return ok && asker.LeftToAgents()
}

// Checkpoints yields the open checkpoints, the active one first.
func (s *Session) Checkpoints() iter.Seq[*Checkpoint] {
	return func(yield func(*Checkpoint) bool) {
		if s.Ended() {
			return
		}
		active := s.ActiveCheckpoint()
		if active != nil && !yield(active) {
			return
		}
		for wait := range s.State.Waits().Of(engine.WaitCheckpoint) {
			visit := Visit(wait.Key)
			if active != nil && active.Visit == visit {
				continue
			}
			if !yield(s.Checkpoint(visit)) {
				return
			}
		}
	}
}
