package cmmn

import (
	"fmt"

	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
)

// visible is the variables that an expression sees at an instance.
type visible struct {
	run *run
	at  *instance
	// counter numbers the repetitions of an item that may have no instance now.
	counter string
	count   int64
	// local comes first: a task's inputs, or the entries of the case file item that a rule is about.
	local feel.Value
}

func (v visible) Lookup(variable string) (feel.Value, bool) {
	if value, ok := v.local.Get(variable); ok {
		return value, true
	}
	if v.counter == variable {
		return feel.Int(v.count), true
	}
	for in := v.at; in != nil && v.run.model.counts; in = v.run.instance(in.Parent) {
		if in.node.counter == variable {
			return feel.Int(in.Number), true
		}
	}
	if value, ok := v.run.variables.lookup(name(variable)); ok {
		return value, true
	}
	if variable == engine.Change && v.run.model.hidesChange() {
		return feel.Value{}, false
	}
	return v.run.given.lookup(name(variable))
}

func (v visible) env() feel.Env {
	return feel.Env{Variables: v, Now: v.run.event.Time, Tally: &v.run.work}
}

func (r *run) scope(in *instance) visible { return visible{run: r, at: in} }

func (r *run) env(in *instance) feel.Env { return r.scope(in).env() }

// holds tells whether a rule is there and true.
func (r *run) holds(c *condition, sees visible) bool {
	if c == nil {
		return false
	}
	holds, _ := r.evaluate(c, sees)
	return holds
}

// evaluate records a condition's result. Null is no fault here: in a case, data arrives in any order.
func (r *run) evaluate(c *condition, sees visible) (holds, decided bool) {
	if c.Expression == nil {
		return true, true
	}
	if c.context != "" {
		sees.local, _ = sees.Lookup(c.context)
	}
	result, err := c.Expression.Eval(sees.env())
	if err != nil && r.halt == nil {
		r.halt = &incident{badExpression, fmt.Sprintf("The condition %s of %s cannot be evaluated: %v.", c.Text, c.ElementID, err)}
	}
	var verdict feel.Value
	holds, decided = result.Value.AsBool()
	if decided {
		verdict = result.Value
	}
	r.record(engine.ConditionEvaluated, c.ElementID,
		make(engine.Attrs, 0, 3).WithString("expression", c.Text).With("result", verdict).WithFlag(engine.Unstarted, true))
	return holds, decided
}

func (r *run) setAll(values engine.Attrs) {
	for _, entry := range values {
		r.set(entry.Name, entry.Value)
	}
}

func (r *run) set(variable string, value feel.Value) {
	before := r.variables.get(name(variable))
	r.variables.set(name(variable), value)
	if !before.Equal(value) {
		r.wake(variable)
	}
	if item := r.model.items[variable]; item != nil {
		r.changed(item, before, value)
	}
}

// changed tells a case file item's transitions from its values. Null is an item that does not exist.
func (r *run) changed(item *fileItem, before, after feel.Value) {
	existed := before.Kind() != feel.KindNull
	exists := after.Kind() != feel.KindNull
	switch {
	case exists && !existed:
		r.fileEvent(item, create)
		r.tellRelatives(item, addChild, addReference)
	case existed && !exists:
		r.fileEvent(item, remove)
		r.tellRelatives(item, removeChild, removeReference)
		for _, inner := range item.children {
			if r.variables.get(name(inner.name)).Kind() != feel.KindNull {
				r.set(inner.name, feel.Value{})
			}
		}
	case exists:
		r.fileEvent(item, update)
		if !before.Equal(after) {
			r.fileEvent(item, replace)
		}
	}
	if grown := len(after.Items()) - len(before.Items()); grown > 0 {
		r.fileEvent(item, addChild)
	} else if grown < 0 && exists {
		r.fileEvent(item, removeChild)
	}
}

func (r *run) tellRelatives(item *fileItem, toParent, toReferrers transition) {
	if item.parent != nil {
		r.fileEvent(item.parent, toParent)
	}
	for _, referrer := range item.referrers {
		r.fileEvent(referrer, toReferrers)
	}
}

func (r *run) fileEvent(item *fileItem, by transition) {
	r.clock++
	r.record(engine.StateTransition, item.id, engine.Attrs{}.WithString("transition", string(by)).WithString("state", fileState(by)))
	for _, part := range item.listeners[by] {
		r.occurred(part, r.instance(rootKey), 0)
	}
}

func fileState(by transition) string {
	if by == remove {
		return "discarded"
	}
	return string(available)
}

// reportedItem takes the news of a case file item that no task sets. Sent with no value, the item only comes to exist.
func (r *run) reportedItem(wait *engine.Wait) error {
	if r.event.Type != engine.MessageReceived {
		return r.misfit(wait)
	}
	values := r.event.Variables()
	if _, given := values.Lookup(wait.Name); !given {
		value := r.variables.get(name(wait.Name))
		if value.Kind() == feel.KindNull {
			value = feel.Context()
		}
		values = values.With(wait.Name, value)
	}
	r.setAll(values)
	return nil
}
