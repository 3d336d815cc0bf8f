package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/cmd/internal/terminal"
	"github.com/lockstep/lockstep/cmd/internal/usage"
	"github.com/lockstep/lockstep/enforcement"
)

func (a *app) reactivateCommand() *cobra.Command {
	var variableFlags terminal.VariableFlags
	cmd := &cobra.Command{Use: "reactivate S", Short: "Make a CMMN case active again, even one that has ended, on the record", Args: usage.Args(1, 1),
		RunE: a.onSessionAsPerson(func(ctx context.Context, service sessionBackend, index string) error {
			variables, err := variableFlags.Read(a.term)
			if err != nil {
				return err
			}
			return a.printView(service.Reactivate(ctx, index, variables))
		})}
	variableFlags.AddTo(cmd)
	return cmd
}

func (a *app) closeCommand() *cobra.Command {
	return &cobra.Command{Use: "close S", Short: "Close a CMMN case permanently, so that it cannot be reactivated", Args: usage.Args(1, 1),
		RunE: a.onSessionAsPerson(func(ctx context.Context, service sessionBackend, index string) error {
			view, err := service.CloseCase(ctx, index)
			if err != nil {
				return err
			}
			return a.term.Print(view, "Session "+index+" is "+string(view.Status)+", and closed permanently.")
		})}
}

// onSessionAsPerson is onSession for a command that an agent's shell must not run, so it requires a terminal. A
// team's server requires an admin's token instead.
func (a *app) onSessionAsPerson(run func(ctx context.Context, service sessionBackend, index string) error) runFunc {
	return a.onSession(func(ctx context.Context, service sessionBackend, index string) error {
		if _, isLocal := service.(serviceBackend); isLocal && !a.term.IsInteractive() {
			return enforcement.AssuranceRequired.Refuse("Nothing shows that a person runs this. Run it at a terminal, or with --remote URL and an admin's token.")
		}
		return run(ctx, service, index)
	})
}
