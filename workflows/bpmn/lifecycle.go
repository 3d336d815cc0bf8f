package bpmn

import (
	"fmt"

	"github.com/lockstep/lockstep/workflows/engine"
)

// step takes a token through its next phase, or raises an incident if the run has exceeded a limit.
// No phase changes anything until its expressions are evaluated, so it can be repeated after an
// incident.
func (r *run) step(t *token, pastLimit bool) {
	if t == nil { // it was interrupted while on the agenda
		return
	}
	t.queued = false
	switch {
	case pastLimit:
		r.raise(t, &incident{codeStepLimit, fmt.Sprintf(
			"The workflow ran %d elements without waiting for anything. Look for a loop of gateways through %s.", engine.StepLimit, t.node.id)})
	case r.feelSteps > engine.WorkLimit:
		r.raise(t, &incident{codeStepLimit, fmt.Sprintf(
			"The workflow's expressions took %d steps without waiting for anything. Look for a loop through %s, or split the work.", engine.WorkLimit, t.node.id)})
	case t.phase == entering:
		r.enter(t)
	case t.phase == starting:
		t.node.behaviour.enter(r, t)
	case t.phase == continuing:
		r.proceed(t)
	case t.phase == leaving:
		r.leave(t)
	case t.phase == routing:
		r.routeToken(t, engine.StateCompleted)
	}
}

// enter evaluates the input mappings, subscribes to the boundary events, and starts the element's
// behaviour.
func (r *run) enter(t *token) {
	before := t.variables
	stop := r.mapInputs(t)
	if stop == nil {
		stop = r.subscribe(t, t.node.boundaries, true)
	}
	if stop != nil {
		t.variables = before
		r.raise(t, stop)
		return
	}
	t.phase = starting
	t.node.behaviour.enter(r, t)
}

// leave completes a token's element: it withdraws the token's waits, evaluates the output mappings,
// sends the element's messages and moves on to routing.
func (r *run) leave(t *token) {
	if t.key == rootKey {
		r.endCase(engine.Completed, nil)
		return
	}
	t.phase = leaving
	r.withdraw(t, nil)
	if stop := r.mapOutputs(t); stop != nil {
		r.raise(t, stop)
		return
	}
	t.phase = routing
	r.recordForCompensation(t)
	r.sendMessages(t)
	if !r.isRemoved(t) {
		r.routeToken(t, engine.StateCompleted)
	}
}

// routeToken sends a token down each flow that applies, unless someone must choose first. outcome
// is the state to record for the element.
func (r *run) routeToken(t *token, outcome string) {
	t.phase = routing
	flows, stop := r.selectFlows(t)
	scope := r.mutableToken(t.parent)
	if collector, ok := scope.node.behaviour.(collector); ok && stop == nil {
		stop = collector.collect(r, scope, t)
	}
	switch {
	case stop != nil:
		r.raise(t, stop)
	case t.node.choice != nil && t.node.choice.isNeeded(flows):
		r.offerChoice(t, flows)
	default:
		r.takeFlows(t, outcome, flows)
	}
}

// takeFlows starts a new token on each of the flows, removes t, and lets its scope proceed.
func (r *run) takeFlows(t *token, outcome string, flows []*flow) {
	scope := r.mutableToken(t.parent)
	for _, f := range flows {
		next := r.spawn(scope, f.target, f)
		// A checkpoint's answer may pick the branch of the gateway that follows it.
		if t.node.is("userTask") && f.target.choice != nil && isGateway(f.target.source) {
			next.payload = t.payload
		}
	}
	r.recordTransition(t, outcome, flowsAttr(flows))
	r.removeToken(scope, t)
	r.proceed(scope)
}

// flowsAttr returns the row attribute that lists the flows' ids, with room for one more attribute.
func flowsAttr(flows []*flow) engine.Attrs {
	ids := make([]string, 0, len(flows))
	for _, f := range flows {
		if f.id != "" {
			ids = append(ids, f.id)
		}
	}
	return make(engine.Attrs, 0, 2).WithStrings("flows", ids)
}

// proceed lets a scope react after a child has left it. By default, the scope completes when it has
// no children left.
func (r *run) proceed(scope *token) {
	if container, ok := scope.node.behaviour.(container); ok {
		scope.phase = continuing
		container.proceed(r, scope)
	} else if scope.children.Len() == 0 {
		r.completeLater(scope)
	}
}

// completeLater interrupts everything that still runs inside a token, and puts the token on the
// agenda to leave its element.
func (r *run) completeLater(t *token) {
	r.cancelContents(t)
	r.schedule(t, leaving)
}
