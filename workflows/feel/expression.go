package feel

import (
	"slices"
	"sync"
	"time"

	"github.com/lockstep/lockstep/workflows/feel/builtins"
	"github.com/lockstep/lockstep/workflows/feel/compile"
	"github.com/lockstep/lockstep/workflows/feel/syntax"
	"github.com/lockstep/lockstep/workflows/feel/values"
)

// Scope supplies the variables of an expression. A Value that is a context implements it.
type Scope = compile.Variables

// Env holds all the inputs of an evaluation.
type Env struct {
	// Variables may be nil. A variable that is missing is null.
	Variables Scope
	// Now is what now() and today() read, in its own offset from UTC.
	Now time.Time
	// Tally, if not nil, is increased by the steps of each evaluation, so that a caller can limit
	// their sum.
	Tally *int
}

// Result is the outcome of an evaluation.
type Result struct {
	Value Value
	// Reason says why Value is null, where that is known. It is for messages, and its wording may change.
	Reason string
}

// SyntaxError is a mistake in FEEL text. It has the fields Line and Column,
// which count characters from 1, and Message.
type SyntaxError = syntax.Error

// Expression is compiled FEEL. It is immutable and safe for concurrent use.
type Expression struct {
	tree      syntax.Node
	program   *compile.Program
	variables []string
}

// Compile compiles an expression, with or without a leading "="; its error is
// a *SyntaxError. The names are those of variables in scope. They are needed
// only for names that hold symbols or keywords, such as "dry-run".
func Compile(source string, names ...string) (*Expression, error) {
	tree, uses, err := syntax.ParseWithNames(source, names)
	if err != nil {
		return nil, err
	}
	program, err := compile.Expression(tree)
	if err != nil {
		return nil, err
	}
	variables := uses.Variables
	for _, name := range uses.Functions {
		if builtins.All()[name] == nil {
			variables = append(variables, name)
		}
	}
	slices.Sort(variables)
	return &Expression{tree: tree, program: program, variables: slices.Compact(variables)}, nil
}

// evaluation is the working memory of one call of Eval. It is pooled, which is safe because no
// closure outlives the call: see [values.Detach].
type evaluation struct {
	run   values.Run
	scope compile.Scope
}

var evaluations = sync.Pool{New: func() any { return new(evaluation) }}

// Eval evaluates the expression. It returns an error, which wraps ErrLimit, only if a limit is
// exceeded. Any other failure yields null, with a reason.
func (e *Expression) Eval(env Env) (result Result, err error) {
	defer values.Recover(&err)
	state := evaluations.Get().(*evaluation)
	state.run = values.Run{Now: env.Now, Tally: env.Tally}
	state.scope.Reset(&state.run, env.Variables)
	v := state.run.CheckLimits(e.program.Eval(&state.scope))
	state.run.End()
	evaluations.Put(state)
	return Result{Value: values.Detach(v), Reason: values.Reason(v)}, nil
}

// Variables returns the free variables that the expression may read, sorted.
// A name inside a filter is among them, although it may turn out to be an
// entry of the items, and so is a called name that is not a built-in.
func (e *Expression) Variables() []string { return slices.Clone(e.variables) }

// Canonical prints the expression in one normal form, so that two spellings
// that differ only in spaces, comments or redundant parentheses compare equal.
func (e *Expression) Canonical() string { return syntax.Print(e.tree) }
