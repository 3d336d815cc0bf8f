package scenario

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
)

// maxListed bounds the waits of one kind that get moves.
const maxListed = 20

// Move is something that could happen next. [Simulation.Apply] takes its events.
type Move struct {
	// Label is for a person, such as `complete implement with risk = "high"`.
	Label  string
	Events []engine.Event
	// Detour marks an error or an optional event, which a run need not meet.
	Detour bool
}

// Moves lists what could happen next, with made-up values: connectors and the agent's work
// first, then checkpoints, choices, events and the next timer.
func (s *Simulation) Moves() []Move {
	var moves []Move
	for _, kind := range []engine.WaitKind{engine.WaitConnector, engine.WaitActivity, engine.WaitCheckpoint} {
		for _, wait := range s.oldest(kind) {
			moves = append(moves, s.movesAt(wait)...)
		}
	}
	return append(moves, s.otherMoves()...)
}

func (s *Simulation) oldest(kinds ...engine.WaitKind) []*engine.Wait {
	var waits []*engine.Wait
	for wait := range s.state.Waits().Of(kinds...) {
		waits = append(waits, wait)
		if len(waits) == maxListed {
			break
		}
	}
	return waits
}

func (s *Simulation) otherMoves() []Move {
	var moves []Move
	for _, kind := range []engine.WaitKind{engine.WaitChoice, engine.WaitMessage, engine.WaitSignal, engine.WaitUserEvent} {
		for _, wait := range s.oldest(kind) {
			moves = append(moves, s.movesAt(wait)...)
		}
	}
	if timer := s.state.Waits().NextTimer(); timer != nil {
		needed := slices.ContainsFunc(s.oldest(engine.WaitTimer), func(w *engine.Wait) bool { return !w.Optional })
		moves = append(moves, Move{"wait for " + timer.ElementID, []engine.Event{engine.Fire(timer)}, !needed})
	}
	return moves
}

func (s *Simulation) movesAt(wait *engine.Wait) []Move {
	var moves []Move
	add := func(event engine.Event, format string, args ...any) {
		moves = append(moves, Move{Label: fmt.Sprintf(format, args...), Events: []engine.Event{event}})
	}
	switch wait.Kind {
	case engine.WaitActivity:
		return append(s.completions(wait), failures(wait)...)
	case engine.WaitConnector:
		return append(s.returns(wait), failures(wait)...)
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
		settable := s.unset()
		if wait.Kind == engine.WaitUserEvent { // it may be waiting for a variable to change
			settable = s.settable()
		}
		for _, variables := range s.variations(settable) {
			add(engine.Deliver(wait, variables), "send %s%s", wait.Name, with(variables))
			moves[len(moves)-1].Detour = wait.Optional
		}
	}
	return moves
}

// completions varies one output or one check's result at a time.
func (s *Simulation) completions(wait *engine.Wait) []Move {
	outputs := wait.Activity.Outputs
	if len(outputs) == 0 {
		outputs = s.settable()
	}
	var moves []Move
	label := "complete " + wait.ElementID
	variations := s.variations(outputs)
	for _, values := range variations {
		moves = append(moves, Move{Label: label + with(values), Events: append(checked(wait, nil), engine.Complete(wait, values))})
	}
	moves = append(moves, s.changeMoves(wait, variations[0])...)
	for _, check := range wait.Activity.Checks {
		if check.Result != "" {
			moves = append(moves, Move{
				Label:  label + with(variations[0]) + ", its check " + check.Name + " not met",
				Events: append(checked(wait, map[string]feel.Value{check.Name: feel.Bool(false)}), engine.Complete(wait, variations[0])),
			})
		}
	}
	return moves
}

// returns makes up the results that could steer the workflow.
func (s *Simulation) returns(wait *engine.Wait) []Move {
	label := "complete " + wait.ElementID
	connector := s.connector(wait.ElementID)
	if connector.Result == "" {
		return []Move{{Label: label, Events: []engine.Event{engine.Return(wait, feel.Value{})}}}
	}
	var moves []Move
	for _, values := range s.variations([]engine.Variable{{Name: connector.Result}}) {
		moves = append(moves, Move{Label: label + with(values), Events: []engine.Event{engine.Return(wait, values[0].Value)}})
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

func failures(wait *engine.Wait) []Move {
	var moves []Move
	for _, code := range wait.Catches {
		code = cmp.Or(strings.TrimPrefix(code, engine.AnyError), "ERROR")
		moves = append(moves, Move{"fail " + wait.ElementID + " with " + code, []engine.Event{engine.Fail(wait, engine.Failure{Code: code})}, true})
	}
	return moves
}

// settable are the undeclared variables that steer the workflow: an activity with no outputs may set them.
func (s *Simulation) settable() []engine.Variable {
	return slices.DeleteFunc(slices.Clone(s.workflow.Undeclared), func(v engine.Variable) bool {
		return v.Type == "" && len(s.samples.readers[v.Name]) == 0
	})
}

// unset are the settable variables that have no value yet.
func (s *Simulation) unset() []engine.Variable {
	variables := s.settable()
	if len(variables) == 0 {
		return nil
	}
	set := s.state.Variables()
	return slices.DeleteFunc(variables, func(v engine.Variable) bool { _, ok := set.Get(v.Name); return ok })
}

// variations gives each variable its first sample, and then one at a time its others.
// Last, several flags are all false: the only way past transitions that each go back on one of them.
func (s *Simulation) variations(variables []engine.Variable) []engine.Attrs {
	var base engine.Attrs
	for _, variable := range variables {
		base = base.With(variable.Name, s.samples.of(variable)[0])
	}
	all := []engine.Attrs{base}
	for i, variable := range variables {
		for _, value := range s.samples.of(variable)[1:] {
			varied := slices.Clone(base)
			varied[i].Value = value
			all = append(all, varied)
		}
	}
	lowered := slices.Clone(base)
	flags := 0
	for i, entry := range base {
		if isTrue, _ := entry.Value.AsBool(); isTrue {
			lowered[i].Value = feel.Bool(false)
			flags++
		}
	}
	if flags > 1 {
		all = append(all, lowered)
	}
	return all
}

// checked reports each of an activity's checks. One with no verdict given is met.
func checked(wait *engine.Wait, verdicts map[string]feel.Value) []engine.Event {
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

func with(variables engine.Attrs) string {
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
