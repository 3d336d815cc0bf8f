package enforcement

import (
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/suggest"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows/engine"
)

// ActivityEnd is the end of an activity, and where the engine went from there. Layers 3 and 4 compare the
// agent's claims with it.
type ActivityEnd struct {
	From *engine.Wait
	To   engine.State
	Rows []engine.Row // the rows that the engine derived
}

// CheckWorkflow warns if the agent names a workflow other than the session's.
func (s *Session) CheckWorkflow(claimed string) []trace.Warning {
	if claimed == "" || claimed == s.Workflow.ID() {
		return nil
	}
	return []trace.Warning{WorkflowMismatch.Warn("This session runs the workflow %s, not %s.", s.Workflow.ID(), quote(claimed))}
}

// CheckSource warns if the workflow's files, whose digest is given, have changed since the session
// began.
func (s *Session) CheckSource(digest string) []trace.Warning {
	if digest == s.Start.Digest {
		return nil
	}
	return []trace.Warning{VersionDrift.Warn("The files of %s have changed since this session began. It continues with the version that it began with.", s.Workflow.ID())}
}

// CheckTechnique warns about a technique that no open step names and no text of the workflow links to.
func (s *Session) CheckTechnique(id string) []trace.Warning {
	for wait := range s.State.Waits().Of(engine.WaitActivity) {
		if slices.ContainsFunc(wait.Steps, func(step engine.OpenStep) bool {
			return step.Technique == id || strings.HasPrefix(id, step.Technique+"#")
		}) {
			return nil
		}
	}
	if s.Workflow.Bundle.RefersTo(id) {
		return nil
	}
	return []trace.Warning{TechniqueUndeclared.Warn("No step of an open activity uses the technique %s.", quote(id))}
}

// CheckTransition warns if the activity that the agent says comes next is not where the engine went.
func (m ActivityEnd) CheckTransition(claimed string) []trace.Warning {
	if claimed == "" || m.reached(claimed) {
		return nil
	}
	var dispatched []string
	for _, row := range m.Rows {
		if row.Type == engine.CommandDispatched && !slices.Contains(dispatched, row.ElementID) {
			dispatched = append(dispatched, row.ElementID)
		}
	}
	destination := suggest.List(dispatched)
	if m.To.Status() != engine.Running {
		destination = "the end"
	} else if destination == "" {
		destination = "no new activity"
	}
	return []trace.Warning{InvalidTransition.Warn("After %s the workflow goes to %s, not to %s.", m.From.ElementID, destination, quote(claimed))}
}

// reached reports whether the engine went to the target. It is lenient where the agent could not
// know better: the target may have been skipped, wait behind a join, be open already, or be on offer.
func (m ActivityEnd) reached(target string) bool {
	for _, row := range m.Rows {
		if row.Type == engine.CommandDispatched && row.ElementID == target {
			return true
		}
		if m.showsProgress(row) && (row.ElementID == target || m.stoppedOnWayTo(target, row)) {
			return true
		}
	}
	for wait := range m.To.Waits().Of() {
		if wait.ElementID == target || wait.Kind == engine.WaitChoice && wait.Offers(target) {
			return true
		}
	}
	return slices.ContainsFunc(m.From.Activity.Transitions, func(t engine.Transition) bool {
		return t.To == target && t.Joins && !m.isRefuted(t)
	})
}

// showsProgress reports whether a row shows the workflow arriving at, or passing through, another element.
func (m ActivityEnd) showsProgress(row engine.Row) bool {
	if row.Type != engine.StateTransition || row.ElementID == m.From.ElementID {
		return false
	}
	transition := engine.TransitionOf(row.Attrs)
	return transition.State != engine.StateInterrupted && !transition.Unstarted
}

// stoppedOnWayTo reports whether a row shows that the token stopped at an element on the way to the
// target, such as a join.
func (m ActivityEnd) stoppedOnWayTo(target string, row engine.Row) bool {
	transition := engine.TransitionOf(row.Attrs)
	if len(transition.Flows) > 0 || transition.State == engine.StateActive {
		return false
	}
	return slices.ContainsFunc(m.From.Activity.Transitions, func(t engine.Transition) bool {
		return t.To == target && slices.Contains(t.Via, row.ElementID) && !m.isRefuted(t)
	})
}
