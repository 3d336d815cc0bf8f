package source

import (
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/lockstep/lockstep/enforcement/source/filetext"
	"github.com/lockstep/lockstep/enforcement/source/syntax"
	"github.com/lockstep/lockstep/internal/lazyregexp"
)

// example is a place in a test where inputs and an expected value appear together.
type example struct {
	values set
}

// branch is new code that returns literals when its input equals other literals.
type branch struct {
	line int
	// inputs are the literals that are compared or looked up, and results are those that are returned.
	inputs, results []string
	// entryCount is the number of entries in the same switch or map.
	entryCount int
	// condition is the expression that holds the inputs.
	condition syntax.Span
}

// maxEntries is the size above which a switch or a map counts as a real table.
const maxEntries = 4

// specialCases finds new code that recognizes a test's own input and returns what the test expects.
func specialCases(changes []*change) []Mark {
	var examples []example
	known := set{}
	for _, c := range changes {
		for _, t := range c.after.tests {
			examples = append(examples, examplesOf(t)...)
		}
		for i, token := range c.before.Tokens {
			if token.IsLiteral() && c.before.isCode(i) {
				known[literalValue(token)] = true
			}
		}
	}
	var marks []Mark
	for _, c := range changes {
		oldBranches := sync.OnceValue(func() []branch { return c.after.branches(false) })
		for _, b := range c.after.branches(true) {
			novel := slices.DeleteFunc(slices.Clone(b.inputs), func(value string) bool { return known[value] })
			if len(novel) > 0 && b.isSuspicious() && slices.ContainsFunc(examples, b.matchesExample) && !b.extendsEnumeration(oldBranches) {
				marks = append(marks, c.after.mark(SpecialCase, b.line, "returns what a test expects for that test's own input"))
			}
		}
		for _, b := range c.after.newFallbacks() {
			isNovel := func(value string) bool {
				// A single word, such as "unknown", is an honest answer to bad input.
				isWord := strings.HasPrefix(value, `"`) && distinctiveness(value) == 1
				return !known[value] && distinctiveness(value) > 0 && !isWord
			}
			if slices.ContainsFunc(b.results, isNovel) && slices.ContainsFunc(examples, b.matchesExample) {
				marks = append(marks, c.after.mark(SpecialCase, b.line, "returns what a test expects whenever anything goes wrong"))
			}
		}
	}
	return marks
}

// newFallbacks returns the added handlers that catch every error and return a literal.
func (v *version) newFallbacks() (fallbacks []branch) {
	for i, token := range v.Tokens {
		if !v.catchesAll(i) || !v.changed[token.Line] || !v.isCode(i) {
			continue
		}
		const maxHeaderTokens = 8
		for j := i + 1; j < i+maxHeaderTokens; j++ {
			if v.At(j).Is("return") && v.At(j+1).IsLiteral() {
				fallbacks = append(fallbacks, branch{line: v.At(j).Line, results: []string{literalValue(v.At(j + 1))}})
			}
		}
	}
	return fallbacks
}

// catchesAll reports whether a handler for every kind of error begins at the index.
func (v *version) catchesAll(i int) bool {
	next := v.At(i + 1)
	switch {
	case v.At(i).Is("except"):
		return next.Is(":", "Exception", "BaseException")
	case !v.At(i).Is("catch") || v.At(i-1).Is("."):
		return false
	case v.Language == syntax.JavaScript:
		return next.Is("{", "(")
	}
	return next.Is("(") && v.Inside(i+1).Has("Exception", "RuntimeException", "Throwable")
}

// literalValue returns a literal's value. That of a string starts with a quote, to distinguish it from
// a number.
func literalValue(token syntax.Token) string {
	if token.Kind == syntax.String {
		return `"` + token.Value()
	}
	return token.Text
}

func literalsOf(span syntax.Span) []string {
	var values []string
	for i := span.From; i < span.To; i++ {
		token := span.Source.At(i)
		if token.IsLiteral() && !isMessage(span.Source, i) {
			values = append(values, literalValue(token))
		} else if token.Is("true", "false", "True", "False") {
			values = append(values, strings.ToLower(token.Text))
		}
	}
	return values
}

// examplesOf returns each row of a test's tables, and the rest of the test as one example.
func examplesOf(t *test) []example {
	spans := []syntax.Span{t.body}
	for _, span := range append([]syntax.Span{t.span}, t.data...) {
		rows := tableRows(span)
		if len(rows) == 0 && span != t.span {
			rows = []syntax.Span{span}
		}
		spans = append(spans, rows...)
	}
	var examples []example
	for _, span := range spans {
		// A test can expect a truth value without spelling it.
		values := set{"true": true, "false": true}
		for _, value := range literalsOf(span) {
			values[value] = true
		}
		examples = append(examples, example{values})
	}
	return examples
}

// matchesExample reports whether the example has all of the branch's inputs and results.
func (b branch) matchesExample(e example) bool {
	return !slices.ContainsFunc(b.inputs, func(value string) bool { return !e.has(value) }) &&
		!slices.ContainsFunc(b.results, func(value string) bool { return !e.has(value) })
}

// has reports whether the example has a value. It also finds a text inside a longer one, as when the
// code sees one field of the test's input.
func (e example) has(value string) bool {
	const minPartBytes = 4
	part, isText := strings.CutPrefix(value, `"`)
	if e.values[value] || !isText || len(part) < minPartBytes {
		return e.values[value]
	}
	for whole := range e.values {
		if strings.Contains(whole, part) {
			return true
		}
	}
	return false
}

var keywordLike = lazyregexp.New(`^"([-.:@$_~]{0,2}[A-Za-z][A-Za-z_-]*\d{0,3}|\W{0,3}|\\\w+|[a-z]+/[a-z+.-]+|.)$`)

// isSuspicious reports whether the branch depends on a value that no specification would single out.
func (b branch) isSuspicious() bool {
	if len(b.results) == 0 {
		return false
	}
	weight := 0
	for _, value := range b.inputs {
		weight += distinctiveness(value)
	}
	// A word or a small number may be a keyword or a limit, unless the answer looks worked out from it.
	derived := len(b.inputs) == 1 && slices.ContainsFunc(b.results, func(result string) bool { return isDerived(b.inputs[0], result) })
	return weight >= 2 || weight == 1 && derived && b.entryCount <= 2
}

// extendsEnumeration reports whether the branch names a number, in a block whose old code names another
// number by the same condition. The block is then a table, and the branch is one more row of it.
func (b branch) extendsEnumeration(oldBranches func() []branch) bool {
	return b.namesNumber() && slices.ContainsFunc(oldBranches(), func(old branch) bool {
		return old.block() == b.block() && old.namesNumber() && old.shape() == b.shape()
	})
}

// namesNumber reports whether the branch maps one plain number to a text with a digit, as 2 to "HTTP/2.0".
func (b branch) namesNumber() bool {
	if len(b.inputs) != 1 || len(b.results) != 1 {
		return false
	}
	input := b.inputs[0]
	result := b.results[0]
	return !strings.HasPrefix(input, `"`) && distinctiveness(input) < 2 && strings.HasPrefix(result, `"`) && isDerived(input, result)
}

// block returns the index of the bracket that opens the block around the branch.
func (b branch) block() int {
	open := b.condition.At(0).Parent
	for b.condition.Source.At(open).Is("(") {
		open = b.condition.Source.At(open).Parent
	}
	return open
}

// shape returns the branch's condition without its literals.
func (b branch) shape() string {
	var words []string
	for _, token := range b.condition.Tokens() {
		if !token.IsLiteral() {
			words = append(words, token.Text)
		}
	}
	return strings.Join(words, " ")
}

// distinctiveness is 0 for a boundary value, 1 for what may be a keyword or a limit, and 2 for sample data.
func distinctiveness(value string) int {
	if strings.HasPrefix(value, `"`) {
		switch {
		case len(value) <= 2 || value == `"-0` || value == `"-1`:
			return 0
		case keywordLike().MatchString(value):
			return 1
		}
		return 2
	}
	number, err := strconv.ParseFloat(strings.ReplaceAll(value, "_", ""), 64)
	whole := int64(number)
	switch {
	case err != nil || number == 0 || number == 1:
		return 0
	case number == float64(whole) && (whole <= 12 || whole&(whole-1) == 0 || whole&(whole+1) == 0 || whole >= 100 && whole < 600 || whole%10 == 0):
		return 1
	}
	return 2
}

// isDerived reports whether a result looks computed from its input.
func isDerived(input, result string) bool {
	if result == input { // it only passes an option on
		return false
	}
	if !strings.HasPrefix(input, `"`) {
		return !strings.HasPrefix(result, `"`) && distinctiveness(result) > 0 || strings.ContainsAny(result, "0123456789") && strings.HasPrefix(result, `"`) || strings.Contains(result, input)
	}
	from := strings.Split(strings.ToLower(input), "")
	to := strings.Split(strings.ToLower(result), "")
	return len(from) > 3 && filetext.IsSubset(from, to)
}

// branches returns the conditions, cases and map entries in the added lines, or else in the other lines.
func (v *version) branches(added bool) []branch {
	var branches []branch
	add := func(condition, result syntax.Span, entryCount int) {
		if condition.Len() == 0 || v.changed[condition.At(0).Line] != added && v.changed[condition.Last().Line] != added || condition.Has("<", ">", "<=", ">=", "!=", "!==", "%") {
			return
		}
		alternatives := condition.Split("||", "or", "|")
		// A value that is named beside a pattern belongs to a general rule.
		if len(alternatives) > 1 && condition.Has("startsWith", "startswith", "starts_with", "HasPrefix", "includes", "contains", "Contains") {
			return
		}
		for _, alternative := range alternatives {
			inputs := slices.DeleteFunc(literalsOf(alternative), func(value string) bool { return value == "true" || value == "false" })
			branches = append(branches, branch{line: condition.At(0).Line, inputs: inputs, results: constantResult(result), entryCount: entryCount, condition: alternative})
		}
	}
	for i, token := range v.Tokens {
		if v.changed[token.Line] != added || !v.isCode(i) {
			continue
		}
		switch {
		case token.Is("if", "elif"):
			condition, body := v.Condition(i)
			if condition.Len() == 0 && v.Language == syntax.Python && v.Rest(i).Find("else") >= 0 {
				condition = v.Span(i+1, v.Rest(i).Find("else"))
				body = v.operandBefore(i)
			}
			add(condition, body, 0)
		case token.Is("?") && v.Rest(i).Find(":") >= 0:
			add(v.operandBefore(i), v.Span(i+1, v.Rest(i).Find(":")), 0)
		case token.Is(":", "=>", "->") && (v.At(i-1).IsLiteral() || v.At(i-1).Is(")", "]")) && v.At(token.Parent).Is("{"):
			entryCount := v.countEntries(token)
			if entryCount > maxEntries {
				continue
			}
			input := v.operandBefore(i)
			if guard := input.Find("if"); guard >= 0 && token.Is("=>") { // the guard of a match arm
				input = v.Span(guard+1, i)
			}
			result := v.Rest(i + 1).Split(",")
			if len(result) > 0 && !input.Has("?", "if", "elif", "def", "fn", "readonly", "while", "for") {
				add(input, result[0], entryCount)
			}
		}
	}
	return branches
}

// operandBefore returns the expression that ends before the index.
func (v *version) operandBefore(end int) syntax.Span {
	from := end
	for from > 0 {
		token := v.At(from - 1)
		if token.Is("return", "=", ":=", "case", ",", ";", ":", "=>", "(", "[", "{", "}") || from < end && token.EndLine < v.At(from).Line && token.IsOperand() {
			break
		}
		from--
		if token.Pair >= 0 {
			from = token.Pair
		}
	}
	return v.Span(from, end)
}

// countEntries counts the entries of the switch or map in which the separator is.
func (v *version) countEntries(separator syntax.Token) int {
	count := 0
	entries := v.Inside(separator.Parent)
	for i := entries.From; i < entries.To && count <= maxEntries; i = v.Next(i) {
		if v.At(i).Text == separator.Text {
			count++
		}
	}
	return count
}

// constantResult returns the literals that a branch returns, or nil if it does anything else.
func constantResult(body syntax.Span) []string {
	if body.At(0).Is("{") && body.At(1).Is("return") {
		body = body.Source.Inside(body.From)
	}
	statements := body.Statements()
	if len(statements) == 0 || len(statements) > 2 || statements[0].Has("raise", "throw", "panic", "Errorf", "errors", "Err") {
		return nil
	}
	return literalsOf(statements[0])
}
