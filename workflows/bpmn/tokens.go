package bpmn

import (
	"slices"

	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/extension"
)

// spawn creates a token at a node inside scope, and puts it on the agenda. scope is nil for the
// root token.
func (r *run) spawn(scope *token, n *node, via *flow) *token {
	t := &token{key: r.nextKey(), node: n, via: via}
	r.copies.addNew(t)
	if scope != nil {
		t.parent = scope.key
		scope.children = scope.children.Set(t.key, struct{}{})
	}
	r.schedule(t, entering)
	return t
}

// removeToken removes a token from its scope and from the case.
func (r *run) removeToken(scope, t *token) {
	scope.children = scope.children.Delete(t.key)
	if t.phase == joining {
		scope.parked.remove(t.via.id, t.key)
	}
	*r.copies.find(t.key) = nil
	r.scheduleJoinCheck(scope)
}

// schedule sets a token's next phase, and puts it on the agenda unless it is already there.
func (r *run) schedule(t *token, next phase) {
	t.phase = next
	if !t.queued {
		t.queued = true
		r.agenda = append(r.agenda, t.key)
	}
}

// activate records that a token has become an active scope.
func (r *run) activate(t *token, attrs engine.Attrs) {
	t.phase = inside
	r.recordTransition(t, engine.StateActive, attrs)
}

// cancelContents withdraws all of a token's waits, and interrupts every token inside it.
func (r *run) cancelContents(t *token) {
	r.withdraw(t, nil)
	r.interruptChildren(t, nil)
}

func (r *run) interruptChildren(scope, spared *token) {
	for key := range scope.children.All() {
		if child := r.mutableToken(key); child != spared {
			r.interrupt(child)
		}
	}
}

// interrupt removes a token and everything inside it, and records them as interrupted.
func (r *run) interrupt(t *token) {
	r.cancelContents(t)
	r.endWithoutFlow(t, engine.StateInterrupted, nil)
}

// endWithoutFlow records a token's outcome and removes it without taking a flow. Its scope does not
// proceed: the caller decides what comes next.
func (r *run) endWithoutFlow(t *token, outcome string, attrs engine.Attrs) {
	r.withdraw(t, nil)
	r.recordTransition(t, outcome, attrs)
	r.removeToken(r.mutableToken(t.parent), t)
}

// await assigns a key to a wait and adds it to the token and the case, with the command and the row
// that announce it.
func (r *run) await(t *token, wait *engine.Wait, h tokenWait) {
	wait.Key = r.nextKey()
	wait.Owner = t.key
	wait.Lane = t.node.lane
	h.key = wait.Key
	if h.trigger != nil {
		wait.Lane = h.trigger.event.lane
	}
	t.waits = append(slices.Clip(t.waits), h)
	r.waits = r.waits.With(wait)
	r.addListener(h)
	r.commands = append(r.commands, engine.Command{Wait: wait})
	if wait.Kind != engine.WaitIncident {
		row := extension.DispatchedRow(wait)
		r.record(t, row.Type, row.ElementID, row.Attrs.WithInt("instance", int64(t.iteration)))
	}
}

// findWait returns the token's wait with that key, which must exist. To modify the result, first
// clone t.waits on the run's copy of the token.
func (t *token) findWait(key engine.Key) *tokenWait {
	return &t.waits[slices.IndexFunc(t.waits, func(h tokenWait) bool { return h.key == key })]
}

// removeWait removes a wait from its token, from the case and from the index of subscriptions.
func (r *run) removeWait(t *token, wait *engine.Wait) {
	for _, topic := range t.findWait(wait.Key).trigger.topics() {
		r.listeners.remove(topic, wait.Key)
	}
	if len(t.waits) == 1 {
		t.waits = nil
	} else {
		t.waits = slices.DeleteFunc(slices.Clone(t.waits), func(h tokenWait) bool { return h.key == wait.Key })
	}
	r.waits = r.waits.Without(wait)
}

// withdraw removes those of a token's waits that match, or all if matches is nil, and tells the
// host that they are withdrawn.
func (r *run) withdraw(t *token, matches func(tokenWait) bool) {
	for _, h := range t.waits {
		if matches == nil || matches(h) {
			wait := r.waits.Get(h.key)
			r.removeWait(t, wait)
			r.commands = append(r.commands, engine.Command{Wait: wait, Withdrawn: true})
		}
	}
}
