package enforcement

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/suggest"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
)

// Limits on what an agent may set.
const (
	maxVariableBytes = 256 << 10
	maxNameBytes     = 200
	maxVariables     = 1000 // in one session, not counting those that its workflow declares
	// MaxNesting limits how deeply lists and contexts may nest in an argument.
	MaxNesting = 32
)

// TooDeep reports whether a value nests deeper than [MaxNesting].
func TooDeep(value feel.Value) bool { return deeperThan(value, MaxNesting) }

func deeperThan(value feel.Value, levels int) bool {
	if kind := value.Kind(); kind != feel.KindList && kind != feel.KindContext {
		return false
	}
	deeper := levels == 0
	for _, item := range value.Items() {
		deeper = deeper || deeperThan(item, levels-1)
	}
	for _, entry := range value.Entries() {
		deeper = deeper || deeperThan(entry.Value, levels-1)
	}
	return deeper
}

// DecodeQuotedJSON decodes each variable that is declared as a list or a context but was sent as a
// string of JSON, as models often do. Any other string is left alone, and fails the type check later.
func DecodeQuotedJSON(declared []engine.Variable, variables engine.Attrs) engine.Attrs {
	for _, variable := range declared {
		if variable.Type != feel.KindList.String() && variable.Type != feel.KindContext.String() {
			continue
		}
		text, isString := variables.Get(variable.Name).AsString()
		if !isString {
			continue
		}
		value, err := feel.FromJSON([]byte(text))
		if err != nil || value.Kind().String() != variable.Type || TooDeep(value) {
			continue
		}
		i := slices.IndexFunc(variables, func(entry feel.Entry) bool { return entry.Name == variable.Name })
		variables = slices.Clone(variables)
		variables[i].Value = value
	}
	return variables
}

// CheckInputs checks the variables that a session is started with.
func CheckInputs(definition *engine.Definition, variables engine.Attrs) error {
	if err := checkLimits(variables, 0); err != nil {
		return err
	}
	for _, variable := range variables {
		if !declares(definition.Inputs, variable.Name) {
			if err := checkWritable(definition, variable.Name); err != nil {
				return err
			}
		}
	}
	if problems := describeMismatches(definition.Inputs, variables); problems != "" {
		return InvalidArgument.Refuse("The inputs of %s do not fit: %s. Call start_session again, with them in variables.", definition.ID, problems)
	}
	return nil
}

// CheckOutputs checks the variables that an activity is completed with.
func (s *Session) CheckOutputs(activity *engine.Activity, variables engine.Attrs) error {
	if len(activity.Outputs) == 0 {
		return s.CheckUndeclared(variables)
	}
	if err := checkLimits(variables, 0); err != nil {
		return err
	}
	var names, undeclared []string
	for _, output := range activity.Outputs {
		names = append(names, output.Name)
	}
	for _, variable := range variables {
		if !slices.Contains(names, variable.Name) {
			if err := checkWritable(s.Workflow.Definition, variable.Name); err != nil {
				return err
			}
			undeclared = append(undeclared, quote(variable.Name))
		}
	}
	if len(undeclared) > 0 {
		return OutputInvalid.Refuse("%s does not declare %s. Call again with only its outputs: %s.", activity.ID, suggest.List(undeclared), suggest.List(names))
	}
	if problems := describeMismatches(activity.Outputs, variables); problems != "" {
		return OutputInvalid.Refuse("The outputs of %s do not fit: %s. Fix them, and call again with the same handle.", activity.ID, problems)
	}
	return nil
}

// CheckUndeclared checks variables that nothing declares. The agent may set any name that no element of the
// workflow sets.
func (s *Session) CheckUndeclared(variables engine.Attrs) error {
	if len(variables) == 0 {
		return nil
	}
	current := s.State.Variables()
	others := len(current.Entries()) - len(s.Workflow.Owners)
	for _, variable := range variables {
		if err := checkWritable(s.Workflow.Definition, variable.Name); err != nil {
			return err
		}
		if _, replaces := current.Get(variable.Name); replaces {
			others--
		}
	}
	return checkLimits(variables, others)
}

// CheckFailure checks that a boundary catches the error that an activity is ended with.
func CheckFailure(wait *engine.Wait, failure engine.Failure) error {
	switch {
	case len(wait.Catches) == 0:
		return InvalidArgument.Refuse("%s has no error boundary, so it cannot end with an error. Finish it, ask the person with yield_checkpoint, or give up with end_session.", wait.ElementID)
	case !slices.Contains(wait.Catches, engine.AnyError) && !slices.Contains(wait.Catches, failure.Code):
		return InvalidArgument.Refuse("No error boundary of %s catches %s. Use one of: %s.", wait.ElementID, quote(failure.Code), suggest.List(wait.Catches))
	}
	return nil
}

func declares(variables []engine.Variable, name string) bool {
	return slices.ContainsFunc(variables, func(v engine.Variable) bool { return v.Name == name })
}

// checkWritable refuses a variable that Lockstep or an element of the workflow sets.
func checkWritable(definition *engine.Definition, name string) error {
	owner, owned := definition.Owners[name]
	if name == engine.NotesFolder {
		owner = "Lockstep"
		owned = true
	}
	if owned {
		return VariableProtected.Refuse("The variable %s is set by %s, not here. Call again without it.", name, owner)
	}
	return nil
}

// checkLimits checks the number, names and sizes of variables. The argument others counts those that
// the session holds besides.
func checkLimits(variables engine.Attrs, others int) error {
	if others+len(variables) > maxVariables {
		return LimitExceeded.Refuse("A session holds at most %d variables. Put related values in one list or context.", maxVariables)
	}
	for _, variable := range variables {
		if variable.Name == "" || len(variable.Name) > maxNameBytes {
			return InvalidArgument.Refuse("A variable's name has 1 to %d bytes, and %s has %d. Rename it.", maxNameBytes, quote(variable.Name), len(variable.Name))
		}
		if size := len(variable.Value.AppendRecord(nil, false)); size > maxVariableBytes {
			return LimitExceeded.Refuse("The variable %s has %d bytes as JSON, and the limit is %d. Put it in a file in the notes folder, and pass the path.",
				variable.Name, size, maxVariableBytes)
		}
	}
	return nil
}

// describeMismatches lists every way in which the values break their declarations, so that one retry
// can fix them all. It returns "" if there is none.
func describeMismatches(declared []engine.Variable, variables engine.Attrs) string {
	var problems []string
	for _, variable := range declared {
		value := variables.Get(variable.Name)
		switch kind := value.Kind(); {
		case kind == feel.KindNull:
			if variable.Required && variable.Default == nil {
				problems = append(problems, variable.Name+" is missing"+describeVariable(variable))
			}
		case variable.Type != "" && variable.Type != kind.String():
			problems = append(problems, fmt.Sprintf("%s must be a %s, not a %s", variable.Name, variable.Type, kind))
		case len(variable.Values) > 0:
			items := []feel.Value{value}
			if kind == feel.KindList {
				items = value.Items()
			}
			if i := slices.IndexFunc(items, func(item feel.Value) bool { return !isAllowed(variable.Values, item) }); i >= 0 {
				problems = append(problems, fmt.Sprintf("%s must be one of %s, not %s", variable.Name, suggest.List(variable.Values), quote(items[i].Text())))
			}
		}
	}
	return strings.Join(problems, "; ")
}

func isAllowed(values []string, item feel.Value) bool {
	return slices.ContainsFunc(values, func(text string) bool {
		if item.Kind() == feel.KindNumber {
			number, _ := feel.FromJSON([]byte(text))
			return number.Equal(item)
		}
		return text == item.Text()
	})
}

// describeVariable returns a variable's type and description in brackets, or "" if it has neither.
func describeVariable(variable engine.Variable) string {
	text := strings.TrimSuffix(variable.Description, ".")
	if variable.Type != "" {
		text = strings.TrimSuffix(variable.Type+": "+text, ": ")
	}
	if text == "" {
		return ""
	}
	return " (" + text + ")"
}
