package cli

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/enforcement/workspace"
	"github.com/lockstep/lockstep/enforcement/workspace/config"
	"github.com/lockstep/lockstep/session"
)

// consent asks the person, unless --yes has answered.
func (a *app) consent(yes bool, question string) error {
	switch {
	case yes:
		return nil
	case !a.atTerminal():
		return errors.New("nothing was changed: there is no terminal to ask at; run this at one, or pass --yes")
	case !a.confirm(question):
		a.notef("Nothing was changed.")
		return errNo
	}
	return nil
}

// show prints what the person is about to agree to. Under --json it goes beside the data, not into it.
func (a *app) show(text string) {
	if a.json {
		a.notef("%s", text)
	} else {
		_ = a.print(nil, text)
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
	return workspaceFlags(&cobra.Command{Use: "trust", Short: "Trust the workspace's config as it stands", Args: takes(0, 0),
		RunE: a.onHome(func(cmd *cobra.Command, service *session.Service, _ []string) error {
			folder, err := configuredFolder(dir)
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
			return a.print(trusted(folder, cfg), "Trusted.")
		})}, &dir, &yes)
}

// configuredFolder is the one named or, from a subfolder of a project, the nearest above that has a config.
func configuredFolder(named string) (string, error) {
	start, err := filepath.Abs(named)
	if named != "" || err != nil {
		return start, err
	}
	for folder := start; ; folder = filepath.Dir(folder) {
		if _, err := os.Stat(filepath.Join(folder, config.Path)); err == nil {
			return folder, nil
		}
		if _, err := os.Stat(filepath.Join(folder, ".git")); err == nil || folder == filepath.Dir(folder) {
			return start, nil
		}
	}
}

func trusted(folder string, cfg *config.Config) map[string]any {
	data := map[string]any{"workspace": folder, "trusted": true}
	if cfg != nil {
		data["digest"] = cfg.Digest
	}
	return data
}

func shortPath(folder, path string) string {
	if relative, err := filepath.Rel(folder, path); err == nil && filepath.IsLocal(relative) {
		return relative
	}
	return path
}

// fromHere shortens a path that lies under the working directory.
func fromHere(path string) string {
	here, _ := os.Getwd() // without one, the path stays whole
	return shortPath(here, path)
}
