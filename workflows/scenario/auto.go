package scenario

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/engine"
)

// The limits of [Auto]. A move is idle if it reaches no new element. A runaway is an attempt, or a
// move tried, that hits the engine's step limit.
const (
	maxAttempts            = 300
	maxRetryMoves          = 20_000
	attemptsWithoutDetours = 10 // after these, attempts take detours even when not stuck
	maxIdleMoves           = 200
	maxIdleMovesLong       = 25_000 // used once, for a loop that is long but not endless
	maxLookahead           = 32
	maxRunaways            = 3 // each takes seconds
)

// Run is the result of [Auto].
type Run struct {
	*Simulation
	// Moves are the labels of the moves that it made.
	Moves []string
	// Stuck says why the case has not ended, and is "" if it has.
	Stuck    string
	stalled  bool
	runaways int
}

// Auto runs a case towards an end. It completes each activity with outputs that fit, fires what is
// awaited, and takes untried branches and values first. If that gets stuck, it starts again with
// other values and with detours, a limited number of times. It never resolves an incident. The same
// arguments always produce the same run.
func Auto(workflow *workflows.Workflow, variables engine.Attrs) (*Run, error) {
	sampler := newSamples(workflow.Definition)
	first, err := attempt(workflow, sampler, variables, 0, maxIdleMoves)
	if err != nil || first.Stuck == "" {
		return first, err
	}
	if first.stalled {
		if long, err := attempt(workflow, sampler, variables, 0, maxIdleMovesLong); err == nil && long.Stuck == "" {
			return long, nil
		}
	}
	moves := 0
	runaways := first.runaways
	for seed := uint64(1); seed < maxAttempts && moves < maxRetryMoves && runaways < maxRunaways; seed++ {
		run, err := attempt(workflow, sampler, variables, seed, maxIdleMoves)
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

// player makes the moves of one attempt. The first attempt has no random source, and follows the
// model's order.
type player struct {
	*Simulation
	random  *rand.Rand
	tried   map[string]int
	reached map[string]bool
	// takesDetours is for a model that can end only through an optional event.
	takesDetours bool
	runaways     int // steps, kept or undone, that hit the step limit
	idle         int // moves since a new element was last reached
}

// attempt runs the case once, until it ends, gets stuck, or makes maxIdle moves without reaching a
// new element. The seed 0 makes no random choices.
func attempt(workflow *workflows.Workflow, sampler *samples, variables engine.Attrs, seed uint64, maxIdle int) (*Run, error) {
	p := &player{Simulation: &Simulation{workflow: workflow, samples: sampler}, tried: map[string]int{}, reached: map[string]bool{}}
	if seed > 0 {
		p.random = rand.New(rand.NewPCG(seed, seed))
		p.takesDetours = seed >= attemptsWithoutDetours
	}
	var err error
	p.Simulation, err = startAt(workflow, sampler, p.inputs(variables), Epoch())
	if err != nil {
		return nil, err
	}
	run := &Run{Simulation: p.Simulation}
	p.markReached(p.turns)
	p.countRunaways(p.turns)
	for p.state.Status() == engine.Running {
		if incident := p.state.Waits().First(engine.WaitIncident); incident != nil {
			run.Stuck = fmt.Sprintf("An incident stopped %s: %s", incident.ElementID, incident.Text)
			break
		}
		if p.idle == maxIdle {
			run.stalled = true
			run.Stuck = fmt.Sprintf("The run loops, and none of the values tried ends the loop. Its last move was: %s.", run.Moves[len(run.Moves)-1])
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

// countRunaways counts the turns that hit the engine's step limit.
func (p *player) countRunaways(turns []Turn) {
	for _, turn := range turns {
		if slices.ContainsFunc(turn.Rows, engine.IsStepLimit) {
			p.runaways++
		}
	}
}

// inputs returns the given variables and sample values for the inputs that are missing. A workflow
// that declares no input gets values for its undeclared variables.
func (p *player) inputs(given engine.Attrs) engine.Attrs {
	wanted := slices.DeleteFunc(slices.Clone(p.workflow.Inputs), func(input engine.Variable) bool {
		return (!input.Required || input.Default != nil) && (p.random == nil || p.random.IntN(2) == 0)
	})
	if len(p.workflow.Inputs) == 0 {
		wanted = p.settableVariables()
		if p.random != nil && p.random.IntN(2) == 0 {
			wanted = p.workflow.Undeclared
		}
	}
	given = slices.Clip(given)
	for _, variable := range wanted {
		if _, ok := given.Lookup(variable.Name); !ok {
			values := p.samples.valuesFor(variable)
			i := 0
			if p.random != nil {
				i = p.random.IntN(len(values))
			}
			given = given.With(variable.Name, values[i])
		}
	}
	return given
}

// move makes the best move that raises no incident, or else the best that raises one. It returns
// the move's label, and false if no move is possible. The engine is pure, so a move can be tried
// and undone.
func (p *player) move() (string, bool) {
	moves := p.rankedMoves()
	before := *p.Simulation
	var fallback *Move
	for i, move := range moves[:min(len(moves), maxLookahead)] {
		if p.Apply(move.Events...) != nil {
			continue
		}
		if p.state.Waits().Count(engine.WaitIncident) == 0 {
			return p.recordMove(move, len(before.turns)), true
		}
		p.countRunaways(p.turns[len(before.turns):])
		if p.runaways >= maxRunaways {
			return p.recordMove(move, len(before.turns)), true
		}
		fallback = cmp.Or(fallback, &moves[i])
		*p.Simulation = before
	}
	if fallback == nil || p.Apply(fallback.Events...) != nil {
		return "", false
	}
	return p.recordMove(*fallback, len(before.turns)), true
}

// rankedMoves returns the possible moves, the least tried first. Detours are left out while there
// is another move, except in later attempts.
func (p *player) rankedMoves() []Move {
	waits := p.state.Waits()
	var moves []Move
	if work := cmp.Or(waits.First(engine.WaitConnector), waits.First(engine.WaitActivity), waits.First(engine.WaitCheckpoint)); work != nil {
		moves = p.movesAt(work)
	}
	detours := p.random != nil && (p.idle > maxIdleMoves/10 || p.takesDetours && p.random.IntN(2) == 0)
	if len(moves) == 0 || detours {
		moves = append(moves, p.eventMoves()...)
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

// recordMove counts a move that has been made, whose turns start at the index from, and returns its
// label.
func (p *player) recordMove(move Move, from int) string {
	p.tried[move.Label]++
	p.idle++
	p.markReached(p.turns[from:])
	return move.Label
}

// markReached records the elements that the turns reached. A new one resets the count of idle
// moves.
func (p *player) markReached(turns []Turn) {
	for _, turn := range turns {
		for _, row := range turn.Rows {
			if !p.reached[row.ElementID] {
				p.reached[row.ElementID] = true
				p.idle = 0
			}
		}
	}
}
