package boxed

import (
	"github.com/lockstep/lockstep/workflows/feel"
	"github.com/lockstep/lockstep/workflows/feel/compile"
	"github.com/lockstep/lockstep/workflows/feel/syntax"
	"github.com/lockstep/lockstep/workflows/feel/values"
)

// Tests is a compiled list of unary tests: an input entry of a table, or a constraint.
type Tests struct {
	negated bool
	tests   []test
}

// test is one compiled unary test.
type test struct {
	program   *compile.Program
	usesInput bool
	spans     []Span // set if it only compares "?" with constants
}

// CompileTests compiles unary tests. The cache may be nil. The error is a *feel.SyntaxError.
func (v Vocabulary) CompileTests(text string, cache compile.Cache) (*Tests, syntax.Uses, error) {
	tree, uses, err := syntax.ParseUnaryTests(text, v.known)
	if err != nil {
		return nil, uses, err
	}
	t := &Tests{negated: tree.Negated}
	for _, parsed := range tree.Tests {
		program, err := cache.Expression(parsed.X)
		if err != nil {
			return nil, uses, err
		}
		t.tests = append(t.tests, test{program: program, usesInput: parsed.UsesInput, spans: conditionSpans(parsed.X)})
	}
	return t, uses, nil
}

// MatchesAnything reports whether the tests are "-", which every input passes.
func (t *Tests) MatchesAnything() bool { return len(t.tests) == 0 }

// Match reports whether an input passes any of the tests or, if they are negated, fails them all. A
// test that yields null neither passes nor fails.
func (t *Tests) Match(s *compile.Scope, input feel.Value) bool {
	allFalse := true
	for _, test := range t.tests {
		passed, isBoolean := test.program.Satisfies(s, input, test.usesInput).AsBool()
		if passed {
			return !t.negated
		}
		allFalse = allFalse && isBoolean
	}
	return t.MatchesAnything() || t.negated && allFalse
}

// Rank returns the index of the first test that an input passes, or else the number of tests.
func (t *Tests) Rank(s *compile.Scope, input feel.Value) int {
	for i, test := range t.tests {
		if values.IsTrue(test.program.Satisfies(s, input, test.usesInput)) {
			return i
		}
	}
	return len(t.tests)
}
