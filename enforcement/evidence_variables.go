package enforcement

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/near"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
)

// Limits on what an agent may set.
const (
	maxVariableBytes = 256 << 10
	maxNameBytes     = 200
	maxVariables     = 1000 // in a session, beside those that its workflow declares
	// MaxNesting bounds the lists and contexts inside each other in an argument.
	MaxNesting = 32
)

// TooDeep tells whether a value nests deeper than [MaxNesting].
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

// Unquote reads each variable that is declared a list or a context, and was given as a string
// that holds one in JSON, as models often send it. Any other string stays, and so does not fit.
func Unquote(declared []engine.Variable, given engine.Attrs) engine.Attrs {
	for _, variable := range declared {
		if variable.Type != feel.KindList.String() && variable.Type != feel.KindContext.String() {
			continue
		}
		text, quoted := given.Get(variable.Name).AsString()
		if !quoted {
			continue
		}
		if value, err := feel.FromJSON([]byte(text)); err == nil && value.Kind().String() == variable.Type && !TooDeep(value) {
			given = slices.Clone(given)
			given[slices.IndexFunc(given, func(entry feel.Entry) bool { return entry.Name == variable.Name })].Value = value
		}
	}
	return given
}

// CheckInputs checks the variables that a session is started with.
func CheckInputs(definition *engine.Definition, given engine.Attrs) error {
	if err := withinLimits(given, 0); err != nil {
		return err
	}
	for _, variable := range given {
		if !declares(definition.Inputs, variable.Name) {
			if err := protected(definition, variable.Name); err != nil {
				return err
			}
		}
	}
	if faults := misfits(definition.Inputs, given); faults != "" {
		return InvalidArgument.Refuse("The inputs of %s do not fit: %s. Call start_session again, with them in variables.", definition.ID, faults)
	}
	return nil
}

// CheckOutputs checks the variables that an activity is completed with.
func (c *Case) CheckOutputs(activity *engine.Activity, given engine.Attrs) error {
	if len(activity.Outputs) == 0 {
		return c.CheckFree(given)
	}
	if err := withinLimits(given, 0); err != nil {
		return err
	}
	var names, undeclared []string
	for _, output := range activity.Outputs {
		names = append(names, output.Name)
	}
	for _, variable := range given {
		if !slices.Contains(names, variable.Name) {
			if err := protected(c.Workflow.Definition, variable.Name); err != nil {
				return err
			}
			undeclared = append(undeclared, quote(variable.Name))
		}
	}
	if len(undeclared) > 0 {
		return OutputInvalid.Refuse("%s does not declare %s. Call again with only its outputs: %s.", activity.ID, near.List(undeclared), near.List(names))
	}
	if faults := misfits(activity.Outputs, given); faults != "" {
		return OutputInvalid.Refuse("The outputs of %s do not fit: %s. Mend them, and call again with the same handle.", activity.ID, faults)
	}
	return nil
}

// CheckFree checks variables that nothing declares: any may be set that is no one else's.
func (c *Case) CheckFree(given engine.Attrs) error {
	if len(given) == 0 {
		return nil
	}
	held := c.State.Variables()
	count := len(held.Entries()) - len(c.Workflow.Owners)
	for _, variable := range given {
		if err := protected(c.Workflow.Definition, variable.Name); err != nil {
			return err
		}
		if _, replaces := held.Get(variable.Name); replaces {
			count--
		}
	}
	return withinLimits(given, count)
}

// CheckFailure checks that a boundary catches the error that an activity is ended with.
func CheckFailure(wait *engine.Wait, failure engine.Failure) error {
	switch {
	case len(wait.Catches) == 0:
		return InvalidArgument.Refuse("%s has no error boundary, so it cannot end with an error. Finish it, ask the person with yield_checkpoint, or give up with end_session.", wait.ElementID)
	case !slices.Contains(wait.Catches, engine.AnyError) && !slices.Contains(wait.Catches, failure.Code):
		return InvalidArgument.Refuse("No error boundary of %s catches %s. Use one of: %s.", wait.ElementID, quote(failure.Code), near.List(wait.Catches))
	}
	return nil
}

func declares(variables []engine.Variable, name string) bool {
	return slices.ContainsFunc(variables, func(v engine.Variable) bool { return v.Name == name })
}

func protected(definition *engine.Definition, name string) error {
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

func withinLimits(given engine.Attrs, others int) error {
	if others+len(given) > maxVariables {
		return LimitExceeded.Refuse("A session holds at most %d variables. Put related values in one list or context.", maxVariables)
	}
	for _, variable := range given {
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

// misfits describes every way in which the values fail their declarations, so that one retry can mend all.
func misfits(declared []engine.Variable, given engine.Attrs) string {
	var faults []string
	for _, variable := range declared {
		value := given.Get(variable.Name)
		switch kind := value.Kind(); {
		case kind == feel.KindNull:
			if variable.Required && variable.Default == nil {
				faults = append(faults, variable.Name+" is missing"+describe(variable))
			}
		case variable.Type != "" && variable.Type != kind.String():
			faults = append(faults, fmt.Sprintf("%s must be a %s, not a %s", variable.Name, variable.Type, kind))
		case len(variable.Values) > 0:
			items := []feel.Value{value}
			if kind == feel.KindList {
				items = value.Items()
			}
			if i := slices.IndexFunc(items, func(item feel.Value) bool { return !allowed(variable.Values, item) }); i >= 0 {
				faults = append(faults, fmt.Sprintf("%s must be one of %s, not %s", variable.Name, near.List(variable.Values), quote(items[i].Text())))
			}
		}
	}
	return strings.Join(faults, "; ")
}

func allowed(values []string, item feel.Value) bool {
	return slices.ContainsFunc(values, func(text string) bool {
		if item.Kind() == feel.KindNumber {
			number, _ := feel.FromJSON([]byte(text))
			return number.Equal(item)
		}
		return text == item.Text()
	})
}

func describe(variable engine.Variable) string {
	text := strings.TrimSuffix(variable.Description, ".")
	if variable.Type != "" {
		text = strings.TrimSuffix(variable.Type+": "+text, ": ")
	}
	if text == "" {
		return ""
	}
	return " (" + text + ")"
}
