package bpmn

import (
	"fmt"

	"github.com/lockstep/lockstep/workflows/engine"
)

// incident says why a token cannot continue. Only its code is recorded, so that rewording a reason
// never changes what replay derives.
type incident struct {
	code   string
	reason string
}

// The codes of incidents.
const (
	codeBadExpression  = "BAD_EXPRESSION"
	codeNoFlow         = "NO_FLOW"
	codeUncaughtError  = "UNCAUGHT_ERROR"
	codeStepLimit      = "STEP_LIMIT"
	codeDeadlock       = "DEADLOCK"
	codeMissingInput   = "MISSING_INPUT"
	codeDecisionFailed = "DECISION_FAILED"
)

// expressionIncident returns the incident for an expression of n that failed with err.
func expressionIncident(n *node, err error) *incident {
	return &incident{codeBadExpression, fmt.Sprintf("An expression of %s cannot be evaluated: %v.", n.id, err)}
}

// raise stops a token until a person resolves the incident.
func (r *run) raise(t *token, stop *incident) {
	wait := &engine.Wait{Kind: engine.WaitIncident, ElementID: t.node.id, Text: stop.reason}
	r.await(t, wait, tokenWait{})
	r.recordTransition(t, engine.StateIncident, engine.Attrs{}.WithString("code", stop.code).WithInt("key", int64(wait.Key)))
}

// resolveIncident sets the event's variables, and repeats the phase in which the token stopped.
func (r *run) resolveIncident(t *token, wait *engine.Wait) error {
	if r.event.Type != engine.IncidentResolved {
		return r.rejectWrongType(wait)
	}
	r.removeWait(t, wait)
	r.setVariables(t, r.event.Variables())
	if t.phase != joining {
		r.schedule(t, t.phase)
	}
	return nil
}

// raiseDeadlock raises an incident at the oldest innermost token under t. It is called when a
// running case has no waits, which means that all of its tokens are stuck at joins.
func (r *run) raiseDeadlock(t *token) {
	for key := range t.children.All() {
		r.raiseDeadlock(r.mutableToken(key))
		return
	}
	r.raise(t, &incident{codeDeadlock, fmt.Sprintf(
		"%s waits for a branch that can no longer arrive. A parallel join needs every one of its incoming flows to be taken.", t.node.id)})
}
