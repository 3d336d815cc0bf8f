// Package compile turns FEEL's syntax tree into a CEL program, and runs it.
//
// The tree is lowered to a CEL syntax tree, which cel-go plans. Built-ins are
// CEL functions. Where CEL's own operators differ from FEEL's (three-valued
// logic, closures, counted steps), a planner decorator puts this package's
// nodes in the place of the calls that stand for them. Nothing here does I/O.
//
// This package is not part of the promised API.
package compile

import (
	"fmt"
	"sync"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/containers"
	"github.com/google/cel-go/common/functions"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/interpreter"

	"github.com/lockstep/lockstep/workflows/feel/builtins"
	"github.com/lockstep/lockstep/workflows/feel/syntax"
	"github.com/lockstep/lockstep/workflows/feel/values"
)

// Program is a compiled expression. It is immutable and safe for concurrent use.
type Program struct {
	root step
	// cost is the steps of one pass over the program. Counting them at once,
	// here and for each turn of a loop or call, keeps the nodes free of counters.
	cost int
}

// Extension is what the Implementation of a syntax.Extension must be.
type Extension func(*Scope) values.Value

// Expression compiles a tree. The error is a *syntax.Error.
func Expression(tree syntax.Node) (*Program, error) { return build(tree, (*lowering).expression) }

// Definition is Expression, except that a bare name may also be a built-in function.
func Definition(tree syntax.Node) (*Program, error) { return build(tree, (*lowering).valueOrBuiltin) }

func build(tree syntax.Node, lower func(*lowering, syntax.Node) ast.Expr) (*Program, error) {
	l := &lowering{factory: ast.NewExprFactory()}
	root := lower(l, tree)
	if l.tooDeep {
		message := fmt.Sprintf("the expression nests deeper than the limit of %d; split it", syntax.MaxNesting)
		return nil, &syntax.Error{Line: 1, Column: 1, Message: message}
	}
	planned, err := planner().NewInterpretable(ast.NewAST(root, nil), interpreter.CustomDecoratorV2(l.decorate))
	if err != nil {
		return nil, &syntax.Error{Line: 1, Column: 1, Message: "cannot plan the expression: " + err.Error()}
	}
	return &Program{root: planned, cost: int(l.lastID)}, nil
}

// Eval runs the program. It must be called under values.Recover.
func (p *Program) Eval(s *Scope) values.Value {
	s.Run.Spend(p.cost)
	return s.eval(p.root)
}

// Constant returns the program's value if that was known when it was compiled.
func (p *Program) Constant() (values.Value, bool) {
	if constant, ok := p.root.(interpreter.InterpretableConst); ok {
		return values.FromCEL(constant.Value()), true
	}
	return values.Value{}, false
}

// builtinPrefix keeps FEEL's functions apart from CEL's operators.
const builtinPrefix = "feel."

// planner knows each built-in as a CEL function whose first argument is the run.
var planner = sync.OnceValue(func() interpreter.Interpreter {
	dispatcher := interpreter.NewDispatcher()
	for name, builtin := range builtins.All() {
		// Add fails only on a name that comes twice, and these are the keys of a map.
		_ = dispatcher.Add(&functions.Overload{
			Operator:  builtinPrefix + name,
			NonStrict: true,
			Function: func(celArgs ...ref.Val) ref.Val {
				args := make([]values.Value, len(celArgs)-1)
				for i := range args {
					args[i] = values.FromCEL(celArgs[i+1])
				}
				return values.ToCEL(builtin.Dispatch(celArgs[0].(*values.Run), nil, args))
			},
		})
	}
	adapter := types.DefaultTypeAdapter
	container := containers.DefaultContainer
	return interpreter.NewInterpreter(dispatcher, container, nil, adapter, interpreter.NewAttributeFactory(container, adapter, nil))
})
