package scenario

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
)

// maxListed limits how many waits of one kind get moves.
const maxListed = 20

// Move is something that could happen next. [Simulation.Apply] takes its events.
type Move struct {
	// Label is for a person, such as `complete implement with risk = "high"`.
	Label  string
	Events []engine.Event
	// Detour marks an error or an optional event, which a run does not have to go through.
	Detour bool
}

// Moves returns what could happen next, with sample values: first connectors and the agent's work,
// then checkpoints, choices, events and the next timer.
func (s *Simulation) Moves() []Move {
	var moves []Move
	for _, kind := range []engine.WaitKind{engine.WaitConnector, engine.WaitActivity, engine.WaitCheckpoint} {
		for _, wait := range s.oldestWaits(kind) {
			moves = append(moves, s.movesAt(wait)...)
		}
	}
	return append(moves, s.eventMoves()...)
}

// oldestWaits returns at most maxListed open waits of those kinds, the oldest first.
func (s *Simulation) oldestWaits(kinds ...engine.WaitKind) []*engine.Wait {
	var waits []*engine.Wait
	for wait := range s.state.Waits().Of(kinds...) {
		waits = append(waits, wait)
		if len(waits) == maxListed {
			break
		}
	}
	return waits
}

// eventMoves returns the moves for choices, messages, signals, user events and the next timer.
func (s *Simulation) eventMoves() []Move {
	var moves []Move
	for _, kind := range []engine.WaitKind{engine.WaitChoice, engine.WaitMessage, engine.WaitSignal, engine.WaitUserEvent} {
		for _, wait := range s.oldestWaits(kind) {
			moves = append(moves, s.movesAt(wait)...)
		}
	}
	if timer := s.state.Waits().NextTimer(); timer != nil {
		needed := slices.ContainsFunc(s.oldestWaits(engine.WaitTimer), func(w *engine.Wait) bool { return !w.Optional })
		moves = append(moves, Move{Label: "wait for " + timer.ElementID, Events: []engine.Event{engine.Fire(timer)}, Detour: !needed})
	}
	return moves
}

// movesAt returns the moves that answer one wait.
func (s *Simulation) movesAt(wait *engine.Wait) []Move {
	var moves []Move
	add := func(event engine.Event, format string, args ...any) {
		moves = append(moves, Move{Label: fmt.Sprintf(format, args...), Events: []engine.Event{event}})
	}
	switch wait.Kind {
	case engine.WaitActivity:
		return append(s.completionMoves(wait), failureMoves(wait)...)
	case engine.WaitConnector:
		return append(s.connectorMoves(wait), failureMoves(wait)...)
	case engine.WaitCheckpoint:
		for _, option := range wait.Options {
			add(engine.Answer(wait, option.ID, ""), "answer %s with %s", wait.ElementID, option.ID)
		}
	case engine.WaitChoice:
		if ids := optionIDs(wait); wait.Many && len(ids) > 1 {
			add(engine.Pick(wait, ids...), "choose %s", strings.Join(ids, ","))
		}
		for _, option := range wait.Options {
			add(engine.Pick(wait, option.ID), "choose %s", option.ID)
		}
	default:
		settable := s.unsetVariables()
		if wait.Kind == engine.WaitUserEvent { // it may be waiting for a variable to change
			settable = s.settableVariables()
		}
		for _, variables := range s.variations(settable) {
			add(engine.Deliver(wait, variables), "send %s%s", wait.Name, describeValues(variables))
			moves[len(moves)-1].Detour = wait.Optional
		}
	}
	return moves
}

// completionMoves returns moves that complete an activity. They vary one output, the change or one
// check's result at a time.
func (s *Simulation) completionMoves(wait *engine.Wait) []Move {
	outputs := wait.Activity.Outputs
	if len(outputs) == 0 {
		outputs = s.settableVariables()
	}
	var moves []Move
	label := "complete " + wait.ElementID
	variations := s.variations(outputs)
	for _, values := range variations {
		moves = append(moves, Move{Label: label + describeValues(values), Events: append(checkEvents(wait, nil), engine.Complete(wait, values))})
	}
	moves = append(moves, s.changeMoves(wait, variations[0])...)
	for _, check := range wait.Activity.Checks {
		if check.Result != "" {
			moves = append(moves, Move{
				Label:  label + describeValues(variations[0]) + ", its check " + check.Name + " not met",
				Events: append(checkEvents(wait, map[string]feel.Value{check.Name: feel.Bool(false)}), engine.Complete(wait, variations[0])),
			})
		}
	}
	return moves
}

// connectorMoves returns a move that completes a connector for each sample result that could affect
// the route.
func (s *Simulation) connectorMoves(wait *engine.Wait) []Move {
	label := "complete " + wait.ElementID
	connector := s.connector(wait.ElementID)
	if connector.Result == "" {
		return []Move{{Label: label, Events: []engine.Event{engine.Return(wait, feel.Value{})}}}
	}
	var moves []Move
	for _, values := range s.variations([]engine.Variable{{Name: connector.Result}}) {
		moves = append(moves, Move{Label: label + describeValues(values), Events: []engine.Event{engine.Return(wait, values[0].Value)}})
	}
	return moves
}

func (s *Simulation) connector(id string) *engine.Connector {
	for _, connector := range s.workflow.Connectors {
		if connector.ElementID == id {
			return connector
		}
	}
	return nil
}

// failureMoves returns a move for each error code that is caught at the wait.
func failureMoves(wait *engine.Wait) []Move {
	var moves []Move
	for _, code := range wait.Catches {
		code = cmp.Or(strings.TrimPrefix(code, engine.AnyError), "ERROR")
		moves = append(moves, Move{
			Label:  "fail " + wait.ElementID + " with " + code,
			Events: []engine.Event{engine.Fail(wait, engine.Failure{Code: code})},
			Detour: true,
		})
	}
	return moves
}

// settableVariables returns the undeclared variables that affect the route. An activity with no
// outputs may set them.
func (s *Simulation) settableVariables() []engine.Variable {
	return slices.DeleteFunc(slices.Clone(s.workflow.Undeclared), func(v engine.Variable) bool {
		return v.Type == "" && len(s.samples.readers[v.Name]) == 0
	})
}

// unsetVariables returns the settable variables that have no value yet.
func (s *Simulation) unsetVariables() []engine.Variable {
	variables := s.settableVariables()
	if len(variables) == 0 {
		return nil
	}
	set := s.state.Variables()
	return slices.DeleteFunc(variables, func(v engine.Variable) bool {
		_, ok := set.Get(v.Name)
		return ok
	})
}

// variations returns sets of values for the variables. In the first, each has its first sample.
// Each further set changes one variable to another sample. If several booleans start as true, a
// last set makes them all false: that is the only way past several transitions that each loop back
// while one is true.
func (s *Simulation) variations(variables []engine.Variable) []engine.Attrs {
	var base engine.Attrs
	for _, variable := range variables {
		base = base.With(variable.Name, s.samples.valuesFor(variable)[0])
	}
	all := []engine.Attrs{base}
	for i, variable := range variables {
		for _, value := range s.samples.valuesFor(variable)[1:] {
			varied := slices.Clone(base)
			varied[i].Value = value
			all = append(all, varied)
		}
	}
	allFalse := slices.Clone(base)
	flags := 0
	for i, entry := range base {
		if isTrue, _ := entry.Value.AsBool(); isTrue {
			allFalse[i].Value = feel.Bool(false)
			flags++
		}
	}
	if flags > 1 {
		all = append(all, allFalse)
	}
	return all
}

// checkEvents returns an event for each of an activity's checks. A check without a verdict is met.
func checkEvents(wait *engine.Wait, verdicts map[string]feel.Value) []engine.Event {
	var events []engine.Event
	for _, check := range wait.Activity.Checks {
		verdict, given := verdicts[check.Name]
		if !given {
			verdict = feel.Bool(true)
		}
		events = append(events, engine.Checked(wait, engine.Attrs{}.WithString("name", check.Name).With("passed", verdict)))
	}
	return events
}

// describeValues returns the end of a move's label, such as ` with risk = "high"`, or "".
func describeValues(variables engine.Attrs) string {
	if len(variables) == 0 {
		return ""
	}
	parts := make([]string, len(variables))
	for i, entry := range variables {
		parts[i] = entry.Name + " = " + entry.Value.Literal()
	}
	return " with " + strings.Join(parts, ", ")
}

func optionIDs(wait *engine.Wait) []string {
	ids := make([]string, len(wait.Options))
	for i, option := range wait.Options {
		ids[i] = option.ID
	}
	return ids
}
