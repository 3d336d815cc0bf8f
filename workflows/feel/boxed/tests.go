package boxed

import (
	"github.com/lockstep/lockstep/workflows/feel"
	"github.com/lockstep/lockstep/workflows/feel/compile"
	"github.com/lockstep/lockstep/workflows/feel/syntax"
	"github.com/lockstep/lockstep/workflows/feel/values"
)

// Tests is compiled unary tests: an input entry, or a constraint.
type Tests struct {
	negated bool
	tests   []test
}

type test struct {
	program   *compile.Program
	usesInput bool
	compared  []Span // if it only compares "?" with constants
}

// Parts is what the cells of one table share.
type Parts = compile.Parts

// CompileTests compiles unary tests. The parts may be nil. The error is a *feel.SyntaxError.
func (v Vocabulary) CompileTests(text string, parts Parts) (*Tests, Uses, error) {
	tree, uses, err := syntax.ParseUnaryTests(text, v.known)
	if err != nil {
		return nil, uses, err
	}
	t := &Tests{negated: tree.Negated}
	for _, parsed := range tree.Tests {
		program, err := parts.Expression(parsed.X)
		if err != nil {
			return nil, uses, err
		}
		t.tests = append(t.tests, test{program, parsed.UsesInput, comparedSpans(parsed.X)})
	}
	return t, uses, nil
}

// Any reports whether the tests are "-", which every input passes.
func (t *Tests) Any() bool { return len(t.tests) == 0 }

// Match reports whether the tests are true of an input; null is not true.
func (t *Tests) Match(s *Scope, input feel.Value) bool {
	allFalse := true
	for _, test := range t.tests {
		passed, isBoolean := test.program.Satisfies(s, input, test.usesInput).AsBool()
		if passed {
			return !t.negated
		}
		allFalse = allFalse && isBoolean
	}
	return t.Any() || t.negated && allFalse
}

// Rank returns the index of the first test that an input passes, or else the number of tests.
func (t *Tests) Rank(s *Scope, input feel.Value) int {
	for i, test := range t.tests {
		if values.IsTrue(test.program.Satisfies(s, input, test.usesInput)) {
			return i
		}
	}
	return len(t.tests)
}
