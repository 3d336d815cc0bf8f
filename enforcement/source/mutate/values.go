package mutate

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/enforcement/source/syntax"
	"github.com/lockstep/lockstep/internal/lazyregexp"
)

// planLiteral plans to add 1 to a number, or a letter to a string.
func (p *planner) planLiteral(i int) {
	token := p.At(i)
	before := p.At(i - 1)
	after := p.At(i + 1)
	if token.Kind == syntax.Number {
		number, err := strconv.ParseFloat(token.Text, 64)
		if err != nil || before.Is(".") || number > 1e15 || len(token.Text) > 1 && token.Text[0] == '0' && token.Text[1] != '.' {
			return
		}
		_, fraction, _ := strings.Cut(token.Text, ".")
		rank := rankLiteral
		if before.Is("<", ">", "<=", ">=") {
			rank = rankBoundary
		}
		p.swap(rank, i, strconv.FormatFloat(number+1, 'f', len(fraction), 64))
		return
	}
	quote := token.Text[len(token.Text)-1]
	isCharacter := quote == '\'' && p.Language != syntax.Python && p.Language != syntax.JavaScript
	isKey := after.Is(":") && before.Is("{", ",")
	isType := before.Is(":", "->") && p.Language == syntax.Python && !p.At(token.Parent).Is("{") || before.Is("|", "<", "extern") || after.Is("|")
	isTag := p.Language == syntax.Go && quote == '`' && before.IsOperand()
	if isCharacter || isKey || isType || isTag || token.Text[0] == '/' || quote == '#' || token.Value() == "use strict" {
		return
	}
	end := len(token.Text) - 1
	if len(token.Text) >= 6 && strings.HasSuffix(token.Text, strings.Repeat(string(quote), 3)) {
		end -= 2
	}
	p.swap(rankLiteral, i, token.Text[:end]+"X"+token.Text[end:])
}

// planStatements plans wrong results and dropped effects for a function's own statements.
func (p *planner) planStatements(function syntax.Function) {
	if !p.hasNewLine(function.Body) {
		return
	}
	function.Body.Walk(func(statement syntax.Span) bool {
		owner, _ := p.Enclosing(statement.From)
		if owner.Start != function.Start || p.skipped[statement.From] || !p.hasNewLine(statement) {
			return false
		}
		ended := statement.Last().Is(";")
		if ended {
			statement.To--
		}
		isTail := p.Language == syntax.Rust && !ended && statement.To == function.Body.To
		switch {
		case statement.At(0).Is("return"):
			p.planResult(function, statement.Skip(1))
		case isTail:
			p.planResult(function, statement)
		case p.isDroppable(statement, ended):
			p.planDrop(statement)
		}
		// The braces of a value hold fields, which are not statements.
		return statement.At(0).Is("if", "for", "while", "switch", "try", "with", "match", "loop", "select", "async", "case")
	})
}

func (p *planner) hasNewLine(span syntax.Span) bool {
	return slices.ContainsFunc(span.Tokens(), func(t syntax.Token) bool { return p.NewLines[t.Line] && t.Start < t.End })
}

// These wrappers alter a value of any common type without changing its type.
const (
	pythonWrongValue = `(lambda v: (not v) if isinstance(v, bool) else v + 1 if isinstance(v, (int, float)) else v + "X" if isinstance(v, str) else v + b"X" if isinstance(v, bytes) ` +
		`else v[:-1] if isinstance(v, list) and v else dict(list(v.items())[1:]) if isinstance(v, dict) and v else (None,) * len(v) if isinstance(v, tuple) else None)(%s)`
	scriptWrongValue = `((v%s) => typeof v === "boolean" ? !v : typeof v === "number" ? v + 1 : typeof v === "string" ? v + "X" : Array.isArray(v) && v.length ? v.slice(1) : v instanceof Promise ? v.then(() => ({})) : v ? {} : "X")(%s)`
)

var (
	numberType = lazyregexp.New(`^(u?int\d*|float\d+|byte|rune|time \. Duration|long|double|float|Int|Long|Double)$`)
	rustNumber = lazyregexp.New(`^[iu](\d+|size)$`)
)

// planResult plans to return a wrong value of the right type.
func (p *planner) planResult(function syntax.Function, value syntax.Span) {
	if value.Len() == 0 || value.Len() == 1 && (value.At(0).Kind != syntax.Word || value.Has("true", "false", "True", "False", "nil", "None", "null", "undefined", "self", "this", "NotImplemented")) {
		return
	}
	text := value.Text()
	result := function.Result.Key()
	rank := rankResult
	var wrong string
	switch {
	case p.Language == syntax.Go:
		p.planGoResult(function, value)
	case p.Language == syntax.Python:
		if !slices.Contains([]string{"__iter__", "__enter__", "__new__", "__aenter__"}, function.Name) && !p.namesFunction(value) {
			wrong = fmt.Sprintf(pythonWrongValue, "("+text+")")
		}
	case p.Language == syntax.JavaScript:
		annotation := ""
		if strings.Contains(p.Path[strings.LastIndexByte(p.Path, '.'):], "ts") {
			annotation = ": any"
		}
		if !p.namesFunction(value) && !value.At(0).Is("<") && !value.At(1).Is("<") {
			wrong = fmt.Sprintf(scriptWrongValue, annotation, text)
		}
	case slices.Contains([]string{"bool", "boolean", "Boolean"}, result):
		wrong = "!(" + text + ")"
	case p.Language == syntax.Rust:
		wrong = rustWrongValue(function.Result, text)
		if strings.Contains(result, "Result") {
			rank = rankEffect
		}
	case result == "String":
		wrong = "(" + text + `) + "X"`
	case numberType().MatchString(result):
		wrong = "(" + text + ") + 1"
	}
	if wrong != "" {
		p.add(rank, value, wrong, fmt.Sprintf("a wrong result in place of `%s`", abbreviate(text)))
	}
}

// namesFunction reports whether a value is a function, which its caller would crash without.
func (p *planner) namesFunction(value syntax.Span) bool {
	return value.Find("=>", "function", "lambda") >= 0 || value.Len() == 1 && slices.ContainsFunc(p.Functions(), func(f syntax.Function) bool { return f.Name == value.At(0).Text })
}

// rustWrongValue returns an expression of the result's type that differs from text, or "" for an
// unknown type.
func rustWrongValue(result syntax.Span, text string) string {
	key := result.Key()
	switch {
	case rustNumber().MatchString(key):
		return "(" + text + ") ^ 1"
	case key == "f32" || key == "f64":
		return "(" + text + ") + 1.0"
	case key == "String":
		return "{ let wrong: String = " + text + `; wrong + "X" }`
	case result.At(0).Is("&") && result.Last().Is("str"):
		return "{ let _: &str = " + text + `; "X" }`
	case result.At(0).Is("Option") && result.Has("bool") && result.Len() == 4:
		return "Option::map(" + text + ", |v: bool| !v)"
	case result.At(0).Is("Option"):
		return "Option::filter(" + text + ", |_| false)"
	case result.At(0).Is("Result") && !result.At(2).Is("(") && !strings.HasPrefix(text, "Err"):
		return "{ let wrong: " + result.Text() + " = " + text + "; wrong.map(|_| Default::default()) }"
	case result.At(0).Is("Vec", "HashMap", "BTreeMap", "HashSet", "BTreeSet", "Cow", "Self", "("):
		return "{ let _: " + result.Text() + " = " + text + "; Default::default() }"
	}
	return ""
}

// goResultTypes returns the type of each result of a Go function.
func goResultTypes(result syntax.Span) []string {
	if !result.At(0).Is("(") {
		return []string{result.Text()}
	}
	parts := result.Source.Inside(result.From).Split(",")
	isNamed := func(part syntax.Span) bool {
		return part.Len() > 1 && part.At(0).Kind == syntax.Word && part.At(0).End < part.At(1).Start && !part.At(0).Is("chan", "func")
	}
	types := make([]string, len(parts))
	for n, part := range slices.Backward(parts) {
		switch {
		case isNamed(part):
			types[n] = part.Skip(1).Text()
		case n+1 < len(parts) && slices.ContainsFunc(parts, isNamed):
			types[n] = types[n+1]
		default:
			types[n] = part.Text()
		}
	}
	return types
}

// planGoResult passes the results through a function that alters one of them, so that every variable
// stays in use.
func (p *planner) planGoResult(function syntax.Function, value syntax.Span) {
	types := goResultTypes(function.Result)
	values := value.Split(",")
	if function.Result.Len() == 0 || len(types) == 0 || len(values) == 0 {
		return
	}
	altered := 0
	last := len(types) - 1
	if types[last] == "error" && len(values) == len(types) && !values[last].Has("nil") && (last == 0 || values[0].Len() <= 3 && (values[0].At(0).Kind != syntax.Word || values[0].Has("nil", "false", "{"))) {
		altered = last
	}
	name := "v" + strconv.Itoa(altered)
	kind := types[altered]
	rank := rankResult
	var change string
	switch {
	case kind == "bool":
		change = name + " = !" + name
	case kind == "string":
		change = name + ` += "X"`
	case numberType().MatchString(strings.ReplaceAll(kind, ".", " . ")):
		change = name + "++"
	case kind == "error" && values[len(values)-1].Len() == 1 && values[len(values)-1].Has("err"):
		// Few tests reach the line that passes an error on.
		change = name + " = nil"
		rank = rankBoundary
	case kind == "error":
		change = name + " = nil"
	case strings.HasPrefix(kind, "*"):
		change = name + " = new(" + kind[1:] + ")"
		rank = rankEffect
	case strings.HasPrefix(kind, "map["):
		change = name + " = " + kind + "{}"
	case strings.HasPrefix(kind, "func") || strings.Contains(kind, "chan "):
		return
	case strings.HasPrefix(kind, "[]"):
		change = name + " = make(" + kind + ", len(" + name + "))"
	default:
		change = "var zero " + kind + "; " + name + " = zero"
		rank = rankEffect
	}
	var parameters, names []string
	for n, kind := range types {
		names = append(names, "v"+strconv.Itoa(n))
		parameters = append(parameters, names[n]+" "+kind)
	}
	wrong := fmt.Sprintf("func(%s) (%s) { %s; return %s }(%s)", strings.Join(parameters, ", "), strings.Join(types, ", "), change, strings.Join(names, ", "), value.Text())
	p.add(rank, value, wrong, fmt.Sprintf("a wrong result in place of `%s`", abbreviate(value.Text())))
}

var essentialCall = lazyregexp.New(`(?i)lock|wait|done|close|init|super|cancel|release|acquire|notify|signal|start|next|advance|resolve|reject|callback|\bcb\b|send|print|pop|grow|reserve`)

// isDroppable reports whether a statement only has an effect that the code after it can run without.
func (p *planner) isDroppable(statement syntax.Span, ended bool) bool {
	first := statement.At(0)
	if first.Kind != syntax.Word || statement.Len() < 3 || statement.At(1).Kind == syntax.Word || statement.Find(":=", ":") >= 0 || p.Language == syntax.Rust && !ended {
		return false
	}
	if first.Is("if", "for", "while", "switch", "match", "let", "const", "var", "with", "try", "case", "else", "go", "yield", "await", "del", "do") || p.controlsLoop(statement) {
		return false
	}
	assign := statement.Find("=", "+=", "-=", "|=")
	if assign < 0 {
		return statement.Last().Is(")") && !essentialCall().MatchString(p.Span(statement.From, statement.Last().Pair).Key())
	}
	// An assignment that builds on the old value cannot be the first one.
	target := p.Span(statement.From, assign)
	value := p.Span(assign+1, statement.To)
	setsField := p.Language != syntax.Python && p.Language != syntax.JavaScript && target.Has(".") && !value.Has("make", "new", "&", "{")
	return !p.At(assign).Is("=") || strings.Contains(" "+value.Key()+" ", " "+target.Key()+" ") || target.Last().Is("]") || setsField
}

// planDrop plans to leave a statement out.
func (p *planner) planDrop(statement syntax.Span) {
	text := statement.Text()
	dropped := "if (false) { " + text + "; }"
	switch p.Language {
	case syntax.Python:
		dropped = "pass"
	case syntax.Go, syntax.Rust:
		dropped = "if false { " + text + "; }"
	}
	p.add(rankLiteral, statement, dropped, fmt.Sprintf("`%s` left out", abbreviate(text)))
}
