package boxed

import (
	"github.com/lockstep/lockstep/workflows/feel"
	"github.com/lockstep/lockstep/workflows/feel/builtins"
	"github.com/lockstep/lockstep/workflows/feel/compile"
	"github.com/lockstep/lockstep/workflows/feel/values"
)

type (
	// Scope is the names that a program sees, within a Run.
	Scope = compile.Scope
	// Run is one evaluation, with its count of steps.
	Run = values.Run
)

// Evaluate runs body within the limits of one evaluation; host becomes the
// run's Host. The only errors are limits.
func Evaluate(env feel.Env, host any, body func(*Scope) feel.Value) (result feel.Result, err error) {
	defer values.Recover(&err)
	run := &Run{Now: env.Now, Host: host, Tally: env.Tally}
	v := run.Admit(body(NewScope(run, env.Variables)))
	run.End()
	return feel.Result{Value: values.Release(v), Reason: values.Reason(v)}, nil
}

// NewScope returns a scope that sees only the given variables, which may be nil.
func NewScope(run *Run, variables feel.Scope) *Scope { return compile.NewScope(run, variables) }

// Release makes a value fit to be kept after its evaluation.
func Release(v feel.Value) feel.Value { return values.Release(v) }

// Nullf returns a null with a reason.
func Nullf(format string, args ...any) feel.Value { return values.Nullf(format, args...) }

// Reason says why a value is null, or is empty.
func Reason(v feel.Value) string { return values.Reason(v) }

// Brief writes a value for a message, cut short if it is long.
func Brief(v feel.Value) string { return values.Brief(v) }

// Size is the number of steps that it takes to look at all of a value.
func Size(v feel.Value) int { return values.Size(v) }

// NewFunction returns a function value whose body is Go code.
func NewFunction(name string, params []Param, result *Type, body func(*Run, []feel.Value) feel.Value) feel.Value {
	return values.FromCEL(&values.Function{Name: name, Params: params, Result: result, Body: body})
}

// Call calls a function value with arguments by position.
func Call(run *Run, function feel.Value, args []feel.Value) feel.Value {
	return values.Call(run, function, nil, args)
}

// CallBuiltin calls one of FEEL's functions, which must exist.
func CallBuiltin(run *Run, name string, args ...feel.Value) feel.Value {
	return builtins.All()[name].Dispatch(run, nil, args)
}

// Compare orders two values of one kind, with false before true.
func Compare(a, b feel.Value) (order int, ok bool) {
	if a.Kind() == feel.KindBoolean && b.Kind() == feel.KindBoolean {
		a = feel.String(a.Text())
		b = feel.String(b.Text())
	}
	return values.Compare(a, b)
}

// Adjacent reports whether b is the next whole number or the next date after a.
func Adjacent(a, b feel.Value) bool {
	distance := values.Subtract(b, a)
	return values.IsWhole(a) && distance.Equal(feel.Int(1)) ||
		a.Kind() == feel.KindDate && distance.Equal(values.Seconds(24*60*60, 0))
}

// Adopt reads the strings in v as temporal values wherever the type wants
// those, since JSON has no other way to give them.
func Adopt(run *Run, t *Type, v feel.Value) feel.Value {
	u := t.Underlying()
	if u == nil {
		return v
	}
	run.Spend(1)
	switch text, isString := v.AsString(); {
	case isString && u.Kind >= feel.KindDate && u.Kind <= feel.KindMonthDuration:
		if parsed := values.ParseTemporal(text); !values.IsNull(parsed) {
			return parsed
		}
	case v.Kind() == feel.KindList && u.Element != nil:
		items := make([]feel.Value, len(v.Items()))
		for i, item := range v.Items() {
			items[i] = Adopt(run, u.Element, item)
		}
		return values.List(items)
	case v.Kind() == feel.KindContext && u.Kind == feel.KindContext:
		entries := v.Entries()
		run.Spend(len(entries) + len(u.Fields))
		for _, field := range u.Fields {
			if entry, ok := v.Get(field.Name); ok {
				entries = append(entries, feel.Entry{Name: field.Name, Value: Adopt(run, field.Type, entry)})
			}
		}
		return values.Context(entries...)
	}
	return v
}
