package mutate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/enforcement/source/syntax"
)

var (
	opposites = map[string]string{
		"==": "!=", "!=": "==", "===": "!==", "!==": "===", "<": ">=", ">": "<=", "<=": ">", ">=": "<",
		"true": "false", "false": "true", "True": "False", "False": "True",
	}
	operatorSwaps = map[string]string{
		"&&": "||", "||": "&&", "and": "or", "or": "and", "+": "-", "-": "+", "*": "+", "/": "*", "+=": "-=", "-=": "+=", "*=": "+=",
	}
	callSwaps = map[string]string{
		"min": "max", "max": "min", "Min": "Max", "Max": "Min", "any": "all", "all": "any", "some": "every", "every": "some", "floor": "ceil", "ceil": "floor", "Floor": "Ceil", "Ceil": "Floor",
		"lower": "upper", "upper": "lower", "ToLower": "ToUpper", "ToUpper": "ToLower", "toLowerCase": "toUpperCase", "toUpperCase": "toLowerCase", "to_lowercase": "to_uppercase", "to_uppercase": "to_lowercase",
		"startswith": "endswith", "endswith": "startswith", "HasPrefix": "HasSuffix", "HasSuffix": "HasPrefix", "startsWith": "endsWith", "endsWith": "startsWith", "starts_with": "ends_with", "ends_with": "starts_with",
	}
)

// planToken plans a fault at one token, if it is a condition, an operator, a known call or a literal.
func (p *planner) planToken(i int) {
	token := p.At(i)
	if token.Is("if", "elif") {
		p.planCondition(i)
		return
	}
	canChange := opposites[token.Text] != "" || operatorSwaps[token.Text] != "" || callSwaps[token.Text] != "" || token.IsLiteral()
	if !canChange || p.mayCrash(i) {
		return
	}
	before := p.At(i - 1)
	after := p.At(i + 1)
	// Spaces distinguish a comparison or a product from type arguments and pointers.
	isBinary := before.IsOperand() && (before.End < token.Start && token.End < after.Start || !token.Is("<", ">", "*", "/"))
	switch {
	case token.Kind == syntax.Word && opposites[token.Text] != "":
		p.swap(rankResult, i, opposites[token.Text])
	case opposites[token.Text] != "" && isBinary:
		p.swap(rankLogic, i, opposites[token.Text])
	case token.Is("&&", "||", "and", "or"):
		if isBinary && !guardWord().MatchString(p.lineAround(i).Key()) && !after.IsLiteral() && !after.Is("{", "[") {
			p.swap(rankLiteral, i, operatorSwaps[token.Text])
		}
	case operatorSwaps[token.Text] != "" && isBinary:
		p.planArithmetic(i)
	case callSwaps[token.Text] != "" && after.Is("(") && !before.Is("def", "fn", "func", "function") && !p.At(i-2).Is("Promise", "self", "this"):
		p.swap(rankResult, i, callSwaps[token.Text])
	case token.IsLiteral():
		p.planLiteral(i)
	}
}

// planArithmetic plans to swap an arithmetic operator. It takes care because
// a sum may join strings, and an unsigned difference may overflow.
func (p *planner) planArithmetic(i int) {
	token := p.At(i)
	before := p.At(i - 1)
	isSum := token.Is("+", "+=")
	hasString := slices.ContainsFunc(p.lineAround(i).Tokens(), func(t syntax.Token) bool { return t.Kind == syntax.String })
	if isSum && hasString || token.Is("*") && (hasString || before.Is("]")) {
		return
	}
	isNumeric := !isSum || before.Kind == syntax.Number || p.At(i+1).Kind == syntax.Number
	switch {
	case p.Language == syntax.Rust && isSum:
		p.swap(rankLiteral, i, strings.Replace(token.Text, "+", "*", 1))
	case isNumeric:
		p.swap(rankLogic, i, operatorSwaps[token.Text])
	case p.Language != syntax.Python:
		p.swap(rankLiteral, i, operatorSwaps[token.Text])
	}
}

// lineAround returns the tokens on the same line as the given one, up to 100 on each side.
func (p *planner) lineAround(i int) syntax.Span {
	line := p.Span(i, i+1)
	for p.At(line.From-1).Line == p.At(i).Line && i-line.From < 100 {
		line.From--
	}
	for p.At(line.To).Line == p.At(i).Line && line.To-i < 100 {
		line.To++
	}
	return line
}

// mayCrash reports whether a fault at the token would more likely crash or hang than change a result.
func (p *planner) mayCrash(i int) bool {
	line := p.lineAround(i)
	first := line.At(0)
	if first.Is("}") {
		first = line.At(1)
	}
	if first.Is("for", "while", "loop") || p.controlsLoop(line) {
		return true
	}
	for j := line.From; j < i; j++ {
		if p.At(j).Is("if", "elif") {
			condition, body := p.Condition(j)
			if condition.Contains(i) && p.isGuard(condition, body) {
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
		if isIndex || p.At(open).Is("(") && (isRecursive || fragileCall().MatchString(name.Text) || name.Is("if", "while", "for") && p.At(open).Line < p.At(i).Line) {
			return true
		}
	}
	return false
}

// controlsLoop reports whether a line assigns to a name that ends a loop or that is used as an index.
func (p *planner) controlsLoop(line syntax.Span) bool {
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

// planCondition plans to reverse the condition of the "if" at an index, or to make it never hold.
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
		p.add(rankResult, condition, never, fmt.Sprintf("`%s` never holds", abbreviate(text)))
	case !p.isGuard(condition, body) && condition.Find("==", "!=", "===", "!==", "<", ">", "<=", ">=") < 0:
		p.add(rankLogic, condition, reversed, fmt.Sprintf("`%s` reversed", abbreviate(text)))
	case p.isGuard(condition, body) && !body.Has("return", "break", "continue") && !p.At(body.To+1).Is("else", "elif") && !suppliesDefault().MatchString(condition.Key()):
		// The code after an optional step runs without it.
		p.add(rankEffect, condition, never, fmt.Sprintf("`%s` never holds", abbreviate(text)))
	}
}
