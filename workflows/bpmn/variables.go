package bpmn

import (
	"iter"
	"slices"

	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/extension"
	"github.com/lockstep/lockstep/workflows/feel"
)

func (t *token) setLocal(name string, value feel.Value) { t.variables = t.variables.with(name, value) }

// isProcess reports whether the token stands for a process: the case's own, a called one, or
// another pool.
func (t *token) isProcess() bool { return t.node.parent == nil }

// selfAndAncestors yields a token and then each enclosing scope, up to the root. The caller must
// not modify them.
func (r *run) selfAndAncestors(t *token) iter.Seq[*token] {
	return func(yield func(*token) bool) {
		for at := t; yield(at) && at.key != rootKey; {
			at = r.peekToken(at.parent)
		}
	}
}

// visibleVariables is the [feel.Scope] of a token: its local variables, then those of each
// enclosing scope, then those that the engine provides.
type visibleVariables struct {
	run   *run
	token *token
}

// Lookup implements [feel.Scope]. The search stops at a called process that does not inherit the
// variable.
func (v visibleVariables) Lookup(name string) (feel.Value, bool) {
	for t := range v.run.selfAndAncestors(v.token) {
		if value, ok := t.variables.get(name); ok {
			return value, true
		}
		if value, ok := t.overlay.get(name); ok {
			return value, true
		}
		if t.isProcess() && t.key != rootKey && !v.run.inherits(t, name) {
			break
		}
	}
	if name == engine.Change && v.token.node.process.declared.Declares(name) {
		return feel.Value{}, false
	}
	return v.run.builtins.get(name)
}

// inherits reports whether a called or started process may read a variable from outside itself. A
// variable that the process sets starts empty unless it is mapped or is an input, so that no
// verdict of an earlier call is seen.
func (r *run) inherits(process *token, name string) bool {
	caller := r.peekToken(process.parent)
	if _, mapped := caller.variables.get(name); mapped && !caller.isProcess() {
		return true
	}
	call, _ := caller.node.behaviour.(callActivity)
	_, owned := process.node.process.declared.Owners[name]
	return !call.isolated && (!owned || process.node.process.hasInput(name))
}

func (p *Process) hasInput(name string) bool {
	return slices.ContainsFunc(p.declared.Inputs, func(input engine.Variable) bool { return input.Name == name })
}

// env returns the environment in which a token's expressions are evaluated.
func (r *run) env(t *token) feel.Env {
	return feel.Env{Variables: visibleVariables{r, t}, Now: r.event.Time, Tally: &r.feelSteps}
}

// setVariable writes a variable in the nearest enclosing token that has it, or else in the token's
// process. It also updates the overlays on the way, so that the writer reads the new value.
func (r *run) setVariable(t *token, name string, value feel.Value) {
	_, declared := t.node.process.Definition.Owners[name]
	for at := range r.selfAndAncestors(t) {
		if _, has := at.variables.get(name); has || at.isProcess() {
			r.mutableToken(at.key).setLocal(name, value)
			break
		}
		if _, seen := at.overlay.get(name); seen || declared && at.overlay != nil {
			r.mutableToken(at.key).overlay = at.overlay.with(name, value)
		}
	}
	r.variableChanged(name)
}

// variableChanged queues a check of the conditional events that read a variable.
func (r *run) variableChanged(name string) {
	if r.listeners.size() > 0 {
		for key := range r.listeners.all(variableTopic + name) {
			r.conditionsToCheck = append(r.conditionsToCheck, key)
		}
	}
}

func (r *run) setter(t *token) extension.Setter {
	return func(name string, value feel.Value) { r.setVariable(t, name, value) }
}

func (r *run) setVariables(t *token, values engine.Attrs) {
	for _, entry := range values {
		r.setVariable(t, entry.Name, entry.Value)
	}
}

// storeResults stores what an element produces, such as outputs or a message's variables. They stay
// local if the element has output mappings to pick from them.
func (r *run) storeResults(t *token, values engine.Attrs) {
	if !t.node.keepsResultsLocal {
		r.setVariables(t, values)
		return
	}
	for _, entry := range values {
		t.setLocal(entry.Name, entry.Value)
	}
}

// activityInputs returns what the agent is shown with an activity: the workflow's inputs, and the
// local variables of the token and of its enclosing subprocesses.
func (r *run) activityInputs(t *token) engine.Stored {
	declared := extension.Inputs(t.node.process.Definition, visibleVariables{r, t})
	var locals engine.Attrs
	for at := range r.selfAndAncestors(t) {
		if at.isProcess() {
			break
		}
		for name, value := range at.variables.all() {
			if _, hidden := locals.Lookup(name); !hidden && value.Kind() != feel.KindNull {
				locals = locals.With(name, value)
			}
		}
	}
	if locals == nil {
		return declared
	}
	return engine.Stored{Value: append(engine.AttrsOf(declared.Value), locals...).Value()}
}

// mapInputs creates a token's local variables and evaluates its input mappings. Each mapping sees
// the results of those before it.
func (r *run) mapInputs(t *token) *incident {
	for _, name := range t.node.locals {
		if _, set := t.variables.get(name); !set {
			t.setLocal(name, feel.Value{})
		}
	}
	for _, m := range t.node.inputs {
		result, err := m.source.Eval(r.env(t))
		if err != nil {
			return expressionIncident(t.node, err)
		}
		base, _ := t.variables.get(m.target[0])
		t.setLocal(m.target[0], setPath(base, m.target[1:], result.Value))
	}
	return nil
}

// mapOutputs evaluates a token's output mappings and writes the results to the enclosing scope. It
// first sets them as local variables, so that a mapping reads the earlier results of this token and
// not those of another instance.
func (r *run) mapOutputs(t *token) *incident {
	before := t.variables
	for _, m := range t.node.outputs {
		env := r.env(t)
		result, err := m.source.Eval(env)
		if err != nil {
			t.variables = before
			return expressionIncident(t.node, err)
		}
		base, _ := env.Variables.Lookup(m.target[0])
		t.setLocal(m.target[0], setPath(base, m.target[1:], result.Value))
	}
	for _, m := range t.node.outputs {
		if name := m.target[0]; !slices.Contains(t.node.locals, name) {
			value, _ := t.variables.get(name)
			r.setVariable(r.mutableToken(t.parent), name, value)
		}
	}
	return nil
}

// setPath returns a copy of the context base with the value at a path replaced.
func setPath(base feel.Value, path []string, value feel.Value) feel.Value {
	if len(path) == 0 {
		return value
	}
	inner, _ := base.Get(path[0])
	return engine.AttrsOf(base).With(path[0], setPath(inner, path[1:], value)).Value()
}
