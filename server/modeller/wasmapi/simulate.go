package wasmapi

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
	"github.com/lockstep/lockstep/workflows/scenario"
)

// These limit the lists in one answer.
const (
	maxMoves = 500
	maxWaits = 50
)

// runRequest describes a run from its start. Each move is the label of one that was offered, or a scenario's step.
type runRequest struct {
	project
	Workflow string   `json:"workflow"`
	Input    string   `json:"input"`
	Moves    []string `json:"moves"`
}

// runState is the state of a run after some moves.
type runState struct {
	Status string `json:"status"`
	Time   string `json:"time"`
	// Made counts the moves that were applied. Refusal says why the next one was not.
	Made      int           `json:"made"`
	Refusal   string        `json:"refusal"`
	Happened  describedRows `json:"happened"` // the rows of the last move
	Route     route         `json:"route"`
	Waits     []openWait    `json:"waits"`
	Offers    []offer       `json:"offers"`
	Variables []variable    `json:"variables"`
	// Context is the variables as one FEEL context.
	Context string `json:"context"`
}

type openWait struct {
	Kind    engine.WaitKind `json:"kind"`
	Element string          `json:"element"`
	Name    string          `json:"name"`
	Text    string          `json:"text"`
}

type offer struct {
	Label  string `json:"label"`
	Detour bool   `json:"detour"`
}

type variable struct {
	Name    string `json:"name"`
	Value   string `json:"value"`
	Changed bool   `json:"changed"`
}

func (s runRequest) load() (*workflows.Workflow, engine.Attrs, error) {
	bundle, err := s.bundle()
	if err != nil {
		return nil, nil, err
	}
	workflow, err := workflows.Load(bundle, s.Workflow)
	if _, hasProblems := errors.AsType[workflows.Problems](err); hasProblems {
		return nil, nil, errors.New("The model has errors, so it cannot run. Fix those listed under Problems.")
	}
	if err != nil {
		return nil, nil, err
	}
	input, err := readVariables(s.Input, scenario.Epoch())
	return workflow, engine.AttrsOf(input), err
}

func simulate(s runRequest) (runState, error) {
	workflow, input, err := s.load()
	if err != nil {
		return runState{}, err
	}
	sim, err := scenario.Start(workflow, input)
	if err != nil {
		return runState{}, err
	}
	var state runState
	earlierTurns := 0
	earlierVariables := feel.Context()
	for _, move := range s.Moves {
		before := *sim
		if err := makeMove(sim, move); err != nil {
			*sim = before
			state.Refusal = err.Error()
			break
		}
		state.Made++
		earlierTurns = len(before.Turns())
		earlierVariables = before.State().Variables()
	}
	describer := newRowDescriber(workflow)
	lastRows := rowsOf(sim.Turns()[earlierTurns:])
	state.Status = sim.Status()
	state.Time = sim.Now().Format(time.DateTime)
	state.Happened = describer.describeAll(lastRows)
	state.Route = describer.route(rowsOf(sim.Turns()[:earlierTurns]), lastRows)
	state.Waits = describer.waits(sim.State())
	state.Offers = offers(sim)
	state.Variables = variables(sim.State().Variables().Entries())
	state.Context = sim.State().Variables().Literal()
	for i, entry := range sim.State().Variables().Entries() {
		earlier, had := earlierVariables.Get(entry.Name)
		state.Variables[i].Changed = !had || !earlier.Equal(entry.Value)
	}
	return state, nil
}

func makeMove(sim *scenario.Simulation, label string) error {
	moves := sim.Moves()
	if i := slices.IndexFunc(moves, func(move scenario.Move) bool { return move.Label == label }); i >= 0 {
		return sim.Apply(moves[i].Events...)
	}
	return sim.Do(label)
}

func offers(sim *scenario.Simulation) []offer {
	all := []offer{}
	for _, move := range sim.Moves() {
		if next := (offer{move.Label, move.Detour}); !slices.Contains(all, next) {
			all = append(all, next)
		}
	}
	return all
}

func rowsOf(turns []scenario.Turn) []engine.Row {
	var rows []engine.Row
	for _, turn := range turns {
		rows = append(rows, turn.Event.Row())
		rows = append(rows, turn.Rows...)
	}
	return rows
}

func variables(entries []feel.Entry) []variable {
	all := make([]variable, len(entries))
	for i, entry := range entries {
		all[i] = variable{Name: entry.Name, Value: clipped(entry.Value.Literal())}
	}
	return all
}

func (t rowDescriber) waits(state engine.State) []openWait {
	all := []openWait{}
	for wait := range state.Waits().Of() {
		next := openWait{Kind: wait.Kind, Element: wait.ElementID, Name: t.name(wait.ElementID), Text: cmp.Or(wait.Text, wait.Name)}
		switch {
		case wait.Kind == engine.WaitTimer:
			next.Text = "Due " + wait.Due.Format(time.DateTime)
		case wait.Call != nil:
			next.Text = wait.Call.Operation + " " + wait.Call.Arguments.Value.Literal()
		}
		next.Text = clipped(next.Text)
		all = append(all, next)
		if len(all) == maxWaits {
			break
		}
	}
	return all
}

// playResult is a run that was played automatically, which simulate can step through.
type playResult struct {
	Input string   `json:"input"`
	Moves []string `json:"moves"`
	Stuck string   `json:"stuck"`
}

func play(s runRequest) (playResult, error) {
	workflow, input, err := s.load()
	if err != nil {
		return playResult{}, err
	}
	run, err := scenario.Auto(workflow, input)
	if err != nil {
		return playResult{}, err
	}
	result := playResult{Moves: nonNil(run.Moves), Stuck: run.Stuck}
	if inputs := run.Turns()[0].Event.Variables(); len(inputs) > 0 {
		result.Input = inputs.Value().Literal()
	}
	if len(result.Moves) > maxMoves {
		result.Moves = result.Moves[:maxMoves]
		result.Stuck = cmp.Or(result.Stuck, fmt.Sprintf("These are the first %d of %d moves.", maxMoves, len(run.Moves)))
	}
	return result, nil
}
