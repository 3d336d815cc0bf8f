package bpmn

import (
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
	"github.com/lockstep/lockstep/workflows/schedule"
)

// A topic is one of these prefixes and a name. Subscriptions are indexed by
// topic, so that what a case throws or sets finds its listeners without a search.
const (
	signalTopic   = "signal "
	messageTopic  = "message "
	elementTopic  = "element " // the end of a message flow
	variableTopic = "variable "
)

func (on *trigger) topics() []string {
	switch {
	case on == nil:
	case on.kind == onSignal:
		return []string{signalTopic + on.name}
	case on.kind == onMessage:
		return []string{elementTopic + on.event.id, messageTopic + on.name}
	case on.kind == onCondition:
		topics := on.condition.Expression.Variables()
		for i, name := range topics {
			topics[i] = variableTopic + name
		}
		return topics
	}
	return nil
}

func (s *state) listen(h held) {
	for _, topic := range h.trigger.topics() {
		s.listeners.add(topic, h.key, struct{}{})
	}
}

// awaitEvents makes a token wait for the first of some events.
func (r *run) awaitEvents(t *token, events []*node) {
	if stop := r.subscribe(t, events, false); stop != nil {
		r.raise(t, stop)
		return
	}
	t.phase = inside
	r.transition(t, engine.StateWaiting, nil)
	r.collectMail(t)
}

// subscribe makes a token wait for every trigger of the events or, on an incident, for none.
func (r *run) subscribe(t *token, events []*node, optional bool) *incident {
	var waits []*engine.Wait
	var holds []held
	for _, event := range events {
		for _, on := range event.triggers {
			h := held{trigger: on}
			wait, stop := r.waitFor(t, &h, optional)
			if stop != nil {
				return stop
			}
			if wait != nil {
				wait.ElementID, wait.Text, wait.Optional = event.id, event.label(), optional
				waits = append(waits, wait)
				holds = append(holds, h)
			}
		}
	}
	for i, wait := range waits {
		r.await(t, wait, holds[i])
		if holds[i].trigger.kind == onCondition {
			r.recheck = append(r.recheck, wait.Key)
		}
	}
	return nil
}

// waitFor returns nil for a trigger that only a throw inside the case sets off: see [run.catcher].
func (r *run) waitFor(t *token, h *held, optional bool) (*engine.Wait, *incident) {
	switch on := h.trigger; on.kind {
	case onSignal:
		return &engine.Wait{Kind: engine.WaitSignal, Name: on.name}, nil
	case onReport, onCondition:
		return &engine.Wait{Kind: engine.WaitUserEvent, Name: on.name}, nil
	case onTimer:
		when, err := on.timer.Eval(r.env(t))
		if when.Value.Kind() == feel.KindNull {
			return nil, &incident{badExpression, fmt.Sprintf("The timer %s has no time: %s.", on.event.id, explain(when, err))}
		}
		first, err := schedule.First(when.Value.Text(), r.event.Time)
		if err != nil {
			return nil, &incident{badExpression, fmt.Sprintf("The timer %s cannot be set: %v.", on.event.id, err)}
		}
		h.repeat = first.Repeat
		return &engine.Wait{Kind: engine.WaitTimer, Due: first.Due}, nil
	case onMessage:
		wait := &engine.Wait{Kind: engine.WaitMessage, Name: on.name}
		if on.condition != nil {
			key, err := on.condition.Expression.Eval(r.env(t))
			if key.Value.Kind() != feel.KindNull {
				wait.Correlation.Value = key.Value
				wait.CorrelatedBy = on.condition.Text
			} else if !optional { // a message that may never come must not hold up the work
				return nil, &incident{badExpression, fmt.Sprintf("%s has no correlation key %s: %s.", on.event.id, on.condition.Text, explain(key, err))}
			}
		}
		return wait, nil
	}
	return nil, nil
}

// occurred applies an event from outside to a subscription.
func (r *run) occurred(t *token, wait *engine.Wait) error {
	switch kind := wait.Kind; {
	case r.event.Type == engine.TimerFired && kind == engine.WaitTimer:
		if r.event.Time.Before(wait.Due) {
			return fmt.Errorf("%w: the timer %s is not due yet", engine.ErrRejected, wait.ElementID)
		}
		r.fire(wait, nil)
	case r.event.Type == engine.SignalReceived && kind == engine.WaitSignal:
		r.broadcast(wait.Name, r.event.Variables())
	case r.event.Type != engine.MessageReceived || kind != engine.WaitMessage && kind != engine.WaitUserEvent:
		return r.misfit(wait)
	case t.holding(wait.Key).trigger.kind == onCondition:
		// The world may supply the variables, but the engine says whether the condition holds.
		r.recheck = append(r.recheck, wait.Key)
		r.setAll(t, r.event.Variables())
		r.recheck = slices.Compact(r.recheck)
	default:
		r.fire(wait, r.event.Variables())
	}
	return nil
}

func (r *run) broadcast(signal string, payload engine.Attrs) {
	for key := range r.listeners.in(signalTopic + signal) {
		if wait := r.waits.Get(key); wait != nil {
			r.fire(wait, payload)
		}
	}
}

// reconsider fires a conditional event whose condition has just become true.
func (r *run) reconsider(key engine.Key) {
	wait := r.waits.Get(key)
	if wait == nil {
		return
	}
	t := r.token(wait.Owner)
	t.waits = slices.Clone(t.waits)
	h := t.holding(key)
	was := h.holding
	h.holding = r.met(t, h.trigger.condition)
	if h.holding && !was {
		r.fire(wait, nil)
	}
}

// fire meets a subscription. One that does not interrupt stays, to be met again.
func (r *run) fire(wait *engine.Wait, payload engine.Attrs) {
	owner := r.token(wait.Owner)
	h := *owner.holding(wait.Key)
	event := h.trigger.event
	again := wait.Optional && !event.interrupting
	if !again || event.needsAll || wait.Kind == engine.WaitTimer {
		r.answered(owner, wait)
	}
	switch {
	case event.needsAll && slices.ContainsFunc(owner.waits, func(other held) bool { return other.trigger != nil && other.trigger.event == event }):
		r.setAll(owner, payload)
		return
	case event.needsAll && again && event.trigger(onCondition) == nil && event.trigger(onTimer) == nil:
		if stop := r.subscribe(owner, []*node{event}, true); stop != nil {
			r.raise(owner, stop)
		}
	case again && h.repeat != "" && !event.needsAll:
		if next, err := schedule.First(h.repeat, wait.Due); err == nil {
			renewed := *wait
			renewed.Due = next.Due
			h.repeat = next.Repeat
			r.await(owner, &renewed, h)
		}
	}
	r.catch(owner, event, payload)
}

// catch goes on from an event that has occurred, for the token that waited for it.
// It only starts and interrupts tokens: the agenda moves them.
func (r *run) catch(owner *token, event *node, payload engine.Attrs) {
	var caught *token
	switch {
	case event == owner.node:
		caught = owner
		r.withdraw(owner, nil)
	case event.is("boundaryEvent"):
		if event.interrupting && !r.gone(owner) {
			r.interrupt(owner)
		}
		caught = r.spawn(r.token(owner.parent), event, nil)
	case event.is("startEvent") && event.parent != owner.node:
		if event.interrupting {
			r.shut(owner, nil)
		}
		handler := r.spawn(owner, event.parent, nil)
		handler.cause, handler.payload = event, payload.Value()
		return
	case event.is("startEvent"):
		r.withdraw(owner, func(h held) bool { return h.trigger != nil && h.trigger.event.parent == owner.node })
		caught = r.spawn(owner, event, nil)
	default: // the owner is an event-based gateway
		won := owner.node.outgoing[slices.IndexFunc(owner.node.outgoing, func(f *flow) bool { return f.target == event })]
		r.dismiss(owner, engine.StateCompleted, flowsAttr([]*flow{won}))
		caught = r.spawn(r.token(owner.parent), event, won)
	}
	r.receive(caught, payload)
	r.schedule(caught, leaving)
}

// shut interrupts all in a scope but one token, and lets nothing more start in it. Its boundary events stay.
func (r *run) shut(scope, spared *token) {
	scope.closed = true
	r.withdraw(scope, func(h held) bool { return h.trigger == nil || !h.trigger.event.is("boundaryEvent") })
	r.interruptChildren(scope, spared)
}
