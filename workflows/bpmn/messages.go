package bpmn

import (
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
)

// letter is a message that an element sends to another in the model.
type letter struct {
	topic string
	key   *feel.Expression // the correlation key, as the sender works it out
	// pool is a process that the message starts, and start the id of the event that it starts at.
	pool  *Process
	start string
}

// envelope is a message on its way. It carries the sender's local variables.
type envelope struct {
	Key     engine.Stored `json:"correlation,omitzero"`
	Payload engine.Stored `json:"payload,omitzero"`
}

func (e envelope) fits(wait *engine.Wait) bool {
	return e.Key.IsZero() || wait.CorrelatedBy == "" || e.Key.Value.Text() == wait.Correlation.Value.Text()
}

// post sends the messages of a token's element.
func (r *run) post(t *token) {
	for _, l := range t.node.letters {
		if r.gone(t) {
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
			pool := r.spawn(r.token(rootKey), l.pool.root, nil)
			pool.cause = l.pool.nodes[l.start]
			pool.payload = message.Payload.Value
		}
	}
}

// deliver gives a message to the oldest wait that it fits, or keeps it for one to come.
func (r *run) deliver(topic string, message envelope) {
	for key := range r.listeners.in(topic) {
		if wait := r.waits.Get(key); message.fits(wait) {
			r.fire(wait, engine.AttrsOf(message.Payload.Value))
			return
		}
	}
	r.mail.add(topic, r.nextKey(), message)
}

// collectMail meets a token's new waits with messages that came before them.
// A boundary event takes none: a message from before the activity does not interrupt it.
func (r *run) collectMail(t *token) {
	for _, h := range t.waits {
		for _, topic := range h.trigger.topics() {
			for key, message := range r.mail.in(topic) {
				if wait := r.waits.Get(h.key); wait == nil || wait.Optional {
					break
				} else if message.fits(wait) {
					r.mail.remove(topic, key)
					r.fire(wait, engine.AttrsOf(message.Payload.Value))
				}
			}
		}
	}
}
