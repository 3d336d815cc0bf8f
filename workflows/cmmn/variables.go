package cmmn

import (
	"fmt"

	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
)

// visibleVariables is the [feel.Scope] of an instance: its local values, then the repetition
// counters, then the case's variables, then those that the engine provides.
type visibleVariables struct {
	run *run
	at  *instance
	// counter and count are the name and value of the repetition counter of an item that may have
	// no instance now.
	counter string
	count   int64
	// local comes first: a task's inputs, or the entries of the case file item that a rule is about.
	local feel.Value
}

// Lookup implements [feel.Scope].
func (v visibleVariables) Lookup(variable string) (feel.Value, bool) {
	if value, ok := v.local.Get(variable); ok {
		return value, true
	}
	if v.counter == variable {
		return feel.Int(v.count), true
	}
	for in := v.at; in != nil && v.run.model.hasCounters; in = v.run.instance(in.Parent) {
		if in.node.counter == variable {
			return feel.Int(in.Number), true
		}
	}
	if value, ok := v.run.variables.lookup(nameKey(variable)); ok {
		return value, true
	}
	if variable == engine.Change && v.run.model.hidesChange() {
		return feel.Value{}, false
	}
	return v.run.builtins.lookup(nameKey(variable))
}

func (v visibleVariables) env() feel.Env {
	return feel.Env{Variables: v, Now: v.run.event.Time, Tally: &v.run.feelSteps}
}

func (r *run) variablesAt(in *instance) visibleVariables { return visibleVariables{run: r, at: in} }

func (r *run) env(in *instance) feel.Env { return r.variablesAt(in).env() }

// holds reports whether a rule exists and is true.
func (r *run) holds(c *condition, scope visibleVariables) bool {
	if c == nil {
		return false
	}
	holds, _ := r.evaluate(c, scope)
	return holds
}

// evaluate evaluates a condition and records the result in a row. decided is false if the result is
// not a boolean. That is not an error, because the data of a case arrives in any order.
func (r *run) evaluate(c *condition, scope visibleVariables) (holds, decided bool) {
	if c.Expression == nil {
		return true, true
	}
	if c.context != "" {
		scope.local, _ = scope.Lookup(c.context)
	}
	result, err := c.Expression.Eval(scope.env())
	if err != nil && r.fatal == nil {
		r.fatal = &incident{codeBadExpression, fmt.Sprintf("The condition %s of %s cannot be evaluated: %v.", c.Text, c.ElementID, err)}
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

func (r *run) setVariables(values engine.Attrs) {
	for _, entry := range values {
		r.setVariable(entry.Name, entry.Value)
	}
}

// setVariable sets a variable, queues the reviews that watch it, and makes the transitions of its
// case file item.
func (r *run) setVariable(variable string, value feel.Value) {
	before := r.variables.get(nameKey(variable))
	r.variables.set(nameKey(variable), value)
	if !before.Equal(value) {
		r.variableChanged(variable)
	}
	if item := r.model.fileItems[variable]; item != nil {
		r.fileItemChanged(item, before, value)
	}
}

// fileItemChanged derives a case file item's transitions from its old and new values. Null means
// that the item does not exist.
func (r *run) fileItemChanged(item *fileItem, before, after feel.Value) {
	existed := before.Kind() != feel.KindNull
	exists := after.Kind() != feel.KindNull
	switch {
	case exists && !existed:
		r.transitionFileItem(item, create)
		r.transitionRelatives(item, addChild, addReference)
	case existed && !exists:
		r.transitionFileItem(item, remove)
		r.transitionRelatives(item, removeChild, removeReference)
		for _, inner := range item.children {
			if r.variables.get(nameKey(inner.name)).Kind() != feel.KindNull {
				r.setVariable(inner.name, feel.Value{})
			}
		}
	case exists:
		r.transitionFileItem(item, update)
		if !before.Equal(after) {
			r.transitionFileItem(item, replace)
		}
	}
	if grown := len(after.Items()) - len(before.Items()); grown > 0 {
		r.transitionFileItem(item, addChild)
	} else if grown < 0 && exists {
		r.transitionFileItem(item, removeChild)
	}
}

// transitionRelatives makes a transition of the item's parent, and one of each item that refers to
// it.
func (r *run) transitionRelatives(item *fileItem, toParent, toReferrers transition) {
	if item.parent != nil {
		r.transitionFileItem(item.parent, toParent)
	}
	for _, referrer := range item.referrers {
		r.transitionFileItem(referrer, toReferrers)
	}
}

// transitionFileItem records a transition of a case file item, and marks the on-parts that listen
// for it.
func (r *run) transitionFileItem(item *fileItem, by transition) {
	r.clock++
	r.record(engine.StateTransition, item.id, engine.Attrs{}.WithString("transition", string(by)).WithString("state", fileState(by)))
	for _, part := range item.listeners[by] {
		r.markOnPart(part, r.instance(rootKey), 0)
	}
}

// fileState returns the state that a case file item is in after a transition.
func fileState(by transition) string {
	if by == remove {
		return "discarded"
	}
	return string(available)
}

// applyToExternalItem sets a case file item that no task sets from the event's variables. If they
// hold no value for it, the item keeps its value, or is created as an empty context.
func (r *run) applyToExternalItem(wait *engine.Wait) error {
	if r.event.Type != engine.MessageReceived {
		return r.rejectWrongType(wait)
	}
	values := r.event.Variables()
	if _, given := values.Lookup(wait.Name); !given {
		value := r.variables.get(nameKey(wait.Name))
		if value.Kind() == feel.KindNull {
			value = feel.Context()
		}
		values = values.With(wait.Name, value)
	}
	r.setVariables(values)
	return nil
}
