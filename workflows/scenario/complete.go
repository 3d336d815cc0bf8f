package scenario

import (
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/internal/suggest"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
)

// readComplete reads a step that ends activities or connectors, with outputs, a result or an error.
func readComplete(d *decoder, keys map[string]*node) action {
	ids := d.texts(keys["complete"])
	outputs := d.variables(keys["outputs"])
	instance := d.instance(keys["instance"])
	if len(ids) == 0 {
		d.failf(keys["complete"].position, "Name the activity to complete.")
	}
	checks := d.checks(keys["checks"])
	failure := d.failure(keys["error"])
	if failure != nil && (outputs != nil || checks != nil) {
		d.failf(keys["error"].position, "An activity that ends with an error has no outputs and runs no checks.")
	}
	change := d.change(keys["change"])
	var result feel.Value
	if keys["result"] != nil {
		result = keys["result"].value
		if failure != nil {
			d.failf(keys["error"].position, "A connector that ends with an error has no result.")
		}
	}
	completeOne := func(s *Simulation, id string) error {
		isConnector := s.connector(id) != nil
		kind := engine.WaitActivity
		if isConnector {
			kind = engine.WaitConnector
		}
		wait, err := s.findWait(kind, id, instance)
		if err != nil {
			return err
		}
		switch {
		case isConnector && keys["change"] != nil:
			return fmt.Errorf("%s is a connector, and the change is measured only when the agent's activity ends.", id)
		case failure != nil:
			return s.Apply(withChange(engine.Fail(wait, *failure), change))
		case isConnector && (outputs != nil || checks != nil):
			return fmt.Errorf("%s is a connector, which has no outputs or checks. Give what it returns as result.", id)
		case isConnector:
			return s.Apply(engine.Return(wait, result))
		case keys["result"] != nil:
			return fmt.Errorf("%s is the agent's activity, which has outputs and no result.", id)
		}
		return s.complete(wait, outputs, checks, change)
	}
	return func(s *Simulation) error {
		for _, id := range ids {
			if err := completeOne(s, id); err != nil {
				return err
			}
		}
		return nil
	}
}

// failure reads an error: a code, or a mapping with a code and a message.
func (d *decoder) failure(n *node) *engine.Failure {
	if n == nil {
		return nil
	}
	if n.value.Kind() != feel.KindContext {
		return &engine.Failure{Code: d.text(n)}
	}
	keys := d.object(n, "An error", "code message")
	return &engine.Failure{Code: d.text(keys["code"]), Message: d.text(keys["message"])}
}

// checks reads how each command ended: true for pass, false for fail, null for not run.
func (d *decoder) checks(n *node) engine.Attrs {
	var outcomes engine.Attrs
	for i := range d.variables(n) {
		f := n.fields[i]
		switch d.text(f.value) {
		case "pass", "true":
			outcomes = outcomes.With(f.key.text, feel.Bool(true))
		case "fail", "false":
			outcomes = outcomes.With(f.key.text, feel.Bool(false))
		case "unconfigured":
			outcomes = outcomes.With(f.key.text, feel.Value{})
		default:
			d.failf(f.value.position, "A check's command ends as pass or fail, or is unconfigured.")
		}
	}
	return outcomes
}

// complete completes an activity with these outputs and outcomes of its checks. Like the server, it
// refuses if a check is not met, unless the check only sets a variable.
func (s *Simulation) complete(wait *engine.Wait, outputs, outcomes engine.Attrs, change feel.Value) error {
	outputs, err := s.validOutputs(wait.Activity, outputs)
	if err != nil {
		return err
	}
	verdicts := map[string]feel.Value{}
	var names []string
	for _, check := range wait.Activity.Checks {
		names = append(names, check.Name)
		outcome, given := outcomes.Lookup(check.Name)
		if passed, ran := outcome.AsBool(); ran {
			if passed == check.ExpectFail && check.Result == "" {
				return fmt.Errorf("The check %s is not met, so %s stays open.", check.Name, wait.ElementID)
			}
			verdicts[check.Name] = feel.Bool(passed != check.ExpectFail)
		} else if given {
			verdicts[check.Name] = feel.Value{}
		}
	}
	for _, outcome := range outcomes {
		if !slices.Contains(names, outcome.Name) {
			return fmt.Errorf("%s has no check %q.%s", wait.ElementID, outcome.Name, suggest.Hint(outcome.Name, names))
		}
	}
	return s.Apply(append(checkEvents(wait, verdicts), withChange(engine.Complete(wait, outputs), change))...)
}

// validOutputs checks a step's outputs against the activity's declarations. It returns them with
// sample values for the missing required ones that no condition reads.
func (s *Simulation) validOutputs(activity *engine.Activity, given engine.Attrs) (engine.Attrs, error) {
	if len(activity.Outputs) == 0 {
		return given, s.checkUnprotected(given, nil)
	}
	var names []string
	for _, output := range activity.Outputs {
		names = append(names, output.Name)
	}
	for _, entry := range given {
		if !slices.Contains(names, entry.Name) {
			return nil, fmt.Errorf("%s has no output %q.%s", activity.ID, entry.Name, suggest.Hint(entry.Name, names))
		}
	}
	given = slices.Clip(given)
	for _, output := range activity.Outputs {
		switch value, ok := given.Lookup(output.Name); {
		case ok:
			if err := checkValue(output, value); err != nil {
				return nil, fmt.Errorf("The output %w", err)
			}
		case output.Required && len(s.samples.readers[output.Name]) > 0:
			return nil, fmt.Errorf("%s needs its output %s, which a condition reads.", activity.ID, output.Name)
		case output.Required:
			given = given.With(output.Name, s.samples.valuesFor(output)[0])
		}
	}
	return given, nil
}
