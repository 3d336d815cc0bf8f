package compile

import (
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/interpreter"

	"github.com/lockstep/lockstep/workflows/feel/values"
)

// planNode is a node of a planned CEL program. It is not a step in the sense of the run's limit.
type planNode = interpreter.InterpretableV2

// evalFunc evaluates one FEEL construct. It receives its operands unevaluated, so that it can skip
// or repeat them.
type evalFunc func(s *Scope, operands []planNode) values.Value

// runName is the CEL variable that holds the run. No FEEL name can spell it.
const runName = "@run"

// lowering translates one FEEL syntax tree into a CEL syntax tree, and records which CEL nodes are
// evaluated by an evalFunc.
type lowering struct {
	factory   ast.ExprFactory
	lastID    int64
	evalFuncs map[int64]evalFunc
	cached    map[int64]planNode // by the ID of its placeholder, each node that comes from a [Cache]
	depth     int
	tooDeep   bool
}

// nextID allocates the ID of a CEL node, and registers the node's evalFunc unless that is nil.
func (l *lowering) nextID(b evalFunc) int64 {
	l.lastID++
	if b != nil {
		if l.evalFuncs == nil {
			l.evalFuncs = map[int64]evalFunc{}
		}
		l.evalFuncs[l.lastID] = b
	}
	return l.lastID
}

func (l *lowering) literal(v values.Value) ast.Expr {
	return l.factory.NewLiteral(l.nextID(nil), values.ToCEL(v))
}

// ident returns a CEL identifier that b evaluates.
func (l *lowering) ident(name string, b evalFunc) ast.Expr {
	return l.factory.NewIdent(l.nextID(b), name)
}

// customCall returns a CEL call that b evaluates. It needs at least one operand.
func (l *lowering) customCall(name string, b evalFunc, operands ...ast.Expr) ast.Expr {
	return l.factory.NewCall(l.nextID(b), "@"+name, operands...)
}

// constructor returns a node that builds a value from the values of its operands alone. If they are
// all literals, it folds the node into a literal.
func (l *lowering) constructor(name string, construct func([]values.Value) values.Value, operands ...ast.Expr) ast.Expr {
	if constants, ok := literals(operands); ok {
		if v := construct(constants); values.IsWithinLimits(v) {
			l.lastID -= int64(len(operands))
			return l.literal(v)
		}
	}
	return l.customCall(name, func(s *Scope, operands []planNode) values.Value {
		return s.Run.SpendIfNull(s.Run.CheckLimits(construct(s.evalAll(operands))))
	}, operands...)
}

// literals returns the values of the operands, if they are all literals.
func literals(operands []ast.Expr) ([]values.Value, bool) {
	constants := make([]values.Value, len(operands))
	for i, operand := range operands {
		if operand.Kind() != ast.LiteralKind {
			return nil, false
		}
		constants[i] = values.FromCEL(operand.AsLiteral())
	}
	return constants, true
}

// decorate replaces a planned node with its cached node or its evalFunc, if it has one. The CEL
// planner calls it for each node, after the node's operands.
func (l *lowering) decorate(planned planNode) (planNode, error) {
	if part := l.cached[planned.ID()]; part != nil {
		return part, nil
	}
	b := l.evalFuncs[planned.ID()]
	if b == nil {
		return planned, nil
	}
	node := &customNode{id: planned.ID(), eval: b}
	if call, ok := planned.(interpreter.InterpretableCall); ok {
		node.operands = call.Args()
	}
	return node, nil
}

// customNode is a node of the CEL program that an evalFunc evaluates.
type customNode struct {
	id       int64
	eval     evalFunc
	operands []planNode
}

func (f *customNode) ID() int64 { return f.id }

func (f *customNode) Exec(frame *interpreter.ExecutionFrame) ref.Val {
	return values.ToCEL(f.eval(frame.Activation.(*Scope), f.operands))
}

func (f *customNode) Eval(activation interpreter.Activation) ref.Val {
	return f.Exec(interpreter.AsFrame(activation))
}
