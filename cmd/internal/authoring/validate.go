package authoring

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/cmd/internal/usage"
	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/catalog"
	"github.com/lockstep/lockstep/workflows/engine"
)

func (c *Commands) validateCommand() *cobra.Command {
	var flags SearchFlags
	return flags.AddTo(&cobra.Command{Use: "validate FILE…", Short: "Find the problems in models, before an agent does", Args: usage.Args(1, usage.Unlimited),
		Long: "Find the problems in models, before an agent does. FILE may also be a workflow's id.",
		RunE: func(_ *cobra.Command, files []string) error {
			problems := []engine.Problem{}
			var lines []string
			for _, name := range files {
				file, _, err := c.modelFile(name, flags)
				if err != nil {
					return err
				}
				found, err := catalog.Validate(file, c.searchPath(file, flags)...)
				if err != nil {
					return ReadError(file, err)
				}
				if workflows.Problems(found).Err() == nil && workflows.IsModel(file) {
					found = append(found, connectorProblems(file, c.searchPath(file, flags))...)
				}
				for _, problem := range found {
					lines = append(lines, problemLine(problem))
				}
				problems = append(problems, found...)
				if workflows.Problems(found).Err() == nil {
					lines = append(lines, name+": valid")
				}
			}
			valid := workflows.Problems(problems).Err() == nil
			return c.Term.PrintAnswer(valid, struct {
				Valid    bool             `json:"valid"`
				Problems []engine.Problem `json:"problems"`
			}{valid, problems}, strings.Join(lines, "\n"))
		}})
}

// problemLine formats a problem as FILE:LINE:COLUMN: ..., which editors and CI logs turn into a link.
func problemLine(p engine.Problem) string {
	position := fmt.Sprintf("%s:%d", p.File, p.Line)
	if p.Column > 0 {
		position += fmt.Sprintf(":%d", p.Column)
	}
	if p.Element != "" {
		p.Code += " at " + p.Element
	}
	return fmt.Sprintf("%s: %s: %s: %s", position, p.Severity, p.Code, p.Message)
}
