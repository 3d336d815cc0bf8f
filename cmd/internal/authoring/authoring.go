// Package authoring holds the commands for people who write workflows and decisions: validate, simulate, test,
// eval, decide, show, new, compile, import, workflows and connectors. Start at Commands; catalog.go turns a
// command's argument into a model. These commands never start a session, run a check or call a connector.
package authoring

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/cmd/internal/terminal"
	"github.com/lockstep/lockstep/cmd/internal/usage"
	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/catalog"
	"github.com/lockstep/lockstep/workflows/diagram"
)

// Commands builds the authoring commands. Its fields are all that they need from the rest of the program.
type Commands struct {
	Term *terminal.Terminal
	// Home points to the value of --home, which is set only once the flags are parsed.
	Home *string
	// ListCatalog lists the workflows that an agent could start. Unlike a search of folders, it opens the home.
	ListCatalog func(context.Context, SearchFlags) (catalog.Listing, error)
}

// All returns the commands.
func (c *Commands) All() []*cobra.Command {
	return []*cobra.Command{
		c.validateCommand(), c.simulateCommand(), c.testCommand(), c.connectorsCommand(), c.evalCommand(), c.decideCommand(),
		c.workflowsCommand(), c.showCommand(), c.newCommand(), c.compileCommand(), c.importCommand(),
	}
}

func (c *Commands) showCommand() *cobra.Command {
	var flags SearchFlags
	var format, process string
	cmd := &cobra.Command{Use: "show ID|FILE", Short: "Print a workflow as text, Mermaid or SVG", Args: usage.Args(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			renderers := map[string]func(*workflows.Workflow, diagram.Marks) (string, error){"text": diagram.Text, "mermaid": diagram.Mermaid, "svg": diagram.SVG}
			render := renderers[format]
			if render == nil {
				return usage.Error(cmd, fmt.Sprintf("the format %q is not text, mermaid or svg", format))
			}
			source, id, err := c.findModel(cmd, flags, args[0])
			if err != nil {
				return err
			}
			if process != "" {
				id = process
			}
			workflow, err := c.readWorkflow(source, id, flags)
			if err != nil {
				return err
			}
			// A model with errors is still drawn, because the drawing helps to fix it.
			drawing, err := render(workflow, diagram.Marks{})
			if err != nil {
				return err
			}
			result := map[string]any{"id": workflow.ID(), "source": source, "format": format, "diagram": drawing}
			return c.Term.PrintAnswer(workflow.Problems.Err() == nil, result, strings.TrimSuffix(drawing, "\n"))
		}}
	cmd.Flags().StringVar(&format, "format", "text", "text, mermaid or svg")
	cmd.Flags().StringVar(&process, "process", "", "the `id` to show, of a file with several processes")
	return flags.AddTo(cmd)
}

func (c *Commands) compileCommand() *cobra.Command {
	var flags SearchFlags
	return flags.AddTo(&cobra.Command{Use: "compile FILE.yaml", Short: "Print a YAML workflow as BPMN, with a diagram", Args: usage.Args(1, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			source, id, err := c.modelFile(args[0], flags)
			if err != nil {
				return err
			}
			workflow, err := c.readWorkflow(source, id, flags)
			if err != nil {
				return err
			}
			if workflow.Problems.Err() != nil {
				return terminal.ErrAnswerNo
			}
			bpmn, err := diagram.BPMN(workflow)
			if err != nil {
				return err
			}
			if c.Term.JSON {
				return c.Term.PrintJSON(map[string]any{"id": workflow.ID(), "bpmn": bpmn})
			}
			_, err = io.WriteString(c.Term.Stdout, bpmn) // This is a file's content, so it must not be sanitized.
			return err
		}})
}
