// Package builtins defines FEEL's built-in functions, and the pure Go functions that stand in for
// DMN's external Java ones. No function here may do I/O, read a clock other than the run's, or do
// work that it does not count as steps.
//
// builtins.go matches the arguments of a call to a signature. Each other file defines one group of
// functions with library.define; to add a function, add a line there. In the bodies, a is the
// arguments in the order of the signature.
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
	// body implements one signature. It receives one argument for each parameter, of the declared
	// kind. An optional argument that was left out is null.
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

// library holds the built-ins by name while they are being defined.
type library map[string]*builtin

// builtin is a function with all its signatures.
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
	kinds    []values.Kind // empty means any value, including null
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

// parseParam parses one parameter of a declaration, such as "length?: number|null".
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

// call runs the first signature that fits the arguments. It prefers one that fits without a
// conversion.
func (b *builtin) call(run *values.Run, names []string, args []value) value {
	for _, converting := range [...]bool{false, true} {
		for i := range b.signatures {
			s := &b.signatures[i]
			if bound, ok := s.bind(names, args, converting); ok {
				run.Spend(2)
				return run.SpendIfNull(run.CheckLimits(s.body(run, bound)))
			}
		}
	}
	return run.SpendIfNull(b.mismatch(names, args))
}

// mismatch returns a null whose reason lists the arguments and the signatures that they do not fit.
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
	return values.PropagateNull(args, "%s(%s) does not fit %s", b.name, strings.Join(given, ", "), strings.Join(wanted, " or "))
}

// bind returns the arguments in the order of the signature's parameters, and reports whether they
// fit. If converting is set, it applies FEEL's implicit conversions.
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

// accept reports whether the parameter takes v. If converting is set, it may return v converted: to
// or from a list of one, or from a date to a date and time.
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

// withReadCost returns a body that counts the steps of reading every argument in full, and then
// calls b.
func withReadCost(b func(args []value) value) body {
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
