package loop

import (
	"slices"

	"github.com/lockstep/lockstep/workflows/agent"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
)

// item is a part of the case that a loop has chosen, and whose end it waits for.
type item struct {
	ID string `json:"id"`
	// Awaits are the workflow's waits that stand between the item and its end.
	Awaits []engine.Key `json:"awaits"`
	// Set holds the variables that it has set so far.
	Set engine.Stored `json:"set,omitzero"`
}

// grants lists what the case lets the agent start now. Its own task is never among them.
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

// LeftToAgents implements [agent.Asker].
func (s *state) LeftToAgents() (left bool) {
	for offer, option := range s.waits.Available() {
		switch {
		case offer.Grant && s.grantedToAny(option.ID):
			left = true
		case offer.Grant || !offer.Optional: // what is neither starts no work, such as completing a stage
			return false
		}
	}
	return left
}

func (s *state) grantedToAny(id string) bool {
	for _, l := range s.loops.All() {
		if id != l.task.ElementID && l.spec.Tools.Has(agent.CaseTools+":"+id) {
			return true
		}
	}
	return false
}

func (l *loop) offerOf(inner engine.State, id string) *engine.Wait {
	for offer, option := range inner.Waits().Available() {
		if offer.Grant && option.ID == id && id != l.task.ElementID {
			return offer
		}
	}
	return nil
}

// follow notes what a step of the workflow did to the loop's item, and tells the model when that has ended.
func (l *loop) follow(before engine.State, event engine.Event, step engine.Step) {
	open := step.State.Waits()
	it := *l.Item
	own := slices.Contains(it.Awaits, event.Key())
	it.Awaits = slices.DeleteFunc(slices.Clone(it.Awaits), func(key engine.Key) bool { return open.Get(key) == nil })
	if !own && len(it.Awaits) == len(l.Item.Awaits) {
		return
	}
	if own {
		it.Set.Value = feel.Context(append(engine.AttrsOf(it.Set.Value), changes(before, step.State)...)...)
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
	if own {
		outcome = outcome.WithString("answer", event.Attrs.String("option")).WithAttrs("error", event.Attrs.Attrs("error"))
		if result := event.Result(); result.Kind() != feel.KindNull && len(it.Set.Value.Entries()) == 0 {
			outcome = outcome.With("result", result)
		}
	}
	l.Item = nil
	l.tell(textOf(outcome.Value()), ended && reached != engine.StateCompleted)
}

// stateIn returns where a step's rows leave the item.
func (it item) stateIn(rows []engine.Row) (reached string, ended bool) {
	reached = engine.StateActive
	for _, row := range rows {
		// In BPMN each instance of a loop has rows of its own. In CMMN, whose rows name an "item", a repetition is a new one.
		part := row.Attrs.Int("instance") != 0 && row.Attrs.Int("item") == 0
		if row.Type != engine.StateTransition || row.ElementID != it.ID || part {
			continue
		}
		reached = row.Attrs.String("state")
		switch reached {
		case engine.StateCompleted, engine.StateFailed, engine.StateInterrupted, engine.StateSkipped:
			return reached, true
		}
	}
	return reached, false
}

func changes(before, after engine.State) (changed engine.Attrs) {
	earlier := before.Variables()
	for _, entry := range after.Variables().Entries() {
		if value, _ := earlier.Get(entry.Name); !value.Equal(entry.Value) {
			changed = append(changed, entry)
		}
	}
	return changed
}
