// Package boxed is the part of FEEL that only DMN needs: expressions that are
// put together from boxes and not from text alone, unary tests, and types. They
// go through the same compiler as feel.Compile. Other programs should use the
// packages feel and dmn. Nothing here reads XML or does I/O.
//
// This package is not part of the promised API.
package boxed

import (
	"github.com/lockstep/lockstep/workflows/feel"
	"github.com/lockstep/lockstep/workflows/feel/compile"
	"github.com/lockstep/lockstep/workflows/feel/syntax"
	"github.com/lockstep/lockstep/workflows/feel/values"
)

type (
	// Expr is an expression that has not been compiled.
	Expr = syntax.Node
	// Program is a compiled Expr.
	Program = compile.Program
	// Type is a FEEL type or an item definition. A nil *Type is Any.
	Type = values.Type
	// Param is a name with a type: a parameter, or a field of a context type.
	Param = values.Param
)

// Compile compiles an expression. The error is a *feel.SyntaxError.
func Compile(x Expr) (*Program, error) { return compile.Definition(x) }

// Constant is an expression with a fixed value.
func Constant(v feel.Value) Expr { return &syntax.Literal{Value: v} }

// Native is an expression that Go code evaluates, such as a decision table.
func Native(evaluate func(*Scope) feel.Value) Expr {
	return &syntax.Extension{Implementation: compile.Extension(evaluate)}
}

// Typed converts the value of x to a type, or makes it null.
func Typed(x Expr, t *Type) Expr {
	if t == nil {
		return x
	}
	return &syntax.Convert{X: x, Type: t}
}

// List is a boxed list.
func List(items []Expr) Expr { return &syntax.List{Items: items} }

// Context is a boxed context, whose entries see those before them. If result
// is not nil, it sees them all and gives the value.
func Context(keys []string, entries []Expr, result Expr) Expr {
	return &syntax.Context{Keys: keys, Values: entries, Result: result}
}

// Row is a context whose entries do not see each other, as in a relation.
func Row(keys []string, cells []Expr) Expr {
	return &syntax.Context{Keys: keys, Values: cells, Apart: true}
}

// Function is a function definition. The body of an external one describes what to call.
func Function(name string, params []Param, result *Type, body Expr, external bool) Expr {
	f := &syntax.Function{Name: name, Result: result, Body: body, External: external}
	for _, p := range params {
		f.Params = append(f.Params, syntax.Param{Name: p.Name, Type: syntax.TypeRef{Type: p.Type}})
	}
	return f
}

// Invocation calls a function with named arguments.
func Invocation(callee Expr, names []string, args []Expr) Expr {
	return &syntax.Call{Callee: callee, Names: append([]string{}, names...), Args: args}
}

// Conditional is a boxed if.
func Conditional(condition, then, otherwise Expr) Expr {
	return &syntax.If{Condition: condition, Then: then, Else: otherwise, Strict: true}
}

// Filter is a boxed filter.
func Filter(list, match Expr) Expr { return &syntax.Filter{X: list, Condition: match} }

// Loop is a boxed "for", "some" or "every".
func Loop(keyword, variable string, domain, body Expr, usesPartial bool) Expr {
	iterators := []syntax.Iterator{{Name: variable, Domain: domain}}
	return &syntax.Loop{Keyword: keyword, Iterators: iterators, Body: body, UsesPartial: usesPartial}
}
