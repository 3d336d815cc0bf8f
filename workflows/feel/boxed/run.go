package boxed

import (
	"github.com/lockstep/lockstep/workflows/feel"
	"github.com/lockstep/lockstep/workflows/feel/builtins"
	"github.com/lockstep/lockstep/workflows/feel/compile"
	"github.com/lockstep/lockstep/workflows/feel/values"
)

// Evaluate runs body within the limits of one evaluation; host becomes the
// run's Host. The only errors are limits.
func Evaluate(env feel.Env, host any, body func(*compile.Scope) feel.Value) (result feel.Result, err error) {
	defer values.Recover(&err)
	run := &values.Run{Now: env.Now, Host: host, Tally: env.Tally}
	v := run.CheckLimits(body(compile.NewScope(run, env.Variables)))
	run.End()
	return feel.Result{Value: values.Detach(v), Reason: values.Reason(v)}, nil
}

// CallBuiltin calls one of FEEL's functions, which must exist.
func CallBuiltin(run *values.Run, name string, args ...feel.Value) feel.Value {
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

// AreAdjacent reports whether b is the next integer or the next date after a.
func AreAdjacent(a, b feel.Value) bool {
	distance := values.Subtract(b, a)
	return values.IsInteger(a) && distance.Equal(feel.Int(1)) ||
		a.Kind() == feel.KindDate && distance.Equal(values.Seconds(24*60*60, 0))
}

// ParseTemporals returns v with its strings parsed as dates, times or durations wherever the type
// expects those, since JSON has no other way to express them.
func ParseTemporals(run *values.Run, t *values.Type, v feel.Value) feel.Value {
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
			items[i] = ParseTemporals(run, u.Element, item)
		}
		return values.List(items)
	case v.Kind() == feel.KindContext && u.Kind == feel.KindContext:
		entries := v.Entries()
		run.Spend(len(entries) + len(u.Fields))
		for _, field := range u.Fields {
			if entry, ok := v.Get(field.Name); ok {
				entries = append(entries, feel.Entry{Name: field.Name, Value: ParseTemporals(run, field.Type, entry)})
			}
		}
		return values.Context(entries...)
	}
	return v
}
