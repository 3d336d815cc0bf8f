package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/cmd/internal/terminal"
	"github.com/lockstep/lockstep/cmd/internal/usage"
	"github.com/lockstep/lockstep/internal/textfile"
	"github.com/lockstep/lockstep/session"
	"github.com/lockstep/lockstep/session/secret"
	"github.com/lockstep/lockstep/session/signing"
	"github.com/lockstep/lockstep/trace"
)

// afterReplacement is what a person must do once the secret is replaced. Its argument is the program's name.
const afterReplacement = `
- Every earlier signing key is retired. Put what ` + "`%[1]s key`" + ` prints in their place wherever exports are verified.
- Revoke any token in ` + "`%[1]s token list`" + ` that you do not know.
- Make a new backup. Earlier ones restore only under the old secret.
- An agent with an open session gets new handles from get_activity.`

func (a *app) keyReplaceSecretCommand() *cobra.Command {
	var newKeyFile string
	cmd := &cobra.Command{Use: "replace-secret", Short: "Replace a leaked secret, with the servers stopped, and keep every session", Args: usage.Args(0, 0),
		Long: "Replace the secret that seals the storage, and retire every signing key. Stop the servers first.\n" +
			"If it is interrupted, nothing is lost: run it again. On Raft, run it for each node's --data-dir.",
		RunE: func(cmd *cobra.Command, _ []string) error {
			host, isTeamHost := a.linkedHost(a.host.name)
			if isTeamHost && newKeyFile == "" {
				return usage.Error(cmd, "--new-key-file is missing; `(umask 077; openssl rand -hex 32 > new.key)` makes one")
			}
			if !isTeamHost && newKeyFile != "" {
				return usage.Error(cmd, "--new-key-file goes with --host; a home makes its own key")
			}
			var options session.Options
			if err := a.chooseHost(&options); err != nil {
				return err
			}
			if isTeamHost {
				return a.replaceTeamSecret(cmd.Context(), host, options.Key, newKeyFile)
			}
			keys, err := secret.ReplaceInHome(cmd.Context(), a.home)
			if err != nil {
				return err
			}
			return a.printReplacement(keys, "Replaced the home's secret. Keep a copy of its new file \"key\". The old secret is in \"key.replaced-ID\" beside it.")
		}}
	if len(a.program.Hosts) > 0 {
		cmd.Flags().StringVar(&newKeyFile, "new-key-file", "", "with a team's host, the `file` with the key that its servers will share")
	}
	return cmd
}

func (a *app) replaceTeamSecret(ctx context.Context, host Host, oldKey []byte, newKeyFile string) error {
	newKey, err := textfile.ReadBytes(newKeyFile, terminal.MaxSetupBytes)
	if err != nil {
		return fmt.Errorf("--new-key-file: %w", err)
	}
	rekey, err := secret.ParseRekey(oldKey, newKey)
	if err != nil {
		return err
	}
	if err := host.Rekey(ctx, rekey, newKey); err != nil {
		return err
	}
	return a.printReplacement(rekey.New, fmt.Sprintf("Replaced the secret. %s with --key-file %s.", host.AfterRekey, newKeyFile))
}

func (a *app) printReplacement(keys *trace.Keys, summary string) error {
	return a.term.Print(describeKey(signing.PublicOf(keys.FirstSigningKey())), summary+fmt.Sprintf(afterReplacement, a.program.Name))
}
