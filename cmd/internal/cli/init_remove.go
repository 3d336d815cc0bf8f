package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/cmd/internal/project"
	"github.com/lockstep/lockstep/cmd/internal/setup"
	"github.com/lockstep/lockstep/cmd/internal/usage"
)

// runRemove plans to undo init, asks the user, and changes the files.
func (a *app) runRemove(cmd *cobra.Command, flags initFlags) (err error) {
	for _, name := range []string{"remote", "token-file", "plain-http", "keep-permissions"} {
		if cmd.Flags().Changed(name) {
			return usage.Error(cmd, "--"+name+" does not go with --remove")
		}
	}
	options := flags.Options
	options.Workspace, err = project.Root(options.Workspace)
	if err != nil {
		return err
	}
	options, err = a.withThisMachine(options)
	if err != nil {
		return err
	}
	plan, err := setup.NewRemoval(options)
	if err != nil {
		return err
	}
	result := "There is nothing to remove."
	if len(plan.Changes) > 0 {
		result = "Removed. Sessions and workflows are kept."
		a.show(strings.Join(append([]string{options.Workspace}, describeChanges(options, plan)...), "\n"))
		if err := a.requireConsent(flags.yes, "Change these files?"); err != nil {
			return err
		}
	}
	if err := plan.Apply(); err != nil {
		return err
	}
	data := map[string]any{"workspace": options.Workspace, "changed": changedFiles(plan), "notes": append([]string{}, plan.Notes...)}
	return a.term.Print(data, strings.Join(append([]string{result}, plan.Notes...), "\n"))
}
