package loop

import (
	"slices"

	"github.com/lockstep/lockstep/workflows/agent"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
)

// startedItem is an item of the case that the model has started as a tool call. The loop waits for
// it to end.
type startedItem struct {
	ID string `json:"id"`
	// Awaits holds the keys of the workflow's waits that must end before the item does.
	Awaits []engine.Key `json:"awaits"`
	// Set holds the variables that it has set so far.
	Set engine.Stored `json:"set,omitzero"`
}

// grants returns the items of the case that the agent may start now. They never include the loop's
// own task.
func (l *loop) grants(inner engine.State) (granted []engine.Option) {
	seen := map[string]bool{l.task.ElementID: true}
	for offer, option := range inner.Waits().Available() {
		if offer.Grant && !seen[option.ID] && l.spec.Tools.Has(agent.CaseTools+":"+option.ID) {
			granted = append(granted, option)
			seen[option.ID] = true
		}
	}
	return granted
}

// LeftToAgents implements [agent.CaseState].
func (s *state) LeftToAgents() (left bool) {
	for offer, option := range s.waits.Available() {
		switch {
		case offer.Grant && s.grantedToAny(option.ID):
			left = true
		case offer.Grant || !offer.Optional: // an optional choice that is not a grant starts no work: completing a stage, say
			return false
		}
	}
	return left
}

// grantedToAny reports whether any running loop may start the item with that id.
func (s *state) grantedToAny(id string) bool {
	for _, l := range s.loops.All() {
		if id != l.task.ElementID && l.spec.Tools.Has(agent.CaseTools+":"+id) {
			return true
		}
	}
	return false
}

// findOffer returns the choice through which the agent can start an item, or nil.
func (l *loop) findOffer(inner engine.State, id string) *engine.Wait {
	for offer, option := range inner.Waits().Available() {
		if offer.Grant && option.ID == id && id != l.task.ElementID {
			return offer
		}
	}
	return nil
}

// trackItem updates the loop's started item after a step of the workflow. If the item has ended, it
// gives the outcome to the model as the tool call's result.
func (l *loop) trackItem(before engine.State, event engine.Event, step engine.Step) {
	open := step.State.Waits()
	it := *l.Item
	isItemEvent := slices.Contains(it.Awaits, event.Key())
	it.Awaits = slices.DeleteFunc(slices.Clone(it.Awaits), func(key engine.Key) bool { return open.Get(key) == nil })
	if !isItemEvent && len(it.Awaits) == len(l.Item.Awaits) {
		return
	}
	if isItemEvent {
		it.Set.Value = feel.Context(append(engine.AttrsOf(it.Set.Value), changedVariables(before, step.State)...)...)
		for _, command := range step.Commands {
			if wait := command.Wait; open.Get(wait.Key) != nil && !wait.Optional && wait.Kind != engine.WaitChoice {
				it.Awaits = append(it.Awaits, wait.Key)
			}
		}
	}
	reached, ended := it.stateIn(step.Rows)
	if !ended && len(it.Awaits) > 0 {
		l.Item = &it
		return
	}
	outcome := engine.Attrs{}.WithString("state", reached).WithAttrs("variables", engine.AttrsOf(it.Set.Value))
	if isItemEvent {
		outcome = outcome.WithString("answer", engine.AnswerOf(event.Attrs).Option)
		if failure, failed := event.Failure(); failed {
			outcome = outcome.WithAttrs("error", failure.Attrs())
		}
		if result := event.Result(); result.Kind() != feel.KindNull && len(it.Set.Value.Entries()) == 0 {
			outcome = outcome.With("result", result)
		}
	}
	l.Item = nil
	l.setResult(textForLLM(outcome.Value()), ended && reached != engine.StateCompleted)
}

// stateIn returns the state that a step's rows leave the item in, and whether it has ended.
func (it startedItem) stateIn(rows []engine.Row) (current string, ended bool) {
	current = engine.StateActive
	for _, row := range rows {
		if row.Type != engine.StateTransition || row.ElementID != it.ID {
			continue
		}
		transition := engine.TransitionOf(row.Attrs)
		// In BPMN each instance of a loop has rows of its own. In CMMN, whose rows name an item, a repetition is a new item.
		if isIteration := transition.Instance != 0 && transition.Item == 0; isIteration {
			continue
		}
		current = transition.State
		switch current {
		case engine.StateCompleted, engine.StateFailed, engine.StateInterrupted, engine.StateSkipped:
			return current, true
		}
	}
	return current, false
}

// changedVariables returns the variables whose values differ between two states, with their new
// values.
func changedVariables(before, after engine.State) (changed engine.Attrs) {
	earlier := before.Variables()
	for _, entry := range after.Variables().Entries() {
		if value, _ := earlier.Get(entry.Name); !value.Equal(entry.Value) {
			changed = append(changed, entry)
		}
	}
	return changed
}
