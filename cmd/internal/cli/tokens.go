package cli

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/cmd/internal/terminal"
	"github.com/lockstep/lockstep/cmd/internal/usage"
	"github.com/lockstep/lockstep/session"
	"github.com/lockstep/lockstep/session/auth"
)

func (a *app) tokenCommand() *cobra.Command {
	var role, name string
	create := &cobra.Command{Use: "create --role agent|approver|auditor|admin", Short: "Print a new token; it cannot be shown again", Args: usage.Args(0, 0),
		PreRun: func(*cobra.Command, []string) { a.host.writes = true },
		RunE: a.onService(func(cmd *cobra.Command, service *session.Service, _ []string) error {
			if role == "" {
				return usage.Error(cmd, "--role is missing")
			}
			secret, caller, err := service.Auth().CreateToken(cmd.Context(), auth.Role(role), name)
			if err != nil {
				return err
			}
			return a.term.Print(struct {
				Token string `json:"token"`
				auth.Caller
			}{secret, caller}, secret)
		})}
	create.Flags().StringVar(&role, "role", "", "agent, approver, auditor or admin")
	create.Flags().StringVar(&name, "name", "", "whose it is; an approver's answers are recorded under it")

	list := &cobra.Command{Use: "list", Short: "List the tokens", Args: usage.Args(0, 0),
		RunE: a.onService(func(cmd *cobra.Command, service *session.Service, _ []string) error {
			callers, err := service.Auth().Callers(cmd.Context())
			if err != nil {
				return err
			}
			rows := [][]string{{"ID", "ROLE", "CREATED", "NAME"}}
			for _, caller := range callers {
				rows = append(rows, []string{caller.ID, string(caller.Role), caller.Created.Local().Format(time.DateTime), caller.Name})
			}
			return a.term.Print(map[string]any{"tokens": callers}, terminal.Table(rows...))
		})}

	revoke := &cobra.Command{Use: "revoke ID", Short: "Revoke a token, at once", Args: usage.Args(1, 1),
		RunE: a.onService(func(cmd *cobra.Command, service *session.Service, args []string) error {
			found, err := service.Auth().RevokeToken(cmd.Context(), args[0])
			if err == nil && !found {
				err = fmt.Errorf("no token has the id %q; `lockstep token list` shows them", args[0])
			}
			return err
		})}

	cmd := &cobra.Command{Use: "token", Short: "Manage the tokens of the HTTP server", Args: usage.Args(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error { return usage.Error(cmd, "say create, list or revoke") }}
	cmd.AddCommand(create, list, revoke)
	return cmd
}
