package bpmn

import (
	"slices"

	"github.com/lockstep/lockstep/workflows/engine"
)

// undo is a persistent list of completed activities that can be compensated, the latest first.
type undo struct {
	activity *node
	data     *variables // as they were when it completed
	inner    *undo      // of a subprocess: what completed in it
	next     *undo
}

func (u *undo) list() []undo {
	var all []undo
	for ; u != nil; u = u.next {
		all = append(all, *u)
	}
	return all
}

// before links entries in front of a list.
func before(all []undo, rest *undo) *undo {
	for _, entry := range slices.Backward(all) {
		entry.next = rest
		rest = &entry
	}
	return rest
}

// remember notes in its scope that an activity has completed, if there is anything to undo.
func (r *run) remember(t *token) {
	n := t.node
	if n.undoneBy == nil && t.undo == nil || t.isProcess() || n.isEventSubprocess() {
		return
	}
	scope := r.token(t.parent)
	if n.repeated() {
		scope = r.token(scope.parent)
	}
	entry := &undo{activity: n, inner: t.undo, next: scope.undo}
	if n.undoneBy != nil {
		entry.data = r.freeze(t)
	}
	scope.undo, t.undo = entry, nil
}

// freeze is all the variables that a token sees in its own process.
func (r *run) freeze(t *token) *variables {
	var layers []*variables
	for at := range r.outwards(t) {
		layers = append(layers, at.variables, at.view)
		if at.isProcess() {
			break
		}
	}
	var frozen *variables
	for _, layer := range slices.Backward(layers) {
		if frozen == nil {
			frozen = layer
			continue
		}
		for name, value := range layer.all() {
			frozen = frozen.with(name, value)
		}
	}
	return frozen
}

// compensate undoes what has completed in the thrower's scope: one activity, or all for "".
// The handlers run one after another, in reverse order, as the thrower's children.
func (r *run) compensate(t *token, activityID string) {
	scope := r.token(t.parent)
	due := claim(scope, activityID)
	// An event subprocess compensates for the scope around it, unless it is itself a handler and has brought its own list.
	if scope.node.isEventSubprocess() && scope.node.parent.undoneBy != scope.node {
		due = append(due, claim(r.token(scope.parent), activityID)...)
	}
	t.undo = before(due, nil)
	// A second token goes on, and this one stays to hold the handlers.
	if on := t.node.trigger(onCompensate); on != nil && on.aside && len(due) > 0 {
		t.closed = true
		r.schedule(r.spawn(scope, t.node, t.via), leaving)
	}
	r.activate(t, engine.Attrs{}.WithInt("compensates", int64(len(due))))
	r.proceed(t)
}

// claim takes entries off a scope's list, so that nothing is compensated twice.
func claim(scope *token, activityID string) []undo {
	var claimed, kept []undo
	for _, entry := range scope.undo.list() {
		if activityID == "" || entry.activity.id == activityID {
			claimed = append(claimed, entry)
		} else {
			kept = append(kept, entry)
		}
	}
	scope.undo = before(kept, nil)
	return claimed
}

// undoNext starts the next handler, and reports whether there was one.
func (r *run) undoNext(t *token) bool {
	for t.undo != nil {
		entry := t.undo
		if entry.activity.undoneBy == nil {
			t.undo = before(entry.inner.list(), entry.next)
			continue
		}
		t.undo = entry.next
		handler := r.spawn(t, entry.activity.undoneBy, nil)
		handler.view = entry.data
		if handler.node.isEventSubprocess() {
			handler.undo = entry.inner
		}
		return true
	}
	return false
}
