package bpmn

import (
	"fmt"

	"github.com/lockstep/lockstep/workflows/engine"
)

// incident is why a token cannot go on. Only its code is recorded, so that
// rewording a reason never changes what replay derives.
type incident struct {
	code   string
	reason string
}

const (
	badExpression  = "BAD_EXPRESSION"
	noFlow         = "NO_FLOW"
	uncaughtError  = "UNCAUGHT_ERROR"
	stepLimit      = "STEP_LIMIT"
	deadlock       = "DEADLOCK"
	missingInput   = "MISSING_INPUT"
	decisionFailed = "DECISION_FAILED"
)

func unevaluable(n *node, err error) *incident {
	return &incident{badExpression, fmt.Sprintf("An expression of %s cannot be evaluated: %v.", n.id, err)}
}

// raise stops a token until a person resolves the incident.
func (r *run) raise(t *token, stop *incident) {
	wait := &engine.Wait{Kind: engine.WaitIncident, ElementID: t.node.id, Text: stop.reason}
	r.await(t, wait, held{})
	r.transition(t, engine.StateIncident, engine.Attrs{}.WithString("code", stop.code).WithInt("key", int64(wait.Key)))
}

// retry repeats the phase in which the token stopped.
func (r *run) retry(t *token, wait *engine.Wait) error {
	if r.event.Type != engine.IncidentResolved {
		return r.misfit(wait)
	}
	r.answered(t, wait)
	r.setAll(t, r.event.Variables())
	if t.phase != joining {
		r.schedule(t, t.phase)
	}
	return nil
}

// raiseDeadlock is for a case in which nothing waits for the world: its tokens are all at joins.
func (r *run) raiseDeadlock(t *token) {
	for key := range t.children.All() {
		r.raiseDeadlock(r.token(key))
		return
	}
	r.raise(t, &incident{deadlock, fmt.Sprintf(
		"%s waits for a branch that can no longer arrive. A parallel join needs every one of its incoming flows to be taken.", t.node.id)})
}
