package scenario

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/near"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
)

const (
	expectKeys = "status activities checkpoint options steps available awaiting incident variables text passed not_passed times"
	statuses   = "active checkpoint waiting incident completed failed terminated"
)

// expectation is one key under `expect`.
type expectation struct {
	place
	check func(s *Simulation) error
}

func (d *decoder) expectations(n *node) []expectation {
	if n == nil {
		return nil
	}
	if n.value.Kind() == feel.KindString {
		return []expectation{{n.place, d.expectStatus(n)}}
	}
	d.object(n, "expect", expectKeys)
	var all []expectation
	for _, f := range n.fields {
		// For the other keys, nothing means that there is none.
		if slices.Contains(strings.Fields("variables text passed not_passed times"), f.key.text) && f.value.text == "" && len(f.value.items)+len(f.value.fields) == 0 {
			d.failf(f.key.place, "%s is empty, so it would always hold. Say what is expected, or take it out.", f.key.text)
		}
		all = append(all, expectation{f.key.place, d.expectation(f.key.text, f.value)})
	}
	return all
}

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
			return holds("text", want, s.texts(engine.WaitActivity, engine.WaitCheckpoint, engine.WaitChoice))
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
		got := s.listed(key)
		if !slices.Equal(slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(got))) {
			return fmt.Errorf("Expected %s [%s], but found [%s]. %s", key, near.List(want), near.List(got), s.Summary())
		}
		return nil
	}
}

func (d *decoder) expectStatus(n *node) func(*Simulation) error {
	want := d.text(n)
	if known := strings.Fields(statuses); !slices.Contains(known, want) {
		d.failf(n.place, "There is no status %q.%s", want, near.Hint(want, known))
	}
	return func(s *Simulation) error {
		if s.Status() != want {
			return fmt.Errorf("Expected the status %s. %s", want, s.Summary())
		}
		return nil
	}
}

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
				return fmt.Errorf("Expected %s = %s, but it is not set.%s", entry.Name, entry.Value.Literal(), near.Hint(entry.Name, names))
			}
		}
		return nil
	}
}

func expectTimes(want engine.Attrs) func(*Simulation) error {
	return func(s *Simulation) error {
		passed := s.passed()
		for _, entry := range want {
			got := len(slices.DeleteFunc(slices.Clone(passed), func(id string) bool { return id != entry.Name }))
			// A misspelled id is never passed, so it must not meet an expectation of zero.
			if got == 0 && !slices.Contains(s.ids(), entry.Name) {
				return fmt.Errorf("The workflow has no element %q.%s", entry.Name, s.misspelled(entry.Name))
			}
			if !entry.Value.Equal(feel.Int(int64(got))) {
				return fmt.Errorf("Expected %s to be passed %s times, but it was passed %d.", entry.Name, entry.Value.Literal(), got)
			}
		}
		return nil
	}
}

func (s *Simulation) expectPassed(want []string) error {
	passed := s.passed()
	rest := passed
	for _, id := range want {
		i := slices.Index(rest, id)
		if i < 0 {
			return fmt.Errorf("Expected the run to pass %s in that order, but it passed %s.%s",
				strings.Join(want, ", "), strings.Join(passed[max(0, len(passed)-50):], ", "), s.misspelled(id))
		}
		rest = rest[i+1:]
	}
	return nil
}

// expectIncident matches an open incident's code, element or reason.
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
	return holds("incident", want, found)
}

func holds(what string, want, texts []string) error {
	for _, part := range want {
		if !slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(text, part) }) {
			return fmt.Errorf("Expected %s with %q, but found %.300q.", what, part, texts)
		}
	}
	return nil
}

// passed lists the elements that have completed, in order.
func (s *Simulation) passed() []string {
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

// listed returns the ids that an expectation of that key is compared with.
func (s *Simulation) listed(key string) []string {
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
		if ids := s.listed(key); len(ids) > 0 {
			parts = append(parts, key+": "+near.List(ids))
		}
	}
	summary := strings.Join(parts, "; ") + "."
	if incident := s.state.Waits().First(engine.WaitIncident); incident != nil {
		summary += " " + incident.Text
	}
	return summary
}

func (s *Simulation) ids() []string {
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

// misspelled offers the near ids, if the workflow has no such element.
func (s *Simulation) misspelled(id string) string {
	if ids := s.ids(); !slices.Contains(ids, id) && len(near.Names(id, ids)) > 0 {
		return near.Hint(id, ids)
	}
	return ""
}
