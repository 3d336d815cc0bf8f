package scenario

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/engine"
)

// The bounds of [Auto]. Patience is how many moves may pass no new element.
const (
	maxAttempts   = 300
	maxRetryMoves = 20_000
	plainAttempts = 10 // before detours are taken for their own sake
	shortPatience = 200
	longPatience  = 25_000 // once, for a loop that is long and not endless
	maxLookahead  = 32
	maxRunaways   = 3 // attempts, or moves looked at, that run into the step limit, which takes seconds
)

// Run is what [Auto] did.
type Run struct {
	*Simulation
	// Moves are the labels of the moves that it made.
	Moves []string
	// Stuck says why the case has not ended, and is "" if it has.
	Stuck    string
	stalled  bool
	runaways int
}

// Auto runs a case towards an end. It completes each activity with outputs that
// fit, fires what is awaited, and takes untried branches and values first. Where
// that gets stuck, it starts again with other values and with detours, a bounded
// number of times. It never resolves an incident. The same call gives the same run.
func Auto(workflow *workflows.Workflow, variables engine.Attrs) (*Run, error) {
	made := newSamples(workflow.Definition)
	first, err := attempt(workflow, made, variables, 0, shortPatience)
	if err != nil || first.Stuck == "" {
		return first, err
	}
	if first.stalled {
		if long, err := attempt(workflow, made, variables, 0, longPatience); err == nil && long.Stuck == "" {
			return long, nil
		}
	}
	for seed, moves, runaways := uint64(1), 0, first.runaways; seed < maxAttempts && moves < maxRetryMoves && runaways < maxRunaways; seed++ {
		run, err := attempt(workflow, made, variables, seed, shortPatience)
		if err != nil || run.Stuck == "" {
			return run, err
		}
		runaways += run.runaways
		for _, turn := range run.turns { // a long step is one move, and costs many
			moves += 1 + len(turn.Rows)/10
		}
	}
	return first, nil
}

// player makes the moves of one attempt. The first attempt has no random source, and keeps to the model's order.
type player struct {
	*Simulation
	random *rand.Rand
	tried  map[string]int
	passed map[string]bool
	// venturous is for a model that can end only by way of an optional event.
	venturous bool
	runaways  int // steps, kept or taken back, that ran into the step limit
	idle      int // moves since an element was passed for the first time
}

func attempt(workflow *workflows.Workflow, made *samples, variables engine.Attrs, seed uint64, patience int) (*Run, error) {
	p := &player{Simulation: &Simulation{workflow: workflow, samples: made}, tried: map[string]int{}, passed: map[string]bool{}}
	if seed > 0 {
		p.random = rand.New(rand.NewPCG(seed, seed))
		p.venturous = seed >= plainAttempts
	}
	var err error
	p.Simulation, err = startAt(workflow, made, p.inputs(variables), Epoch())
	if err != nil {
		return nil, err
	}
	run := &Run{Simulation: p.Simulation}
	p.note(p.turns)
	p.countRunaways(p.turns)
	for p.state.Status() == engine.Running {
		if incident := p.state.Waits().First(engine.WaitIncident); incident != nil {
			run.Stuck = fmt.Sprintf("An incident stopped %s: %s", incident.ElementID, incident.Text)
			break
		}
		if p.idle == patience {
			run.stalled = true
			run.Stuck = fmt.Sprintf("The run goes in circles, and no values that were tried lead out. Its last move was: %s.", run.Moves[len(run.Moves)-1])
			break
		}
		label, moved := p.move()
		if !moved {
			run.Stuck = "Nothing that the case waits for can move it on."
			break
		}
		run.Moves = append(run.Moves, label)
	}
	run.runaways = p.runaways
	return run, nil
}

func (p *player) countRunaways(turns []Turn) {
	for _, turn := range turns {
		if slices.ContainsFunc(turn.Rows, hitStepLimit) {
			p.runaways++
		}
	}
}

// inputs adds made-up values to those given. A workflow that declares no input gets its undeclared variables.
func (p *player) inputs(given engine.Attrs) engine.Attrs {
	wanted := slices.DeleteFunc(slices.Clone(p.workflow.Inputs), func(input engine.Variable) bool {
		return (!input.Required || input.Default != nil) && (p.random == nil || p.random.IntN(2) == 0)
	})
	if len(p.workflow.Inputs) == 0 {
		wanted = p.settable()
		if p.random != nil && p.random.IntN(2) == 0 {
			wanted = p.workflow.Undeclared
		}
	}
	given = slices.Clip(given)
	for _, variable := range wanted {
		if _, ok := given.Lookup(variable.Name); !ok {
			values := p.samples.of(variable)
			i := 0
			if p.random != nil {
				i = p.random.IntN(len(values))
			}
			given = given.With(variable.Name, values[i])
		}
	}
	return given
}

// move makes the best move that raises no incident. The engine is pure, so a move can be tried and taken back.
func (p *player) move() (string, bool) {
	moves := p.ranked()
	before := *p.Simulation
	var fallback *Move
	for i, move := range moves[:min(len(moves), maxLookahead)] {
		if p.Apply(move.Events...) != nil {
			continue
		}
		if p.state.Waits().Count(engine.WaitIncident) == 0 {
			return p.keep(move, len(before.turns)), true
		}
		p.countRunaways(p.turns[len(before.turns):])
		if p.runaways >= maxRunaways {
			return p.keep(move, len(before.turns)), true
		}
		fallback = cmp.Or(fallback, &moves[i])
		*p.Simulation = before
	}
	if fallback == nil || p.Apply(fallback.Events...) != nil {
		return "", false
	}
	return p.keep(*fallback, len(before.turns)), true
}

// ranked lists the moves, the least tried first. Detours are left out while there is another move, except in later attempts.
func (p *player) ranked() []Move {
	waits := p.state.Waits()
	var moves []Move
	if work := cmp.Or(waits.First(engine.WaitConnector), waits.First(engine.WaitActivity), waits.First(engine.WaitCheckpoint)); work != nil {
		moves = p.movesAt(work)
	}
	detours := p.random != nil && (p.idle > shortPatience/10 || p.venturous && p.random.IntN(2) == 0)
	if len(moves) == 0 || detours {
		moves = append(moves, p.otherMoves()...)
	}
	if p.random != nil {
		p.random.Shuffle(len(moves), func(i, j int) { moves[i], moves[j] = moves[j], moves[i] })
	}
	if plain := slices.DeleteFunc(slices.Clone(moves), func(move Move) bool { return move.Detour }); len(plain) > 0 && !detours {
		moves = plain
	}
	slices.SortStableFunc(moves, func(a, b Move) int { return cmp.Compare(p.tried[a.Label], p.tried[b.Label]) })
	return moves
}

func (p *player) keep(move Move, from int) string {
	p.tried[move.Label]++
	p.idle++
	p.note(p.turns[from:])
	return move.Label
}

func (p *player) note(turns []Turn) {
	for _, turn := range turns {
		for _, row := range turn.Rows {
			if !p.passed[row.ElementID] {
				p.passed[row.ElementID] = true
				p.idle = 0
			}
		}
	}
}

// hitStepLimit reports whether a row shows that the case ran into [engine.StepLimit].
func hitStepLimit(row engine.Row) bool {
	return row.Type == engine.StateTransition && engine.TransitionOf(row.Attrs).Code == "STEP_LIMIT"
}
