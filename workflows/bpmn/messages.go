package bpmn

import (
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
)

// outgoingMessage describes a message that an element sends to another element of the model.
type outgoingMessage struct {
	topic string
	key   *feel.Expression // computes the correlation key in the sender's scope
	// pool is the process that the message starts, if any, and start is the id of its start event.
	pool  *Process
	start string
}

// envelope is a message that has been sent. Its payload is the sender's local variables.
type envelope struct {
	Key     engine.Stored `json:"correlation,omitzero"`
	Payload engine.Stored `json:"payload,omitzero"`
}

// matches reports whether the message's correlation key allows delivery to the wait.
func (e envelope) matches(wait *engine.Wait) bool {
	return e.Key.IsZero() || wait.CorrelatedBy == "" || e.Key.Value.Text() == wait.Correlation.Value.Text()
}

// sendMessages sends the messages of a token's element. A message to a start event starts that
// pool.
func (r *run) sendMessages(t *token) {
	for _, l := range t.node.messages {
		if r.isRemoved(t) {
			return
		}
		message := envelope{Payload: engine.Stored{Value: attrsOf(t.variables).Value()}}
		if l.key != nil {
			key, _ := l.key.Eval(r.env(t)) // a sender that does not know the key addresses the oldest wait
			message.Key.Value = key.Value
		}
		if l.pool == nil {
			r.deliver(l.topic, message)
		} else if l.pool != r.process {
			pool := r.spawn(r.mutableToken(rootKey), l.pool.root, nil)
			pool.startEvent = l.pool.nodes[l.start]
			pool.payload = message.Payload.Value
		}
	}
}

// deliver delivers a message to the oldest wait that it matches, or buffers it for a later wait.
func (r *run) deliver(topic string, message envelope) {
	for key := range r.listeners.all(topic) {
		if wait := r.waits.Get(key); message.matches(wait) {
			r.fire(wait, engine.AttrsOf(message.Payload.Value))
			return
		}
	}
	r.buffered.add(topic, r.nextKey(), message)
}

// deliverBuffered delivers buffered messages to a token's new waits. A boundary event gets none,
// because a message that was sent before the activity began must not interrupt it.
func (r *run) deliverBuffered(t *token) {
	for _, h := range t.waits {
		for _, topic := range h.trigger.topics() {
			for key, message := range r.buffered.all(topic) {
				wait := r.waits.Get(h.key)
				if wait == nil || wait.Optional {
					break
				}
				if message.matches(wait) {
					r.buffered.remove(topic, key)
					r.fire(wait, engine.AttrsOf(message.Payload.Value))
				}
			}
		}
	}
}
