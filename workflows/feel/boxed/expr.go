// Package boxed is the part of FEEL that only DMN needs. Other programs should use the packages
// feel and dmn. Nothing here reads XML or does I/O.
//
// DMN builds logic from boxes, such as contexts and invocations, as well as from text. The
// functions in expr.go return the syntax tree of each kind of box, which goes through the same
// compiler as feel.Compile. vocabulary.go parses the text in a box, tests.go compiles the unary
// tests of a table's cells, extent.go describes the inputs that constant tests match, and run.go
// evaluates.
//
// This package is not part of the promised API.
package boxed

import (
	"github.com/lockstep/lockstep/workflows/feel"
	"github.com/lockstep/lockstep/workflows/feel/compile"
	"github.com/lockstep/lockstep/workflows/feel/syntax"
	"github.com/lockstep/lockstep/workflows/feel/values"
)

// Constant returns an expression with a fixed value.
func Constant(v feel.Value) syntax.Node { return &syntax.Literal{Value: v} }

// Native returns an expression that Go code evaluates, such as a decision table.
func Native(evaluate func(*compile.Scope) feel.Value) syntax.Node {
	return &syntax.Extension{Implementation: compile.Extension(evaluate)}
}

// Typed returns an expression that converts the value of x to a type, and is null if it cannot.
func Typed(x syntax.Node, t *values.Type) syntax.Node {
	if t == nil {
		return x
	}
	return &syntax.Convert{X: x, Type: t}
}

// List returns a boxed list.
func List(items []syntax.Node) syntax.Node { return &syntax.List{Items: items} }

// Context returns a boxed context, in which each entry can read those before it. If result is not
// nil, it can read all the entries, and its value replaces the context.
func Context(keys []string, entries []syntax.Node, result syntax.Node) syntax.Node {
	return &syntax.Context{Keys: keys, Values: entries, Result: result}
}

// Row returns a context whose entries cannot read each other, as in a relation.
func Row(keys []string, cells []syntax.Node) syntax.Node {
	return &syntax.Context{Keys: keys, Values: cells, Isolated: true}
}

// Function returns a function definition. The body of an external one describes what to call.
func Function(name string, params []values.Param, result *values.Type, body syntax.Node, external bool) syntax.Node {
	f := &syntax.Function{Name: name, Result: result, Body: body, External: external}
	for _, p := range params {
		f.Params = append(f.Params, syntax.Param{Name: p.Name, Type: syntax.TypeRef{Type: p.Type}})
	}
	return f
}

// Invocation returns a call of a function with named arguments.
func Invocation(callee syntax.Node, names []string, args []syntax.Node) syntax.Node {
	return &syntax.Call{Callee: callee, Names: append([]string{}, names...), Args: args}
}

// Conditional returns a boxed if.
func Conditional(condition, then, otherwise syntax.Node) syntax.Node {
	return &syntax.If{Condition: condition, Then: then, Else: otherwise, Strict: true}
}

// Filter returns a boxed filter.
func Filter(list, match syntax.Node) syntax.Node { return &syntax.Filter{X: list, Condition: match} }

// Loop returns a boxed "for", "some" or "every". Set usesPartial if the body reads the variable
// partial.
func Loop(keyword, variable string, domain, body syntax.Node, usesPartial bool) syntax.Node {
	iterators := []syntax.Iterator{{Name: variable, Domain: domain}}
	return &syntax.Loop{Keyword: keyword, Iterators: iterators, Body: body, UsesPartial: usesPartial}
}
