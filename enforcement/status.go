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

// Status is where the session stands: one of the above, or how it ended.
func (c *Case) Status() string {
	waits := c.State.Waits()
	switch active := c.Active(); {
	case c.Ended():
		return string(c.State.Status())
	case active != nil && active.Presented != nil && active.Rules.Assurance == engine.Identified:
		return StatusWaiting
	case active != nil:
		return StatusCheckpoint
	case waits.Count(engine.WaitActivity) > 0:
		return StatusActive
	case waits.Count(engine.WaitIncident) > 0:
		return StatusIncident
	case waits.Count(engine.WaitChoice) > 0 && !c.LeftToAgents():
		return StatusActive
	}
	return StatusWaiting
}

// LeftToAgents tells whether all the work that can be chosen is for an agent:run task in case mode to choose.
func (c *Case) LeftToAgents() bool {
	asker, ok := c.State.(agent.Asker)
	return ok && asker.LeftToAgents()
}

// Checkpoints yields those that are open, the active one first.
func (c *Case) Checkpoints() iter.Seq[*Checkpoint] {
	return func(yield func(*Checkpoint) bool) {
		active := c.Active()
		if c.Ended() || active != nil && !yield(active) {
			return
		}
		for wait := range c.State.Waits().Of(engine.WaitCheckpoint) {
			if (active == nil || active.Visit != Visit(wait.Key)) && !yield(c.Checkpoint(Visit(wait.Key))) {
				return
			}
		}
	}
}
