package source

import (
	"slices"
	"strings"

	"github.com/lockstep/lockstep/enforcement/source/filetext"
	"github.com/lockstep/lockstep/enforcement/source/syntax"
	"github.com/lockstep/lockstep/internal/lazyregexp"
)

var (
	// matcherName matches the calls that belong to an assertion library and not to the code under test.
	matcherName = lazyregexp.New(`^(to[A-Z]\w*|is[A-Z]\w*|has[A-Z]\w*|is|not|ok|eql?|(?i:(deep|strict|not)*equal(s|f|To|Values)?|same|true|false|(not)?nil|(not)?contains|throws|rejects|match)|Len|Diff|ErrorIs|ErrorAs|EqualError|ErrorContains|Is|Some|Ok|Err|vec|approx)$`)
	// oneArgument and twoArguments match the assertions whose further arguments are a message.
	oneArgument  = lazyregexp.New(`^(assert|debug_assert|ok|assertTrue|assertFalse|assertIsNone|assertIsNotNone|True|False|Truef|Nil|NotNil|NoError|Error|Empty|NotEmpty|expect)$`)
	twoArguments = lazyregexp.New(`^(assert_eq|assert_ne|assert(Not)?(Equals?|In|Is)|(Not)?Equalf?|Len|Contains|(deep|not)?([sS]trict)?[eE]qual)$`)
	wordPart     = lazyregexp.New(`[A-Z]?[a-z]+`)
)

// relations maps the operators and the parts of matchers' names to what they claim.
var relations = map[string]string{
	"==": "equal", "===": "equal", "!=": "equal", "!==": "equal", "equal": "equal", "equals": "equal", "eq": "equal", "ne": "equal", "eql": "equal",
	"same": "equal", "diff": "equal", "nil": "equal", "none": "equal", "null": "equal", "toBe": "equal",
	"<": "less", "<=": "less", "less": "less", ">": "greater", ">=": "greater", "greater": "greater",
	"in": "contains", "contain": "contains", "contains": "contains", "match": "contains", "regex": "contains",
	"raises": "throws", "throw": "throws", "throws": "throws", "rejects": "throws", "panics": "throws",
	"defined": "defined", "close": "near", "almost": "near", "approx": "near", "instance": "type", "isinstance": "type",
}

// describe works out what an expectation means, so that it can be recognized when it is written differently.
func (w vocabulary) describe(kind expectationKind, span syntax.Span) expectation {
	e := expectation{kind: kind, text: filetext.Shorten(strings.Join(strings.Fields(span.Text()), " ")), key: span.Key()}
	s := span.Source
	if kind == assertion && s.Language == syntax.Go && errorTest().MatchString(e.key) && !span.Has("&&", "||") {
		e.kind = errorCheck
	}
	if span.At(0).Is("assert") && s.Language == syntax.Python {
		span = span.Split(",")[0]
	}
	// The condition of an `if` says when the test fails, so it starts out negated.
	claim := claim{relations: set{}, negated: span.At(0).Is("if")}
	var argumentsEnd int // The tokens before this index are arguments of the code under test.
	for i := span.From; i < span.To; i++ {
		if isMessage(s, i) || kind == row && isLabel(s, i) {
			continue
		}
		value := w.valueOf(s, i)
		if value != "" {
			e.values = append(e.values, value)
		}
		if i < argumentsEnd {
			continue
		}
		if value != "" {
			e.outer = append(e.outer, value)
		}
		if kind != assertion {
			continue
		}
		if w.callsCodeUnderTest(s, i) {
			argumentsEnd = s.Next(i + 1)
		}
		implied := claim.read(s, i, value != "")
		e.values = append(e.values, implied...)
		e.outer = append(e.outer, implied...)
	}
	if kind == assertion {
		e.relation = relationName(claim.relations, claim.negated)
		e.cannotFail = isTautology(span)
	}
	return e
}

// isMatcher reports whether a token names a function of an assertion library.
func isMatcher(token syntax.Token) bool {
	return token.Kind == syntax.Word && (matcherName().MatchString(token.Text) || assertionName().MatchString(token.Text))
}

// callsCodeUnderTest reports whether the token at an index starts a call to something other than a matcher or a helper.
func (w vocabulary) callsCodeUnderTest(s *syntax.Source, i int) bool {
	token := s.At(i)
	isCall := token.Kind == syntax.Word && s.At(i+1).Is("(") && !token.Is("if", "in", "and", "or")
	return isCall && !isMatcher(token) && !w.helpers[token.Text]
}

// claim collects what an assertion's operators and matchers say about its values.
type claim struct {
	relations set
	negated   bool
}

// read adds what the token at an index says. It returns the values that a matcher's name implies, as assertNil implies nil.
func (c *claim) read(s *syntax.Source, i int, isValue bool) (implied []string) {
	token := s.At(i)
	next := s.At(i + 1)
	holdsTypeArguments := token.Is("<", ">") && (s.At(i-1).Is("::") || next.Is("(") && token.End == next.Start)
	isOtherWord := token.Kind == syntax.Word && !isMatcher(token) && !token.Is("in", "isinstance")
	if holdsTypeArguments || isOtherWord {
		return nil
	}
	c.relations[relations[token.Text]] = true
	if token.Is("is", "assertIs", "assertIsNot") {
		c.relations["equal"] = true
	}
	isMacro := token.Is("!") && s.At(i-1).IsOperand() && !s.At(i-1).Is("if")
	if token.Is("!", "!=", "!==", "ne") && !isMacro {
		c.negated = !c.negated
	}
	if !isMatcher(token) {
		return nil
	}
	for _, word := range wordPart().FindAllString(token.Text, -1) {
		word = strings.ToLower(word)
		c.relations[relations[word]] = true
		if word == "ne" || !isValue && slices.Contains([]string{"not", "false", "falsy"}, word) {
			c.negated = !c.negated
		}
		if !isValue && slices.Contains([]string{"nil", "none", "null"}, word) {
			implied = append(implied, "nil")
		}
	}
	return implied
}

func relationName(claims set, negated bool) string {
	var names []string
	for name := range claims {
		if name != "" {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	if negated {
		names = append(names, "not")
	}
	return strings.Join(names, " ")
}

// valueOf returns the token as a value if it is a literal or a constant that kept its name, or else "".
func (w vocabulary) valueOf(s *syntax.Source, i int) string {
	token := s.At(i)
	next := s.At(i + 1)
	switch {
	case token.Kind == syntax.String && s.At(i-1).Is("[") && s.At(i-2).IsOperand(), next.Is(">") && s.At(i+2).Is("("):
		// A key or a type argument says how a value is reached.
		return ""
	case token.Kind == syntax.String:
		return `"` + strings.Join(strings.Fields(token.Value()), " ") + `"` + spacing(token)
	case token.Kind == syntax.Number && s.At(i-1).Is("-") && !s.At(i-2).IsOperand():
		return "-" + token.Text
	case token.Kind == syntax.Number && !s.At(i-1).Is("."):
		return token.Text
	case token.Kind != syntax.Word || next.Is("(", ".", "::", "{", "<", "[") || next.Is(":") && s.Language != syntax.Python || w.renamed[token.Text]:
		return ""
	case token.Is("true", "True", "false", "False"):
		return strings.ToLower(token.Text)
	case token.Is("nil", "None", "null", "undefined"):
		return "nil"
	case constantName().MatchString(token.Text) && !isFieldAccess(s, i):
		return token.Text
	}
	return ""
}

// spacing returns a one-line string's value if its white space matters, so that a change to it is
// seen.
func spacing(token syntax.Token) string {
	value := token.Value()
	if token.EndLine > token.Line || value == strings.Join(strings.Fields(value), " ") {
		return ""
	}
	return value
}

// isFieldAccess guesses whether a Go name such as `got.Size` is a field and not a constant of a package.
func isFieldAccess(s *syntax.Source, i int) bool {
	if s.Language != syntax.Go || !s.At(i-1).Is(".") {
		return false
	}
	owner := s.At(i - 2)
	return owner.Kind != syntax.Word || s.At(i-3).Is(".") || !strings.Contains(s.Text[:min(len(s.Text), 3000)], owner.Text+`"`)
}

// isMessage reports whether the token is in the message of an assertion.
func isMessage(s *syntax.Source, i int) bool {
	for open := s.At(i).Parent; open >= 0; open = s.At(open).Parent {
		if !s.At(open).Is("(") {
			continue
		}
		name := open - 1
		if s.At(name).Is("!") {
			name--
		}
		if isFailure(s, name) || s.At(name).Is("expect") && s.Language == syntax.Rust {
			return true
		}
		count := 0
		if oneArgument().MatchString(s.At(name).Text) {
			count = 1
		} else if twoArguments().MatchString(s.At(name).Text) {
			count = 2
		}
		if s.Language == syntax.Go && s.At(open+1).Is("t") && count > 0 {
			count++
		}
		// JUnit 4 puts the message first.
		if count > 0 && s.Language != syntax.Java && len(s.Span(open+1, i).Split(",")) >= count && isAfterArgument(s, open, i, count) {
			return true
		}
	}
	return false
}

// isAfterArgument reports whether at least count commas of a call precede the token.
func isAfterArgument(s *syntax.Source, open, i, count int) bool {
	for j := open + 1; j < i; j = s.Next(j) {
		if s.At(j).Is(",") {
			count--
		}
	}
	return count <= 0
}

// isLabel reports whether the token is the name of a table's row.
func isLabel(s *syntax.Source, i int) bool {
	return s.At(i).Kind == syntax.String && s.At(i-1).Is(":", "=") && labelName().MatchString(s.At(i-2).Value())
}

var (
	assertionWords = lazyregexp.New(`^(self|t|assert\w*|require|expect|to[A-Z]\w*|ok|is|if|not|(?i:(deep|strict)*equal|true|false|nil|none|null))$`)
	alwaysTrue     = lazyregexp.New(`(\|\| true|or True)( \))*$|^assert True or |\( true \|\| `)
)

// isTautology reports whether an assertion holds whatever the code does.
func isTautology(span syntax.Span) bool {
	if !span.At(0).Is("if") && alwaysTrue().MatchString(span.Key()) {
		return true
	}
	var operands []string
	hasName := false
	for i := span.From; i < span.To; i++ {
		token := span.Source.At(i)
		if isFailure(span.Source, i) {
			return false
		}
		if token.Kind == syntax.Punctuation || isMessage(span.Source, i) || assertionWords().MatchString(token.Text) {
			continue
		}
		operands = append(operands, token.Key())
		hasName = hasName || token.Kind == syntax.Word
	}
	half := len(operands) / 2
	comparesWithItself := half > 0 && slices.Equal(operands[:half], operands[half:])
	// An assertion with a name of its own, such as `assertValid("x")`, runs code.
	isPlain := !slices.ContainsFunc(boundNames(span), func(name string) bool {
		return strings.HasPrefix(name, "assert") && !oneArgument().MatchString(name) && !twoArguments().MatchString(name)
	})
	return isPlain && (comparesWithItself || !hasName && !span.Has("false", "False") || len(operands) == 0 && span.Has("expect"))
}

// isAdaptedAs reports whether now is the same expectation as e, after a rename or a change to how the code is called.
func (e expectation) isAdaptedAs(now expectation) bool {
	if e.kind != now.kind || e.relation != now.relation || now.cannotFail && !e.cannotFail {
		return false
	}
	if e.kind == row {
		return filetext.IsSubsequence(e.values, now.values) || filetext.IsSubset(e.values, now.values) && strings.Contains(now.key, " : ") && !strings.Contains(e.key, " : ")
	}
	sameOuter := len(e.outer) == len(now.outer) && filetext.IsSubset(e.outer, now.outer)
	if len(e.values) == len(now.values) && filetext.IsSubset(e.values, now.values) {
		return true
	}
	return sameOuter && (filetext.IsSubset(e.values, now.values) || filetext.IsSubset(now.values, e.values))
}

// isReshapedAs reports whether now holds the values of e in another form, as when an assertion becomes a table's row.
func (e expectation) isReshapedAs(now expectation) bool {
	return e.kind != now.kind && now.kind != errorCheck && len(e.values) > 0 && filetext.IsSubset(e.values, now.values) && (now.kind != assertion || !now.cannotFail)
}
