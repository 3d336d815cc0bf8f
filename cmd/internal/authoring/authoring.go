package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/diagram"
)

func (a *app) authoringCommands() []*cobra.Command {
	return []*cobra.Command{a.workflowsCommand(), a.showCommand(), a.newCommand(), a.compileCommand(), a.importCommand()}
}

func (a *app) showCommand() *cobra.Command {
	var flags catalogFlags
	var format, process string
	cmd := &cobra.Command{Use: "show ID|FILE", Short: "Print a workflow as text, Mermaid or SVG", Args: takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			render := map[string]func(*workflows.Workflow, diagram.Marks) (string, error){"text": diagram.Text, "mermaid": diagram.Mermaid, "svg": diagram.SVG}[format]
			if render == nil {
				return usageError(cmd, fmt.Sprintf("the format %q is not text, mermaid or svg", format))
			}
			source, id, err := a.findModel(cmd, flags, args[0])
			if err != nil {
				return err
			}
			if process != "" {
				id = process
			}
			workflow, err := a.readWorkflow(source, id, flags)
			if err != nil {
				return err
			}
			// A faulty model is still drawn: the drawing helps to mend it.
			drawn, err := render(workflow, diagram.Marks{})
			if err == nil {
				err = a.print(map[string]any{"id": workflow.ID(), "source": source, "format": format, "diagram": drawn}, strings.TrimSuffix(drawn, "\n"))
			}
			if err == nil && workflow.Problems.Err() != nil {
				return errNo
			}
			return err
		}}
	cmd.Flags().StringVar(&format, "format", "text", "text, mermaid or svg")
	cmd.Flags().StringVar(&process, "process", "", "the `id` to show, of a file with several processes")
	return flags.addTo(cmd)
}

func (a *app) compileCommand() *cobra.Command {
	var flags catalogFlags
	return flags.addTo(&cobra.Command{Use: "compile FILE.yaml", Short: "Print a YAML workflow as BPMN, with a diagram", Args: takes(1, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			source, id, err := a.modelFile(args[0], flags)
			if err != nil {
				return err
			}
			workflow, err := a.readWorkflow(source, id, flags)
			if err != nil {
				return err
			}
			if workflow.Problems.Err() != nil {
				return errNo
			}
			bpmn, err := diagram.BPMN(workflow)
			if err != nil {
				return err
			}
			if a.json {
				return a.printJSON(map[string]any{"id": workflow.ID(), "bpmn": bpmn})
			}
			_, err = io.WriteString(a.stdout, bpmn) // a file's content, so no character may be replaced
			return err
		}})
}

func (a *app) modelCommands() []*cobra.Command {
	return []*cobra.Command{a.validateCommand(), a.simulateCommand(), a.testCommand(), a.runCommand(), a.connectorsCommand(), a.evalCommand(), a.decideCommand()}
}
