package compile

import (
	"fmt"

	"github.com/google/cel-go/common/ast"

	"github.com/lockstep/lockstep/workflows/feel/builtins"
	"github.com/lockstep/lockstep/workflows/feel/syntax"
	"github.com/lockstep/lockstep/workflows/feel/values"
)

// expression translates a node of FEEL's syntax tree into a node of CEL's.
func (l *lowering) expression(node syntax.Node) ast.Expr {
	if l.depth > syntax.MaxNesting {
		l.tooDeep = true
		return l.literal(values.Value{})
	}
	l.depth++
	defer func() { l.depth-- }()
	switch x := node.(type) {
	case *syntax.Literal:
		return l.literal(x.Value)
	case *syntax.Temporal:
		return l.literal(values.ParseTemporal(x.Text))
	case *syntax.Name:
		return l.variable(x.Name, missingVariable(x.Name))
	case *syntax.Negation:
		return l.constructor("negate", func(v []values.Value) values.Value { return values.Negate(v[0]) }, l.expression(x.X))
	case *syntax.Binary:
		return l.customCall(x.Operator, binary(x.Operator), l.expression(x.X), l.expression(x.Y))
	case *syntax.Between:
		return l.customCall("between", between, l.expression(x.X), l.expression(x.Low), l.expression(x.High))
	case *syntax.In:
		return l.in(x)
	case *syntax.InstanceOf:
		return l.customCall("instance", instanceOf(x.Type.Type), l.valueOrBuiltin(x.X))
	case *syntax.Convert:
		return l.customCall("convert", convert(x.Type), l.valueOrBuiltin(x.X))
	case *syntax.If:
		return l.customCall("if", conditional(x.Strict), l.expression(x.Condition), l.expression(x.Then), l.expression(x.Else))
	case *syntax.Path:
		return l.customCall("path", path(x.Name), l.expression(x.X))
	case *syntax.Interval:
		return l.constructor("interval", func(v []values.Value) values.Value {
			return values.Interval(v[0], v[1], x.StartIncluded, x.EndIncluded)
		}, l.expression(x.Start), l.expression(x.End))
	case *syntax.Comparison:
		return l.constructor("comparison", func(v []values.Value) values.Value {
			return values.Comparison(x.Operator, v[0])
		}, l.expression(x.Endpoint))
	case *syntax.List:
		return l.constructor("list", values.List, lowerAll(x.Items, l.expression)...)
	case *syntax.Context:
		return l.context(x)
	case *syntax.Filter:
		return l.filter(x)
	case *syntax.Loop:
		return l.loop(x)
	case *syntax.Function:
		return l.function(x)
	case *syntax.Call:
		return l.call(x)
	case *syntax.Extension:
		extension := x.Implementation.(Extension)
		return l.ident("@extension", func(s *Scope, _ []planNode) values.Value { return extension(s) })
	}
	panic(fmt.Sprintf("compile: unknown node %T", node))
}

func lowerAll(nodes []syntax.Node, lower func(syntax.Node) ast.Expr) []ast.Expr {
	lowered := make([]ast.Expr, len(nodes))
	for i, node := range nodes {
		lowered[i] = lower(node)
	}
	return lowered
}

// lowerWithCost lowers a node that may be evaluated many times, and also returns the steps that one
// evaluation counts.
func (l *lowering) lowerWithCost(node syntax.Node) (ast.Expr, int) {
	before := l.lastID
	lowered := l.expression(node)
	return lowered, int(l.lastID - before)
}

// missingVariable returns the null for a variable that is not in scope.
func missingVariable(name string) values.Value { return values.Nullf("no variable named %q", name) }

// variable lowers a reference to a variable, which evaluates to fallback if the variable is not in
// scope.
func (l *lowering) variable(name string, fallback values.Value) ast.Expr {
	return l.ident(name, func(s *Scope, _ []planNode) values.Value {
		if v, ok := s.Lookup(name); ok {
			return v
		}
		return fallback
	})
}

// valueOrBuiltin lowers an expression in a place where a function makes sense.
// Elsewhere a missing variable named "count" or "date" must be null like any other.
func (l *lowering) valueOrBuiltin(node syntax.Node) ast.Expr {
	if name, ok := node.(*syntax.Name); ok {
		if builtin := builtins.All()[name.Name]; builtin != nil {
			return l.variable(name.Name, values.FromCEL(builtin))
		}
	}
	return l.expression(node)
}

// context lowers a context literal or a boxed context. Its entries are evaluated in order.
func (l *lowering) context(x *syntax.Context) ast.Expr {
	operands := lowerAll(x.Values, l.valueOrBuiltin)
	if x.Result != nil {
		operands = append(operands, l.valueOrBuiltin(x.Result))
	}
	if len(operands) == 0 {
		return l.literal(values.Context())
	}
	return l.customCall("context", func(s *Scope, operands []planNode) values.Value {
		built := &partialContext{values.NewContextBuilder(len(x.Keys))}
		inner := s
		if !x.Isolated {
			inner = s.Within(built)
		}
		for i, key := range x.Keys {
			if !built.Put(key, inner.eval(operands[i])) {
				return values.Nullf("the context has two entries named %q", key)
			}
		}
		if len(operands) > len(x.Keys) {
			return inner.eval(operands[len(x.Keys)])
		}
		return s.Run.CheckLimits(built.Context())
	}, operands...)
}
