package authoring

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/cmd/internal/terminal"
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
			for _, named := range files {
				file, _, err := c.modelFile(named, flags)
				if err != nil {
					return err
				}
				found, err := catalog.Validate(file, c.foldersFor(file, flags)...)
				if err != nil {
					return ReadError(file, err)
				}
				if workflows.Problems(found).Err() == nil && workflows.IsModel(file) {
					found = append(found, connectorProblems(file, c.foldersFor(file, flags))...)
				}
				for _, problem := range found {
					lines = append(lines, problemLine(problem))
				}
				problems = append(problems, found...)
				if workflows.Problems(found).Err() == nil {
					lines = append(lines, named+": valid")
				}
			}
			valid := workflows.Problems(problems).Err() == nil
			err := c.Term.Print(struct {
				Valid    bool             `json:"valid"`
				Problems []engine.Problem `json:"problems"`
			}{valid, problems}, strings.Join(lines, "\n"))
			if err == nil && !valid {
				return terminal.ErrAnswerNo
			}
			return err
		}})
}

// problemLine is in the form that editors and CI logs link from.
func problemLine(p engine.Problem) string {
	place := fmt.Sprintf("%s:%d", p.File, p.Line)
	if p.Column > 0 {
		place += fmt.Sprintf(":%d", p.Column)
	}
	if p.Element != "" {
		p.Code += " at " + p.Element
	}
	return fmt.Sprintf("%s: %s: %s: %s", place, p.Severity, p.Code, p.Message)
}
