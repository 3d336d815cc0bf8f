package scenario

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/suggest"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
)

const (
	expectKeys = "status activities checkpoint options steps available awaiting incident variables text passed not_passed times"
	statuses   = "active checkpoint waiting incident completed failed terminated"
)

// expectation is one key under `expect`.
type expectation struct {
	position
	check func(s *Simulation) error
}

// expectations reads the value of expect: a status, or a mapping of expectations.
func (d *decoder) expectations(n *node) []expectation {
	if n == nil {
		return nil
	}
	if n.value.Kind() == feel.KindString {
		return []expectation{{n.position, d.expectStatus(n)}}
	}
	d.object(n, "expect", expectKeys)
	var all []expectation
	for _, f := range n.fields {
		// For the other keys, an empty value expects that there is nothing of that kind.
		if slices.Contains(strings.Fields("variables text passed not_passed times"), f.key.text) && f.value.text == "" && len(f.value.items)+len(f.value.fields) == 0 {
			d.failf(f.key.position, "%s is empty, so it would always hold. Say what is expected, or remove it.", f.key.text)
		}
		all = append(all, expectation{f.key.position, d.expectation(f.key.text, f.value)})
	}
	return all
}

// expectation returns the check for one key under expect.
func (d *decoder) expectation(key string, n *node) func(*Simulation) error {
	switch key {
	case "status":
		return d.expectStatus(n)
	case "variables":
		return expectVariables(d.variables(n))
	case "times":
		return expectTimes(d.variables(n))
	}
	want := d.texts(n)
	return func(s *Simulation) error {
		switch key {
		case "text":
			return expectSubstrings("text", want, s.texts(engine.WaitActivity, engine.WaitCheckpoint, engine.WaitChoice))
		case "incident":
			return s.expectIncident(want)
		case "passed":
			return s.expectPassed(want)
		case "not_passed":
			var never engine.Attrs
			for _, id := range want {
				never = never.With(id, feel.Int(0))
			}
			return expectTimes(never)(s)
		}
		got := s.openIDs(key)
		if !slices.Equal(slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(got))) {
			return fmt.Errorf("Expected %s [%s], but found [%s]. %s", key, suggest.List(want), suggest.List(got), s.Summary())
		}
		return nil
	}
}

func (d *decoder) expectStatus(n *node) func(*Simulation) error {
	want := d.text(n)
	if known := strings.Fields(statuses); !slices.Contains(known, want) {
		d.failf(n.position, "There is no status %q.%s", want, suggest.Hint(want, known))
	}
	return func(s *Simulation) error {
		if s.Status() != want {
			return fmt.Errorf("Expected the status %s. %s", want, s.Summary())
		}
		return nil
	}
}

// expectVariables returns a check that the variables have these values.
func expectVariables(want engine.Attrs) func(*Simulation) error {
	return func(s *Simulation) error {
		variables := s.state.Variables()
		for _, entry := range want {
			got, set := variables.Get(entry.Name)
			switch {
			case got.Equal(entry.Value):
			case set:
				return fmt.Errorf("Expected %s = %s, but it is %s.", entry.Name, entry.Value.Literal(), got.Literal())
			default:
				var names []string
				for _, other := range variables.Entries() {
					names = append(names, other.Name)
				}
				return fmt.Errorf("Expected %s = %s, but it is not set.%s", entry.Name, entry.Value.Literal(), suggest.Hint(entry.Name, names))
			}
		}
		return nil
	}
}

// expectTimes returns a check that each element has completed that many times.
func expectTimes(want engine.Attrs) func(*Simulation) error {
	return func(s *Simulation) error {
		passed := s.completedIDs()
		for _, entry := range want {
			got := len(slices.DeleteFunc(slices.Clone(passed), func(id string) bool { return id != entry.Name }))
			// A misspelled id is never passed, so it must not meet an expectation of zero.
			if got == 0 && !slices.Contains(s.elementIDs(), entry.Name) {
				return fmt.Errorf("The workflow has no element %q.%s", entry.Name, s.spellingHint(entry.Name))
			}
			if !entry.Value.Equal(feel.Int(int64(got))) {
				return fmt.Errorf("Expected %s to be passed %s times, but it was passed %d.", entry.Name, entry.Value.Literal(), got)
			}
		}
		return nil
	}
}

// expectPassed checks that the elements have completed in this order. Others may lie between them.
func (s *Simulation) expectPassed(want []string) error {
	passed := s.completedIDs()
	rest := passed
	for _, id := range want {
		i := slices.Index(rest, id)
		if i < 0 {
			return fmt.Errorf("Expected the run to pass %s in that order, but it passed %s.%s",
				strings.Join(want, ", "), strings.Join(passed[max(0, len(passed)-50):], ", "), s.spellingHint(id))
		}
		rest = rest[i+1:]
	}
	return nil
}

// expectIncident checks that each text is part of an open incident's code, element or reason. With
// no texts, it checks that no incident is open.
func (s *Simulation) expectIncident(want []string) error {
	var found []string
	for _, turn := range s.turns {
		for _, row := range turn.Rows {
			if row.Type != engine.StateTransition {
				continue
			}
			transition := engine.TransitionOf(row.Attrs)
			if wait := s.state.Waits().Get(transition.Key); wait != nil && transition.State == engine.StateIncident {
				found = append(found, transition.Code+" at "+wait.ElementID+": "+wait.Text)
			}
		}
	}
	if len(want) == 0 && len(found) > 0 {
		return fmt.Errorf("Expected no incident, but found %s", found[0])
	}
	return expectSubstrings("incident", want, found)
}

// expectSubstrings checks that each wanted text is part of one of the texts.
func expectSubstrings(what string, want, texts []string) error {
	for _, part := range want {
		if !slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(text, part) }) {
			return fmt.Errorf("Expected %s with %q, but found %.300q.", what, part, texts)
		}
	}
	return nil
}

// completedIDs returns the elements that have completed, in order.
func (s *Simulation) completedIDs() []string {
	var ids []string
	for _, turn := range s.turns {
		for _, row := range turn.Rows {
			if row.Type != engine.StateTransition {
				continue
			}
			if transition := engine.TransitionOf(row.Attrs); transition.State == engine.StateCompleted && !transition.WholeLoop {
				ids = append(ids, row.ElementID)
			}
		}
	}
	return ids
}

// texts returns the instructions, steps and option labels of the open waits of those kinds.
func (s *Simulation) texts(kinds ...engine.WaitKind) []string {
	var texts []string
	for wait := range s.state.Waits().Of(kinds...) {
		texts = append(texts, wait.Text)
		for _, step := range wait.Steps {
			texts = append(texts, step.Text)
		}
		for _, option := range wait.Options {
			texts = append(texts, option.Label)
		}
	}
	return texts
}

// openIDs returns the ids that the expectation with that key is compared with.
func (s *Simulation) openIDs(key string) []string {
	var ids []string
	for wait := range s.state.Waits().Of() {
		switch key + " " + string(wait.Kind) {
		case "activities activity", "checkpoint checkpoint", "awaiting timer", "awaiting connector":
			ids = append(ids, wait.ElementID)
		case "options checkpoint", "available choice":
			ids = append(ids, optionIDs(wait)...)
		case "awaiting message", "awaiting signal", "awaiting event":
			ids = append(ids, wait.Name)
		case "steps activity":
			for _, step := range wait.Steps {
				ids = append(ids, step.ID)
			}
		}
	}
	return ids
}

// Summary says in a sentence or two where the case stands.
func (s *Simulation) Summary() string {
	parts := []string{"The status is " + s.Status()}
	for _, key := range []string{"activities", "checkpoint", "available", "awaiting"} {
		if ids := s.openIDs(key); len(ids) > 0 {
			parts = append(parts, key+": "+suggest.List(ids))
		}
	}
	summary := strings.Join(parts, "; ") + "."
	if incident := s.state.Waits().First(engine.WaitIncident); incident != nil {
		summary += " " + incident.Text
	}
	return summary
}

// elementIDs returns the ids of the workflow's elements and activities, without its flows.
func (s *Simulation) elementIDs() []string {
	var ids []string
	for _, element := range s.workflow.Elements {
		if !element.Flow {
			ids = append(ids, element.ID)
		}
	}
	for _, activity := range s.workflow.Activities {
		ids = append(ids, activity.ID)
	}
	return ids
}

// spellingHint returns a sentence that suggests similar ids if the workflow has no such element,
// and otherwise "".
func (s *Simulation) spellingHint(id string) string {
	if ids := s.elementIDs(); !slices.Contains(ids, id) && len(suggest.Similar(id, ids)) > 0 {
		return suggest.Hint(id, ids)
	}
	return ""
}
