package subworkflow

import (
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
)

// ShareChange passes a running workflow a change that was measured elsewhere in its caller, at the
// time of the event at. The workflow may end as a result.
func (r *Run) ShareChange(change feel.Value, at engine.Event, caller Caller) *Run {
	if !r.workflow.ReadsChange || change.Kind() != feel.KindContext {
		return r
	}
	event := engine.Event{Type: engine.ChangeShared, Time: at.Time}
	after, err := r.advance(event.WithChange(change), caller)
	if err != nil { // only a workflow that has ended rejects the event
		return r
	}
	return after
}
