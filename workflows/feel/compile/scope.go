package compile

import (
	"github.com/google/cel-go/interpreter"

	"github.com/lockstep/lockstep/workflows/feel/values"
)

// Variables is a source of named values.
type Variables interface {
	Lookup(name string) (values.Value, bool)
}

// Scope is one link in the chain of names that an expression can see. It is
// also the CEL activation, and holds the CEL frame that points back to it.
type Scope struct {
	Run    *values.Run
	frame  interpreter.ExecutionFrame
	parent *Scope
	// A link has variables, or one name, or both; the variables come first.
	variables Variables
	name      string
	value     values.Value
}

// NewScope returns the outermost scope of an evaluation. The variables may be nil.
func NewScope(run *values.Run, variables Variables) *Scope {
	s := new(Scope)
	s.Reset(run, variables)
	return s
}

// Reset makes s what NewScope returns, without allocating.
func (s *Scope) Reset(run *values.Run, variables Variables) {
	*s = Scope{Run: run, variables: variables}
	s.frame.Activation = s
}

// With returns a scope inside s that has one more name.
func (s *Scope) With(name string, value values.Value) *Scope {
	inner := s.Within(nil)
	inner.name = name
	inner.value = value
	return inner
}

// Within returns a scope inside s that has more variables.
func (s *Scope) Within(variables Variables) *Scope {
	inner := NewScope(s.Run, variables)
	inner.parent = s
	return inner
}

// linksPerStep is how many scopes a lookup searches for each step that it counts.
const linksPerStep = 8

// Lookup finds the innermost value of a name.
func (s *Scope) Lookup(name string) (values.Value, bool) {
	for links := 1; s != nil; s, links = s.parent, links+1 {
		if s.variables != nil {
			if v, ok := s.variables.Lookup(name); ok {
				return v, true
			}
		}
		if s.name == name {
			return s.value, true
		}
		if links%linksPerStep == 0 {
			s.Run.Spend(1)
		}
	}
	return values.Value{}, false
}

// ResolveName implements interpreter.Activation.
func (s *Scope) ResolveName(name string) (any, bool) {
	if name == runName {
		return s.Run, true
	}
	v, ok := s.Lookup(name)
	return values.ToCEL(v), ok
}

// Parent implements interpreter.Activation. ResolveName already looks outwards.
func (s *Scope) Parent() interpreter.Activation { return nil }

func (s *Scope) eval(x planNode) values.Value { return values.FromCEL(x.Exec(&s.frame)) }

func (s *Scope) evalAll(xs []planNode) []values.Value {
	results := make([]values.Value, len(xs))
	for i, x := range xs {
		results[i] = s.eval(x)
	}
	return results
}

// partialContext exposes the entries of a context that is still being built to its later entries
// and its functions.
type partialContext struct{ values.ContextBuilder }

func (e *partialContext) Lookup(name string) (values.Value, bool) { return e.Get(name) }
