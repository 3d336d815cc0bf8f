package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/cmd/internal/doctor"
	"github.com/lockstep/lockstep/cmd/internal/project"
	"github.com/lockstep/lockstep/cmd/internal/setup"
	"github.com/lockstep/lockstep/cmd/internal/terminal"
	"github.com/lockstep/lockstep/cmd/internal/usage"
)

func (a *app) doctorCommand() *cobra.Command {
	var options setup.Options
	cmd := &cobra.Command{Use: "doctor", Short: "Explain why a client cannot connect, or a check cannot run", Args: usage.Args(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			options.Workspace, err = project.Root(options.Workspace)
			if err != nil {
				return err
			}
			options, err = a.withThisMachine(options)
			if err != nil {
				return err
			}
			findings := doctor.Examine(cmd.Context(), options)
			healthy := !slices.ContainsFunc(findings, func(f doctor.Finding) bool { return f.Verdict == doctor.Problem })
			var rows [][]string
			for _, f := range findings {
				rows = append(rows, []string{string(f.Verdict), f.Subject, f.Message})
			}
			return a.term.PrintAnswer(healthy, map[string]any{"healthy": healthy, "findings": findings}, terminal.Table(rows...))
		}}
	cmd.Flags().StringVar(&options.Workspace, "workspace", "", "the project's `folder` (default: the working directory)")
	return cmd
}
