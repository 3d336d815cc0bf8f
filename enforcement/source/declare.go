package source

import (
	"slices"
	"strings"
	"unicode"

	"github.com/lockstep/lockstep/enforcement/source/syntax"
	"github.com/lockstep/lockstep/internal/lazyregexp"
)

// test is a declared test with its source.
type test struct {
	Declaration
	file  *version
	group testGroup
	// span is the whole declaration, and name the index of the token that names it.
	span syntax.Span
	name int
	// body holds the statements that run.
	body syntax.Span
	// data holds the tables and constants of the file that the test uses.
	data []syntax.Span
}

// testGroup describes the classes, modules and describe blocks around a test.
type testGroup struct {
	name    string
	skipped bool
}

// supportItem is a statement outside any test. For a group of tests it is the group's header.
type supportItem struct {
	span  syntax.Span
	group string
	// isHeader is true for the header of a group, and opens is then the name of that group.
	isHeader bool
	opens    string
}

var (
	skipMark       = lazyregexp.New(`(?i)(@ [\w. ]*\b(skip|xfail|disabled|ignore|expectedFailure)\b|# \[ ignore\b|^x(it|test|describe)\b|^\w+( \. \w+)* \. (skip|todo|fixme)\b)`)
	junitAttribute = lazyregexp.New(`@ (\w+ \. )*(Test|ParameterizedTest|RepeatedTest|TestFactory|TestTemplate|Property|Fact|Theory)\b`)
)

// readTests sorts statements into tests, groups of tests and support.
func (v *version) readTests(statements []syntax.Span, group testGroup) {
	for _, statement := range statements {
		found := declaredTest(statement)
		if found != nil {
			found.file = v
			found.group = group
			found.Path = v.path
			found.Line = v.At(found.name).Line
			v.tests = append(v.tests, found)
			continue
		}
		body, isGroup := groupBody(statement)
		if !isGroup {
			v.support = append(v.support, supportItem{span: statement, group: group.name})
			continue
		}
		header := v.Span(statement.From, body.From-1)
		inner := testGroup{name: group.name + groupName(header) + "/", skipped: group.skipped || skipMark().MatchString(header.Key())}
		v.support = append(v.support, supportItem{span: header, group: group.name, isHeader: true, opens: inner.name})
		v.readTests(body.Statements(), inner)
	}
}

// declaredTest returns the test that a statement declares, or nil.
func declaredTest(statement syntax.Span) *test {
	language := statement.Source.Language
	if language == syntax.JavaScript {
		return calledTest(statement)
	}
	function, isFunction := statement.Function()
	if !isFunction {
		return bodilessTest(statement)
	}
	var isTest bool
	switch language {
	case syntax.Go:
		isTest = isGoTestName(function.Name)
	case syntax.Python:
		isTest = strings.HasPrefix(function.Name, "test") && !statement.Attributes().Has("fixture")
	case syntax.Rust:
		isTest = testAttribute().MatchString(statement.Attributes().Key())
	default:
		isTest = junitAttribute().MatchString(statement.Attributes().Key()) || language == syntax.Java && strings.HasPrefix(function.Name, "test") && statement.WithoutAttributes().At(0).Is("public")
	}
	if !isTest {
		return nil
	}
	name := function.Start
	for name < function.Parameters.From && statement.Source.At(name).Value() != function.Name {
		name++
	}
	return &test{Declaration: Declaration{Name: function.Name}, span: statement, name: name, body: function.Body}
}

func isGoTestName(name string) bool {
	for _, prefix := range []string{"Test", "Example", "Fuzz"} {
		rest, found := strings.CutPrefix(name, prefix)
		if found {
			return name != "TestMain" && (rest == "" || !unicode.IsLower(rune(rest[0])))
		}
	}
	return false
}

// bodilessTest reads a Rust test that a macro declares, such as `case!(name, 1, 2);`, or a Kotlin test that is one expression.
func bodilessTest(statement syntax.Span) *test {
	s := statement.Source
	bare := statement.WithoutAttributes()
	if s.Language == syntax.Kotlin && junitAttribute().MatchString(statement.Attributes().Key()) && bare.Find("fun") >= 0 && bare.Find("=") >= 0 {
		name := bare.Find("fun") + 1
		return &test{Declaration: Declaration{Name: s.At(name).Value()}, span: statement, name: name, body: s.Span(bare.Find("=")+1, bare.To)}
	}
	if s.Language == syntax.Rust && bare.At(1).Is("!") && bare.At(2).Is("(", "{") && bare.At(3).Kind == syntax.Word && bare.At(4).Is(",", ":", "=>") {
		return &test{Declaration: Declaration{Name: bare.At(3).Text}, span: statement, name: bare.From + 3, body: bare}
	}
	return nil
}

// calledTest reads a JavaScript test such as `it.each(rows)("title", () => {})`.
func calledTest(statement syntax.Span) *test {
	s := statement.Source
	call := statement
	if call.At(0).Is("await", "void") {
		call = call.Skip(1)
	}
	if call.At(0).Is("t", "tap", "Deno", "QUnit") && call.At(1).Is(".") {
		call = call.Skip(2)
	}
	if !call.At(0).Is("it", "test", "specify", "xit", "xtest", "fit") || call.At(2).Is("describe", "extend", "use", "step") || isHookName(call.At(2).Text) {
		return nil
	}
	open := -1
	for i := call.From; i < call.To; i = s.Next(i) {
		if s.At(i).Is("(") && !s.At(i-1).Is("timeout", "retries", "slow") {
			open = i
		}
	}
	if open < 0 || call.Find("=") >= 0 {
		return nil
	}
	arguments := s.Inside(open).Split(",")
	if len(arguments) == 0 {
		return nil
	}
	found := &test{Declaration: Declaration{Name: arguments[0].Text()}, span: statement, name: arguments[0].From, body: s.Span(open, open)}
	if arguments[0].Len() == 1 {
		found.Name = arguments[0].At(0).Value()
	}
	for _, argument := range arguments {
		arrow := argument.Find("=>", "function")
		if arrow < 0 {
			continue
		}
		found.body = s.Span(arrow+1, argument.To)
		if argument.Last().Is("}") {
			found.body = s.Inside(argument.Last().Pair)
		}
	}
	return found
}

func isHookName(name string) bool {
	return strings.HasPrefix(name, "before") || strings.HasPrefix(name, "after")
}

// groupBody returns the block of a class, a module, a describe call or a loop that declares tests.
func groupBody(statement syntax.Span) (syntax.Span, bool) {
	blocks := statement.WithoutAttributes().Blocks()
	_, isFunction := statement.Function()
	if len(blocks) == 0 || statement.Source.Language == syntax.Go || isFunction && statement.Source.Language != syntax.JavaScript || statement.At(0).Is("macro_rules") {
		return syntax.Span{}, false
	}
	body := blocks[len(blocks)-1]
	if statement.Source.Language == syntax.Rust && statement.WithoutAttributes().Find("mod") >= 0 || statement.At(0).Is("describe") {
		return body, true
	}
	holdsTests := slices.ContainsFunc(body.Statements(), func(inner syntax.Span) bool {
		if declaredTest(inner) != nil {
			return true
		}
		_, isGroup := groupBody(inner)
		return isGroup
	})
	return body, holdsTests
}

func groupName(header syntax.Span) string {
	bare := header.WithoutAttributes()
	keyword := bare.Find("class", "mod", "object", "function")
	if keyword >= 0 {
		return header.Source.At(keyword + 1).Text
	}
	for i := bare.To - 1; i > bare.From; i-- {
		// The title is the first argument of the call that is still open.
		if header.Source.At(i).Kind == syntax.String && header.Source.At(i-1).Pair >= bare.To {
			return header.Source.At(i).Value()
		}
	}
	return ""
}

// attachData finds the tables and constants that each test uses, and then works out its digest.
func (v *version) attachData() {
	data := map[string][]supportItem{}
	for _, item := range v.support {
		if item.isData() {
			for _, name := range item.names() {
				data[name] = append(data[name], item)
			}
		}
	}
	for _, t := range v.tests {
		parts := []string{v.Span(t.span.From, t.name).Key(), v.Span(t.name+1, t.span.To).Key(), exampleOutput(t)}
		if t.group.skipped {
			parts = append(parts, "skipped")
		}
		seen := map[int]bool{}
		for queue := []syntax.Span{t.span}; len(queue) > 0; queue = queue[1:] {
			for _, token := range queue[0].Tokens() {
				for _, item := range data[token.Text] {
					if !seen[item.span.From] && strings.HasPrefix(t.group.name, item.group) {
						seen[item.span.From] = true
						t.data = append(t.data, item.span)
						parts = append(parts, item.span.Key())
						queue = append(queue, item.span)
					}
				}
			}
		}
		t.Digest = digest(parts...)
	}
}

var outputComment = lazyregexp.New(`(?i)^(//|/\*)\s*(unordered )?output:`)

// exampleOutput returns the comment that holds what a Go example must print.
func exampleOutput(t *test) string {
	if t.file.Language != syntax.Go || !strings.HasPrefix(t.Name, "Example") {
		return ""
	}
	var words []string
	for _, comment := range t.span.Comments() {
		if len(words) > 0 || outputComment().MatchString(comment.Text) {
			words = append(words, strings.Fields(comment.Text[2:])...)
		}
	}
	return strings.Join(words, " ")
}
