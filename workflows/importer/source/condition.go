package source

import (
	"regexp"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/yamltree"
)

// The operators that are not comparisons.
const (
	And    = "&&"
	Or     = "||"
	Not    = "!"
	Truthy = "truthy"
)

var comparisons = []string{"==", "!=", "<", "<=", ">", ">="}

// Condition is a `when` or a structured condition. It has Parts, or else a Path.
type Condition struct {
	Operator string
	Parts    []*Condition
	Path     string
	// Value is what a comparison has on its right, written as in an expression.
	Value string
}

// All joins conditions with &&. It ignores those that are nil.
func All(conditions ...*Condition) *Condition { return join(And, conditions) }

// join combines the conditions that are not nil, and flattens those that have the same operator.
func join(operator string, conditions []*Condition) *Condition {
	joined := &Condition{Operator: operator}
	for _, c := range conditions {
		if c != nil && c.Operator == operator {
			joined.Parts = append(joined.Parts, c.Parts...)
		} else if c != nil {
			joined.Parts = append(joined.Parts, c)
		}
	}
	switch len(joined.Parts) {
	case 0:
		return nil
	case 1:
		return joined.Parts[0]
	}
	return joined
}

// Negated returns the opposite condition, or nil for nil.
func (c *Condition) Negated() *Condition {
	if c == nil {
		return nil
	}
	if opposite := map[string]string{"==": "!=", "!=": "=="}[c.Operator]; opposite != "" {
		return &Condition{Operator: opposite, Path: c.Path, Value: c.Value}
	}
	if c.Operator == Not {
		return c.Parts[0]
	}
	return &Condition{Operator: Not, Parts: []*Condition{c}}
}

// Tests lists the parts of a condition that read a variable.
func (c *Condition) Tests() (tests []*Condition) {
	if c == nil {
		return nil
	}
	if c.Path != "" {
		return []*Condition{c}
	}
	for _, part := range c.Parts {
		tests = append(tests, part.Tests()...)
	}
	return tests
}

// Reads lists the variables that a condition reads.
func (c *Condition) Reads() (names []string) {
	for _, test := range c.Tests() {
		names = append(names, Root(test.Path))
	}
	return names
}

// Root returns the variable that a dotted path starts at.
func Root(path string) string {
	root, _, _ := strings.Cut(path, ".")
	return root
}

var (
	number   = regexp.MustCompile(`^-?\d+(\.\d+)?$`)
	dotted   = regexp.MustCompile(`^[\pL_][\pL\d_-]*(\.[\pL\d_]+)*$`)
	whenWord = regexp.MustCompile(`(?s)"(\\.|[^"\\])*"|'(\\.|[^'\\])*'|&&|\|\||[=!]==?|[<>]=?|\[\s*\]|-?[\pL\d_][\pL\d_.-]*|\S`)
	escaped  = regexp.MustCompile(`(?s)\\(.)`)
)

// IsPath reports whether text is a variable's name, or a dotted path into one.
func IsPath(text string) bool { return dotted.MatchString(text) }

// IsNumber reports whether text is a decimal number.
func IsNumber(text string) bool { return number.MatchString(text) }

// Literal writes a scalar as in an expression. Text is in single quotes, and nothing else is.
func Literal(value *yamltree.Node) string {
	switch lower := strings.ToLower(value.Text); {
	case value.Kind != yamltree.Scalar:
		return "null"
	case value.Plain && (lower == "true" || lower == "false" || lower == "null" || number.MatchString(lower)):
		return lower
	}
	return "'" + strings.NewReplacer(`\`, `\\`, `'`, `\'`, "\n", `\n`).Replace(value.Text) + "'"
}

// condition reads the condition under a key, or returns nil if the key is absent.
func (r *reader) condition(owner *fields, key string) *Condition {
	if value := owner.get(key); value != nil {
		return r.parseCondition(owner.File, value)
	}
	return nil
}

// parseCondition reads a condition that is an expression, or a mapping with a type.
func (r *reader) parseCondition(file string, value *yamltree.Node) *Condition {
	if c, ok := ParseWhen(value.Text); ok {
		return c
	}
	f := r.open(file, value, "a condition")
	defer f.close()
	switch kind := f.require("type"); kind {
	case "and", "or":
		var parts []*Condition
		for _, item := range f.list("conditions") {
			parts = append(parts, r.parseCondition(file, item))
		}
		if len(parts) == 0 {
			f.require("conditions")
		}
		return join(map[string]string{"and": And, "or": Or}[kind], parts)
	case "not":
		if f.get("condition") == nil {
			f.require("condition")
		}
		return r.condition(f, "condition").Negated()
	case "simple":
		return r.comparison(f)
	case "":
	default:
		r.AddError(f.Place, "The type of a condition is simple, and, or or not, not %.60q.", kind)
	}
	return nil
}

// comparison reads a condition of the type simple.
func (r *reader) comparison(f *fields) *Condition {
	c := &Condition{Operator: f.require("operator"), Path: f.require("variable"), Value: "null"}
	value := f.find("value")
	switch {
	case c.Operator == "" || c.Path == "":
	case !IsPath(c.Path):
		r.AddError(f.text("variable").Place, "%.60q is not a variable's name or a path into one.", c.Path)
	case c.Operator == "exists":
		c.Operator = "!="
	case c.Operator == "notExists":
		c.Operator = "=="
	case !slices.Contains(comparisons, c.Operator):
		r.AddError(f.text("operator").Place, "The operator is exists, notExists or one of %s, not %.60q.", strings.Join(comparisons, " "), c.Operator)
	case value != nil && value.Kind == yamltree.List && len(value.Items) == 0:
		c.Value = "[]"
	case value != nil:
		f.textOf(value)
		c.Value = Literal(value)
	}
	return c
}

// ParseWhen reads the expression of a `when`. In it ! negates a whole comparison, and a bare word on the right is text.
func ParseWhen(text string) (*Condition, bool) {
	const maxWords = 1000
	p := &whenParser{words: whenWord.FindAllString(text, maxWords+1)}
	if len(p.words) > maxWords {
		return nil, false
	}
	c := p.chain(Or)
	return c, !p.failed && len(p.words) == 0
}

// whenParser is a recursive descent parser over the tokens of a `when`.
type whenParser struct {
	words  []string
	failed bool
}

func (p *whenParser) next() string {
	if len(p.words) == 0 {
		p.failed = true
		return ""
	}
	word := p.words[0]
	p.words = p.words[1:]
	return word
}

// accept consumes and returns the next token if it is one of words, and otherwise returns "".
func (p *whenParser) accept(words ...string) string {
	if len(p.words) > 0 && slices.Contains(words, p.words[0]) {
		return p.next()
	}
	return ""
}

// chain parses operands that are joined by the operator, which is And or Or.
func (p *whenParser) chain(operator string) *Condition {
	var parts []*Condition
	for more := true; more; more = p.accept(operator) != "" {
		if operator == Or {
			parts = append(parts, p.chain(And))
		} else {
			parts = append(parts, p.operand())
		}
	}
	return join(operator, parts)
}

// operand parses a negation, a condition in parentheses, a constant or a comparison.
func (p *whenParser) operand() *Condition {
	switch word := p.next(); {
	case word == Not:
		return p.operand().Negated()
	case word == "(":
		c := p.chain(Or)
		if p.accept(")") == "" {
			p.failed = true
		}
		return c
	case word == "true" || word == "false":
		return &Condition{Operator: word}
	case IsPath(word):
		operator := p.accept(append([]string{"===", "!=="}, comparisons...)...)
		if operator == "" {
			return &Condition{Operator: Truthy, Path: word}
		}
		return &Condition{Operator: operator[:min(len(operator), 2)], Path: word, Value: p.value()}
	}
	p.failed = true
	return nil
}

// value parses the right side of a comparison, and returns it as a literal.
func (p *whenParser) value() string {
	switch word := p.next(); {
	case len(word) > 1 && word[0] == '[':
		return "[]"
	case len(word) > 1 && (word[0] == '"' || word[0] == '\''):
		return Literal(&yamltree.Node{Kind: yamltree.Scalar, Text: escaped.ReplaceAllString(word[1:len(word)-1], "$1")})
	case IsPath(word) || number.MatchString(word):
		return Literal(&yamltree.Node{Kind: yamltree.Scalar, Plain: true, Text: word})
	}
	p.failed = true
	return ""
}
