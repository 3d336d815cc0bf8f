package graph

import (
	"slices"

	"github.com/lockstep/lockstep/workflows/feel"
	"github.com/lockstep/lockstep/workflows/feel/boxed"
)

// evaluation is the host of one run.
type evaluation struct {
	Outcome
	run          *boxed.Run
	variables    feel.Scope
	root         *Element
	inputs       map[string]bool // the names in Outcome.Inputs
	explained    int             // the size of what Outcome.Tables holds
	ownExplained bool            // whether it holds a table of the root
}

// frame holds the values of elements. Each call of a service has its own, in which its parameters are given.
type frame struct {
	*evaluation
	values  map[*Element]feel.Value
	started map[*Element]bool
}

func (v *evaluation) newFrame() *frame {
	return &frame{evaluation: v, values: map[*Element]feel.Value{}, started: map[*Element]bool{}}
}

// Evaluate evaluates a decision, or calls a service with the variables that
// its parameters name. The only errors are limits.
func (e *Element) Evaluate(env feel.Env) (Outcome, error) {
	v := &evaluation{variables: env.Variables, root: e, inputs: map[string]bool{}}
	result, err := boxed.Evaluate(env, v, func(s *boxed.Scope) feel.Value {
		v.run = s.Run
		if e.Kind == Decision {
			return v.newFrame().value(e)
		}
		args := make([]feel.Value, len(e.params))
		for i, param := range e.params {
			args[i] = v.given(param)
		}
		return boxed.Call(v.run, v.service(e), args)
	})
	if err != nil {
		return Outcome{}, err
	}
	v.Value = result.Value
	v.Reason = result.Reason
	return v.Outcome, nil
}

// lookup reads one of the caller's variables, and notes it among the inputs.
func (v *evaluation) lookup(name string) (value feel.Value, found bool) {
	if v.variables != nil {
		value, found = v.variables.Lookup(name)
	}
	if found && !v.inputs[name] {
		v.inputs[name] = true
		v.Inputs = append(v.Inputs, feel.Entry{Name: name, Value: value})
	}
	return value, found
}

// given returns what the caller gave for an element. One from an imported
// file may also be given in a context that is named after the import.
func (v *evaluation) given(e *Element) feel.Value {
	if e.model != v.root.model {
		for _, alias := range e.model.aliases {
			context, _ := v.lookup(alias)
			if value, found := context.Get(e.variable); found {
				return boxed.Adopt(v.run, e.declared, value)
			}
		}
	}
	for _, name := range [...]string{e.variable, e.Name} {
		if value, found := v.lookup(name); found {
			return boxed.Adopt(v.run, e.declared, value)
		}
	}
	return boxed.Nullf("the input %q was not given", e.variable)
}

func (f *frame) value(e *Element) feel.Value {
	if value, done := f.values[e]; done {
		return value
	}
	if f.started[e] {
		f.run.Abort("the decision %q requires itself through a cycle; remove one of the requirements", e.Name)
	}
	f.started[e] = true
	f.run.Spend(8 + len(e.requires))
	f.run.Enter()
	value := f.compute(e)
	f.run.Leave()
	f.values[e] = value
	return value
}

func (f *frame) compute(e *Element) feel.Value {
	switch e.Kind {
	case InputData:
		value, fits := e.declared.Convert(f.run, f.given(e))
		if !fits {
			value = boxed.Nullf("the input %q is not valid: %s", e.variable, boxed.Reason(value))
			f.fault(boxed.Reason(value))
		}
		return value
	case Service:
		return f.service(e)
	}
	for _, required := range e.requires {
		if required.Kind == Decision {
			f.value(required)
		}
	}
	value := e.logic.Eval(boxed.NewScope(f.run, names{f, e}))
	if e.Kind == Decision && e != f.root && f.explain(boxed.Size(value)) {
		f.Required = append(f.Required, feel.Entry{Name: e.Name, Value: boxed.Release(f.run.Admit(value))})
	}
	return value
}

// service returns a service as a function. With one output decision its result
// is that decision's value, and with several a context of them.
func (v *evaluation) service(e *Element) feel.Value {
	v.run.Spend(len(e.params))
	params := make([]boxed.Param, len(e.params))
	for i, param := range e.params {
		params[i] = boxed.Param{Name: param.variable, Type: param.declared}
		if param.model != e.model && len(param.model.aliases) > 0 && slices.ContainsFunc(e.params, func(other *Element) bool {
			return other != param && other.variable == param.variable
		}) {
			params[i].Name = param.model.aliases[0] + "." + param.variable
		}
	}
	return boxed.NewFunction(e.Name, params, resultType(e.declared), func(run *boxed.Run, args []feel.Value) feel.Value {
		run.Spend(16 + len(e.outputs))
		f := v.newFrame()
		for i, param := range e.params {
			f.values[param] = args[i]
		}
		if len(e.outputs) == 1 {
			return f.value(e.outputs[0])
		}
		return f.context(e.outputs)
	})
}

func (f *frame) context(elements []*Element) feel.Value {
	f.run.Spend(len(elements))
	entries := make([]feel.Entry, len(elements))
	for i, e := range elements {
		entries[i] = feel.Entry{Name: e.variable, Value: f.value(e)}
	}
	return f.run.Admit(feel.Context(entries...))
}

// names is what an element's logic sees: its requirements, and then the caller's variables.
type names struct {
	*frame
	element *Element
}

func (n names) Lookup(name string) (feel.Value, bool) {
	b, bound := n.element.bindings[name]
	switch {
	case !bound:
		return n.lookup(name)
	case b.element == nil:
		return n.context(b.imported), true
	}
	value := n.value(b.element)
	if output, ok := value.Get(b.output); ok && b.output != "" {
		return output, true
	}
	return value, true
}

// Inputs returns the names of the variables that evaluating the element may read, sorted.
func (e *Element) Inputs() []string {
	var inputs []string
	for _, param := range e.params {
		inputs = append(inputs, param.variable)
	}
	// Each service is walked on its own, since what it gets as arguments it does not read.
	roots := []*Element{e}
	for i := 0; i < len(roots); i++ {
		names, services := roots[i].freeInputs()
		inputs = append(inputs, names...)
		roots = append(roots, slices.DeleteFunc(services, func(s *Element) bool { return slices.Contains(roots, s) })...)
	}
	slices.Sort(inputs)
	return slices.Compact(inputs)
}

// freeInputs walks the requirements of an element, up to its parameters and the services that it calls.
func (e *Element) freeInputs() (inputs []string, services []*Element) {
	given := map[*Element]bool{}
	for _, param := range e.params {
		given[param] = true
	}
	seen := map[*Element]bool{e: true}
	for pending := []*Element{e}; len(pending) > 0; pending = pending[1:] {
		next := pending[0]
		inputs = append(inputs, next.undeclared...)
		for _, input := range next.reads {
			if !given[input] {
				inputs = append(inputs, input.variable)
			}
		}
		for _, required := range slices.Concat(next.requires, next.outputs) {
			switch {
			case seen[required] || given[required]:
			case required.Kind == Service:
				services = append(services, required)
			default:
				pending = append(pending, required)
			}
			seen[required] = true
		}
	}
	return inputs, services
}
