// Package compile turns FEEL's syntax tree into a CEL program, and runs it. Nothing here does I/O.
//
// The tree is lowered, that is translated, to a CEL syntax tree, which cel-go plans. Built-ins are
// CEL functions. Where CEL's own operators differ from FEEL's (three-valued logic, closures,
// counted steps), a planner decorator replaces the CEL node with one that a Go function of this
// package evaluates.
//
// Start with build in program.go, and then lower.go, which has a case for each kind of node.
// plan.go has the decorator, scope.go the variables, and operators.go, loops.go and functions.go
// evaluate those constructs.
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
	root planNode
	// cost is the number of steps that one pass over the program counts. They are counted all at
	// once, here and for each iteration or call, so that the nodes need no counters.
	cost int
}

// Extension is the type that the Implementation of a syntax.Extension must have.
type Extension func(*Scope) values.Value

// Expression compiles a tree. The error is a *syntax.Error.
func Expression(tree syntax.Node) (*Program, error) { return build(tree, (*lowering).expression) }

// Definition is Expression, except that a bare name may also be a built-in function.
func Definition(tree syntax.Node) (*Program, error) { return build(tree, (*lowering).valueOrBuiltin) }

// build lowers a tree with the given function, and has cel-go plan the result.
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

// planner returns the CEL interpreter, in which each built-in is a function whose first argument is
// the run.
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
