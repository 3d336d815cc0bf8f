package cli

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/cmd/internal/project"
	"github.com/lockstep/lockstep/cmd/internal/terminal"
	"github.com/lockstep/lockstep/cmd/internal/usage"
	"github.com/lockstep/lockstep/enforcement/workspace"
	"github.com/lockstep/lockstep/enforcement/workspace/config"
	"github.com/lockstep/lockstep/session"
)

// consent asks the person, unless --yes has answered.
func (a *app) consent(yes bool, question string) error {
	switch {
	case yes:
		return nil
	case !a.term.IsInteractive():
		return errors.New("nothing was changed: there is no terminal to ask at; run this at one, or pass --yes")
	case !a.term.Confirm(question):
		a.term.Notef("Nothing was changed.")
		return terminal.ErrAnswerNo
	}
	return nil
}

// show prints what the person is about to agree to. Under --json it goes beside the data, not into it.
func (a *app) show(text string) {
	if a.term.JSON {
		a.term.Notef("%s", text)
	} else {
		_ = a.term.Print(nil, text)
	}
}

func workspaceFlags(cmd *cobra.Command, dir *string, yes *bool) *cobra.Command {
	cmd.Flags().StringVar(dir, "workspace", "", "the project's `folder` (default: the working directory)")
	cmd.Flags().BoolVarP(yes, "yes", "y", false, "do not ask")
	return cmd
}

func (a *app) trustCommand() *cobra.Command {
	var dir string
	var yes bool
	return workspaceFlags(&cobra.Command{Use: "trust", Short: "Trust the workspace's config as it stands", Args: usage.Args(0, 0),
		RunE: a.onHome(func(cmd *cobra.Command, service *session.Service, _ []string) error {
			folder, err := project.Root(dir)
			if err != nil {
				return err
			}
			cfg, err := workspace.Inspect(folder)
			if err != nil {
				return err
			}
			a.show(folder + "\n" + strings.TrimSpace(cfg.Describe()))
			if err := a.consent(yes, "Trust this?"); err != nil {
				return err
			}
			if err := a.trust(cmd.Context(), service, folder, cfg); err != nil {
				return err
			}
			return a.term.Print(trusted(folder, cfg), "Trusted.")
		})}, &dir, &yes)
}

func trusted(folder string, cfg *config.Config) map[string]any {
	data := map[string]any{"workspace": folder, "trusted": true}
	if cfg != nil {
		data["digest"] = cfg.Digest
	}
	return data
}
