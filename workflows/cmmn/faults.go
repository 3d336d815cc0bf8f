package cmmn

import (
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/internal/suggest"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
)

// incident says why an instance cannot continue. Only its code is recorded, so that rewording a
// reason never changes what replay derives.
type incident struct {
	code   string
	reason string
}

// The codes of incidents and failures.
const (
	codeBadExpression  = "BAD_EXPRESSION"
	codeStepLimit      = "STEP_LIMIT"
	codeDeadlock       = "DEADLOCK"
	codeDecisionFailed = "DECISION_FAILED"
	codeCallFailed     = "CALL_FAILED"
	codeFailedByHand   = "FAILED"
)

// pendingFailure is a failed instance that raises an incident unless a sentry handles its fault.
type pendingFailure struct {
	in   *instance
	stop *incident
}

// fail moves a task or a stage to the failed state. The failure does not spread to its parent or
// its children. stop is the incident to raise if no sentry handles the fault. It is nil if the
// agent reported the failure, and the agent is then offered a retry.
func (r *run) fail(in *instance, cause engine.Failure, stop *incident) {
	r.builtins.set(engine.CaughtError, engine.Attrs{}.With("code", feel.String(cause.Code)).With("message", feel.String(cause.Message)).Value())
	r.variableChanged(engine.CaughtError)
	r.withdrawWork(in)
	in.callee = nil
	r.transition(in, fault, engine.Attrs{}.WithString("code", cause.Code))
	r.touchChildren(in)
	if stop != nil {
		r.failures = append(r.failures, pendingFailure{in, stop})
	}
}

// touchChildren makes the run update the offers of a stage's children, because nothing is offered
// in a stage that is not active.
func (r *run) touchChildren(stage *instance) {
	for c := range stage.children.all() {
		r.instance(c.key)
	}
}

// failWithIncident stops an instance whose work the engine cannot do, such as one with an
// expression that fails.
func (r *run) failWithIncident(in *instance, stop *incident) {
	if in.node.lifecycle == eventLifecycle { // its life cycle has no failed state
		r.updateTally(in, func() { in.Faulted = true })
		r.raise(in, stop)
		return
	}
	r.fail(in, engine.Failure{Code: stop.code}, stop)
}

// failOnExpression stops an instance because one of its expressions failed with err.
func (r *run) failOnExpression(in *instance, err error) {
	r.failWithIncident(in, &incident{codeBadExpression, fmt.Sprintf("An expression of %s cannot be evaluated: %v.", in.node.id, err)})
}

// markFaultHandled makes a failed instance count as finished, because a sentry has fired on its
// fault. The instance may be nil.
func (r *run) markFaultHandled(in *instance) {
	if in != nil && in.Phase == failed && in.Key != rootKey {
		r.updateTally(in, func() { in.Faulted = false })
		r.withdrawWork(in)
		r.queuePlanningReviews(r.instance(in.Parent), in.node)
	}
}

// raiseFailures raises an incident for each pending failure that no sentry has handled.
func (r *run) raiseFailures() {
	for _, f := range r.failures {
		if f.in.Faulted && f.in.Work == 0 {
			r.raise(f.in, f.stop)
		}
	}
	r.failures = nil
}

// raise makes an instance wait until a person resolves the incident.
func (r *run) raise(in *instance, stop *incident) {
	in.Work = r.await(in, &engine.Wait{Kind: engine.WaitIncident, ElementID: in.node.id, Text: stop.reason})
	r.record(engine.StateTransition, in.node.id,
		engine.Attrs{}.WithString("code", stop.code).WithInt("key", int64(in.Work)).WithString("state", engine.StateIncident))
}

// failCase stops the entire case until a person resolves the incident. The agenda is dropped, and
// is rebuilt when the case is reactivated.
func (r *run) failCase(stop *incident) {
	root := r.instance(rootKey)
	r.withdrawWork(root)
	r.transition(root, fault, engine.Attrs{}.WithString("code", stop.code))
	r.touchChildren(root)
	r.raise(root, stop)
}

// limitIncident returns the incident for a run that has exceeded a limit. It names the items in the
// most recent rows, which are probably those that loop.
func (r *run) limitIncident() *incident {
	const recent = 200
	var ids []string
	for _, row := range r.rows[max(0, len(r.rows)-recent):] {
		if row.Type == engine.StateTransition && engine.OriginOf(row.Attrs).Workflow == "" && !slices.Contains(ids, row.ElementID) {
			ids = append(ids, row.ElementID)
		}
	}
	slices.Sort(ids)
	what := fmt.Sprintf("The case took %d", engine.StepLimit)
	if r.feelSteps > engine.WorkLimit {
		what = fmt.Sprintf("The case's expressions took %d", engine.WorkLimit)
	}
	return &incident{codeStepLimit, fmt.Sprintf("%s steps without waiting for anything. "+
		"Look for sentries and repetition rules that feed each other, at: %s.", what, suggest.List(ids))}
}

// resolveIncident sets the event's variables, and restarts the instance that had failed.
func (r *run) resolveIncident(in *instance, wait *engine.Wait) error {
	if r.event.Type != engine.IncidentResolved {
		return r.rejectWrongType(wait)
	}
	if stage := r.instance(in.Parent); stage != nil && stage.Phase == suspended {
		return fmt.Errorf("%w: %s is suspended, so resume it before you resolve the incident at %s", engine.ErrRejected, stage.node.id, in.node.id)
	}
	r.removeWait(in, wait)
	r.setVariables(r.event.Variables())
	if in.Phase == failed {
		r.activate(in, reactivate, nil)
	} else {
		r.updateTally(in, func() { in.Faulted = false })
		r.startBehaviour(in)
	}
	return nil
}
