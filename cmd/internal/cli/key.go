package cli

import (
	"crypto/ed25519"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/cmd/internal/terminal"
	"github.com/lockstep/lockstep/cmd/internal/usage"
	"github.com/lockstep/lockstep/session"
	"github.com/lockstep/lockstep/trace"
)

// publicKeyJSON is a public key as --json prints it.
type publicKeyJSON struct {
	Algorithm string `json:"algorithm"`
	KeyID     string `json:"keyID"`
	PEM       string `json:"pem"`
}

// keyringJSON is the current key, with the earlier ones that are not retired.
type keyringJSON struct {
	publicKeyJSON
	Earlier []publicKeyJSON `json:"earlier,omitempty"`
}

func describeKey(key ed25519.PublicKey) publicKeyJSON {
	return publicKeyJSON{Algorithm: "ed25519", KeyID: trace.KeyID(key), PEM: trace.FormatPublicKey(key)}
}

// describeKeyring takes the current key first.
func describeKeyring(keys []ed25519.PublicKey) keyringJSON {
	described := keyringJSON{publicKeyJSON: describeKey(keys[0])}
	for _, key := range keys[1:] {
		described.Earlier = append(described.Earlier, describeKey(key))
	}
	return described
}

func (a *app) keyCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "key", Short: "Print the public keys that check this home's exports, or replace a key", Args: usage.Args(0, 0),
		RunE: a.onBackend(func(cmd *cobra.Command, service sessionBackend, _ []string) error {
			keys, err := service.PublicKeys(cmd.Context())
			if err != nil {
				return err
			}
			return a.term.Print(describeKeyring(keys), strings.TrimSpace(trace.FormatPublicKeys(keys)))
		})}
	cmd.AddCommand(a.keyListCommand(), a.keyRotateCommand(), a.keyRetireCommand(), a.keyReplaceSecretCommand())
	for _, subcommand := range cmd.Commands() {
		subcommand.PreRunE = refuseRemote
	}
	return cmd
}

// refuseRemote keeps a command from acting on the home while `key` and `status` would show a team's server.
func refuseRemote(cmd *cobra.Command, _ []string) error {
	if os.Getenv("LOCKSTEP_REMOTE") != "" && !cmd.Flags().Changed("host") {
		return usage.Error(cmd, "$LOCKSTEP_REMOTE is set, and a team's keys and sessions are managed on its server; for this home's, add --host local")
	}
	return nil
}

func (a *app) keyListCommand() *cobra.Command {
	return &cobra.Command{Use: "list", Short: "List the ids of the signing keys that are not retired", Args: usage.Args(0, 0),
		RunE: a.onService(func(cmd *cobra.Command, service *session.Service, _ []string) error {
			keys, err := service.Keyring().PublicKeys(cmd.Context())
			if err != nil {
				return err
			}
			rows := [][]string{{"ID", "USE"}, {trace.KeyID(keys[0]), "signs new exports"}}
			for _, key := range keys[1:] {
				rows = append(rows, []string{trace.KeyID(key), "checks earlier exports"})
			}
			return a.term.Print(describeKeyring(keys), terminal.Table(rows...))
		})}
}

func (a *app) keyRotateCommand() *cobra.Command {
	return &cobra.Command{Use: "rotate", Short: "Replace the key that signs exports; servers may run meanwhile", Args: usage.Args(0, 0),
		RunE: a.onService(func(cmd *cobra.Command, service *session.Service, _ []string) error {
			keys, err := service.Keyring().Rotate(cmd.Context())
			if err != nil {
				return err
			}
			return a.term.Print(describeKeyring(keys), fmt.Sprintf("The key %s signs exports from now on.\n"+
				"Add it wherever exports are verified, such as .lockstep/keys.pem: `%[3]s key` prints it, with the earlier keys.\n"+
				"Earlier exports verify until you run `%[3]s key retire %[2]s`.", trace.KeyID(keys[0]), trace.KeyID(keys[1]), a.program.Name))
		})}
}

func (a *app) keyRetireCommand() *cobra.Command {
	return &cobra.Command{Use: "retire ID", Short: "Stop listing an earlier signing key, so that its exports no longer verify", Args: usage.Args(1, 1),
		RunE: a.onService(func(cmd *cobra.Command, service *session.Service, args []string) error {
			key, err := service.Keyring().Retire(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			return a.term.Print(describeKey(key), fmt.Sprintf("Retired the key %s. Remove it from each file of keys, such as .lockstep/keys.pem:\n%s"+
				"Export a session again to have it signed with the current key.", args[0], trace.FormatPublicKey(key)))
		})}
}
