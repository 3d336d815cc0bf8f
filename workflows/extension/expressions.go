package extension

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
	"github.com/lockstep/lockstep/workflows/xmldoc"
)

// Usage records which variables a workflow reads and sets, for the checks that run after it is
// read.
type Usage struct {
	Reads []Read
	Sets  []string // variables that are set without being declared, and so are not protected

	declared   []engine.Variable // once for each element that sets it
	conditions []condition
}

// Read is one place that reads a variable. Type is set if the place implies one.
type Read struct {
	engine.Variable
	Element string
	Line    int
	// OfChange is true if the place reads an entry of [engine.Change], such as change.lines.
	OfChange bool
}

// Source returns the FEEL source of an expression. It trims white space and an optional leading
// "=", and translates a simple ${…} expression.
func Source(text string) string {
	text = strings.TrimSpace(text)
	if translated, ok := fromJUEL(text); ok {
		return translated
	}
	return strings.TrimSpace(strings.TrimPrefix(text, "="))
}

// Expression compiles FEEL. It returns nil for empty text, and for text that does not parse.
func (r *Reader) Expression(at *xmldoc.Element, id, text string) *feel.Expression {
	source := Source(text)
	if source == "" {
		return nil
	}
	expression, err := feel.Compile(source, r.variableNames...)
	if err != nil {
		reason := err.Error()
		if syntax, ok := errors.AsType[*feel.SyntaxError](err); ok {
			reason = fmt.Sprintf("%s at column %d", syntax.Message, syntax.Column)
		}
		r.Errorf(at, id, CodeExpression, "%.200q is not FEEL: %s.", source, reason)
		return nil
	}
	// A name that appears only inside a filter may be an entry of the list's items, not a variable.
	unfiltered, _, _ := strings.Cut(source, "[")
	for _, name := range expression.Variables() {
		if unfiltered == source || strings.Contains(unfiltered, name) {
			r.recordRead(name, source, id, at.Line)
		}
	}
	return expression
}

// ExpectType records the type that the expression just compiled must have, if it is a bare
// variable. values are examples of valid values.
func (r *Reader) ExpectType(expression *feel.Expression, kind string, values ...string) {
	// A loop's cardinality is compiled by Guard too, but must not be checked as a condition.
	if last := len(r.Usage.conditions) - 1; last >= 0 && r.Usage.conditions[last].Expression == expression && kind != "boolean" {
		r.Usage.conditions = r.Usage.conditions[:last]
	}
	if expression == nil || len(r.Usage.Reads) == 0 {
		return
	}
	if last := &r.Usage.Reads[len(r.Usage.Reads)-1]; last.Name == expression.Canonical() {
		last.Type = kind
		last.Values = values
	}
}

// Guard compiles the expression that an element holds, such as a flow's condition. In a plain
// drawing, text that is not FEEL is returned as prose, with a warning that ends in consequence.
func (r *Reader) Guard(at *xmldoc.Element, id, consequence string) (guard *engine.Guard, prose string) {
	text := strings.TrimSpace(at.Text())
	if Source(text) == "" {
		return nil, ""
	}
	if r.IsPlainDrawing && !strings.HasPrefix(text, "=") && !r.IsExpression(at.Attr("language"), text) {
		r.Warnf(at, id, CodeProse, "%.100q cannot be run as FEEL, so %s.", OneLine(text), consequence)
		return nil, OneLine(text)
	}
	if expression := r.readCondition(at, id, text); expression != nil {
		return &engine.Guard{ElementID: id, Text: Source(text), Expression: expression}, ""
	}
	return nil, ""
}

// IsExpression reports whether text is FEEL or a simple ${…} expression, rather than prose or
// another language. Parsing alone cannot decide that, because a FEEL name may hold spaces: "Order
// is large" parses as a variable.
func (r *Reader) IsExpression(language, text string) bool {
	source := Source(text)
	expression, err := feel.Compile(source, r.variableNames...)
	language = strings.ToLower(language)
	_, isJUEL := fromJUEL(text)
	switch {
	case err != nil:
		return false
	case isJUEL || strings.Contains(language, "feel"):
		return true
	case language != "":
		return false
	}
	canonical := expression.Canonical()
	compares := strings.ContainsAny(source, "=<>")
	return !slices.ContainsFunc(expression.Variables(), func(name string) bool {
		_, after, _ := strings.Cut(canonical, name)
		after = strings.TrimLeftFunc(after, func(c rune) bool { return c == '.' || unicode.IsLetter(c) })
		isWord := name == canonical && (unicode.IsUpper([]rune(name)[0]) || slices.Contains([]string{"yes", "no", "otherwise", "default"}, name))
		callsUnknownFunction := strings.HasPrefix(after, "(")
		looksLikeProse := !r.dataObjects[name] && !compares && (isWord || strings.Contains(name, " "))
		return callsUnknownFunction || looksLikeProse
	})
}
