package extension

import (
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
	"github.com/lockstep/lockstep/workflows/feel/doubts"
	"github.com/lockstep/lockstep/workflows/xmldoc"
)

// maxDoubts ends the list for a model that is wrong throughout.
const maxDoubts = 50

// condition is a condition, with where it stands.
type condition struct {
	engine.Guard
	line  int
	names []string // those that it was compiled among
}

// condition compiles an expression that has to be true or false.
func (r *Reader) condition(at *xmldoc.Element, id, text string) *feel.Expression {
	expression := r.Expression(at, id, text)
	if expression != nil {
		r.Usage.conditions = append(r.Usage.conditions, condition{engine.Guard{ElementID: id, Text: Source(text), Expression: expression}, at.Line, r.names})
	}
	return expression
}

// Doubts warns of the conditions that cannot work, given what their variables are declared to be.
func (u Usage) Doubts(file string) (problems []engine.Problem) {
	shapes := u.shapes()
	declared := func(name string) (string, []string) { return shapes[name].Type, shapes[name].Values }
	for _, c := range u.conditions {
		for _, doubt := range doubts.Of(c.Text, c.names, declared) {
			if len(problems) == maxDoubts {
				return problems
			}
			problems = append(problems, engine.Problem{File: file, Line: c.line, Element: c.ElementID, Severity: engine.Warning,
				Code: CodeDoubtful, Message: fmt.Sprintf("In %.200q: %s", c.Text, doubt)})
		}
	}
	return problems
}

// shapes gives each variable the type and the values that hold whichever element set it.
func (u Usage) shapes() map[string]engine.Variable {
	shapes := map[string]engine.Variable{}
	for _, variable := range u.declared {
		shape, seen := shapes[variable.Name]
		switch {
		case !seen:
			shape = engine.Variable{Type: variable.Type, Values: slices.Clone(variable.Values)}
		case len(shape.Values) > 0 && len(variable.Values) > 0:
			shape.Values = append(shape.Values, variable.Values...)
		default:
			shape.Values = nil
		}
		if shape.Type != variable.Type {
			shape.Type = ""
		}
		shapes[variable.Name] = shape
	}
	for name, shape := range shapes {
		shapes[name] = engine.Variable{Type: shape.Type, Values: slices.Compact(slices.Sorted(slices.Values(shape.Values)))}
	}
	for _, name := range u.Sets {
		delete(shapes, name)
	}
	return shapes
}
