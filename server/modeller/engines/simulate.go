package engines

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

// The most that one answer lists.
const (
	mostMoves = 500
	mostWaits = 50
)

// script is a run from its start. A move is the label of one that was offered, or a scenario's step.
type script struct {
	project
	Workflow string   `json:"workflow"`
	Input    string   `json:"input"`
	Moves    []string `json:"moves"`
}

// moment is a case after some moves.
type moment struct {
	Status string `json:"status"`
	Time   string `json:"time"`
	// Made counts the moves that applied. Refusal says why the next did not.
	Made      int        `json:"made"`
	Refusal   string     `json:"refusal"`
	Happened  happenings `json:"happened"` // in the last of them
	Route     route      `json:"route"`
	Waits     []awaited  `json:"waits"`
	Offers    []offer    `json:"offers"`
	Variables []variable `json:"variables"`
	// Context is the variables as one FEEL context.
	Context string `json:"context"`
}

type awaited struct {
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

func (s script) load() (*workflows.Workflow, engine.Attrs, error) {
	bundle, err := s.bundle()
	if err != nil {
		return nil, nil, err
	}
	workflow, err := workflows.Load(bundle, s.Workflow)
	if _, faulty := errors.AsType[workflows.Problems](err); faulty {
		return nil, nil, errors.New("The model has errors, so it cannot run. Mend those listed under Problems.")
	} else if err != nil {
		return nil, nil, err
	}
	input, err := readVariables(s.Input, scenario.Epoch())
	return workflow, engine.AttrsOf(input), err
}

func simulate(s script) (moment, error) {
	workflow, input, err := s.load()
	if err != nil {
		return moment{}, err
	}
	sim, err := scenario.Start(workflow, input)
	if err != nil {
		return moment{}, err
	}
	var now moment
	earlierTurns := 0
	earlierVariables := feel.Context()
	for _, move := range s.Moves {
		before := *sim
		if err := makeMove(sim, move); err != nil {
			*sim, now.Refusal = before, err.Error()
			break
		}
		now.Made, earlierTurns, earlierVariables = now.Made+1, len(before.Turns()), before.State().Variables()
	}
	teller := newTeller(workflow)
	now.Status, now.Time = sim.Status(), sim.Now().Format(time.DateTime)
	now.Happened = teller.tell(rowsOf(sim.Turns()[earlierTurns:]))
	now.Route = teller.route(rowsOf(sim.Turns()[:earlierTurns]), rowsOf(sim.Turns()[earlierTurns:]))
	now.Waits, now.Offers = teller.waits(sim.State()), offers(sim)
	now.Variables, now.Context = variables(sim.State().Variables().Entries()), sim.State().Variables().Literal()
	for i, entry := range sim.State().Variables().Entries() {
		earlier, had := earlierVariables.Get(entry.Name)
		now.Variables[i].Changed = !had || !earlier.Equal(entry.Value)
	}
	return now, nil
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
		rows = append(append(rows, turn.Event.Row()), turn.Rows...)
	}
	return rows
}

func variables(entries []feel.Entry) []variable {
	all := make([]variable, len(entries))
	for i, entry := range entries {
		all[i] = variable{Name: entry.Name, Value: shown(entry.Value.Literal())}
	}
	return all
}

func (t teller) waits(state engine.State) []awaited {
	all := []awaited{}
	for wait := range state.Waits().Of() {
		next := awaited{wait.Kind, wait.ElementID, t.name(wait.ElementID), cmp.Or(wait.Text, wait.Name)}
		switch {
		case wait.Kind == engine.WaitTimer:
			next.Text = "Due " + wait.Due.Format(time.DateTime)
		case wait.Call != nil:
			next.Text = wait.Call.Operation + " " + wait.Call.Arguments.Value.Literal()
		}
		next.Text = shown(next.Text)
		all = append(all, next)
		if len(all) == mostWaits {
			break
		}
	}
	return all
}

// played is a whole run, which simulate can step through.
type played struct {
	Input string   `json:"input"`
	Moves []string `json:"moves"`
	Stuck string   `json:"stuck"`
}

func play(s script) (played, error) {
	workflow, input, err := s.load()
	if err != nil {
		return played{}, err
	}
	run, err := scenario.Auto(workflow, input)
	if err != nil {
		return played{}, err
	}
	whole := played{Moves: list(run.Moves), Stuck: run.Stuck}
	if given := run.Turns()[0].Event.Variables(); len(given) > 0 {
		whole.Input = given.Value().Literal()
	}
	if len(whole.Moves) > mostMoves {
		whole.Moves, whole.Stuck = whole.Moves[:mostMoves], cmp.Or(whole.Stuck, fmt.Sprintf("These are the first %d of %d moves.", mostMoves, len(run.Moves)))
	}
	return whole, nil
}
