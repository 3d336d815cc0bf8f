package bpmn

import (
	"fmt"

	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/extension"
)

// passing is an element with nothing to wait for: a start event, a link, a send task.
type passing struct{}

func (passing) enter(r *run, t *token) { r.leave(t) }

// boundaryEvent gets its token only once it has occurred: its host does the waiting.
type boundaryEvent struct {
	passing
	host *node
}

// catchEvent is an intermediate catch event, or a receive task.
type catchEvent struct{}

func (catchEvent) enter(r *run, t *token) { r.awaitEvents(t, []*node{t.node}) }

// throwEvent is an end event or an intermediate throw event. Its messages go as any element's do: see [run.post].
type throwEvent struct{}

func (throwEvent) enter(r *run, t *token) {
	n := t.node
	for _, on := range n.triggers {
		switch on.kind {
		case onSignal:
			r.broadcast(on.name, attrsOf(t.variables))
		case onEscalation:
			if owner, event := r.catcher(t, onEscalation, on.name); owner != nil {
				r.escalate(t, owner, event)
			}
		}
		if r.gone(t) {
			return
		}
	}
	switch {
	case n.trigger(onError) != nil:
		r.failAt(t, engine.Failure{Code: n.trigger(onError).name, Message: extension.Title(n.source.Attr("name"))})
	case n.trigger(onCancel) != nil:
		transaction := r.token(t.parent)
		r.shut(transaction, t)
		r.compensate(t, "")
	case n.trigger(onCompensate) != nil:
		r.compensate(t, n.trigger(onCompensate).name)
	default:
		r.thrown(t)
	}
}

// proceed runs the next compensation handler, of which the event is the scope.
func (throwEvent) proceed(r *run, t *token) {
	if t.children.Len() > 0 || r.undoNext(t) {
		return
	}
	if t.closed { // the way has gone on without it
		r.take(t, engine.StateCompleted, nil)
		return
	}
	if t.node.trigger(onCancel) == nil {
		r.thrown(t)
		return
	}
	transaction := r.token(t.parent)
	owner, boundary := r.catcher(t, onCancel, "")
	r.dismiss(t, engine.StateCompleted, nil)
	if owner == transaction || owner != nil && owner.node.each == transaction.node {
		r.catch(owner, boundary, nil)
		return
	}
	// With no cancel boundary, the way ends here.
	scope := r.token(transaction.parent)
	r.interrupt(transaction)
	r.proceed(scope)
}

// thrown lets the token go on or, at a terminate event, ends its scope with whatever else runs in it.
func (r *run) thrown(t *token) {
	if t.node.trigger(onTerminate) == nil {
		r.leave(t)
		return
	}
	r.post(t)
	if !r.gone(t) {
		r.dismiss(t, engine.StateCompleted, nil)
		r.conclude(r.token(t.parent))
	}
}

func (r *run) escalate(t, owner *token, event *node) {
	if event.interrupting {
		r.dismiss(t, engine.StateCompleted, nil)
	}
	r.catch(owner, event, nil)
}

// failAt throws an end event's error. In a process that nobody called, that is how a workflow ends as failed.
func (r *run) failAt(t *token, failure engine.Failure) {
	r.post(t)
	if r.gone(t) || r.throw(t, failure) {
		return
	}
	scope := r.token(t.parent)
	if scope.node.isEventSubprocess() {
		scope = r.token(scope.parent)
	}
	if !r.isPool(scope) {
		r.raise(t, &incident{uncaughtError, fmt.Sprintf("No error boundary catches the error %q from %s.", failure.Code, t.node.id)})
		return
	}
	r.dismiss(t, engine.StateCompleted, nil)
	code := engine.Attrs{}.WithString("code", failure.Code)
	if scope.key == rootKey {
		r.end(engine.Failed, code)
		return
	}
	r.empty(scope)
	r.dismiss(scope, engine.StateFailed, code)
	r.proceed(r.token(rootKey))
}
