package bpmn

import (
	"slices"

	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/extension"
)

// spawn puts a new token at a node, and on the agenda.
func (r *run) spawn(scope *token, n *node, via *flow) *token {
	t := &token{key: r.nextKey(), node: n, via: via}
	r.drafts.addNew(t)
	if scope != nil {
		t.parent = scope.key
		scope.children = scope.children.Set(t.key, struct{}{})
	}
	r.schedule(t, entering)
	return t
}

func (r *run) detach(scope, t *token) {
	scope.children = scope.children.Delete(t.key)
	if t.phase == joining {
		scope.parked.remove(t.via.id, t.key)
	}
	*r.drafts.find(t.key) = nil
	r.noteMovement(scope)
}

func (r *run) schedule(t *token, next phase) {
	t.phase = next
	if !t.queued {
		t.queued = true
		r.agenda = append(r.agenda, t.key)
	}
}

// activate opens a token as a scope.
func (r *run) activate(t *token, attrs engine.Attrs) {
	t.phase = inside
	r.transition(t, engine.StateActive, attrs)
}

// empty withdraws all that a token waits for, and interrupts every token inside it.
func (r *run) empty(t *token) {
	r.withdraw(t, nil)
	r.interruptChildren(t, nil)
}

func (r *run) interruptChildren(scope, spared *token) {
	for key := range scope.children.All() {
		if child := r.token(key); child != spared {
			r.interrupt(child)
		}
	}
}

func (r *run) interrupt(t *token) {
	r.empty(t)
	r.dismiss(t, engine.StateInterrupted, nil)
}

// dismiss ends a token that takes no flow. Its scope is not told: the caller decides what comes next.
func (r *run) dismiss(t *token, outcome string, attrs engine.Attrs) {
	r.withdraw(t, nil)
	r.transition(t, outcome, attrs)
	r.detach(r.token(t.parent), t)
}

// await makes a token wait for the world.
func (r *run) await(t *token, wait *engine.Wait, h held) {
	wait.Key = r.nextKey()
	wait.Owner = t.key
	wait.Lane = t.node.lane
	h.key = wait.Key
	if h.trigger != nil {
		wait.Lane = h.trigger.event.lane
	}
	t.waits = append(slices.Clip(t.waits), h)
	r.waits = r.waits.With(wait)
	r.listen(h)
	r.commands = append(r.commands, engine.Command{Wait: wait})
	if wait.Kind != engine.WaitIncident {
		row := extension.Dispatched(wait)
		r.record(t, row.Type, row.ElementID, row.Attrs.WithInt("instance", int64(t.turn)))
	}
}

// holding returns the token's wait of that key. Only a token's own draft may be changed through it, after a clone.
func (t *token) holding(key engine.Key) *held {
	return &t.waits[slices.IndexFunc(t.waits, func(h held) bool { return h.key == key })]
}

// answered ends a wait that has been met.
func (r *run) answered(t *token, wait *engine.Wait) {
	for _, topic := range t.holding(wait.Key).trigger.topics() {
		r.listeners.remove(topic, wait.Key)
	}
	if len(t.waits) == 1 {
		t.waits = nil
	} else {
		t.waits = slices.DeleteFunc(slices.Clone(t.waits), func(h held) bool { return h.key == wait.Key })
	}
	r.waits = r.waits.Without(wait)
}

// withdraw ends those of a token's waits that match, or all, unanswered.
func (r *run) withdraw(t *token, matches func(held) bool) {
	for _, h := range t.waits {
		if matches == nil || matches(h) {
			wait := r.waits.Get(h.key)
			r.answered(t, wait)
			r.commands = append(r.commands, engine.Command{Wait: wait, Withdrawn: true})
		}
	}
}
