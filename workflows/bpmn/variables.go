package bpmn

import (
	"iter"
	"slices"

	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/extension"
	"github.com/lockstep/lockstep/workflows/feel"
)

func (t *token) setLocal(name string, value feel.Value) { t.variables = t.variables.with(name, value) }

// isProcess tells whether the token is that of a whole process: the case's, a called one, or another pool.
func (t *token) isProcess() bool { return t.node.parent == nil }

// outwards yields a token and the scopes around it, only to be read.
func (r *run) outwards(t *token) iter.Seq[*token] {
	return func(yield func(*token) bool) {
		for at := t; yield(at) && at.key != rootKey; {
			at = r.peek(at.parent)
		}
	}
}

// visible is the variables that a token sees: its own, then each enclosing scope's.
type visible struct {
	run   *run
	token *token
}

func (v visible) Lookup(name string) (feel.Value, bool) {
	for t := range v.run.outwards(v.token) {
		if value, ok := t.variables.get(name); ok {
			return value, true
		}
		if value, ok := t.view.get(name); ok {
			return value, true
		}
		if t.isProcess() && t.key != rootKey && !v.run.inherits(t, name) {
			break
		}
	}
	if name == engine.Change && v.token.node.process.own.Declares(name) {
		return feel.Value{}, false
	}
	return v.run.given.get(name)
}

// inherits tells whether a process reads a variable of the one that started it.
// What it declares for itself starts empty, so that no verdict of an earlier call lingers.
func (r *run) inherits(process *token, name string) bool {
	caller := r.peek(process.parent)
	if _, mapped := caller.variables.get(name); mapped && !caller.isProcess() {
		return true
	}
	call, _ := caller.node.behaviour.(callActivity)
	_, owned := process.node.process.own.Owners[name]
	return !call.sealed && (!owned || process.node.process.takes(name))
}

func (p *Process) takes(name string) bool {
	return slices.ContainsFunc(p.own.Inputs, func(input engine.Variable) bool { return input.Name == name })
}

func (r *run) env(t *token) feel.Env {
	return feel.Env{Variables: visible{r, t}, Now: r.event.Time, Tally: &r.work}
}

// set writes to the nearest token that has the variable, or else to the token's own process.
func (r *run) set(t *token, name string, value feel.Value) {
	_, declared := t.node.process.Definition.Owners[name]
	for at := range r.outwards(t) {
		if _, has := at.variables.get(name); has || at.isProcess() {
			r.token(at.key).setLocal(name, value)
			break
		}
		if _, seen := at.view.get(name); seen || declared && at.view != nil {
			r.token(at.key).view = at.view.with(name, value)
		}
	}
	r.notify(name)
}

// notify has the conditional events that read a variable looked at again.
func (r *run) notify(name string) {
	if r.listeners.size() > 0 {
		for key := range r.listeners.in(variableTopic + name) {
			r.recheck = append(r.recheck, key)
		}
	}
}

func (r *run) setter(t *token) extension.Setter {
	return func(name string, value feel.Value) { r.set(t, name, value) }
}

func (r *run) setAll(t *token, values engine.Attrs) {
	for _, entry := range values {
		r.set(t, entry.Name, entry.Value)
	}
}

// receive takes what an element yields: outputs, a message's variables, a result.
func (r *run) receive(t *token, values engine.Attrs) {
	if !t.node.keepsResults {
		r.setAll(t, values)
		return
	}
	for _, entry := range values {
		t.setLocal(entry.Name, entry.Value)
	}
}

// inputs is what the agent is shown: the workflow's inputs, and the values that are this visit's own.
func (r *run) inputs(t *token) engine.Stored {
	declared := extension.Inputs(t.node.process.Definition, visible{r, t})
	var own engine.Attrs
	for at := range r.outwards(t) {
		if at.isProcess() {
			break
		}
		for name, value := range at.variables.all() {
			if _, hidden := own.Lookup(name); !hidden && value.Kind() != feel.KindNull {
				own = own.With(name, value)
			}
		}
	}
	if own == nil {
		return declared
	}
	return engine.Stored{Value: append(engine.AttrsOf(declared.Value), own...).Value()}
}

// mapInputs gives a token its local variables. Each mapping sees those before it.
func (r *run) mapInputs(t *token) *incident {
	for _, name := range t.node.locals {
		if _, set := t.variables.get(name); !set {
			t.setLocal(name, feel.Value{})
		}
	}
	for _, m := range t.node.inputs {
		result, err := m.source.Eval(r.env(t))
		if err != nil {
			return unevaluable(t.node, err)
		}
		base, _ := t.variables.get(m.target[0])
		t.setLocal(m.target[0], put(base, m.target[1:], result.Value))
	}
	return nil
}

// mapOutputs works on the token's own variables first, so that a mapping reads
// this visit's earlier ones, whatever other instances have written.
func (r *run) mapOutputs(t *token) *incident {
	before := t.variables
	for _, m := range t.node.outputs {
		env := r.env(t)
		result, err := m.source.Eval(env)
		if err != nil {
			t.variables = before
			return unevaluable(t.node, err)
		}
		base, _ := env.Variables.Lookup(m.target[0])
		t.setLocal(m.target[0], put(base, m.target[1:], result.Value))
	}
	for _, m := range t.node.outputs {
		if name := m.target[0]; !slices.Contains(t.node.locals, name) {
			value, _ := t.variables.get(name)
			r.set(r.token(t.parent), name, value)
		}
	}
	return nil
}

// put returns a context with a value at a path, and its other entries kept.
func put(base feel.Value, path []string, value feel.Value) feel.Value {
	if len(path) == 0 {
		return value
	}
	inner, _ := base.Get(path[0])
	return engine.AttrsOf(base).With(path[0], put(inner, path[1:], value)).Value()
}
