package bpmn

import (
	"fmt"

	"github.com/lockstep/lockstep/workflows/engine"
)

// step takes a token through its next phase. Each phase changes nothing until
// its expressions are evaluated, so that a retry after an incident can repeat it.
func (r *run) step(t *token, pastLimit bool) {
	if t == nil { // interrupted before its turn came
		return
	}
	t.queued = false
	switch {
	case pastLimit:
		r.raise(t, &incident{stepLimit, fmt.Sprintf(
			"The workflow ran %d elements without waiting for anything. Look for a loop of gateways through %s.", engine.StepLimit, t.node.id)})
	case r.work > engine.WorkLimit:
		r.raise(t, &incident{stepLimit, fmt.Sprintf(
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
		r.depart(t, engine.StateCompleted)
	}
}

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

// leave completes a token's element.
func (r *run) leave(t *token) {
	if t.key == rootKey {
		r.end(engine.Completed, nil)
		return
	}
	t.phase = leaving
	r.withdraw(t, nil)
	if stop := r.mapOutputs(t); stop != nil {
		r.raise(t, stop)
		return
	}
	t.phase = routing
	r.remember(t)
	r.post(t)
	if !r.gone(t) {
		r.depart(t, engine.StateCompleted)
	}
}

// depart sends a token down each flow that applies, unless someone must choose first.
func (r *run) depart(t *token, outcome string) {
	t.phase = routing
	flows, stop := r.route(t)
	if scope := r.token(t.parent); stop == nil {
		if collector, ok := scope.node.behaviour.(collector); ok {
			stop = collector.collect(r, scope, t)
		}
	}
	switch {
	case stop != nil:
		r.raise(t, stop)
	case t.node.choice != nil && t.node.choice.needed(flows):
		r.ask(t, flows)
	default:
		r.take(t, outcome, flows)
	}
}

func (r *run) take(t *token, outcome string, flows []*flow) {
	scope := r.token(t.parent)
	for _, f := range flows {
		if next := r.spawn(scope, f.target, f); t.node.is("userTask") && f.target.choice != nil && isGateway(f.target.source) {
			next.payload = t.payload
		}
	}
	r.transition(t, outcome, flowsAttr(flows))
	r.detach(scope, t)
	r.proceed(scope)
}

func flowsAttr(flows []*flow) engine.Attrs {
	ids := make([]string, 0, len(flows))
	for _, f := range flows {
		if f.id != "" {
			ids = append(ids, f.id)
		}
	}
	return make(engine.Attrs, 0, 2).WithStrings("flows", ids)
}

// proceed runs when a child has left a scope.
func (r *run) proceed(scope *token) {
	if container, ok := scope.node.behaviour.(container); ok {
		scope.phase = continuing
		container.proceed(r, scope)
	} else if scope.children.Len() == 0 {
		r.conclude(scope)
	}
}

// conclude interrupts whatever still runs in a token, and lets it leave in its turn.
func (r *run) conclude(t *token) {
	r.empty(t)
	r.schedule(t, leaving)
}
