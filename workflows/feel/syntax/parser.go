package syntax

import (
	"maps"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/workflows/feel/values"
)

// The limits of FEEL text.
const (
	MaxSource  = 1 << 20
	MaxNesting = 1000
)

// Known is what the parser knows beyond the text. Every field may be nil.
type Known struct {
	// Variables are the names in scope.
	Variables []*Names
	// Members are names that may follow a dot or stand in a filter.
	Members *Names
	// TypeNames and Type give the types other than FEEL's own.
	TypeNames *Names
	Type      func(name string) (*values.Type, bool)
}

// Uses lists the free names of an expression: those that it does not bind itself.
type Uses struct {
	// Variables are the names that it reads, and Functions those that it calls. Both are sorted.
	Variables, Functions []string
	// OnlyInFilters are the Variables that occur only in filters, where they may be entries of the
	// items.
	OnlyInFilters []string
}

// parser is a recursive descent parser. Most of its methods are named after the construct that they
// parse. It reports an error by panicking: see parse.
type parser struct {
	scanner
	known   Known
	locals  Names // the names that the expression binds at this point
	members Names // the keys of the contexts seen so far
	nesting int
	filters int // how many filters are open
	// The free names, by how they are used.
	read, readInFilter, called map[string]bool
	// Counts of the uses of "?" and "partial", to tell whether a part has any.
	inputUses, partialUses int
	testsAt                int  // where a "(" may open a list of unary tests
	inRangeEnd             bool // whether a "[" may close a range, as in [1..5[
}

// ParseWithNames is like [Parse], but takes a plain list of names, each of which may be a variable
// or a member.
func ParseWithNames(source string, names []string) (Node, Uses, error) {
	known := new(Names)
	for _, name := range names {
		known.Add(name)
	}
	return Parse(source, Known{Variables: []*Names{known}, Members: known})
}

// Parse parses an expression, skipping the "=" that Camunda puts before one. The error is an *Error.
func Parse(source string, known Known) (Node, Uses, error) {
	return parse(source, known, func(p *parser) Node {
		p.accept("=")
		return p.expression()
	})
}

// ParseUnaryTests parses an input entry or a constraint. The error is an *Error.
func ParseUnaryTests(source string, known Known) (UnaryTests, Uses, error) {
	return parse(source, known, (*parser).unaryTests)
}

// ParseType parses a type, such as list<string>. The error is an *Error.
func ParseType(source string, known Known) (*values.Type, error) {
	ref, _, err := parse(source, known, (*parser).typeRef)
	return ref.Type, err
}

// parse applies a grammar rule to all of source. It recovers from the panic of a syntax error, and
// returns that error.
func parse[T any](source string, known Known, rule func(*parser) T) (result T, uses Uses, err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case *Error:
			err = cause
		default:
			panic(cause)
		}
	}()
	p := &parser{scanner: scanner{source: values.ValidText(source)}, known: known, testsAt: -1}
	if len(source) > MaxSource {
		p.failAt(0, "the expression is longer than the limit of %d bytes; split it", MaxSource)
	}
	p.advance(0)
	tree := rule(p)
	if !p.atEnd() {
		p.failExpected("an operator or the end")
	}
	return tree, p.uses(), nil
}

// uses returns the free names that the parser has seen.
func (p *parser) uses() Uses {
	uses := Uses{Functions: slices.Sorted(maps.Keys(p.called))}
	for _, name := range slices.Sorted(maps.Keys(p.readInFilter)) {
		if !p.read[name] {
			uses.OnlyInFilters = append(uses.OnlyInFilters, name)
			addToSet(&p.read, name)
		}
	}
	uses.Variables = slices.Sorted(maps.Keys(p.read))
	return uses
}

// addToSet adds a name to a set, which it allocates on first use.
func addToSet(set *map[string]bool, name string) {
	if *set == nil {
		*set = map[string]bool{}
	}
	(*set)[name] = true
}

// bind declares local names, until unbind is called with them.
func (p *parser) bind(names ...string) {
	for _, name := range names {
		p.locals.adjustCount(name, 1)
	}
}

func (p *parser) unbind(names ...string) {
	for _, name := range names {
		p.locals.adjustCount(name, -1)
	}
}

// nest counts one more level of nesting, and fails beyond MaxNesting.
func (p *parser) nest() {
	p.nesting++
	if p.nesting > MaxNesting {
		p.failAt(p.pos, "the expression nests deeper than the limit of %d; split it", MaxNesting)
	}
}

// The levels of the operators, from the loosest to the tightest.
const (
	levelOpen = iota // if, for, some, every and function, which run on to the right
	levelOr
	levelAnd
	levelComparison
	levelInstance
	levelSum
	levelProduct
	levelPower
	levelNegation
	levelPostfix
)

// operators lists each symbol before those that are a prefix of it.
var operators = [...]struct {
	text  string
	level int
}{
	{"or", levelOr}, {"and", levelAnd}, {"!=", levelComparison}, {"<=", levelComparison}, {">=", levelComparison},
	{"=", levelComparison}, {"<", levelComparison}, {">", levelComparison}, {"between", levelComparison},
	{"in", levelComparison}, {"instance", levelInstance}, {"+", levelSum}, {"-", levelSum}, {"**", levelPower},
	{"*", levelProduct}, {"/", levelProduct},
}

// peekOperator returns the binary operator that comes next and its level, or "" and levelOpen if
// there is none.
func (p *parser) peekOperator() (text string, level int) {
	if p.at("==") || p.at("<>") {
		return "", levelOpen
	}
	for _, op := range operators {
		if p.at(op.text) && (!startsName(op.text) || p.word() == op.text) {
			return op.text, op.level
		}
	}
	return "", levelOpen
}

// skipOperator consumes an operator. It fails if a second comparison follows directly, as in "a =>
// 1". The grammar would read a range there, and the condition would be silently wrong.
func (p *parser) skipOperator(text string) {
	start := p.pos
	p.advance(len(text))
	if !strings.ContainsAny(text, "<=>") || !p.at("<") && !p.at("=") && !p.at(">") {
		return
	}
	// Only equality takes a range, as in "limit = < 10".
	if spaced := p.pos > start+len(text); !spaced || p.at("=") || text != "=" && text != "!=" {
		p.failAt(start, "%q is not an operator; FEEL compares with =, !=, <, <=, > and >=", p.source[start:p.pos+1])
	}
}

func (p *parser) expression() Node { return p.binary(levelOr) }

// enclosed parses an expression inside brackets of its own.
func (p *parser) enclosed() Node {
	outer := p.inRangeEnd
	p.inRangeEnd = false
	x := p.expression()
	p.inRangeEnd = outer
	return x
}

// binary parses operators of the given level and tighter. All are left-associative.
func (p *parser) binary(loosest int) Node {
	outer := p.nesting
	x := p.unary()
	for {
		text, level := p.peekOperator()
		if _, isTests := x.(*testList); isTests || level < loosest {
			p.nesting = outer
			return x
		}
		p.nest()
		p.skipOperator(text)
		switch text {
		case "between":
			low := p.binary(levelSum)
			p.expectWord("and")
			x = &Between{X: x, Low: low, High: p.binary(levelSum)}
		case "in":
			x = &In{X: x, Tests: p.testsAfterIn()}
		case "instance":
			p.expectWord("of")
			x = &InstanceOf{X: x, Type: p.typeRef()}
		default:
			x = &Binary{Operator: text, X: x, Y: p.binary(level + 1)}
		}
	}
}

// unary parses an operand with its leading minus signs. It folds a negated number into a literal.
func (p *parser) unary() Node {
	outer := p.nesting
	defer func() { p.nesting = outer }()
	p.nest()
	if !p.accept("-") {
		return p.postfix(p.primary())
	}
	x := p.unary()
	if literal, ok := x.(*Literal); ok && literal.Value.Kind() == values.KindNumber {
		return &Literal{values.Negate(literal.Value)}
	}
	return &Negation{x}
}

// postfix parses the paths, filters and calls that follow x.
func (p *parser) postfix(x Node) Node {
	if _, isTests := x.(*testList); isTests {
		return x
	}
	for {
		switch {
		case p.at(".") && !p.at(".."):
			p.advance(1)
			x = &Path{X: x, Name: p.member()}
		case p.at("[") && !p.atRangeClose():
			x = p.filter(x)
		case p.at("("):
			x = p.call(x)
		default:
			return x
		}
		p.nest()
	}
}

// atRangeClose reports whether the next "[" closes a range, as in [1..5[, instead of starting a
// filter.
func (p *parser) atRangeClose() bool {
	if !p.inRangeEnd {
		return false
	}
	probe := p.scanner
	probe.advance(1)
	return probe.atEnd() || !probe.atOperand() && !strings.ContainsAny(probe.rest()[:1], "([{-")
}

// atOperand reports whether a literal or a name comes next.
func (s *scanner) atOperand() bool {
	return s.atNumber() || s.at(`"`) || s.at("@") || startsName(s.rest()) && !s.atKeyword()
}

// member parses the name after a dot.
func (p *parser) member() string {
	name, end := p.longestName(p.known.Members, &p.members)
	if name == "" {
		// After a dot, a keyword can only be a name.
		name = p.word()
		end = p.pos + len(name)
		if !startsName(name) {
			p.failExpected("a name after the dot")
		}
	}
	p.advance(end - p.pos)
	return name
}

func (p *parser) filter(list Node) Node {
	p.expect("[")
	p.bind("item")
	p.filters++
	condition := p.enclosed()
	p.filters--
	p.unbind("item")
	p.expect("]")
	return &Filter{X: list, Condition: condition}
}

// call parses the arguments of a call, which are either all named or all positional.
func (p *parser) call(callee Node) Node {
	p.expect("(")
	call := &Call{Callee: callee}
	seen := map[string]bool{}
	p.commaSeparated(")", func() {
		start := p.pos
		name, named := p.declaredName("")
		named = named && p.accept(":")
		if !named {
			p.pos = start
		}
		switch {
		case len(call.Args) > 0 && named != (call.Names != nil):
			p.failAt(start, "name all the arguments of a call or none of them")
		case named && seen[name]:
			p.failAt(start, "the argument %q is given twice", name)
		case named:
			seen[name] = true
			call.Names = append(call.Names, name)
		}
		call.Args = append(call.Args, p.enclosed())
	})
	return call
}

// commaSeparated calls element to parse each item of a comma-separated list, and consumes the
// closing symbol.
func (p *parser) commaSeparated(closing string, element func()) {
	for first := true; !p.accept(closing); first = false {
		if !first && !p.accept(",") {
			p.failExpected(`"," or "` + closing + `"`)
		}
		element()
	}
}
