package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/cmd/internal/authoring"
	"github.com/lockstep/lockstep/cmd/internal/terminal"
	"github.com/lockstep/lockstep/session"
)

const maxCompletions = 20

// addCompletions sets up shell completion for the commands whose first argument is a session or a workflow.
func (a *app) addCompletions(root *cobra.Command) {
	for _, cmd := range root.Commands() {
		_, arguments, _ := strings.Cut(cmd.Use, " ")
		first, _, _ := strings.Cut(strings.TrimPrefix(arguments, "("), " ")
		switch first {
		case "S":
			cmd.ValidArgsFunction = a.completeSession
		case "ID|FILE":
			cmd.ValidArgsFunction = a.completeWorkflow
		}
	}
}

func (a *app) completeSession(cmd *cobra.Command, args []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	completions := []cobra.Completion{"latest"}
	_ = a.withService(cmd.Context(), session.Options{}, func(service *session.Service) error { // A shell cannot show the error.
		summaries, _, err := service.AsOwner().Recent(cmd.Context(), false, maxCompletions)
		for _, s := range summaries {
			completions = append(completions, cobra.CompletionWithDesc(s.Session, terminal.Sanitize(fmt.Sprintf("%s, %s", s.WorkflowID, s.Status))))
		}
		return err
	})
	return completions, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
}

func (a *app) completeWorkflow(cmd *cobra.Command, _ []string, _ string) (completions []cobra.Completion, _ cobra.ShellCompDirective) {
	listing, _ := a.listCatalog(cmd.Context(), authoring.SearchFlags{})
	for _, entry := range listing.Entries {
		completions = append(completions, cobra.CompletionWithDesc(terminal.Sanitize(entry.ID()), terminal.Sanitize(entry.Title)))
	}
	return completions, cobra.ShellCompDirectiveDefault
}
