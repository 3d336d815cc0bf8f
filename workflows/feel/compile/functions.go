package compile

import (
	"github.com/google/cel-go/common/ast"

	"github.com/lockstep/lockstep/workflows/feel/builtins"
	"github.com/lockstep/lockstep/workflows/feel/syntax"
	"github.com/lockstep/lockstep/workflows/feel/values"
)

// function lowers a function definition. Evaluating it creates a closure over the current scope.
func (l *lowering) function(x *syntax.Function) ast.Expr {
	params := make([]values.Param, len(x.Params))
	for i, param := range x.Params {
		params[i] = values.Param{Name: param.Name, Type: param.Type.Type}
	}
	body, cost := l.lowerWithCost(x.Body)
	return l.customCall("function", func(s *Scope, operands []planNode) values.Value {
		f := &values.Function{Name: x.Name, Params: params, Result: x.Result}
		f.Body = func(run *values.Run, args []values.Value) values.Value {
			run.Spend(cost)
			inner := s
			for i, param := range params {
				inner = inner.With(param.Name, args[i])
			}
			result := inner.eval(operands[0])
			if x.External {
				return builtins.CallExternal(run, result, args)
			}
			return result
		}
		return values.FromCEL(f)
	}, body)
}

// call lowers a function call. A call of a built-in by position becomes a plain CEL call. Any other
// callee is looked up when the call is evaluated.
func (l *lowering) call(x *syntax.Call) ast.Expr {
	name, isName := x.Callee.(*syntax.Name)
	if !isName {
		return l.dynamicCall(l.expression(x.Callee), x, l.valueOrBuiltin)
	}
	builtin := builtins.All()[name.Name]
	if builtin == nil {
		return l.dynamicCall(l.variable(name.Name, values.Nullf("no function named %q", name.Name)), x, l.valueOrBuiltin)
	}
	lowerArgument := l.expression
	if builtins.TakesFunction(name.Name) {
		lowerArgument = l.valueOrBuiltin
	}
	if name.Declared || x.Names != nil {
		// Only a function hides a built-in, so that count(items) works beside a variable named count.
		return l.dynamicCall(l.ident(name.Name, func(s *Scope, _ []planNode) values.Value {
			if v, _ := s.Lookup(name.Name); name.Declared && v.Kind() == values.KindFunction {
				return v
			}
			return values.FromCEL(builtin)
		}), x, lowerArgument)
	}
	// Tables spell their dates as date("..."), and are analysed only where their cells are constant.
	if v, ok := builtins.TemporalLiteral(x); ok {
		return l.literal(v)
	}
	args := lowerAll(x.Args, lowerArgument)
	run := l.ident(runName, func(s *Scope, _ []planNode) values.Value { return values.FromCEL(s.Run) })
	return l.factory.NewCall(l.nextID(nil), builtinPrefix+name.Name, append([]ast.Expr{run}, args...)...)
}

// dynamicCall lowers a call whose callee is known only at run time. It lowers each argument with
// lowerArgument.
func (l *lowering) dynamicCall(callee ast.Expr, x *syntax.Call, lowerArgument func(syntax.Node) ast.Expr) ast.Expr {
	return l.customCall("call", func(s *Scope, operands []planNode) values.Value {
		return s.Run.SpendIfNull(values.Call(s.Run, s.eval(operands[0]), x.Names, s.evalAll(operands[1:])))
	}, append([]ast.Expr{callee}, lowerAll(x.Args, lowerArgument)...)...)
}
