package bpmn

import (
	"cmp"
	"iter"
	"slices"

	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
)

// catchers yields, from the inside out, each token with the events that can catch
// what is thrown in it: a scope's event subprocesses, then its boundary events.
func (r *run) catchers(thrower *token) iter.Seq2[*token, []*node] {
	return func(yield func(*token, []*node) bool) {
		var from *token
		for t := range r.outwards(thrower) {
			// What an event subprocess throws leaves its scope, and so does not start it again.
			if from != nil && !from.node.isEventSubprocess() && !t.closed && !yield(t, t.node.handlers) {
				return
			}
			from = t
			if !yield(t, t.node.boundaries) || r.isPool(t) {
				return
			}
		}
	}
}

// isPool tells whether the token is that of a process which nothing called.
func (r *run) isPool(t *token) bool {
	return t.isProcess() && (t.key == rootKey || t.parent == rootKey)
}

// catcher finds the innermost event for a code. Among equals, one that names the code wins over one that catches all.
func (r *run) catcher(thrower *token, kind triggerKind, code string) (*token, *node) {
	for t, events := range r.catchers(thrower) {
		for _, wanted := range []string{code, ""} {
			for _, event := range events {
				if slices.ContainsFunc(event.triggers, func(on *trigger) bool { return on.kind == kind && on.name == wanted }) {
					return r.token(t.key), event
				}
			}
		}
	}
	return nil, nil
}

// catches lists the error codes that something around the token catches.
func (r *run) catches(t *token) []string {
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

// throw fails a token, and goes on from the event that catches its error. It reports whether one did.
func (r *run) throw(t *token, failure engine.Failure) bool {
	owner, event := r.catcher(t, onError, failure.Code)
	if owner == nil {
		return false
	}
	r.given = r.given.with(engine.CaughtError,
		engine.Attrs{}.With("code", feel.String(failure.Code)).With("message", feel.String(failure.Message)).Value())
	r.dismiss(t, engine.StateFailed, engine.Attrs{}.WithString("code", failure.Code))
	r.catch(owner, event, nil)
	return true
}
