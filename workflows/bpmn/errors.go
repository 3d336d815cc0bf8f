package bpmn

import (
	"cmp"
	"iter"
	"slices"

	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
)

// catchers yields the tokens from the thrower outwards, each with the events that can catch an
// error or an escalation thrown inside it. A scope comes twice: first with its event subprocesses,
// then with its boundary events.
func (r *run) catchers(thrower *token) iter.Seq2[*token, []*node] {
	return func(yield func(*token, []*node) bool) {
		var from *token
		for t := range r.selfAndAncestors(thrower) {
			// What an event subprocess throws leaves the enclosing scope, so it cannot trigger itself.
			handlersApply := from != nil && !from.node.isEventSubprocess() && !t.closed
			if handlersApply && !yield(t, t.node.eventSubprocessStarts) {
				return
			}
			from = t
			if !yield(t, t.node.boundaries) || r.isPool(t) {
				return
			}
		}
	}
}

// isPool reports whether the token stands for a top-level process: the case's own, or one that a
// message started.
func (r *run) isPool(t *token) bool {
	return t.isProcess() && (t.key == rootKey || t.parent == rootKey)
}

// findCatcher returns the innermost event that catches a code, and the token that the event is
// attached to, or nils. At the same level, an event that names the code takes precedence over one
// that catches all.
func (r *run) findCatcher(thrower *token, kind triggerKind, code string) (*token, *node) {
	for t, events := range r.catchers(thrower) {
		for _, wanted := range []string{code, ""} {
			for _, event := range events {
				if slices.ContainsFunc(event.triggers, func(on *trigger) bool { return on.kind == kind && on.name == wanted }) {
					return r.mutableToken(t.key), event
				}
			}
		}
	}
	return nil, nil
}

// catchableCodes returns the error codes that the events around the token catch.
func (r *run) catchableCodes(t *token) []string {
	var codes []string
	for _, events := range r.catchers(t) {
		for _, event := range events {
			for _, on := range event.triggers {
				if code := cmp.Or(on.name, engine.AnyError); on.kind == onError && !slices.Contains(codes, code) {
					codes = append(codes, code)
				}
			}
		}
	}
	return codes
}

// throwError fails a token and continues from the event that catches the error. If no event catches
// it, it changes nothing and returns false.
func (r *run) throwError(t *token, failure engine.Failure) bool {
	owner, event := r.findCatcher(t, onError, failure.Code)
	if owner == nil {
		return false
	}
	r.builtins = r.builtins.with(engine.CaughtError,
		engine.Attrs{}.With("code", feel.String(failure.Code)).With("message", feel.String(failure.Message)).Value())
	r.endWithoutFlow(t, engine.StateFailed, engine.Attrs{}.WithString("code", failure.Code))
	r.continueFromEvent(owner, event, nil)
	return true
}
