package extension

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
)

// Applies evaluates the `when` of a step or a checkpoint. It returns true if there is none, and
// also if the value is not a boolean, because a misspelled variable must not drop a step or a
// question.
func Applies(when *feel.Expression, env feel.Env) (bool, error) {
	if when == nil {
		return true, nil
	}
	result, err := when.Eval(env)
	value, decided := result.Value.AsBool()
	return value || !decided, err
}

// NewActivityWait returns the wait for an activity or a checkpoint, with its texts filled in. The
// machine assigns the key.
func NewActivityWait(activity *engine.Activity, env feel.Env) (*engine.Wait, error) {
	text, err := activity.Instructions.Fill(env)
	if err != nil {
		return nil, err
	}
	wait := &engine.Wait{Kind: engine.WaitActivity, ElementID: activity.ID, Activity: activity, Text: text}
	if activity.Checkpoint != nil {
		wait.Kind = engine.WaitCheckpoint
		wait.Text = cmp.Or(text, activity.Name)
		for _, option := range activity.Checkpoint.Options {
			label, err := option.Label.Fill(env)
			if err != nil {
				return nil, err
			}
			wait.Options = append(wait.Options, engine.Option{ID: option.ID, Label: cmp.Or(label, option.ID)})
		}
	}
	for _, step := range activity.Steps {
		applies, err := Applies(step.When, env)
		if err != nil {
			return nil, err
		}
		if !applies {
			continue
		}
		stepText, err := step.Text.Fill(env)
		if err != nil {
			return nil, err
		}
		wait.Steps = append(wait.Steps, engine.OpenStep{ID: step.ID, Text: stepText, Technique: step.Technique})
	}
	return wait, nil
}

// DispatchedRow returns the row that records the start of a wait. Fixed instructions are already in
// the pinned model, so the row holds them only if they contain expressions.
func DispatchedRow(wait *engine.Wait) engine.Row {
	attrs := make(engine.Attrs, 0, 4).WithString("command", string(wait.Kind)).WithInt("key", int64(wait.Key))
	if activity := wait.Activity; activity != nil {
		attrs = attrs.WithString("name", activity.Name)
		if activity.Checkpoint != nil || activity.Instructions.Dynamic() {
			attrs = attrs.WithString("text", wait.Text)
		}
	}
	steps := make([]string, len(wait.Steps))
	for i, step := range wait.Steps {
		steps[i] = step.ID
	}
	attrs = attrs.WithStrings("steps", steps).WithString("name", wait.Name).WithString("lane", wait.Lane).WithFlag("optional", wait.Optional)
	switch {
	case wait.Call != nil:
		attrs = attrs.WithString("name", wait.Text).WithString("operation", wait.Call.Operation).With("arguments", wait.Call.Arguments.Value)
	case wait.Kind == engine.WaitTimer:
		attrs = attrs.WithString("due", wait.Due.Format("2006-01-02T15:04:05.000Z"))
	case wait.Kind == engine.WaitChoice:
		ids := make([]string, len(wait.Options))
		for i, option := range wait.Options {
			ids[i] = option.ID
		}
		attrs = attrs.WithStrings("options", ids)
	case wait.CorrelatedBy != "":
		attrs = attrs.With("correlation", wait.Correlation.Value)
	}
	return engine.Row{Kind: engine.Derived, Type: engine.CommandDispatched, ElementID: wait.ElementID, Attrs: attrs}
}

// Inputs returns the workflow's declared inputs that have a value.
func Inputs(definition *engine.Definition, scope feel.Scope) engine.Stored {
	var inputs engine.Attrs
	for _, input := range definition.Inputs {
		if value, _ := scope.Lookup(input.Name); value.Kind() != feel.KindNull {
			inputs = inputs.With(input.Name, value)
		}
	}
	if len(inputs) == 0 {
		return engine.Stored{}
	}
	return engine.Stored{Value: inputs.Value()}
}

// Setter sets a variable; later expressions see it.
type Setter func(name string, value feel.Value)

// ApplyDefaults sets each input that is null to its default, if it has one.
func ApplyDefaults(definition *engine.Definition, env feel.Env, set Setter) error {
	for _, input := range definition.Inputs {
		if value, _ := env.Variables.Lookup(input.Name); input.Default != nil && value.Kind() == feel.KindNull {
			if err := assign(engine.Assignment{Name: input.Name, Value: input.Default}, env, set); err != nil {
				return err
			}
		}
	}
	return nil
}

// ApplyAnswer sets the variables that a checkpoint's answer determines. It rejects an option that
// the wait does not offer.
func ApplyAnswer(wait *engine.Wait, event engine.Event, env feel.Env, set Setter) error {
	checkpoint := wait.Activity.Checkpoint
	answer := engine.AnswerOf(event.Attrs)
	id := answer.Option
	if !slices.ContainsFunc(wait.Options, func(o engine.Option) bool { return o.ID == id }) {
		return fmt.Errorf("%w: %s has no option %q", engine.ErrRejected, wait.ElementID, id)
	}
	if checkpoint.Variable != "" {
		set(checkpoint.Variable, feel.String(id))
	}
	if checkpoint.Comment != "" {
		// Null when there is none, so that an earlier visit's comment does not linger.
		var comment feel.Value
		if answer.Comment != "" {
			comment = feel.String(answer.Comment)
		}
		set(checkpoint.Comment, comment)
	}
	for _, option := range checkpoint.Options {
		if option.ID != id {
			continue
		}
		for _, assignment := range option.Sets {
			if err := assign(assignment, env, set); err != nil {
				return err
			}
		}
	}
	return nil
}

// assign evaluates an assignment and sets its variable.
func assign(assignment engine.Assignment, env feel.Env, set Setter) error {
	result, err := assignment.Value.Eval(env)
	if err != nil {
		return fmt.Errorf("setting %s: %w", assignment.Name, err)
	}
	set(assignment.Name, result.Value)
	return nil
}

// ApplyCheckResult stores a check's verdict in the check's result variable, if it has one. It
// rejects a check that the activity does not declare.
func ApplyCheckResult(wait *engine.Wait, event engine.Event, set Setter) error {
	result := engine.CheckOf(event.Attrs)
	name := result.Name
	for _, check := range wait.Activity.Checks {
		if check.Name == name {
			if check.Result != "" {
				set(check.Result, result.Passed)
			}
			return nil
		}
	}
	return fmt.Errorf("%w: %s has no check %q", engine.ErrRejected, wait.ElementID, name)
}
