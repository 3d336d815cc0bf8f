// Package builtins holds FEEL's built-in functions, and the registry of pure
// functions that serves external ones. No function here may do I/O, read a
// clock other than the run's, or do work that it does not count as steps.
//
// This package is not part of the promised API.
package builtins

import (
	"slices"
	"strings"
	"sync"

	"github.com/lockstep/lockstep/workflows/feel/values"
)

type (
	value = values.Value
	// body gets one argument for each parameter, of the declared kind. An
	// optional one that was left out is null.
	body func(run *values.Run, args []value) value
)

// All returns the built-in functions by name. The caller must not change them.
func All() map[string]*values.Function { return all() }

var all = sync.OnceValue(func() map[string]*values.Function {
	l := library{}
	defineConversions(l)
	defineStrings(l)
	definePatterns(l)
	defineLists(l)
	defineAggregates(l)
	defineNumbers(l)
	defineCalendar(l)
	defineRanges(l)
	defineContexts(l)
	functions := make(map[string]*values.Function, len(l))
	for name, b := range l {
		f := &values.Function{Name: name, Dispatch: b.call}
		for _, p := range b.signatures[0].params {
			f.Params = append(f.Params, values.Param{Name: p.name})
		}
		functions[name] = f
	}
	return functions
})

// TakesFunction reports whether a built-in has a function among its parameters.
func TakesFunction(name string) bool { return name == "sort" || name == "list replace" }

type library map[string]*builtin

type builtin struct {
	name       string
	signatures []signature
}

type signature struct {
	text   string
	params []param
	body   body
}

type param struct {
	name     string
	kinds    []values.Kind // none means anything, null too
	optional bool
	variadic bool
}

// define adds one signature, such as "substring(string: string, length?: number)".
// A parameter without kinds takes anything, and "name..." takes the remaining
// arguments as a list. Calls try the signatures of a name in this order.
func (l library) define(declaration string, b body) {
	name, params, _ := strings.Cut(strings.TrimSuffix(declaration, ")"), "(")
	s := signature{text: declaration, body: b}
	for p := range strings.SplitSeq(params, ", ") {
		if p != "" {
			s.params = append(s.params, parseParam(p))
		}
	}
	if l[name] == nil {
		l[name] = &builtin{name: name}
	}
	l[name].signatures = append(l[name].signatures, s)
}

func parseParam(declaration string) param {
	var p param
	name, kinds, typed := strings.Cut(declaration, ": ")
	name, p.optional = strings.CutSuffix(name, "?")
	p.name, p.variadic = strings.CutSuffix(name, "...")
	if !typed {
		return p
	}
	for kind := range strings.SplitSeq(kinds, "|") {
		t, _ := values.TypeNamed(kind)
		p.kinds = append(p.kinds, t.Kind)
	}
	return p
}

// call prefers a signature that fits the arguments as they are to one that needs a conversion.
func (b *builtin) call(run *values.Run, names []string, args []value) value {
	for _, converting := range [...]bool{false, true} {
		for i := range b.signatures {
			s := &b.signatures[i]
			if bound, ok := s.bind(names, args, converting); ok {
				run.Spend(2)
				return run.Charge(run.Admit(s.body(run, bound)))
			}
		}
	}
	return run.Charge(b.mismatch(names, args))
}

func (b *builtin) mismatch(names []string, args []value) value {
	var given, wanted []string
	for i, arg := range args[:min(len(args), 8)] {
		given = append(given, values.Brief(arg))
		if names != nil {
			given[i] = names[i] + ": " + given[i]
		}
	}
	for _, s := range b.signatures {
		wanted = append(wanted, s.text)
	}
	return values.Blame(args, "%s(%s) does not fit %s", b.name, strings.Join(given, ", "), strings.Join(wanted, " or "))
}

func (s *signature) bind(names []string, args []value, converting bool) ([]value, bool) {
	last := len(s.params) - 1
	if last >= 0 && s.params[last].variadic {
		if names != nil || len(args) <= last {
			return nil, false
		}
		args = append(args[:last:last], values.List(args[last:]))
	}
	if len(args) > len(s.params) {
		return nil, false
	}
	bound := make([]value, len(s.params))
	used := 0
	for i, p := range s.params {
		source := i
		if names != nil {
			source = slices.Index(names, p.name)
		}
		if source < 0 || source >= len(args) {
			if !p.optional {
				return nil, false
			}
			continue
		}
		var ok bool
		bound[i], ok = p.accept(args[source], converting)
		if !ok {
			return nil, false
		}
		used++
	}
	return bound, used == len(args)
}

func (p *param) accept(v value, converting bool) (value, bool) {
	if p.kinds == nil || slices.Contains(p.kinds, v.Kind()) {
		return v, true
	}
	items := v.Items()
	switch {
	case !converting || values.IsNull(v):
		return v, false
	case len(items) == 1 && slices.Contains(p.kinds, items[0].Kind()):
		return items[0], true
	case p.kinds[0] == values.KindList:
		return values.List([]value{v}), true
	case v.Kind() == values.KindDate && slices.Contains(p.kinds, values.KindDateTime):
		return values.DateToDateTime(v), true
	}
	return v, false
}

// reading counts the steps of a body that looks at all of each argument.
func reading(b func(args []value) value) body {
	return func(run *values.Run, args []value) value {
		for _, arg := range args {
			run.Spend(values.Cost(arg))
		}
		return b(args)
	}
}

// text returns a string argument, or "" for one that was left out.
func text(v value) string {
	s, _ := v.AsString()
	return s
}
