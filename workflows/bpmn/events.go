package bpmn

import (
	"fmt"

	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/extension"
)

// passThrough is the behaviour of an element with nothing to wait for, such as a start event, a
// link or a send task.
type passThrough struct{}

func (passThrough) enter(r *run, t *token) { r.leave(t) }

// boundaryEvent is the behaviour of a boundary event. The token of the host activity holds the
// subscription, and the event gets a token only once it has occurred.
type boundaryEvent struct {
	passThrough
	host *node
}

// catchEvent is an intermediate catch event, or a receive task.
type catchEvent struct{}

func (catchEvent) enter(r *run, t *token) { r.awaitEvents(t, []*node{t.node}) }

// throwEvent is the behaviour of an end event or an intermediate throw event. Its messages are sent
// like those of any other element: see [run.sendMessages].
type throwEvent struct{}

// enter throws the event's signals and escalations, and then its error, cancellation or
// compensation.
func (throwEvent) enter(r *run, t *token) {
	n := t.node
	for _, on := range n.triggers {
		switch on.kind {
		case onSignal:
			r.broadcast(on.name, attrsOf(t.variables))
		case onEscalation:
			if owner, event := r.findCatcher(t, onEscalation, on.name); owner != nil {
				r.escalate(t, owner, event)
			}
		}
		if r.isRemoved(t) {
			return
		}
	}
	switch {
	case n.trigger(onError) != nil:
		r.throwAtErrorEnd(t, engine.Failure{Code: n.trigger(onError).name, Message: extension.OneLine(n.source.Attr("name"))})
	case n.trigger(onCancel) != nil:
		transaction := r.mutableToken(t.parent)
		r.closeScope(transaction, t)
		r.compensate(t, "")
	case n.trigger(onCompensate) != nil:
		r.compensate(t, n.trigger(onCompensate).name)
	default:
		r.completeThrowEvent(t)
	}
}

// proceed starts the next compensation handler. After the last one, it completes the event or, for
// a cancel event, cancels the transaction.
func (throwEvent) proceed(r *run, t *token) {
	if t.children.Len() > 0 || r.startNextCompensation(t) {
		return
	}
	if t.closed { // a second token has already continued along the flow
		r.takeFlows(t, engine.StateCompleted, nil)
		return
	}
	if t.node.trigger(onCancel) == nil {
		r.completeThrowEvent(t)
		return
	}
	transaction := r.mutableToken(t.parent)
	owner, boundary := r.findCatcher(t, onCancel, "")
	r.endWithoutFlow(t, engine.StateCompleted, nil)
	if owner == transaction || owner != nil && owner.node.loopBody == transaction.node {
		r.continueFromEvent(owner, boundary, nil)
		return
	}
	// With no cancel boundary event, the path ends here.
	scope := r.mutableToken(transaction.parent)
	r.interrupt(transaction)
	r.proceed(scope)
}

// completeThrowEvent lets the token leave a throw event. At a terminate event, it ends the scope
// and everything that runs in it.
func (r *run) completeThrowEvent(t *token) {
	if t.node.trigger(onTerminate) == nil {
		r.leave(t)
		return
	}
	r.sendMessages(t)
	if !r.isRemoved(t) {
		r.endWithoutFlow(t, engine.StateCompleted, nil)
		r.completeLater(r.mutableToken(t.parent))
	}
}

// escalate triggers the event that catches an escalation thrown by t. owner is the token that the
// event is attached to.
func (r *run) escalate(t, owner *token, event *node) {
	if event.interrupting {
		r.endWithoutFlow(t, engine.StateCompleted, nil)
	}
	r.continueFromEvent(owner, event, nil)
}

// throwAtErrorEnd throws the error of an error end event. If nothing catches it, it fails a
// top-level process, and raises an incident anywhere else.
func (r *run) throwAtErrorEnd(t *token, failure engine.Failure) {
	r.sendMessages(t)
	if r.isRemoved(t) || r.throwError(t, failure) {
		return
	}
	scope := r.mutableToken(t.parent)
	if scope.node.isEventSubprocess() {
		scope = r.mutableToken(scope.parent)
	}
	if !r.isPool(scope) {
		r.raise(t, &incident{codeUncaughtError, fmt.Sprintf("No error boundary catches the error %q from %s.", failure.Code, t.node.id)})
		return
	}
	r.endWithoutFlow(t, engine.StateCompleted, nil)
	code := engine.Attrs{}.WithString("code", failure.Code)
	if scope.key == rootKey {
		r.endCase(engine.Failed, code)
		return
	}
	r.cancelContents(scope)
	r.endWithoutFlow(scope, engine.StateFailed, code)
	r.proceed(r.mutableToken(rootKey))
}
