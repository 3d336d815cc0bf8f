package enforcement

import (
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/near"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows/engine"
)

// Move is the end of an activity, and what the engine made of it. The agent's claims are held against it.
type Move struct {
	From *engine.Wait
	To   engine.State
	Rows []engine.Row // the derived ones
}

// CheckWorkflow compares the workflow that the agent names with the session's.
func (c *Case) CheckWorkflow(claimed string) []trace.Warning {
	if claimed == "" || claimed == c.Workflow.ID() {
		return nil
	}
	return []trace.Warning{WorkflowMismatch.Warn("This session runs the workflow %s, not %s.", c.Workflow.ID(), quote(claimed))}
}

// CheckSource compares the pinned bundle with the digest that its source has now.
func (c *Case) CheckSource(digest string) []trace.Warning {
	if digest == c.Start.Digest {
		return nil
	}
	return []trace.Warning{VersionDrift.Warn("The files of %s have changed since this session began. It goes on with the version that it began with.", c.Workflow.ID())}
}

// CheckTechnique warns of a technique that no open step names, and that no text of the workflow sends the agent to.
func (c *Case) CheckTechnique(id string) []trace.Warning {
	for wait := range c.State.Waits().Of(engine.WaitActivity) {
		if slices.ContainsFunc(wait.Steps, func(step engine.OpenStep) bool {
			return step.Technique == id || strings.HasPrefix(id, step.Technique+"#")
		}) {
			return nil
		}
	}
	if c.Workflow.Bundle.RefersTo(id) {
		return nil
	}
	return []trace.Warning{TechniqueUndeclared.Warn("No step of an open activity uses the technique %s.", quote(id))}
}

// CheckTransition compares the activity that the agent says comes next with where the engine went.
func (m Move) CheckTransition(claimed string) []trace.Warning {
	if claimed == "" || m.reached(claimed) {
		return nil
	}
	var went []string
	for _, row := range m.Rows {
		if row.Type == engine.CommandDispatched && !slices.Contains(went, row.ElementID) {
			went = append(went, row.ElementID)
		}
	}
	where := near.List(went)
	if m.To.Status() != engine.Running {
		where = "the end"
	} else if where == "" {
		where = "no new activity"
	}
	return []trace.Warning{InvalidTransition.Warn("After %s the workflow goes to %s, not to %s.", m.From.ElementID, where, quote(claimed))}
}

// reached is generous where the agent could not know better: the target may have
// been skipped, may wait behind a join, or may be open already, or there to choose.
func (m Move) reached(target string) bool {
	for _, row := range m.Rows {
		state := row.Attrs.String("state")
		switch {
		case row.ElementID == target && row.Type == engine.CommandDispatched:
			return true
		case row.Type != engine.StateTransition || row.ElementID == m.From.ElementID || state == engine.StateInterrupted || row.Attrs.Flag(engine.Unstarted):
		case row.ElementID == target || m.stoppedShortOf(target, row):
			return true
		}
	}
	for wait := range m.To.Waits().Of() {
		if wait.ElementID == target || wait.Kind == engine.WaitChoice && wait.Offers(target) {
			return true
		}
	}
	return slices.ContainsFunc(m.From.Activity.Transitions, func(t engine.Transition) bool { return t.To == target && t.Joins && !m.refuted(t) })
}

// stoppedShortOf tells whether a row shows the token on its way to the target, with no flow taken from there.
func (m Move) stoppedShortOf(target string, row engine.Row) bool {
	if len(row.Attrs.Strings("flows")) > 0 || row.Attrs.String("state") == engine.StateActive {
		return false
	}
	return slices.ContainsFunc(m.From.Activity.Transitions, func(t engine.Transition) bool {
		return t.To == target && slices.Contains(t.Via, row.ElementID) && !m.refuted(t)
	})
}
