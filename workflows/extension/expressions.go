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

// Usage is which variables a workflow reads, and which it sets without protecting them.
type Usage struct {
	Reads []Read
	Sets  []string

	declared   []engine.Variable // once for each element that sets it
	conditions []condition
}

// Read is one place that reads a variable. The variable has a type where the place shows it.
type Read struct {
	engine.Variable
	Element string
	Line    int
	// OfChange tells that the place reads an entry of [engine.Change], such as change.lines.
	OfChange bool
}

// Source is an expression's FEEL: without the space around it and its optional
// leading "=", or translated from a simple ${…}.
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
	expression, err := feel.Compile(source, r.names...)
	if err != nil {
		reason := err.Error()
		if syntax, ok := errors.AsType[*feel.SyntaxError](err); ok {
			reason = fmt.Sprintf("%s at column %d", syntax.Message, syntax.Column)
		}
		r.Errorf(at, id, CodeExpression, "%.200q is not FEEL: %s.", source, reason)
		return nil
	}
	// A name in a filter may be an entry of the items.
	unfiltered, _, _ := strings.Cut(source, "[")
	for _, name := range expression.Variables() {
		if unfiltered == source || strings.Contains(unfiltered, name) {
			r.noteRead(name, source, id, at.Line)
		}
	}
	return expression
}

// Expect notes the type that an expression needs, if it is a bare variable, and any values that would do.
func (r *Reader) Expect(expression *feel.Expression, kind string, values ...string) {
	// A number of instances is read as a guard too, but is no condition.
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

// Guard compiles the expression that an element holds, such as a flow's condition. In a plain drawing,
// text that cannot be run is no error: it comes back as prose, with a warning that ends in the consequence.
func (r *Reader) Guard(at *xmldoc.Element, id, consequence string) (guard *engine.Guard, prose string) {
	text := strings.TrimSpace(at.Text())
	if Source(text) == "" {
		return nil, ""
	}
	if r.Plain && !strings.HasPrefix(text, "=") && !r.Runnable(at.Attr("language"), text) {
		r.Warnf(at, id, CodeProse, "%.100q cannot be run as FEEL, so %s.", Title(text), consequence)
		return nil, Title(text)
	}
	if expression := r.condition(at, id, text); expression != nil {
		return &engine.Guard{ElementID: id, Text: Source(text), Expression: expression}, ""
	}
	return nil, ""
}

// Runnable tells FEEL and simple ${…} from another language, and from prose. Much prose
// parses, since a FEEL name may hold spaces: "Order is large" would be a variable.
func (r *Reader) Runnable(language, text string) bool {
	source := Source(text)
	expression, err := feel.Compile(source, r.names...)
	language = strings.ToLower(language)
	switch _, isJUEL := fromJUEL(text); {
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
		return strings.HasPrefix(after, "(") || !r.data[name] && !compares && (isWord || strings.Contains(name, " "))
	})
}
