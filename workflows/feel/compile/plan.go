package compile

import (
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/interpreter"

	"github.com/lockstep/lockstep/workflows/feel/values"
)

// step is a node of a planned CEL program.
type step = interpreter.InterpretableV2

// behaviour evaluates one of FEEL's forms. It gets its operands unevaluated.
type behaviour func(s *Scope, operands []step) values.Value

// runName is the CEL variable that holds the run. No FEEL name can spell it.
const runName = "@run"

// lowering builds the CEL tree of one program, and notes which of its nodes need a behaviour.
type lowering struct {
	factory    ast.ExprFactory
	lastID     int64
	behaviours map[int64]behaviour
	planned    map[int64]step // the nodes that stand for one of the [Parts]
	depth      int
	tooDeep    bool
}

func (l *lowering) nextID(b behaviour) int64 {
	l.lastID++
	if b != nil {
		if l.behaviours == nil {
			l.behaviours = map[int64]behaviour{}
		}
		l.behaviours[l.lastID] = b
	}
	return l.lastID
}

func (l *lowering) literal(v values.Value) ast.Expr {
	return l.factory.NewLiteral(l.nextID(nil), values.ToCEL(v))
}

func (l *lowering) ident(name string, b behaviour) ast.Expr {
	return l.factory.NewIdent(l.nextID(b), name)
}

// form is a CEL call that a behaviour carries out. It needs at least one operand.
func (l *lowering) form(name string, b behaviour, operands ...ast.Expr) ast.Expr {
	return l.factory.NewCall(l.nextID(b), "@"+name, operands...)
}

// constructor is a form that builds a value from its operands alone, and so is
// folded to a literal where they all are literals.
func (l *lowering) constructor(name string, construct func([]values.Value) values.Value, operands ...ast.Expr) ast.Expr {
	if constants, ok := literals(operands); ok {
		if v := construct(constants); values.Fits(v) {
			l.lastID -= int64(len(operands))
			return l.literal(v)
		}
	}
	return l.form(name, func(s *Scope, operands []step) values.Value {
		return s.Run.Charge(s.Run.Admit(construct(s.evalAll(operands))))
	}, operands...)
}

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

// decorate is called by the CEL planner on each node, after its operands.
func (l *lowering) decorate(planned step) (step, error) {
	if part := l.planned[planned.ID()]; part != nil {
		return part, nil
	}
	b := l.behaviours[planned.ID()]
	if b == nil {
		return planned, nil
	}
	node := &formStep{id: planned.ID(), behaviour: b}
	if call, ok := planned.(interpreter.InterpretableCall); ok {
		node.operands = call.Args()
	}
	return node, nil
}

type formStep struct {
	id        int64
	behaviour behaviour
	operands  []step
}

func (f *formStep) ID() int64 { return f.id }

func (f *formStep) Exec(frame *interpreter.ExecutionFrame) ref.Val {
	return values.ToCEL(f.behaviour(frame.Activation.(*Scope), f.operands))
}

func (f *formStep) Eval(activation interpreter.Activation) ref.Val {
	return f.Exec(interpreter.AsFrame(activation))
}
