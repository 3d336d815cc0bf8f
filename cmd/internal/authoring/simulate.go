package authoring

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/cmd/internal/terminal"
	"github.com/lockstep/lockstep/cmd/internal/usage"
	"github.com/lockstep/lockstep/server/markdown"
	"github.com/lockstep/lockstep/session/view"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/scenario"
)

// simulationIndex takes the place of a session's index in a simulation.
const simulationIndex = "simulation"

func (c *Commands) simulateCommand() *cobra.Command {
	var auto bool
	var flags SearchFlags
	var input, process, out string
	cmd := &cobra.Command{Use: "simulate FILE", Short: "Step through a model with no agent, on a virtual clock", Args: usage.Args(1, 1),
		Long: "Step through a model with no agent, on a virtual clock. FILE may also be a workflow's id.\n" +
			"No check is run, and values that you leave out are made up. Exit 0: it reached an end. 1: it did not.",
		Example: "  lockstep simulate bugfix\n  lockstep simulate order.bpmn --auto --input '{\"amount\": 120}' --out run.json",
		RunE: func(_ *cobra.Command, args []string) error {
			entry, err := c.LoadModel(args[0], process, flags)
			if err != nil {
				return err
			}
			workflow := entry.Workflow
			if input == "-" && !auto {
				return errors.New("the moves come from standard input, so the variables cannot; use --input @FILE, or --auto")
			}
			variables, err := c.Term.ReadVariables(input)
			if err != nil {
				return err
			}
			play := c.playInteractively
			if auto {
				play = scenario.Auto
			}
			run, err := play(workflow, variables)
			if err != nil {
				return err
			}
			if out != "" {
				if err := c.saveSimulation(out, workflow, run.Turns()); err != nil {
					return err
				}
			}
			return c.printRun(workflow, run)
		}}
	cmd.Flags().BoolVar(&auto, "auto", false, "make every move, untried branches first, and print the last view")
	cmd.Flags().StringVar(&input, "input", "", terminal.InputUsage)
	cmd.Flags().StringVar(&process, "process", "", "the `id` of the workflow in that file (default: the first that can start)")
	cmd.Flags().StringVar(&out, "out", "", "write the run's record, unsigned, to this `file`")
	return flags.AddTo(cmd)
}

// maxPrintedMoves limits the moves that are printed, since a long loop makes thousands. Those in the middle are
// left out.
const maxPrintedMoves = 200

// printRun prints a simulation's moves and its last view.
func (c *Commands) printRun(workflow *workflows.Workflow, run *scenario.Run) error {
	view := view.Simulated(simulationIndex, workflow, run.State())
	view.Notice = run.Stuck
	view.Next = "" // No tool can be called on a simulation.
	var text strings.Builder
	for i, move := range run.Moves {
		if left := len(run.Moves) - i; i < maxPrintedMoves/2 || left <= maxPrintedMoves/2 {
			fmt.Fprintf(&text, "%3d. %s\n", i+1, move)
		} else if i == maxPrintedMoves/2 {
			fmt.Fprintf(&text, "     … %d more\n", len(run.Moves)-maxPrintedMoves)
		}
	}
	shown := *view
	shown.Notice = ""
	if err := c.Term.Print(view, strings.TrimLeft(text.String()+"\n", "\n")+markdown.Of(&shown)); err != nil || run.Stuck == "" {
		return err
	}
	c.Term.Notef("lockstep: it did not reach an end. %s", run.Stuck)
	return terminal.ErrAnswerNo
}

// saveSimulation writes a simulation's record. As a host does, it feeds a fresh engine each event in the form in
// which the record stores it, so that the record replays.
func (c *Commands) saveSimulation(path string, workflow *workflows.Workflow, turns []scenario.Turn) error {
	export := &trace.Export{Format: 1, Engine: json.RawMessage(strconv.Itoa(engine.Semantics)), Session: simulationIndex, Bundle: workflow.Bundle}
	var state engine.State
	for _, turn := range turns {
		event := turn.Event
		if event.Type == engine.CaseStarted {
			event.Attrs = append(engine.AttrsOf(event.Attrs.Value()), trace.Start{Session: simulationIndex, Version: workflow.Version, Digest: workflow.Digest}.Attrs()...)
		}
		var err error
		event.Attrs, err = trace.AsRecorded(event.Attrs)
		if err != nil {
			return fmt.Errorf("the run cannot be recorded: %w", err)
		}
		step, err := workflow.Advance(state, event)
		if err != nil {
			return fmt.Errorf("the run cannot be recorded: %w", err)
		}
		state = step.State
		for _, row := range append([]engine.Row{event.Row()}, step.Rows...) {
			export.Rows = append(export.Rows, export.Head.Append(row, event.Time))
		}
	}
	var text bytes.Buffer
	if err := export.Write(&text); err != nil {
		return err
	}
	return c.Term.WriteOutput(path, text.Bytes())
}
