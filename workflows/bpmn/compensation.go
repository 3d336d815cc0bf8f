package bpmn

import (
	"slices"

	"github.com/lockstep/lockstep/workflows/engine"
)

// compensation is an entry of a persistent linked list of the completed activities that can be
// compensated, latest first.
type compensation struct {
	activity  *node
	variables *variables    // as they were when the activity completed
	inner     *compensation // for a subprocess, the activities that completed inside it
	next      *compensation
}

// toSlice returns copies of the list's entries. The list may be nil.
func (u *compensation) toSlice() []compensation {
	var all []compensation
	for ; u != nil; u = u.next {
		all = append(all, *u)
	}
	return all
}

// prependCompensations returns a list of the given entries followed by rest.
func prependCompensations(all []compensation, rest *compensation) *compensation {
	for _, entry := range slices.Backward(all) {
		entry.next = rest
		rest = &entry
	}
	return rest
}

// recordForCompensation adds a completed activity to its scope's compensation list, if it or
// something inside it has a compensation handler.
func (r *run) recordForCompensation(t *token) {
	n := t.node
	if n.compensationHandler == nil && t.compensations == nil || t.isProcess() || n.isEventSubprocess() {
		return
	}
	scope := r.mutableToken(t.parent)
	if n.isLoopBody() {
		scope = r.mutableToken(scope.parent)
	}
	entry := &compensation{activity: n, inner: t.compensations, next: scope.compensations}
	if n.compensationHandler != nil {
		entry.variables = r.captureVariables(t)
	}
	scope.compensations = entry
	t.compensations = nil
}

// captureVariables returns all the variables that a token can see within its process, merged into
// one set.
func (r *run) captureVariables(t *token) *variables {
	var layers []*variables
	for at := range r.selfAndAncestors(t) {
		layers = append(layers, at.variables, at.overlay)
		if at.isProcess() {
			break
		}
	}
	var merged *variables
	for _, layer := range slices.Backward(layers) {
		if merged == nil {
			merged = layer
			continue
		}
		for name, value := range layer.all() {
			merged = merged.with(name, value)
		}
	}
	return merged
}

// compensate compensates the activity with that id, or every completed activity if the id is "", in
// the scope of the throwing token t. The handlers run one after another as children of t, latest
// activity first.
func (r *run) compensate(t *token, activityID string) {
	scope := r.mutableToken(t.parent)
	due := takeCompensations(scope, activityID)
	// An event subprocess also compensates the enclosing scope. The exception is one that is itself a
	// compensation handler, which already holds the entries that it must compensate.
	if scope.node.isEventSubprocess() && scope.node.parent.compensationHandler != scope.node {
		due = append(due, takeCompensations(r.mutableToken(scope.parent), activityID)...)
	}
	t.compensations = prependCompensations(due, nil)
	// If the event does not wait for completion, a second token continues along the flow, and this
	// one stays as the scope of the handlers.
	if on := t.node.trigger(onCompensate); on != nil && on.noWait && len(due) > 0 {
		t.closed = true
		r.schedule(r.spawn(scope, t.node, t.via), leaving)
	}
	r.activate(t, engine.Attrs{}.WithInt("compensates", int64(len(due))))
	r.proceed(t)
}

// takeCompensations removes and returns the scope's entries for an activity, or all entries if the
// id is "", so that nothing is compensated twice.
func takeCompensations(scope *token, activityID string) []compensation {
	var taken, kept []compensation
	for _, entry := range scope.compensations.toSlice() {
		if activityID == "" || entry.activity.id == activityID {
			taken = append(taken, entry)
		} else {
			kept = append(kept, entry)
		}
	}
	scope.compensations = prependCompensations(kept, nil)
	return taken
}

// startNextCompensation starts the next compensation handler on the token's list, and reports
// whether there was one.
func (r *run) startNextCompensation(t *token) bool {
	for t.compensations != nil {
		entry := t.compensations
		if entry.activity.compensationHandler == nil {
			t.compensations = prependCompensations(entry.inner.toSlice(), entry.next)
			continue
		}
		t.compensations = entry.next
		handler := r.spawn(t, entry.activity.compensationHandler, nil)
		handler.overlay = entry.variables
		if handler.node.isEventSubprocess() {
			handler.compensations = entry.inner
		}
		return true
	}
	return false
}
