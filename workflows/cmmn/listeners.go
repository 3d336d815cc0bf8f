package cmmn

import (
	"errors"
	"fmt"
	"time"

	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
	"github.com/lockstep/lockstep/workflows/schedule"
)

// milestone occurs as soon as it is entered.
type milestone struct {
	variable string // is set to true
}

func (m milestone) start(r *run, in *instance) {
	if m.variable != "" {
		r.set(m.variable, feel.Bool(true))
	}
	r.succeed(in)
}

// variableListener is entered by a change to its variable.
type variableListener struct{}

func (variableListener) start(r *run, in *instance) { r.succeed(in) }

// eventListener waits for a user event or a signal.
type eventListener struct {
	kind engine.WaitKind
	name string
	// It listens only while these hold.
	when        *condition
	completable bool
}

func (l eventListener) start(r *run, in *instance) {
	listens := !l.completable || r.instance(in.Parent).tally.completable()
	if l.when != nil {
		r.watch(l.when, review{Kind: reviewListener, Key: in.Key})
		listens = listens && r.holds(l.when, r.scope(in))
	}
	if !listens {
		r.rest(in)
	} else if in.Work == 0 {
		r.dispatch(in, &engine.Wait{Kind: l.kind, ElementID: in.node.id, Name: l.name, Text: in.node.name, Optional: in.optional()})
	}
}

func (eventListener) resume(r *run, in *instance, wait *engine.Wait) error {
	if r.event.Type != engine.MessageReceived {
		return r.misfit(wait)
	}
	r.answered(in, wait)
	r.setAll(r.event.Variables())
	r.succeed(in)
	return nil
}

// optional tells whether a listener starts nothing, so that the case loses no work without it.
func (in *instance) optional() bool {
	for _, part := range in.node.listeners[occur] {
		if !part.criterion.exits {
			return false
		}
	}
	return !in.Required
}

// broadcast gives a signal to every listener of its name, and to every called workflow that waits for it.
func (r *run) broadcast(first *engine.Wait) error {
	if r.event.Type != engine.SignalReceived {
		return r.misfit(first)
	}
	r.setAll(r.event.Variables())
	for wait := range r.waits.Of(engine.WaitSignal) {
		if wait.Name != first.Name || r.waits.Get(wait.Key) == nil {
			continue
		}
		in := r.instance(wait.Owner)
		if in.callee == nil {
			r.answered(in, wait)
			r.succeed(in)
		} else if err := r.forward(in, wait); err != nil {
			return err
		}
	}
	return nil
}

// timerListener waits for a time. Its start trigger, if it has one, is its entry criterion.
type timerListener struct {
	text       string
	expression *feel.Expression
}

// start keeps the due time across a suspension: the clock runs on, and what fell due fires on resuming.
func (l timerListener) start(r *run, in *instance) {
	now := r.event.Time.UTC().Truncate(time.Millisecond)
	if in.Due.IsZero() {
		next, err := l.next(r.env(in), in.Cycle)
		if err != nil {
			r.stallOn(in, err)
			return
		}
		in.Due = next.Due
		in.Cycle = next.Repeat
	}
	if in.Due.Before(now) {
		in.Due = now
	}
	r.dispatch(in, &engine.Wait{Kind: engine.WaitTimer, ElementID: in.node.id, Text: in.node.name, Due: in.Due, Optional: in.optional()})
}

func (l timerListener) next(env feel.Env, cycle string) (schedule.Firing, error) {
	if cycle != "" {
		return schedule.First(cycle, env.Now)
	}
	if l.expression == nil {
		return schedule.First(l.text, env.Now)
	}
	result, err := l.expression.Eval(env)
	if err == nil && result.Value.Kind() == feel.KindNull {
		err = errors.New(l.text + " is null")
	}
	if err != nil {
		return schedule.Firing{}, err
	}
	return schedule.First(result.Value.Text(), env.Now)
}

func (timerListener) resume(r *run, in *instance, wait *engine.Wait) error {
	if r.event.Type != engine.TimerFired {
		return r.misfit(wait)
	}
	if r.event.Time.Before(wait.Due) {
		return fmt.Errorf("%w: the timer %s is not due yet", engine.ErrRejected, wait.ElementID)
	}
	r.answered(in, wait)
	r.succeed(in)
	return nil
}
