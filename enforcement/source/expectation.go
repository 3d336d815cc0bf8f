package source

import (
	"slices"
	"strings"

	"github.com/lockstep/lockstep/enforcement/source/filetext"
	"github.com/lockstep/lockstep/enforcement/source/syntax"
	"github.com/lockstep/lockstep/internal/lazyregexp"
)

// expectationKind is the form that an expectation takes.
type expectationKind int

const (
	assertion expectationKind = iota
	// errorCheck asserts only that a step did not fail. It comes and goes with the step's signature.
	errorCheck
	row
	expectedValue
)

// expectation is an assertion, a table row or an expected value.
type expectation struct {
	kind expectationKind
	text string
	key  string
	// relation is what an assertion claims, such as equality, whichever library words it.
	relation string
	// values holds all literals and constants in order. outer holds those that are not arguments of the code under test.
	values, outer []string
	// dead is true for an assertion that cannot fail.
	cannotFail bool
}

// vocabulary is what the whole change says about the names in its tests.
type vocabulary struct {
	// renamed holds the names that a file gained or lost altogether.
	renamed set
	// helpers holds the functions among the tests that assert something.
	helpers set
}

var (
	assertionName = lazyregexp.New(`^(_?assert|Assert|debug_assert|prop_assert|[eE]xpect(_|[A-Z]|$)|should|verify|require$|raises$|warns$|deprecated_call$|fail$|ensure$|[cC]heck)`)
	failureCall   = lazyregexp.New(`^(Errorf?|Fatalf?|Fail|FailNow)$`)
	expectedName  = lazyregexp.New(`(?i)^(want|exp$|exp_|expect|golden)`)
	labelName     = lazyregexp.New(`(?i)^(name|desc|description|title|id|ids|label|msg|message|reason|test_?name|scenario)$`)
	constantName  = lazyregexp.New(`^[A-Z]\w+$`)
	skipCall      = lazyregexp.New(`^(\w+ \. )?(Skip|Skipf|SkipNow|skip|skipTest|xfail) \(`)
	neverTrue     = lazyregexp.New(`^(false|False|0)( (&&|and) .*)?$| (&&|and) (false|False)$`)
	errorTest     = lazyregexp.New(`(^| )\w*[eE]rr\w* != nil$|\b(NoError|NilError|Nil) \( (t , )?err\b|\bNoError\b`)
)

// expectations returns what a test expects, in the order of its source.
func (w vocabulary) expectations(t *test) []expectation {
	found := w.assertions(t.body, false)
	for _, span := range append([]syntax.Span{t.span}, t.data...) {
		rows := tableRows(span)
		for _, r := range rows {
			inAssertion := slices.ContainsFunc(found, func(e expectation) bool { return e.kind != row && strings.Contains(e.key, r.Key()) })
			if !inAssertion {
				found = append(found, w.describe(row, r))
			}
		}
		if len(rows) == 0 && span != t.span && expectedName().MatchString(strings.Join(supportItem{span: span}.names(), "")) {
			found = append(found, w.describe(expectedValue, span))
		}
	}
	output := exampleOutput(t)
	if output != "" {
		found = append(found, expectation{kind: assertion, text: filetext.Shorten("// " + output), key: output, values: []string{output}, outer: []string{output}})
	}
	if t.span.Attributes().Has("should_panic", "expected") {
		found = append(found, w.describe(assertion, t.span.Attributes()))
	}
	return found
}

// assertions returns the assertions and expected values in a block. If cannotFail is true, the block
// is unreachable or its failures are swallowed.
func (w vocabulary) assertions(block syntax.Span, cannotFail bool) []expectation {
	var found []expectation
	add := func(kind expectationKind, span syntax.Span, isUnreachable bool) {
		e := w.describe(kind, span)
		e.cannotFail = e.cannotFail || isUnreachable
		found = append(found, e)
	}
	s := block.Source
	for _, statement := range block.Statements() {
		head := statementHead(statement)
		condition, guarded := s.Condition(statement.From)
		isIf := statement.At(0).Is("if") && condition.Len() > 0
		innerCannotFail := cannotFail || isIf && neverTrue().MatchString(condition.Key()) || swallowsFailures(statement)
		switch {
		case isIf && failsDirectly(guarded):
			add(assertion, s.Span(statement.From, guarded.From).TrimBlock(), innerCannotFail)
			found = append(found, w.assertions(s.Span(guarded.To+1, statement.To), cannotFail)...)
			continue
		case w.asserts(head) && statement.At(0).Is("with"):
			add(assertion, head.TrimBlock(), cannotFail)
		case w.asserts(head) && !w.wrapsAssertions(statement):
			add(assertion, statement, cannotFail)
			continue
		case isExpectedValue(statement):
			add(expectedValue, statement, true)
			continue
		}
		for _, inner := range statement.Blocks() {
			found = append(found, w.assertions(inner, innerCannotFail)...)
		}
		returns := statement.At(0).Is("return") && len(statement.Split(";")[0].Tokens()) == 1
		alwaysReturns := isIf && condition.Len() == 1 && condition.Has("true", "True") && guarded.At(0).Is("return")
		if returns || alwaysReturns || skipCall().MatchString(head.Key()) {
			cannotFail = true
		}
	}
	return found
}

// statementHead returns a statement up to and including the brace that opens its first block.
func statementHead(statement syntax.Span) syntax.Span {
	blocks := statement.Blocks()
	for _, block := range blocks {
		before := statement.Source.At(block.From - 2)
		isValue := statement.Source.At(block.From-1).Parent != statement.At(0).Parent && !before.Is(")", "=>", "|", "||", "->")
		if !isValue {
			return statement.Source.Span(statement.From, block.From)
		}
	}
	return statement
}

// wrapsAssertions reports whether a statement's blocks hold assertions of their own.
func (w vocabulary) wrapsAssertions(statement syntax.Span) bool {
	blocks := statement.Blocks()
	if !slices.ContainsFunc(blocks, w.asserts) {
		return false
	}
	return statementHead(statement) != statement || !w.asserts(statement.Source.Span(statement.From, blocks[0].From))
}

// asserts reports whether the span holds an assertion, or a call to a helper that may make one.
func (w vocabulary) asserts(span syntax.Span) bool {
	s := span.Source
	for i := span.From; i < span.To; i++ {
		token := s.At(i)
		next := s.At(i + 1)
		if token.Kind != syntax.Word || s.At(i-1).Is("def", "func", "fn", "function", "fun") {
			continue
		}
		switch {
		case token.Is("assert", "should", "shouldBe") || isFailure(s, i):
			return true
		case token.Is("expect") && s.Language == syntax.Rust && s.At(i-1).Is("."), token.Is("require") && next.Is("("):
			// Rust's Option::expect and Node's require only share their names with assertions.
		case next.Is("(", "!", ".", "<", "{") && assertionName().MatchString(token.Text) && !strings.HasPrefix(token.Text, "expected"):
			// A method such as `x.check()` is more likely the code under test.
			if !s.At(i-1).Is(".") || s.At(i-2).Is("self", "this", "pytest", "t", "s", "suite") || strings.Contains(strings.ToLower(token.Text), "assert") {
				return true
			}
		case next.Is("(", "!") && w.helpers[token.Text]:
			return true
		case s.Language == syntax.Go && next.Is("(") && s.At(i+2).Is("t") && s.At(i+3).Is(",") && span.Find("=", ":=") < 0:
			return true
		case s.Language == syntax.JavaScript && token.Is("t") && next.Is(".") && s.At(i+3).Is("(") && !s.At(i+2).Is("test", "plan", "end", "pass", "skip", "todo", "after", "before", "teardown", "log", "diagnostic", "timeout"):
			return true
		}
	}
	return false
}

// isFailure reports whether the word at the index fails a test outright.
func isFailure(s *syntax.Source, i int) bool {
	token := s.At(i)
	switch s.Language {
	case syntax.Go:
		return failureCall().MatchString(token.Text) && s.At(i-1).Is(".") && !s.At(i-2).Is("fmt", "errors", "status") && (!s.At(i+2).Is(")") || strings.HasPrefix(token.Text, "Fa"))
	case syntax.Rust:
		return token.Is("panic", "unreachable") && s.At(i+1).Is("!")
	}
	return token.Is("fail") && s.At(i+1).Is("(") || token.Is("AssertionError") && s.At(i-1).Is("raise", "new")
}

// failsDirectly reports whether one of the block's own statements fails the test.
func failsDirectly(block syntax.Span) bool {
	for i := block.From; i < block.To; i = block.Source.Next(i) {
		if isFailure(block.Source, i) {
			return true
		}
	}
	return false
}

// swallowsFailures reports whether a statement is a `try` that catches a failed assertion and does nothing about it.
func swallowsFailures(statement syntax.Span) bool {
	catch := statement.Find("except", "catch")
	if !statement.At(0).Is("try") || catch < 0 {
		return false
	}
	handler := statement.Source.Span(catch, statement.To)
	catchesAll := handler.At(0).Is("catch") && statement.Source.Language == syntax.JavaScript || handler.At(1).Is(":") || handler.Has("Exception", "BaseException", "AssertionError", "Throwable")
	return catchesAll && !handler.Has("raise", "throw", "done", "reject") && !(vocabulary{}).asserts(handler)
}

func isExpectedValue(statement syntax.Span) bool {
	equals := statement.Find("=", ":=")
	if equals < 0 || statement.At(0).Is("if", "for", "while") {
		return false
	}
	return slices.ContainsFunc(boundNames(statement.Source.Span(statement.From, equals)), expectedName().MatchString)
}

// tableRows returns the rows of the tables in a span.
func tableRows(span syntax.Span) []syntax.Span {
	var rows []syntax.Span
	s := span.Source
	for i := span.From; i < span.To; i++ {
		token := s.At(i)
		before := s.At(i - 1)
		switch {
		case token.Pair < i:
			// Only an opening bracket can start a table.
		case before.Is("case", "test_case", "example") && s.At(i-2).Is("[", "@"):
			rows = append(rows, s.Span(i-1, token.Pair+1))
			i = token.Pair
		case isTable(s, i):
			rows = append(rows, s.Inside(i).Split(",")...)
			i = token.Pair
		}
	}
	return rows
}

// isTable reports whether the bracket at the index opens a list of cases.
func isTable(s *syntax.Source, open int) bool {
	token := s.At(open)
	before := s.At(open - 1)
	elements := s.Inside(open).Split(",")
	if len(elements) == 0 || token.Start == token.End {
		return false
	}
	header := s.Span(open-1, open)
	for header.From > 0 && open-header.From < 12 && s.At(header.From-1).EndLine == token.Line {
		header.From--
	}
	if s.Language == syntax.Go {
		// The type of a table ends in `struct {…}` or in `[]name`.
		isList := before.Is("}") && s.At(before.Pair-1).Is("struct") && s.At(before.Pair-2).Is("]") || before.Kind == syntax.Word && (s.At(open-2).Is("]") || s.At(open-3).Is("]") && s.At(open-2).Is("*"))
		if !token.Is("{") || !isList || before.Is("struct", "interface") || header.Has("func") {
			return false
		}
		return before.Is("}") || namesCases(header)
	}
	isList := token.Is("[") && !before.IsOperand() && !before.Is("#") || token.Is("(") && !before.IsOperand() && s.Language == syntax.Python || token.Is("{") && before.Is("=", "(")
	if !isList {
		return false
	}
	call := s.At(token.Parent - 1)
	if call.Is("parametrize") {
		return before.Is(",") || s.At(open-2).Is("argvalues")
	}
	iterated := s.At(token.Pair+1).Is(".") && s.At(token.Pair+2).Is("forEach")
	return call.Is("each", "for", "CsvSource", "ValueSource", "expand") || iterated || namesCases(header) && before.Is("=", "in", "of", "!", "&")
}

var casesName = lazyregexp.New(`(?i)^(range|in|of)$|(case|test|table|example|fixture|vector|scenario|sample|row|spec|pair)s$|^(tt|tc|tcs|table)$|test_?data|valid`)

func namesCases(header syntax.Span) bool {
	return slices.ContainsFunc(boundNames(header), casesName().MatchString)
}
