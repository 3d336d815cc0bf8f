package cli

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/cmd/internal/usage"
	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/enforcement/approval"
	"github.com/lockstep/lockstep/session"
)

func (a *app) acceptCommand() *cobra.Command {
	var key string
	cmd := &cobra.Command{Use: "accept S", Short: "Record the workspace's current edits as yours, not the agent's", Args: usage.Args(1, 1),
		Long: "Record the workspace's current edits as yours, not the agent's. Without a terminal it needs --key.",
		RunE: a.onSession(func(ctx context.Context, service sessionBackend, index string) error {
			if key == "" && !a.term.IsInteractive() {
				return enforcement.AssuranceRequired.Refuse("Nothing shows that a person runs this. Run it at a terminal, or sign it with --key SSH_KEY_FILE.")
			}
			statement := approval.Acceptance(index, time.Now().UTC().Format(time.RFC3339Nano))
			signature, err := a.sign(statement, key)
			if err != nil {
				return err
			}
			paths, err := service.Accept(ctx, index, session.Signed{Statement: statement, Signature: signature})
			if err != nil {
				return err
			}
			text := "No edit was out of scope."
			if len(paths) > 0 {
				text = "These edits are now on the record as yours:\n  " + strings.Join(paths, "\n  ")
			}
			return a.term.Print(map[string]any{"session_index": index, "accepted": append([]string{}, paths...)}, text+"\nThe agent's edits count from here.")
		})}
	cmd.Flags().StringVar(&key, "key", "", "sign with an approver's SSH key `file`; for a public key, ssh-agent signs")
	return cmd
}
