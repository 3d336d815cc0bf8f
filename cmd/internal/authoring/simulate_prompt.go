package authoring

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lockstep/lockstep/cmd/internal/terminal"
	"github.com/lockstep/lockstep/internal/textio"
	"github.com/lockstep/lockstep/server/markdown"
	"github.com/lockstep/lockstep/session/view"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/trace/narrative"
	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/scenario"
)

const promptHelp = `Type a move's number, or a scenario's step on one line:
  complete ID, outputs: {risk: high}, checks: {test: fail}
  complete ID, error: CODE
  answer OPTION, comment: TEXT
  choose ID      send NAME, variables: {paid: true}
  wait 2h30m     resolve {amount: 5}     cancel REASON
  reactivate {}  close {}                (of a case that is not active)
Or: view (what the agent would read), vars, undo, quit.`

// prompt is a simulation that a person steps through. It writes to standard error, and leaves standard output for
// the last view.
type prompt struct {
	term      *terminal.Terminal
	workflow  *workflows.Workflow
	sim       *scenario.Simulation
	undoStack []scenario.Simulation
}

// playInteractively runs a simulation with moves read from standard input, until it ends or the user quits.
func (c *Commands) playInteractively(workflow *workflows.Workflow, variables engine.Attrs) (*scenario.Run, error) {
	sim, err := scenario.Start(workflow, variables)
	if err != nil {
		return nil, err
	}
	p := &prompt{term: c.Term, workflow: workflow, sim: sim}
	read := c.Term.LineReader()
	c.Term.Notef("%s. Type a move's number, or help.", cmp.Or(workflow.Title, workflow.ID()))
	p.printState(sim.Turns())
	for number := 1; sim.State().Status() == engine.Running || p.offerReopen(); number++ {
		line, err := read()
		if errors.Is(err, bufio.ErrTooLong) {
			return nil, fmt.Errorf("line %d of the moves: %w", number, textio.TooLargeError(terminal.MaxInputBytes))
		}
		line = strings.TrimSpace(line)
		if sim.State().Status() != engine.Running && !strings.HasPrefix(line, "reactivate") && !strings.HasPrefix(line, "close") {
			break
		}
		if err != nil || line == "quit" || line == "q" || line == "exit" {
			return &scenario.Run{Simulation: sim, Stuck: sim.Summary()}, nil //nolint:nilerr // the end of the input is a way to quit
		}
		if err := p.handleLine(line); err != nil {
			// When the moves come from a script, its later lines depend on this one, so stop.
			if !c.Term.IsInteractive() {
				return &scenario.Run{Simulation: sim, Stuck: fmt.Sprintf("Line %d: %v", number, err)}, nil
			}
			c.Term.Notef("%v", err)
		}
	}
	return &scenario.Run{Simulation: sim}, nil
}

// offerReopen reports whether the run is a case that has ended but is not closed, and so can be reactivated. At a
// terminal it says so.
func (p *prompt) offerReopen() bool {
	_, err := p.workflow.Advance(p.sim.State(), engine.Close())
	if err == nil && p.term.IsInteractive() {
		p.term.Notef("The case is %s. Press Enter to leave, or type reactivate.", p.sim.Status())
	}
	return err == nil
}

// handleLine carries out one line of input: a command of the prompt, or a move.
func (p *prompt) handleLine(line string) error {
	switch {
	case line == "" || strings.HasPrefix(line, "#"):
	case line == "help" || line == "?":
		p.term.Notef("%s", promptHelp)
	case line == "vars":
		for _, variable := range p.sim.State().Variables().Entries() {
			p.term.Notef("  %s = %s", variable.Name, variable.Value.Literal())
		}
	case line == "view":
		view := view.Simulated(simulationIndex, p.workflow, p.sim.State())
		view.Next = ""
		p.term.Notef("%s", markdown.Of(view))
	case line == "undo":
		last := len(p.undoStack) - 1
		if last < 0 {
			return errors.New("There is no move to undo.")
		}
		*p.sim = p.undoStack[last]
		p.undoStack = p.undoStack[:last]
		p.printState(nil)
	default:
		return p.move(line)
	}
	return nil
}

// move makes the move that line names by its label, as a scenario's step, or by its number. If the move fails, the
// simulation is unchanged.
func (p *prompt) move(line string) error {
	before := *p.sim
	moves := p.sim.Moves()
	number, err := strconv.Atoi(line)
	i := slices.IndexFunc(moves, func(move scenario.Move) bool { return move.Label == line })
	switch {
	case i >= 0:
		err = p.sim.Apply(moves[i].Events...)
	case err != nil:
		err = p.sim.Do(line)
	case number < 1 || number > len(moves):
		err = fmt.Errorf("There is no move %d. Type one of the numbers above, or help.", number)
	default:
		err = p.sim.Apply(moves[number-1].Events...)
	}
	if err != nil {
		*p.sim = before
		return err
	}
	p.undoStack = append(p.undoStack, before)
	p.printState(p.sim.Turns()[len(before.Turns()):])
	return nil
}

// printState prints what happened in the turns, what is open now, and the possible moves.
func (p *prompt) printState(turns []scenario.Turn) {
	const maxLines = 12
	var lines []string
	for _, turn := range turns {
		for _, row := range append([]engine.Row{turn.Event.Row()}, turn.Rows...) {
			if line := describeRow(row); line != "" {
				lines = append(lines, line)
			}
		}
	}
	if len(lines) > maxLines {
		lines = append([]string{fmt.Sprintf("… %d more", len(lines)-maxLines)}, lines[len(lines)-maxLines:]...)
	}
	for _, line := range lines {
		p.term.Notef("  · %s", terminal.OneLine(line, 200))
	}
	p.term.Notef("")
	if p.sim.State().Status() != engine.Running {
		return
	}
	p.term.Notef("%s at %s", p.sim.Status(), p.sim.Now().Format(time.DateTime))
	shown := 0
	for wait := range p.sim.State().Waits().Of(engine.WaitConnector, engine.WaitActivity, engine.WaitCheckpoint, engine.WaitIncident) {
		shown++
		if shown > maxLines {
			break
		}
		text := wait.Text
		if text == "" && wait.Activity != nil {
			text = wait.Activity.Name
		}
		p.term.Notef("  %s: %s", wait.ElementID, terminal.OneLine(text, 160))
	}
	moves := p.sim.Moves()
	for i, move := range moves {
		p.term.Notef("%4d) %s", i+1, move.Label)
	}
	if len(moves) == 0 {
		p.term.Notef("No move is open. Type resolve {NAME: VALUE} at an incident, or undo, or quit.")
	}
}

// describeRow describes a row that the engine derived or a timer that fired. It returns ""
// for the person's own move, and for the waits and the end, which the prompt shows anyway.
func describeRow(row engine.Row) string {
	switch row.Type {
	case engine.ConditionEvaluated, engine.DecisionEvaluated, engine.TimerFired, engine.StateTransition:
		description := narrative.Describer{}.Describe(trace.StoredRow{Row: row})
		if !description.Minor || row.Type == engine.ConditionEvaluated {
			return description.Sentence()
		}
	}
	return ""
}
