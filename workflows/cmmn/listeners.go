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
	variable string // if not empty, set to true when the milestone occurs
}

func (m milestone) start(r *run, in *instance) {
	if m.variable != "" {
		r.setVariable(m.variable, feel.Bool(true))
	}
	r.succeed(in)
}

// variableListener occurs when its variable changes, which is its entry criterion.
type variableListener struct{}

func (variableListener) start(r *run, in *instance) { r.succeed(in) }

// eventListener waits for a user event or a signal.
type eventListener struct {
	kind              engine.WaitKind
	name              string
	when              *condition // if set, it listens only while this holds
	onlyIfCompletable bool       // it listens only while its stage could complete
}

// start opens or withdraws the listener's wait. It runs again whenever its conditions may have
// changed.
func (l eventListener) start(r *run, in *instance) {
	listens := !l.onlyIfCompletable || r.instance(in.Parent).tally.isCompletable()
	if l.when != nil {
		r.watchCondition(l.when, review{Kind: reviewListener, Key: in.Key})
		listens = listens && r.holds(l.when, r.variablesAt(in))
	}
	if !listens {
		r.withdrawWork(in)
	} else if in.Work == 0 {
		r.dispatch(in, &engine.Wait{Kind: l.kind, ElementID: in.node.id, Name: l.name, Text: in.node.name, Optional: in.isOptionalListener()})
	}
}

// resume sets the event's variables, and makes the listener occur.
func (eventListener) resume(r *run, in *instance, wait *engine.Wait) error {
	if r.event.Type != engine.MessageReceived {
		return r.rejectWrongType(wait)
	}
	r.removeWait(in, wait)
	r.setVariables(r.event.Variables())
	r.succeed(in)
	return nil
}

// isOptionalListener reports whether a listener is not required and starts no item, so that no work
// is lost if it never occurs.
func (in *instance) isOptionalListener() bool {
	for _, part := range in.node.listeners[occur] {
		if !part.criterion.isExit {
			return false
		}
	}
	return !in.Required
}

// broadcast delivers a signal to every listener of that name, and to every called workflow that
// waits for it.
func (r *run) broadcast(first *engine.Wait) error {
	if r.event.Type != engine.SignalReceived {
		return r.rejectWrongType(first)
	}
	r.setVariables(r.event.Variables())
	for wait := range r.waits.Of(engine.WaitSignal) {
		if wait.Name != first.Name || r.waits.Get(wait.Key) == nil {
			continue
		}
		in := r.instance(wait.Owner)
		if in.callee == nil {
			r.removeWait(in, wait)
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

// start opens the timer's wait. The due time survives a suspension, so a timer that fell due
// meanwhile fires on resuming.
func (l timerListener) start(r *run, in *instance) {
	now := r.event.Time.UTC().Truncate(time.Millisecond)
	if in.Due.IsZero() {
		next, err := l.nextFiring(r.env(in), in.Cycle)
		if err != nil {
			r.failOnExpression(in, err)
			return
		}
		in.Due = next.Due
		in.Cycle = next.Repeat
	}
	if in.Due.Before(now) {
		in.Due = now
	}
	r.dispatch(in, &engine.Wait{Kind: engine.WaitTimer, ElementID: in.node.id, Text: in.node.name, Due: in.Due, Optional: in.isOptionalListener()})
}

// nextFiring returns when the timer fires: from the rest of its cycle if there is one, and
// otherwise from its text or its expression.
func (l timerListener) nextFiring(env feel.Env, cycle string) (schedule.Firing, error) {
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

// resume makes the timer occur, unless the event is earlier than its due time.
func (timerListener) resume(r *run, in *instance, wait *engine.Wait) error {
	if r.event.Type != engine.TimerFired {
		return r.rejectWrongType(wait)
	}
	if r.event.Time.Before(wait.Due) {
		return fmt.Errorf("%w: the timer %s is not due yet", engine.ErrRejected, wait.ElementID)
	}
	r.removeWait(in, wait)
	r.succeed(in)
	return nil
}
