package syntax

// testList is the "(a, b)" after "in". It exists only while parsing: parenthesized returns it, and
// testsAfterIn unwraps it.
type testList struct{ tests []Test }

func (*testList) node() {}

// test parses one unary test with the given rule, and records whether it uses "?".
func (p *parser) test(rule func() Node) Test {
	before := p.inputUses
	x := rule()
	return Test{X: x, UsesInput: p.inputUses > before}
}

// testsAfterIn parses the right side of "in", where "?" stands for the left.
// Inside another test, "?" keeps the meaning that it already has.
func (p *parser) testsAfterIn() []Test {
	inherited := p.locals.has("?")
	before := p.inputUses
	p.bind("?")
	p.testsAt = p.pos
	tests := []Test{p.test(func() Node { return p.binary(levelSum) })}
	p.unbind("?")
	if list, ok := tests[0].X.(*testList); ok {
		tests = list.tests
	}
	if !inherited {
		p.inputUses = before
		return tests
	}
	for i := range tests {
		tests[i].UsesInput = false
	}
	return tests
}

// unaryTests parses an input entry: "-", a list of tests, or such a list inside not(...).
func (p *parser) unaryTests() UnaryTests {
	if probe := p.scanner; probe.atEnd() || probe.accept("-") && probe.atEnd() {
		p.scanner = probe
		return UnaryTests{}
	}
	p.bind("?")
	start := p.pos
	if p.acceptWords("not") && p.accept("(") {
		tests := p.positiveTests()
		if p.accept(")") && p.atEnd() {
			return UnaryTests{Negated: true, Tests: tests}
		}
	}
	p.pos = start // any "not" is the function, within a longer test
	return UnaryTests{Tests: p.positiveTests()}
}

// positiveTests parses a comma-separated list of unary tests.
func (p *parser) positiveTests() []Test {
	tests := []Test{p.test(p.expression)}
	for p.accept(",") {
		tests = append(tests, p.test(p.expression))
	}
	return tests
}
