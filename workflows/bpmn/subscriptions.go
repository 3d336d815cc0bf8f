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

// topics returns the topics that a subscription to the trigger is indexed under. The trigger may be
// nil.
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

// addListener indexes a subscription under its topics. It does nothing for any other wait.
func (s *state) addListener(h tokenWait) {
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
	r.recordTransition(t, engine.StateWaiting, nil)
	r.deliverBuffered(t)
}

// subscribe makes a token wait for every trigger of the events. If one of them causes an incident,
// it subscribes to none. optional marks waits that the token can complete without, such as boundary
// events.
func (r *run) subscribe(t *token, events []*node, optional bool) *incident {
	var waits []*engine.Wait
	var subscriptions []tokenWait
	for _, event := range events {
		for _, on := range event.triggers {
			subscription := tokenWait{trigger: on}
			wait, stop := r.newTriggerWait(t, &subscription, optional)
			if stop != nil {
				return stop
			}
			if wait != nil {
				wait.ElementID = event.id
				wait.Text = event.label()
				wait.Optional = optional
				waits = append(waits, wait)
				subscriptions = append(subscriptions, subscription)
			}
		}
	}
	for i, wait := range waits {
		r.await(t, wait, subscriptions[i])
		if subscriptions[i].trigger.kind == onCondition {
			r.conditionsToCheck = append(r.conditionsToCheck, wait.Key)
		}
	}
	return nil
}

// newTriggerWait returns the wait for h's trigger, and stores the rest of a timer's cycle in h. It
// returns nil for a trigger that only a throw inside the case sets off: see [run.findCatcher].
func (r *run) newTriggerWait(t *token, h *tokenWait, optional bool) (*engine.Wait, *incident) {
	switch on := h.trigger; on.kind {
	case onSignal:
		return &engine.Wait{Kind: engine.WaitSignal, Name: on.name}, nil
	case onReport, onCondition:
		return &engine.Wait{Kind: engine.WaitUserEvent, Name: on.name}, nil
	case onTimer:
		when, err := on.timer.Eval(r.env(t))
		if when.Value.Kind() == feel.KindNull {
			return nil, &incident{codeBadExpression, fmt.Sprintf("The timer %s has no time: %s.", on.event.id, explainResult(when, err))}
		}
		first, err := schedule.First(when.Value.Text(), r.event.Time)
		if err != nil {
			return nil, &incident{codeBadExpression, fmt.Sprintf("The timer %s cannot be set: %v.", on.event.id, err)}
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
				return nil, &incident{codeBadExpression, fmt.Sprintf("%s has no correlation key %s: %s.", on.event.id, on.condition.Text, explainResult(key, err))}
			}
		}
		return wait, nil
	}
	return nil, nil
}

// applyToSubscription applies an external timer, signal, message or user event to a subscription.
func (r *run) applyToSubscription(t *token, wait *engine.Wait) error {
	switch kind := wait.Kind; {
	case r.event.Type == engine.TimerFired && kind == engine.WaitTimer:
		if r.event.Time.Before(wait.Due) {
			return fmt.Errorf("%w: the timer %s is not due yet", engine.ErrRejected, wait.ElementID)
		}
		r.fire(wait, nil)
	case r.event.Type == engine.SignalReceived && kind == engine.WaitSignal:
		r.broadcast(wait.Name, r.event.Variables())
	case r.event.Type != engine.MessageReceived || kind != engine.WaitMessage && kind != engine.WaitUserEvent:
		return r.rejectWrongType(wait)
	case t.findWait(wait.Key).trigger.kind == onCondition:
		// The world may supply the variables, but the engine says whether the condition holds.
		r.conditionsToCheck = append(r.conditionsToCheck, wait.Key)
		r.setVariables(t, r.event.Variables())
		r.conditionsToCheck = slices.Compact(r.conditionsToCheck)
	default:
		r.fire(wait, r.event.Variables())
	}
	return nil
}

// broadcast fires every subscription to a signal.
func (r *run) broadcast(signal string, payload engine.Attrs) {
	for key := range r.listeners.all(signalTopic + signal) {
		if wait := r.waits.Get(key); wait != nil {
			r.fire(wait, payload)
		}
	}
}

// recheckCondition evaluates the condition of a conditional event, and fires the event if it has
// changed from false to true.
func (r *run) recheckCondition(key engine.Key) {
	wait := r.waits.Get(key)
	if wait == nil {
		return
	}
	t := r.mutableToken(wait.Owner)
	t.waits = slices.Clone(t.waits)
	subscription := t.findWait(key)
	wasTrue := subscription.wasTrue
	subscription.wasTrue = r.conditionHolds(t, subscription.trigger.condition)
	if subscription.wasTrue && !wasTrue {
		r.fire(wait, nil)
	}
}

// fire handles the occurrence of a subscription's trigger. An interrupting event ends the
// subscription, and a non-interrupting one keeps or renews it. An event that needs all of its
// triggers occurs only with the last.
func (r *run) fire(wait *engine.Wait, payload engine.Attrs) {
	owner := r.mutableToken(wait.Owner)
	subscription := *owner.findWait(wait.Key)
	event := subscription.trigger.event
	repeats := wait.Optional && !event.interrupting
	if !repeats || event.needsAllTriggers || wait.Kind == engine.WaitTimer {
		r.removeWait(owner, wait)
	}
	switch {
	case event.needsAllTriggers && owner.isSubscribedTo(event): // other triggers are still to come
		r.setVariables(owner, payload)
		return
	case event.needsAllTriggers && repeats && event.trigger(onCondition) == nil && event.trigger(onTimer) == nil:
		if stop := r.subscribe(owner, []*node{event}, true); stop != nil {
			r.raise(owner, stop)
		}
	case repeats && subscription.repeat != "" && !event.needsAllTriggers:
		if next, err := schedule.First(subscription.repeat, wait.Due); err == nil {
			renewed := *wait
			renewed.Due = next.Due
			subscription.repeat = next.Repeat
			r.await(owner, &renewed, subscription)
		}
	}
	r.continueFromEvent(owner, event, payload)
}

// isSubscribedTo reports whether the token waits for any trigger of the event.
func (t *token) isSubscribedTo(event *node) bool {
	return slices.ContainsFunc(t.waits, func(w tokenWait) bool { return w.trigger != nil && w.trigger.event == event })
}

// continueFromEvent continues from an event that has occurred. owner is the token that waited for
// it. It only starts and interrupts tokens; the agenda moves them later.
func (r *run) continueFromEvent(owner *token, event *node, payload engine.Attrs) {
	var caught *token
	switch {
	case event == owner.node: // an intermediate catch event or a receive task
		caught = owner
		r.withdraw(owner, nil)
	case event.is("boundaryEvent"):
		if event.interrupting && !r.isRemoved(owner) {
			r.interrupt(owner)
		}
		caught = r.spawn(r.mutableToken(owner.parent), event, nil)
	case event.is("startEvent") && event.parent != owner.node: // an event subprocess
		if event.interrupting {
			r.closeScope(owner, nil)
		}
		handler := r.spawn(owner, event.parent, nil)
		handler.startEvent = event
		handler.payload = payload.Value()
		return
	case event.is("startEvent"): // one of a process's alternative start events
		r.withdraw(owner, func(h tokenWait) bool { return h.trigger != nil && h.trigger.event.parent == owner.node })
		caught = r.spawn(owner, event, nil)
	default: // the owner is an event-based gateway
		won := owner.node.outgoing[slices.IndexFunc(owner.node.outgoing, func(f *flow) bool { return f.target == event })]
		r.endWithoutFlow(owner, engine.StateCompleted, flowsAttr([]*flow{won}))
		caught = r.spawn(r.mutableToken(owner.parent), event, won)
	}
	r.storeResults(caught, payload)
	r.schedule(caught, leaving)
}

// closeScope interrupts every token in a scope except spared, and lets nothing more start in it.
// The scope's boundary events stay subscribed.
func (r *run) closeScope(scope, spared *token) {
	scope.closed = true
	r.withdraw(scope, func(h tokenWait) bool { return h.trigger == nil || !h.trigger.event.is("boundaryEvent") })
	r.interruptChildren(scope, spared)
}
