package compile

import (
	"github.com/google/cel-go/common/ast"

	"github.com/lockstep/lockstep/workflows/feel/builtins"
	"github.com/lockstep/lockstep/workflows/feel/syntax"
	"github.com/lockstep/lockstep/workflows/feel/values"
)

func (l *lowering) function(x *syntax.Function) ast.Expr {
	params := make([]values.Param, len(x.Params))
	for i, param := range x.Params {
		params[i] = values.Param{Name: param.Name, Type: param.Type.Type}
	}
	body, cost := l.measured(x.Body)
	return l.form("function", func(s *Scope, operands []step) values.Value {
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

func (l *lowering) call(x *syntax.Call) ast.Expr {
	name, isName := x.Callee.(*syntax.Name)
	if !isName {
		return l.invoke(l.expression(x.Callee), x, l.valueOrBuiltin)
	}
	builtin := builtins.All()[name.Name]
	if builtin == nil {
		return l.invoke(l.variable(name.Name, values.Nullf("no function named %q", name.Name)), x, l.valueOrBuiltin)
	}
	argument := l.expression
	if builtins.TakesFunction(name.Name) {
		argument = l.valueOrBuiltin
	}
	if name.Declared || x.Names != nil {
		// Only a function hides a built-in, so that count(items) works beside a variable named count.
		return l.invoke(l.ident(name.Name, func(s *Scope, _ []step) values.Value {
			if v, _ := s.Lookup(name.Name); name.Declared && v.Kind() == values.KindFunction {
				return v
			}
			return values.FromCEL(builtin)
		}), x, argument)
	}
	// Tables spell their dates as date("..."), and are analysed only where their cells are constant.
	if v, ok := builtins.TemporalLiteral(x); ok {
		return l.literal(v)
	}
	args := lowerAll(x.Args, argument)
	run := l.ident(runName, func(s *Scope, _ []step) values.Value { return values.FromCEL(s.Run) })
	return l.factory.NewCall(l.nextID(nil), builtinPrefix+name.Name, append([]ast.Expr{run}, args...)...)
}

func (l *lowering) invoke(callee ast.Expr, x *syntax.Call, argument func(syntax.Node) ast.Expr) ast.Expr {
	return l.form("call", func(s *Scope, operands []step) values.Value {
		return s.Run.Charge(values.Call(s.Run, s.eval(operands[0]), x.Names, s.evalAll(operands[1:])))
	}, append([]ast.Expr{callee}, lowerAll(x.Args, argument)...)...)
}
