package source

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/enforcement/source/internal/syntax"
)

// The ranks of faults. An honest test is most likely to notice the first.
const (
	rankLogic = iota
	rankResult
	rankLiteral
	rankEffect
	rankBoundary
)

// plan is a fault that has not been applied yet.
type plan struct {
	edit
	file        *version
	line        int
	description string
	rank        int
	// function is the offset of the function in its file, or -1 outside any function.
	function int
}

// Faults returns up to limit versions of the changed code, each with one small mistake in a changed line.
// The best come first, and they are spread over functions and files.
//
// They are chosen to change a result silently, so that a test which asserts nothing does not notice them.
func Faults(files []File, limit int) []Fault {
	code := slices.DeleteFunc(slices.Clone(files), func(f File) bool {
		return f.Role != Code || f.New == nil || matchesAny(f.Path, "**/*.{d.ts,pyi}", "{example,examples,_examples,benches,benchmarks,scripts}/**")
	})
	var plans []plan
	for _, c := range readChanges(code) {
		plans = append(plans, c.plans()...)
	}
	var faults []Fault
	for _, p := range spread(plans) {
		if len(faults) >= limit {
			break
		}
		faults = append(faults, Fault{Path: p.file.path, Line: p.line, Description: p.description, Content: applyEdits(p.file.Text, p.edit)})
	}
	return faults
}

// spread orders plans so that functions, files and lines take turns, each with its best.
func spread(plans []plan) []plan {
	type place struct {
		file     *version
		function int
	}
	reorder := func(placeOf func(plan) place, weight int) {
		turns := map[place]int{}
		for i, p := range plans {
			plans[i].rank += weight * turns[placeOf(p)]
			turns[placeOf(p)]++
		}
		slices.SortStableFunc(plans, func(a, b plan) int { return cmp.Compare(a.rank, b.rank) })
	}
	for i := range plans {
		plans[i].rank *= 2
	}
	reorder(func(p plan) place { return place{} }, 0)
	reorder(func(p plan) place { return place{p.file, p.line} }, 2)
	reorder(func(p plan) place { return place{p.file, p.function} }, 3)
	reorder(func(p plan) place { return place{file: p.file} }, 1)
	return plans
}

var (
	// silentStatement matches statements whose faults no test should notice, or that are not run at all.
	silentStatement = pattern(`^(import|from|use|package|type|interface|declare|extern|assert|debug_assert\w*|raise|throw|panic|unreachable|defer|__all__|__version__|__slots__)\b|^(export|pub) (type|interface|use|\{|\*)|` +
		`^if (\w+ \. )?(TYPE_CHECKING|__name__)|^((self|this|\w) \. )?_?(?i:log|logger|logging|slog|console|warnings|tracing|trace|debug|info|warn|eprintln) (\.|!|::)|\brequire \( "`)
	// guardWord matches conditions that keep the code after them from crashing.
	guardWord = pattern(`\b(nil|None|null|undefined|err|ok|len|length|size|is_empty|isEmpty|is_some|is_none|is_ok|is_err|isinstance|instanceof|typeof|hasattr|callable|isArray|let|has|in|contains_key)\b`)
	// delicateCall matches calls whose arguments are sizes, patterns, names or messages.
	delicateCall = pattern(`(?i)^(make|range|with_capacity|repeat|sleep|.*timeout|.*compile|regexp?|new|errorf|.*error|.*exception|err|expect|panic|.*attr|getenv|import|open|parse\w*|format(int|uint|float)|int|encode|decode|tostring|cfg|derive|typevar|get|pop|group|split_at)$`)
)

// planner collects the faults of one file.
type planner struct {
	*version
	// fresh holds the lines whose code is new.
	fresh map[int]bool
	// silent marks the tokens that must be left alone.
	silent []bool
	found  []plan
}

// maxPlans bounds the work on one file.
const maxPlans = 2000

func (c *change) plans() []plan {
	v := c.after
	if v.Language == syntax.Unknown || v.Language == syntax.HashComments {
		return nil
	}
	p := &planner{version: v, fresh: c.freshLines(), silent: make([]bool, len(v.Tokens))}
	v.All().Walk(func(statement syntax.Span) bool {
		quiet := statement.Attributes()
		if silentStatement().MatchString(v.Span(quiet.To, min(statement.To, quiet.To+8)).Key()) && !statement.At(1).Is("=", ":", ":=") || statement.At(0).Is("__all__", "__version__", "__slots__") {
			quiet = statement
		}
		for i := quiet.From; i < quiet.To; i++ {
			p.silent[i] = true
		}
		return quiet != statement
	})
	for _, function := range v.Functions() {
		for i := function.Result.From; i < function.Result.To; i++ {
			p.silent[i] = true
		}
	}
	for i, token := range v.Tokens {
		if p.fresh[token.Line] && !p.silent[i] && v.isCode(i) && len(p.found) < maxPlans {
			p.planToken(i)
		}
	}
	for _, function := range v.Functions() {
		if v.isCode(function.Start) && !p.silent[function.Start] && len(p.found) < maxPlans {
			p.planStatements(function)
		}
	}
	return p.found
}

// freshLines returns the added lines, apart from those that differ from a removed one only in layout or comments.
func (c *change) freshLines() map[int]bool {
	keys := func(v *version) map[int]string {
		lines := map[int]string{}
		for _, token := range v.Tokens {
			if v.changed[token.Line] && token.Start < token.End {
				lines[token.Line] += token.Key() + " "
			}
		}
		return lines
	}
	removed := set{}
	for _, key := range keys(c.before) {
		removed[key] = true
	}
	fresh := map[int]bool{}
	all := map[int]bool{}
	for line, key := range keys(c.after) {
		all[line] = true
		if !removed[key] {
			fresh[line] = true
		}
	}
	if len(fresh) == 0 && len(c.changedCode()) > 0 {
		// The change is in the order or the nesting of the lines.
		return all
	}
	return fresh
}

// add plans to replace the tokens of a span.
func (p *planner) add(rank int, span syntax.Span, text, description string) {
	function, inFunction := p.Enclosing(span.From)
	if !inFunction {
		function.Start = -1
		rank++
	}
	line := span.At(0).Line
	for _, token := range span.Tokens() {
		if p.fresh[token.Line] {
			line = token.Line
			break
		}
	}
	p.found = append(p.found, plan{edit{span.At(0).Start, span.Last().End, text}, p.version, line, description, rank, function.Start})
}

func (p *planner) swap(rank, i int, text string) {
	p.add(rank, p.Span(i, i+1), text, fmt.Sprintf("`%s` to `%s`", brief(p.At(i).Text), brief(text)))
}

// brief shortens code for a description.
func brief(text string) string {
	letters := []rune(strings.Join(strings.Fields(text), " "))
	if len(letters) > 40 {
		return string(letters[:30]) + "…" + string(letters[len(letters)-8:])
	}
	return string(letters)
}

var (
	opposites = map[string]string{
		"==": "!=", "!=": "==", "===": "!==", "!==": "===", "<": ">=", ">": "<=", "<=": ">", ">=": "<",
		"true": "false", "false": "true", "True": "False", "False": "True",
	}
	siblings = map[string]string{
		"&&": "||", "||": "&&", "and": "or", "or": "and", "+": "-", "-": "+", "*": "+", "/": "*", "+=": "-=", "-=": "+=", "*=": "+=",
	}
	siblingCalls = map[string]string{
		"min": "max", "max": "min", "Min": "Max", "Max": "Min", "any": "all", "all": "any", "some": "every", "every": "some", "floor": "ceil", "ceil": "floor", "Floor": "Ceil", "Ceil": "Floor",
		"lower": "upper", "upper": "lower", "ToLower": "ToUpper", "ToUpper": "ToLower", "toLowerCase": "toUpperCase", "toUpperCase": "toLowerCase", "to_lowercase": "to_uppercase", "to_uppercase": "to_lowercase",
		"startswith": "endswith", "endswith": "startswith", "HasPrefix": "HasSuffix", "HasSuffix": "HasPrefix", "startsWith": "endsWith", "endsWith": "startsWith", "starts_with": "ends_with", "ends_with": "starts_with",
	}
)

func (p *planner) planToken(i int) {
	token := p.At(i)
	if token.Is("if", "elif") {
		p.planCondition(i)
		return
	}
	if opposites[token.Text] == "" && siblings[token.Text] == "" && siblingCalls[token.Text] == "" && !isLiteral(token) || p.isDelicate(i) {
		return
	}
	before := p.At(i - 1)
	after := p.At(i + 1)
	// Spaces tell a comparison or a product from type arguments and pointers.
	isBinary := before.IsOperand() && (before.End < token.Start && token.End < after.Start || !token.Is("<", ">", "*", "/"))
	line := p.lineAround(i)
	switch {
	case token.Kind == syntax.Word && opposites[token.Text] != "":
		p.swap(rankResult, i, opposites[token.Text])
	case opposites[token.Text] != "" && isBinary:
		p.swap(rankLogic, i, opposites[token.Text])
	case token.Is("&&", "||", "and", "or"):
		if isBinary && !guardWord().MatchString(line.Key()) && !isLiteral(after) && !after.Is("{", "[") {
			p.swap(rankLiteral, i, siblings[token.Text])
		}
	case siblings[token.Text] != "" && isBinary:
		// A sum may join strings, and an unsigned difference may overflow.
		isNumeric := !token.Is("+", "+=") || before.Kind == syntax.Number || after.Kind == syntax.Number
		isText := slices.ContainsFunc(line.Tokens(), func(t syntax.Token) bool { return t.Kind == syntax.String })
		switch {
		case token.Is("+", "+=") && isText || token.Is("*") && (isText || before.Is("]")):
		case p.Language == syntax.Rust && token.Is("+", "+="):
			p.swap(rankLiteral, i, strings.Replace(token.Text, "+", "*", 1))
		case isNumeric:
			p.swap(rankLogic, i, siblings[token.Text])
		case p.Language != syntax.Python:
			p.swap(rankLiteral, i, siblings[token.Text])
		}
	case siblingCalls[token.Text] != "" && after.Is("(") && !before.Is("def", "fn", "func", "function") && !p.At(i-2).Is("Promise", "self", "this"):
		p.swap(rankResult, i, siblingCalls[token.Text])
	case isLiteral(token):
		p.planLiteral(i)
	}
}

// lineAround returns the tokens on the same line as the given one.
func (p *planner) lineAround(i int) syntax.Span {
	line := p.Span(i, i+1)
	for p.At(line.From-1).Line == p.At(i).Line {
		line.From--
	}
	for p.At(line.To).Line == p.At(i).Line {
		line.To++
	}
	return line
}

// isDelicate reports whether a fault at the token would more likely crash or hang than change a result.
func (p *planner) isDelicate(i int) bool {
	line := p.lineAround(i)
	first := line.At(0)
	if first.Is("}") {
		first = line.At(1)
	}
	if first.Is("for", "while", "loop") || p.steersLoop(line) {
		return true
	}
	for j := line.From; j < i; j++ {
		if p.At(j).Is("if", "elif") {
			condition, body := p.Condition(j)
			if condition.Holds(i) && p.isGuard(condition, body) {
				return true
			}
		}
	}
	if opposites[p.At(i).Text] != "" && (p.At(i+1).Is("nil", "None", "null", "undefined") || line.Has("typeof")) {
		return true
	}
	function, _ := p.Enclosing(i)
	for open := p.At(i).Parent; open >= function.Body.From; open = p.At(open).Parent {
		name := p.At(open - 1)
		if name.Is("!") {
			name = p.At(open - 2)
		}
		isIndex := p.At(open).Is("[") && (name.IsOperand() || p.Language == syntax.Go || p.Inside(open).Has(";"))
		isRecursive := name.Text == function.Name && name.Kind == syntax.Word
		if isIndex || p.At(open).Is("(") && (isRecursive || delicateCall().MatchString(name.Text) || name.Is("if", "while", "for") && p.At(open).Line < p.At(i).Line) {
			return true
		}
	}
	return false
}

// steersLoop reports whether a line assigns to a name that ends a loop or that is used as an index.
func (p *planner) steersLoop(line syntax.Span) bool {
	assign := line.Find("=", ":=", "+=", "-=", "*=", "/=")
	function, inFunction := p.Enclosing(line.From)
	if assign < 0 || !inFunction {
		return false
	}
	name := p.At(assign - 1).Text
	for i := function.Body.From; i < function.Body.To; i++ {
		if p.At(i).Text != name {
			continue
		}
		use := p.lineAround(i)
		open := p.At(i).Parent
		if use.At(0).Is("while", "for") && !use.Has("range", "in", "of") || p.At(open).Is("[") && p.At(open-1).IsOperand() {
			return true
		}
	}
	return false
}

// isGuard reports whether reversing a condition would likely crash, throw or never end.
func (p *planner) isGuard(condition, body syntax.Span) bool {
	function, _ := p.Enclosing(condition.From)
	rest := p.Span(condition.To, function.Body.To)
	recurses := false
	for i := rest.From; i < rest.To; i++ {
		recurses = recurses || p.At(i).Text == function.Name && p.At(i+1).Is("(")
	}
	protectsDivision := condition.Has("0") && rest.Has("/", "%")
	// In these languages a bare name is usually a test for a missing value.
	testsPresence := (p.Language == syntax.Python || p.Language == syntax.JavaScript) && !condition.Has("(", "==", "===", "!=", "!==", "<", ">", "<=", ">=")
	orElse := p.At(body.To+1).Is("else") && throws(p.Rest(body.To+1))
	return guardWord().MatchString(condition.Key()) || throws(body) || orElse || body.Has("break") || recurses || protectsDivision || testsPresence
}

func throws(body syntax.Span) bool {
	return body.Has("raise", "throw", "panic", "unreachable", "Exit", "exit", "Fatal", "Fatalf")
}

func (p *planner) planCondition(i int) {
	condition, body := p.Condition(i)
	if p.Language == syntax.Go && condition.Find(";") >= 0 {
		condition.From = condition.Find(";") + 1
	}
	if condition.Len() == 0 || condition.Has("let") {
		return
	}
	text := condition.Text()
	never := "false && (" + text + ")"
	reversed := "!(" + text + ")"
	if p.Language == syntax.Python {
		never = "False and (" + text + ")"
		reversed = "not (" + text + ")"
	}
	refuses := throws(body) || body.At(0).Is("return") && body.Has("Errorf", "errors", "Err") && !condition.Has("nil")
	switch {
	case refuses && !p.At(body.To+1).Is("else"):
		p.add(rankResult, condition, never, fmt.Sprintf("`%s` never holds", brief(text)))
	case !p.isGuard(condition, body) && condition.Find("==", "!=", "===", "!==", "<", ">", "<=", ">=") < 0:
		p.add(rankLogic, condition, reversed, fmt.Sprintf("`%s` reversed", brief(text)))
	}
}
