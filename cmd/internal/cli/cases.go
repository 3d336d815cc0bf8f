package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/cmd/internal/terminal"
	"github.com/lockstep/lockstep/cmd/internal/usage"
	"github.com/lockstep/lockstep/enforcement"
)

func (a *app) reactivateCommand() *cobra.Command {
	var set terminal.VariableFlags
	cmd := &cobra.Command{Use: "reactivate S", Short: "Make a CMMN case active again, even one that has ended, on the record", Args: usage.Args(1, 1),
		RunE: a.byPerson(func(ctx context.Context, service keeper, index string) error {
			variables, err := set.Read(a.term)
			if err != nil {
				return err
			}
			return a.printView(service.Reactivate(ctx, index, variables))
		})}
	set.AddTo(cmd)
	return cmd
}

func (a *app) closeCommand() *cobra.Command {
	return &cobra.Command{Use: "close S", Short: "Close a CMMN case for good, so that it cannot be reactivated", Args: usage.Args(1, 1),
		RunE: a.byPerson(func(ctx context.Context, service keeper, index string) error {
			view, err := service.CloseCase(ctx, index)
			if err != nil {
				return err
			}
			return a.term.Print(view, "Session "+index+" is "+string(view.Status)+", and closed for good.")
		})}
}

// byPerson is onSession for a command that an agent's shell must not run. A team's server asks for an admin's token instead.
func (a *app) byPerson(run func(ctx context.Context, service keeper, index string) error) runner {
	return a.onSession(func(ctx context.Context, service keeper, index string) error {
		if _, own := service.(homeKeeper); own && !a.term.IsInteractive() {
			return enforcement.AssuranceRequired.Refuse("Nothing shows that a person runs this. Run it at a terminal, or with --remote URL and an admin's token.")
		}
		return run(ctx, service, index)
	})
}
