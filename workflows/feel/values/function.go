package values

import (
	"slices"
	"strings"
)

// Function is a function value: a closure, a built-in or a knowledge model.
type Function struct {
	opaque
	Name   string // for messages; may be empty
	Params []Param
	Result *Type
	// Body receives one argument for each parameter, converted to its type. It is nil once the
	// function has been returned from its evaluation.
	Body func(run *Run, args []Value) Value
	// Dispatch is set where the function has several signatures, of which
	// Params is one. It chooses among them, in place of Body.
	Dispatch func(run *Run, names []string, args []Value) Value
}

// Param is a parameter of a function. A nil Type accepts any value.
type Param struct {
	Name string
	Type *Type
}

// functionWithoutBody returns a function that has only parameter names, and cannot be called.
func functionWithoutBody(names []string) Value {
	f := &Function{Params: make([]Param, len(names))}
	for i, name := range names {
		f.Params[i].Name = name
	}
	return Value{f}
}

func (f *Function) paramNames() []string {
	names := make([]string, len(f.Params))
	for i, p := range f.Params {
		names[i] = p.Name
	}
	return names
}

// String writes the function's signature.
func (f *Function) String() string { return "function(" + strings.Join(f.paramNames(), ", ") + ")" }

// label returns the function's name for a message, or its signature if it has no name.
func (f *Function) label() string {
	if f.Name == "" {
		return f.String()
	}
	return f.Name
}

// Call invokes callee. If names is nil, the arguments are passed by position. Otherwise args[i]
// goes to the parameter names[i], and the other parameters are null.
func Call(run *Run, callee Value, names []string, args []Value) Value {
	f, ok := As[*Function](callee)
	switch {
	case !ok:
		return PropagateNull([]Value{callee}, "cannot call %s", Describe(callee))
	case f.Dispatch != nil:
		return f.Dispatch(run, names, args)
	case f.Body == nil:
		return Nullf("%s cannot be called outside the evaluation that defined it", f)
	case names == nil && len(args) != len(f.Params):
		return Nullf("%s takes %d arguments, but got %d", f.label(), len(f.Params), len(args))
	}
	run.Spend(1 + len(f.Params)*(1+len(names)/8))
	bound := make([]Value, len(f.Params))
	for i, arg := range args {
		if names != nil {
			name := names[i]
			i = slices.IndexFunc(f.Params, func(p Param) bool { return p.Name == name })
			if i < 0 {
				return Nullf("%s has no parameter named %q", f.label(), name)
			}
		}
		bound[i], ok = f.Params[i].Type.Convert(run, arg)
		if !ok {
			return Nullf("parameter %q of %s: %s", f.Params[i].Name, f.label(), Reason(bound[i]))
		}
	}
	run.EnterCall()
	result, _ := f.Result.Convert(run, f.Body(run, bound))
	run.LeaveCall()
	return result
}

// lacksBody reports whether the function cannot be called, because it has left its evaluation.
func (f *Function) lacksBody() bool { return f.Body == nil && f.Dispatch == nil }
