package cli

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/cmd/internal/project"
	"github.com/lockstep/lockstep/cmd/internal/terminal"
	"github.com/lockstep/lockstep/cmd/internal/usage"
	"github.com/lockstep/lockstep/enforcement/workspace"
	"github.com/lockstep/lockstep/enforcement/workspace/config"
	"github.com/lockstep/lockstep/server/remote"
	"github.com/lockstep/lockstep/session"
	"github.com/lockstep/lockstep/session/refusals"
)

// requireConsent asks the user a question, unless --yes was passed. It returns an error unless the answer is yes.
func (a *app) requireConsent(yes bool, question string) error {
	if yes {
		return nil
	}
	if !a.term.IsInteractive() {
		return errors.New("nothing was changed: there is no terminal to ask at; run this at one, or pass --yes")
	}
	confirmed := a.term.Confirm(question)
	if !confirmed {
		a.term.Notef("Nothing was changed.")
		return terminal.ErrAnswerNo
	}
	return nil
}

// show prints what the user is about to agree to. Under --json it goes to standard error, to keep the JSON valid.
func (a *app) show(text string) {
	if a.term.JSON {
		a.term.Notef("%s", text)
	} else {
		_ = a.term.Print(nil, text)
	}
}

func addWorkspaceFlags(cmd *cobra.Command, dir *string, yes *bool) *cobra.Command {
	cmd.Flags().StringVar(dir, "workspace", "", "the project's `folder` (default: the working directory)")
	cmd.Flags().BoolVarP(yes, "yes", "y", false, "do not ask")
	return cmd
}

func (a *app) trustCommand() *cobra.Command {
	var dir string
	var yes bool
	return addWorkspaceFlags(&cobra.Command{Use: "trust", Short: "Trust the workspace's current config", Args: usage.Args(0, 0),
		RunE: a.onService(func(cmd *cobra.Command, service *session.Service, _ []string) error {
			folder, err := project.Root(dir)
			if err != nil {
				return err
			}
			cfg, err := workspace.Inspect(folder)
			if err != nil {
				return err
			}
			workflows := service.InspectWorkflows(folder)
			a.show(folder + "\n" + strings.TrimSpace(cfg.Describe()+workflows.Describe()))
			if err := a.requireConsent(yes, "Trust this?"); err != nil {
				return err
			}
			if err := a.trust(cmd.Context(), service, folder, cfg); err != nil {
				return err
			}
			if err := workflows.Trust(service.Home()); err != nil {
				return err
			}
			return a.term.Print(trustResult(folder, cfg), "Trusted.")
		})}, &dir, &yes)
}

// trustResult returns the JSON result of trust, which init extends.
func trustResult(folder string, cfg *config.Config) map[string]any {
	data := map[string]any{"workspace": folder, "trusted": true}
	if cfg != nil {
		data["digest"] = cfg.Digest
	}
	return data
}

// trust trusts a config in the home, and records the agreement to its policy. If it was not trusted before, that is recorded in the folder's open sessions,
// including those on teams' servers.
func (a *app) trust(ctx context.Context, service *session.Service, folder string, cfg *config.Config) error {
	_, untrustedErr := workspace.Load(service.Home(), folder)
	if err := service.TrustConfig(ctx, folder, cfg); err != nil {
		return err
	}
	if err := workspace.AgreeToPolicy(service.Home(), folder, cfg); err != nil || untrustedErr == nil {
		return err
	}
	for _, address := range remote.InUse(a.home, "") {
		if err := a.withRemote(address, session.Options{}, func(client *remote.Client) error { return client.NoteTrust(ctx, folder) }); err != nil {
			a.term.Notef("lockstep: %s was not notified, and will see the new config with the next activity: %s", address.URL, refusals.From(err).Code)
		}
	}
	return nil
}
