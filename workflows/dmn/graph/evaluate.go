package graph

import (
	"slices"

	"github.com/lockstep/lockstep/workflows/feel"
	"github.com/lockstep/lockstep/workflows/feel/boxed"
	"github.com/lockstep/lockstep/workflows/feel/compile"
	"github.com/lockstep/lockstep/workflows/feel/values"
)

// evaluation is the state of one call of Evaluate, and collects its Outcome. It is the Host of the
// FEEL run.
type evaluation struct {
	Outcome
	run          *values.Run
	variables    feel.Scope
	root         *Element        // the decision or service that the caller asked for
	inputs       map[string]bool // the names in Outcome.Inputs
	detailSize   int             // the size of the values in Outcome.Tables and Outcome.Required
	hasRootTable bool            // whether Outcome.Tables holds a table of the root
}

// frame caches the values of elements. Each call of a service has its own frame, which starts with
// the service's arguments.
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
	result, err := boxed.Evaluate(env, v, func(s *compile.Scope) feel.Value {
		v.run = s.Run
		if e.Kind == Decision {
			return v.newFrame().value(e)
		}
		args := make([]feel.Value, len(e.params))
		for i, param := range e.params {
			args[i] = v.callerValue(param)
		}
		return values.Call(v.run, v.service(e), nil, args)
	})
	if err != nil {
		return Outcome{}, err
	}
	v.Value = result.Value
	v.Reason = result.Reason
	return v.Outcome, nil
}

// lookup reads one of the caller's variables, and records it among the outcome's inputs.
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

// callerValue returns the value that the caller passed for an element. For an element of an
// imported file, the caller may also pass it in a context that is named after the import.
func (v *evaluation) callerValue(e *Element) feel.Value {
	if e.model != v.root.model {
		for _, alias := range e.model.aliases {
			context, _ := v.lookup(alias)
			if value, found := context.Get(e.variable); found {
				return boxed.ParseTemporals(v.run, e.declared, value)
			}
		}
	}
	for _, name := range [...]string{e.variable, e.Name} {
		if value, found := v.lookup(name); found {
			return boxed.ParseTemporals(v.run, e.declared, value)
		}
	}
	return values.Nullf("the input %q was not given", e.variable)
}

// value returns the value of an element, which it computes on first use. It aborts the run if the
// element requires itself.
func (f *frame) value(e *Element) feel.Value {
	if value, done := f.values[e]; done {
		return value
	}
	if f.started[e] {
		f.run.Abort("the decision %q requires itself through a cycle; remove one of the requirements", e.Name)
	}
	f.started[e] = true
	f.run.Spend(8 + len(e.requires))
	f.run.EnterCall()
	value := f.compute(e)
	f.run.LeaveCall()
	f.values[e] = value
	return value
}

// compute evaluates an element: it validates input data, makes a service into a function, or runs
// the element's logic after the decisions that it requires.
func (f *frame) compute(e *Element) feel.Value {
	switch e.Kind {
	case InputData:
		value, fits := e.declared.Convert(f.run, f.callerValue(e))
		if !fits {
			value = values.Nullf("the input %q is not valid: %s", e.variable, values.Reason(value))
			f.addFault(values.Reason(value))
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
	value := e.logic.Eval(compile.NewScope(f.run, elementVariables{f, e}))
	if e.Kind == Decision && e != f.root && f.reserveDetail(values.Size(value)) {
		f.Required = append(f.Required, feel.Entry{Name: e.Name, Value: values.Detach(f.run.CheckLimits(value))})
	}
	return value
}

// service returns a service as a function. With one output decision its result
// is that decision's value, and with several a context of them.
func (v *evaluation) service(e *Element) feel.Value {
	v.run.Spend(len(e.params))
	params := make([]values.Param, len(e.params))
	for i, param := range e.params {
		params[i] = values.Param{Name: param.variable, Type: param.declared}
		if param.model != e.model && len(param.model.aliases) > 0 && slices.ContainsFunc(e.params, func(other *Element) bool {
			return other != param && other.variable == param.variable
		}) {
			params[i].Name = param.model.aliases[0] + "." + param.variable
		}
	}
	body := func(run *values.Run, args []feel.Value) feel.Value {
		run.Spend(16 + len(e.outputs))
		f := v.newFrame()
		for i, param := range e.params {
			f.values[param] = args[i]
		}
		if len(e.outputs) == 1 {
			return f.value(e.outputs[0])
		}
		return f.contextOf(e.outputs)
	}
	return values.FromCEL(&values.Function{Name: e.Name, Params: params, Result: resultType(e.declared), Body: body})
}

// contextOf returns a context with the value of each element under its variable's name.
func (f *frame) contextOf(elements []*Element) feel.Value {
	f.run.Spend(len(elements))
	entries := make([]feel.Entry, len(elements))
	for i, e := range elements {
		entries[i] = feel.Entry{Name: e.variable, Value: f.value(e)}
	}
	return f.run.CheckLimits(feel.Context(entries...))
}

// elementVariables resolves the names in an element's logic: first among its requirements, and then
// among the caller's variables.
type elementVariables struct {
	*frame
	element *Element
}

// Lookup implements [feel.Scope]. It evaluates a required element on first use.
func (n elementVariables) Lookup(name string) (feel.Value, bool) {
	b, bound := n.element.bindings[name]
	switch {
	case !bound:
		return n.lookup(name)
	case b.element == nil:
		return n.contextOf(b.imported), true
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
	// Each service is walked separately, because it does not read from the caller what it receives
	// as arguments.
	roots := []*Element{e}
	for i := 0; i < len(roots); i++ {
		names, services := roots[i].freeInputs()
		inputs = append(inputs, names...)
		roots = append(roots, slices.DeleteFunc(services, func(s *Element) bool { return slices.Contains(roots, s) })...)
	}
	slices.Sort(inputs)
	return slices.Compact(inputs)
}

// freeInputs returns the variables that an element and its requirements read from the caller. It
// does not descend into the element's parameters, nor into the services that it calls, which it
// returns.
func (e *Element) freeInputs() (inputs []string, services []*Element) {
	isParam := map[*Element]bool{}
	for _, param := range e.params {
		isParam[param] = true
	}
	seen := map[*Element]bool{e: true}
	for pending := []*Element{e}; len(pending) > 0; pending = pending[1:] {
		next := pending[0]
		inputs = append(inputs, next.undeclared...)
		for _, input := range next.reads {
			if !isParam[input] {
				inputs = append(inputs, input.variable)
			}
		}
		for _, required := range slices.Concat(next.requires, next.outputs) {
			switch {
			case seen[required] || isParam[required]:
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
