package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/cmd/internal/authoring"
	"github.com/lockstep/lockstep/cmd/internal/terminal"
	"github.com/lockstep/lockstep/session"
)

const mostCompletions = 20

// addCompletions offers sessions and workflows to the commands whose usage starts with one.
func (a *app) addCompletions(root *cobra.Command) {
	for _, cmd := range root.Commands() {
		_, arguments, _ := strings.Cut(cmd.Use, " ")
		switch first, _, _ := strings.Cut(strings.TrimPrefix(arguments, "("), " "); first {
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
	offers := []cobra.Completion{"latest"}
	_ = a.withService(cmd.Context(), session.Options{}, func(service *session.Service) error { // a shell has no place for the error
		summaries, _, err := service.Sessions(cmd.Context(), false, mostCompletions)
		for _, s := range summaries {
			offers = append(offers, cobra.CompletionWithDesc(s.Session, terminal.Sanitize(fmt.Sprintf("%s, %s", s.WorkflowID, s.Status))))
		}
		return err
	})
	return offers, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
}

func (a *app) completeWorkflow(cmd *cobra.Command, _ []string, _ string) (offers []cobra.Completion, _ cobra.ShellCompDirective) {
	listing, _ := a.listCatalog(cmd.Context(), authoring.SearchFlags{})
	for _, entry := range listing.Entries {
		offers = append(offers, cobra.CompletionWithDesc(terminal.Sanitize(entry.ID()), terminal.Sanitize(entry.Title)))
	}
	return offers, cobra.ShellCompDirectiveDefault
}
