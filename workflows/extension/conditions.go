package extension

import (
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
	"github.com/lockstep/lockstep/workflows/feel/lint"
	"github.com/lockstep/lockstep/workflows/xmldoc"
)

// maxConditionWarnings bounds the warnings for a model in which most conditions are wrong.
const maxConditionWarnings = 50

// condition is a compiled condition and its place in the file.
type condition struct {
	engine.Guard
	line  int
	names []string // the variable names that it was compiled with
}

// readCondition compiles an expression that must be true or false, and keeps it for
// [Usage.CheckConditions].
func (r *Reader) readCondition(at *xmldoc.Element, id, text string) *feel.Expression {
	expression := r.Expression(at, id, text)
	if expression != nil {
		r.Usage.conditions = append(r.Usage.conditions, condition{
			Guard: engine.Guard{ElementID: id, Text: Source(text), Expression: expression},
			line:  at.Line,
			names: r.variableNames,
		})
	}
	return expression
}

// CheckConditions returns a warning for each condition that cannot work, given the declared types
// and values of its variables.
func (u Usage) CheckConditions(file string) (problems []engine.Problem) {
	shapes := u.variableTypes()
	declared := func(name string) (string, []string) { return shapes[name].Type, shapes[name].Values }
	for _, c := range u.conditions {
		for _, doubt := range lint.Condition(c.Text, c.names, declared) {
			if len(problems) == maxConditionWarnings {
				return problems
			}
			problems = append(problems, engine.Problem{File: file, Line: c.line, Element: c.ElementID, Severity: engine.Warning,
				Code: CodeDoubtful, Message: fmt.Sprintf("In %.200q: %s", c.Text, doubt)})
		}
	}
	return problems
}

// variableTypes returns the type and the possible values of each variable, merged over all the
// elements that declare it. What the declarations disagree on is left empty, and a variable that is
// also set without a declaration is left out.
func (u Usage) variableTypes() map[string]engine.Variable {
	types := map[string]engine.Variable{}
	for _, variable := range u.declared {
		merged, seen := types[variable.Name]
		switch {
		case !seen:
			merged = engine.Variable{Type: variable.Type, Values: slices.Clone(variable.Values)}
		case len(merged.Values) > 0 && len(variable.Values) > 0:
			merged.Values = append(merged.Values, variable.Values...)
		default:
			merged.Values = nil
		}
		if merged.Type != variable.Type {
			merged.Type = ""
		}
		types[variable.Name] = merged
	}
	for name, merged := range types {
		types[name] = engine.Variable{Type: merged.Type, Values: slices.Compact(slices.Sorted(slices.Values(merged.Values)))}
	}
	for _, name := range u.Sets {
		delete(types, name)
	}
	return types
}
