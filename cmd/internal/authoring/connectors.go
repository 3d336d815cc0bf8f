package authoring

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/cmd/internal/terminal"
	"github.com/lockstep/lockstep/cmd/internal/usage"
	"github.com/lockstep/lockstep/session/preflight"
	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/catalog"
	"github.com/lockstep/lockstep/workflows/engine"
)

func (c *Commands) connectorsCommand() *cobra.Command {
	return &cobra.Command{Use: "connectors [NAME]", Short: "List the operations that a workflow can call, or one's arguments", Args: usage.Args(0, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) == 1 {
				return c.printOperation(args[0])
			}
			var all []operationView
			rows := [][]string{{"OPERATION", "DOES"}}
			for _, operation := range preflight.BuiltIn().All() {
				schema, err := operation.Schema()
				if err != nil {
					return err
				}
				summary, _, _ := strings.Cut(operation.Description, ". ")
				all = append(all, operationView{operation.Name, operation.Description, schema})
				rows = append(rows, []string{operation.Name, summary})
			}
			return c.Term.Print(map[string]any{"connectors": all}, terminal.Table(rows...)+"\n\nlockstepd also has agent:run, which calls a model.")
		}}
}

// operationView is an operation in the JSON of the connectors command.
type operationView struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	InputSchema any    `json:"input_schema"`
}

func (c *Commands) printOperation(name string) error {
	operation, err := preflight.BuiltIn().Lookup(name)
	if err != nil {
		return err
	}
	schema, err := operation.Schema()
	if err != nil {
		return err
	}
	rows := [][]string{{"ARGUMENT", "TYPE", "MEANING"}}
	for _, argument := range schema.PropertyOrder {
		property := schema.Properties[argument]
		kind := cmp.Or(property.Type, strings.TrimPrefix(strings.Join(property.Types, " or "), "null or "), "any")
		if slices.Contains(schema.Required, argument) {
			kind += ", required"
		}
		rows = append(rows, []string{argument, kind, property.Description})
	}
	return c.Term.Print(operationView{name, operation.Description, schema}, fmt.Sprintf("%s: %s\n\n%s", name, operation.Description, terminal.Table(rows...)))
}

// connectorProblems checks a model's connector calls against the built-in operations. The catalog reports the
// model's other problems.
func connectorProblems(file string, folders []string) (problems []engine.Problem) {
	bundle, err := catalog.Read(file, folders...)
	if err != nil {
		return nil
	}
	compiled, _ := workflows.Compile(bundle)
	operations := preflight.BuiltIn()
	for _, workflow := range compiled {
		for _, problem := range preflight.Problems(workflow, operations) {
			problem.File = catalog.Origin(problem.File, file, folders...)
			if !slices.Contains(problems, problem) {
				problems = append(problems, problem)
			}
		}
	}
	return problems
}
