package cli

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/cmd/internal/usage"
	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/enforcement/approval"
	"github.com/lockstep/lockstep/workflows/engine"
)

func (a *app) approveCommand() *cobra.Command {
	var key, checkpoint, comment string
	cmd := &cobra.Command{Use: "approve S OPTION", Short: "Answer a checkpoint as a person", Args: usage.Args(2, 2),
		Long: "Answer a checkpoint as a person. At a terminal the answer counts as elicited; signed with the\nSSH key of an approver in the workspace's config, as identified. Without a terminal it needs --key.",
		RunE: func(cmd *cobra.Command, args []string) error {
			if key == "" && !a.term.IsInteractive() {
				return enforcement.AssuranceRequired.Refuse("Nothing shows that a person runs this. Run it at a terminal, or sign the answer with --key SSH_KEY_FILE.")
			}
			return a.onSession(func(ctx context.Context, service sessionBackend, index string) error {
				question, err := service.Ask(ctx, index, checkpoint, args[1])
				if err != nil {
					return err
				}
				a.term.Notef("%s\n> %s", question.Checkpoint.Message, optionLabel(question.Checkpoint.Options, args[1]))
				signature, err := a.sign(question.Statement, key)
				if err != nil {
					return err
				}
				return a.printView(service.Approve(ctx, question.Statement, comment, signature))
			})(cmd, args)
		}}
	cmd.Flags().StringVar(&key, "key", "", "sign with this SSH key `file`; for a public key, ssh-agent signs")
	cmd.Flags().StringVar(&checkpoint, "checkpoint", "", "the `id` of a pending checkpoint (default: the active one)")
	cmd.Flags().StringVar(&comment, "comment", "", "a comment to record with the answer")
	return cmd
}

// sign signs a statement with the SSH key in keyFile. It returns an empty signature if keyFile is empty.
func (a *app) sign(statement approval.Statement, keyFile string) (string, error) {
	if keyFile == "" {
		return "", nil
	}
	return approval.Sign(statement, approval.Key{File: keyFile, Passphrase: a.term.ReadPassphrase, AgentSocket: os.Getenv("SSH_AUTH_SOCK")})
}

func optionLabel(options []engine.Option, id string) string {
	for _, option := range options {
		if option.ID == id {
			return option.Label
		}
	}
	return id
}
