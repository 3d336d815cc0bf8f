package workflows

import (
	"slices"

	"github.com/lockstep/lockstep/workflows/engine"
)

const (
	// maxLookAhead is how many times in a row [Workflow.NeverWaits] lets a case reach the step limit.
	maxLookAhead = 10
	// minLoopRows tells a long loop from the other causes of the incident STEP_LIMIT, which write little.
	minLoopRows = engine.StepLimit / 10
)

// NeverWaits reports whether an event leads into a loop that reaches the step limit again each time that its incident is
// resolved. A host uses it to refuse such an event, which would add many rows and achieve nothing. It changes no state,
// and is not part of the promised API.
func (w *Workflow) NeverWaits(state engine.State, event engine.Event) bool {
	now := event.Time
	for range maxLookAhead {
		step, err := w.Advance(state, event)
		if err != nil || len(step.Rows) < minLoopRows || !slices.ContainsFunc(step.Rows, engine.IsStepLimit) {
			return false
		}
		var incident *engine.Wait
		for _, command := range step.Commands {
			if command.Wait.Kind == engine.WaitIncident && step.State.Waits().Get(command.Wait.Key) != nil {
				incident = command.Wait
			}
		}
		if incident == nil {
			return false
		}
		state = step.State
		event = engine.Resolve(incident, nil)
		event.Time = now
	}
	return true
}
