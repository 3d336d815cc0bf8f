package cli

import (
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/cmd/internal/demo"
	"github.com/lockstep/lockstep/cmd/internal/usage"
)

func (a *app) demoCommand() *cobra.Command {
	return &cobra.Command{Use: "demo", Short: "Watch a scripted agent skip a test that it broke, and be caught", Args: usage.Args(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			return demo.Run(ctx, a.term.Stdout, a.term.UsesColor())
		}}
}
