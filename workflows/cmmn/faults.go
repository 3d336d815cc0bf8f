package cmmn

import (
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/internal/near"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
)

// incident is why an instance cannot go on. Only its code is recorded, so that
// rewording a reason never changes what replay derives.
type incident struct {
	code   string
	reason string
}

const (
	badExpression  = "BAD_EXPRESSION"
	stepLimit      = "STEP_LIMIT"
	deadlock       = "DEADLOCK"
	decisionFailed = "DECISION_FAILED"
	callFailed     = "CALL_FAILED"
	failedByHand   = "FAILED"
)

// failure is a fault that becomes an incident unless a sentry takes it up.
type failure struct {
	in   *instance
	stop *incident
}

// fail moves a task or a stage to the failed state. A fault does not spread, up or down.
// With no incident to raise, the agent caused it, and is offered to try again.
func (r *run) fail(in *instance, cause engine.Failure, stop *incident) {
	r.given.set(engine.CaughtError, engine.Attrs{}.With("code", feel.String(cause.Code)).With("message", feel.String(cause.Message)).Value())
	r.wake(engine.CaughtError)
	r.rest(in)
	in.callee = nil
	r.move(in, fault, engine.Attrs{}.WithString("code", cause.Code))
	r.touchChildren(in)
	if stop != nil {
		r.failures = append(r.failures, failure{in, stop})
	}
}

// touchChildren has their offers reviewed: nothing is offered in a stage that is not active.
func (r *run) touchChildren(stage *instance) {
	for c := range stage.children.all() {
		r.instance(c.key)
	}
}

// stall is for work that the engine itself cannot do.
func (r *run) stall(in *instance, stop *incident) {
	if in.node.lifecycle == ofEvent { // its life cycle has no failed state
		r.reweigh(in, func() { in.Faulted = true })
		r.raise(in, stop)
		return
	}
	r.fail(in, engine.Failure{Code: stop.code}, stop)
}

func (r *run) stallOn(in *instance, err error) {
	r.stall(in, &incident{badExpression, fmt.Sprintf("An expression of %s cannot be evaluated: %v.", in.node.id, err)})
}

// takeUp lets a failed instance count as finished, since the model has a way on from its fault.
func (r *run) takeUp(in *instance) {
	if in != nil && in.Phase == failed && in.Key != rootKey {
		r.reweigh(in, func() { in.Faulted = false })
		r.rest(in)
		r.reviewPlanning(r.instance(in.Parent), in.node)
	}
}

func (r *run) raiseFailures() {
	for _, f := range r.failures {
		if f.in.Faulted && f.in.Work == 0 {
			r.raise(f.in, f.stop)
		}
	}
	r.failures = nil
}

func (r *run) raise(in *instance, stop *incident) {
	in.Work = r.await(in, &engine.Wait{Kind: engine.WaitIncident, ElementID: in.node.id, Text: stop.reason})
	r.record(engine.StateTransition, in.node.id,
		engine.Attrs{}.WithString("code", stop.code).WithInt("key", int64(in.Work)).WithString("state", engine.StateIncident))
}

// failCase stops the whole case until a person resolves the incident. The agenda is dropped, and made anew then.
func (r *run) failCase(stop *incident) {
	root := r.instance(rootKey)
	r.rest(root)
	r.move(root, fault, engine.Attrs{}.WithString("code", stop.code))
	r.touchChildren(root)
	r.raise(root, stop)
}

// endless names the items that the run has been going round.
func (r *run) endless() *incident {
	const recent = 200
	var ids []string
	for _, row := range r.rows[max(0, len(r.rows)-recent):] {
		if row.Type == engine.StateTransition && row.Attrs.String(engine.InWorkflow) == "" && !slices.Contains(ids, row.ElementID) {
			ids = append(ids, row.ElementID)
		}
	}
	slices.Sort(ids)
	what := fmt.Sprintf("The case took %d", engine.StepLimit)
	if r.work > engine.WorkLimit {
		what = fmt.Sprintf("The case's expressions took %d", engine.WorkLimit)
	}
	return &incident{stepLimit, fmt.Sprintf("%s steps without waiting for anything. "+
		"Look for sentries and repetition rules that feed each other, at: %s.", what, near.List(ids))}
}

// resolved sets variables, and reactivates what had failed.
func (r *run) resolved(in *instance, wait *engine.Wait) error {
	if r.event.Type != engine.IncidentResolved {
		return r.misfit(wait)
	}
	if stage := r.instance(in.Parent); stage != nil && stage.Phase == suspended {
		return fmt.Errorf("%w: %s is suspended, so resume it before you resolve the incident at %s", engine.ErrRejected, stage.node.id, in.node.id)
	}
	r.answered(in, wait)
	r.setAll(r.event.Variables())
	if in.Phase == failed {
		r.activate(in, reactivate, nil)
	} else {
		r.reweigh(in, func() { in.Faulted = false })
		r.perform(in)
	}
	return nil
}
