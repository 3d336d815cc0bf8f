package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/cmd/internal/project"
	"github.com/lockstep/lockstep/cmd/internal/terminal"
	"github.com/lockstep/lockstep/cmd/internal/usage"
	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/session"
	"github.com/lockstep/lockstep/session/auth"
	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/session/refusals"
)

func (a *app) deleteCommand() *cobra.Command {
	var confirmed, list, isLatest bool
	deleteOne := a.onStoredSession(func(ctx context.Context, service *session.Service, index string) error {
		if isLatest && !isKnownToBeOfThisProject(ctx, service, index) {
			return fmt.Errorf("the latest session, %s, is damaged or is not known to be this project's; if you mean it, pass that index", index)
		}
		if !confirmed && a.term.IsInteractive() && !a.confirmDeletion(ctx, service, index) {
			a.term.Notef("Nothing was deleted.")
			return terminal.ErrAnswerNo
		}
		return a.deleteSession(ctx, service, index)
	})
	cmd := &cobra.Command{Use: "delete (S | --list)", Short: "Delete a session for good, with its record and saved diffs", Args: usage.Args(0, 1),
		Long: "Delete a session for good, whether it is open, ended or damaged. At a terminal, it asks first.\n" +
			"Exports and backups that were made before still hold it.\n" +
			"Exit 0: it is gone. 1: a Raft node that is down still holds it, and erases it when it returns.",
		RunE: func(cmd *cobra.Command, args []string) error {
			isLatest = len(args) == 1 && args[0] == "latest"
			if err := refuseRemote(cmd, args); isLatest && err != nil {
				return err
			}
			switch {
			case list == (len(args) == 1):
				return usage.Error(cmd, "name either a session or --list")
			case list:
				return a.onService(a.listDeletions)(cmd, args)
			case isLatest && !confirmed && !a.term.IsInteractive():
				return usage.Error(cmd, "there is no terminal to confirm which session is the latest; pass its index, or --yes")
			}
			return deleteOne(cmd, args)
		}}
	cmd.Flags().BoolVarP(&confirmed, "yes", "y", false, "do not ask")
	cmd.Flags().BoolVar(&list, "list", false, "list who deleted which session, and when")
	return cmd
}

// isKnownToBeOfThisProject is false for the sessions that "latest" stands for in every project: damaged ones, and those
// without a workspace.
func isKnownToBeOfThisProject(ctx context.Context, service *session.Service, latest string) bool {
	snapshot, err := service.AsOwner().Snapshot(ctx, latest)
	_, isInProject := project.Enclosing()
	return err == nil && (snapshot.Start.Workspace != "" || !isInProject)
}

// confirmDeletion asks the person, and describes the session if it can be read.
func (a *app) confirmDeletion(ctx context.Context, service *session.Service, index string) bool {
	described := terminal.OneLine(index, 40)
	if snapshot, err := service.AsOwner().Snapshot(ctx, index); err == nil {
		described += fmt.Sprintf(" (%s, %s, started %s)", terminal.OneLine(snapshot.Start.WorkflowID, 60), snapshot.View.Status, snapshot.Start.Time.Local().Format(time.DateTime))
	}
	return a.term.Confirm("Delete session " + described + " and its record? This cannot be undone.")
}

func (a *app) deleteSession(ctx context.Context, service *session.Service, index string) error {
	result, err := service.Deleter().Delete(ctx, index, auth.Caller{}.UserName())
	if errors.Is(err, host.ErrNotFound) {
		return enforcement.RefuseUnknown("session", index, nil, "`lockstep sessions` lists them. A team's sessions are deleted on its server, with --host.")
	}
	if err != nil {
		return err
	}
	text := fmt.Sprintf("Deleted session %s. Exports and backups that were made before still hold it.", index)
	if result.OnlyCopies {
		text = fmt.Sprintf("Deleted this machine's copies of the files that session %s changed. Its record is a team server's, and only `delete` there removes it.", index)
	}
	if len(result.Pending) > 0 {
		text += fmt.Sprintf("\nThe files of these nodes hold it until they have caught up: %s. Run this again to check.", strings.Join(result.Pending, ", "))
	}
	return a.term.PrintAnswer(len(result.Pending) == 0, result, text)
}

func (a *app) listDeletions(cmd *cobra.Command, service *session.Service, _ []string) error {
	records, err := service.Deleter().List(cmd.Context())
	if err != nil {
		return refusals.From(err)
	}
	rows := [][]string{{"SESSION", "DELETED", "BY"}}
	for _, record := range records {
		rows = append(rows, []string{record.Session, record.Time.Local().Format(time.DateTime), record.User})
	}
	return a.term.Print(map[string]any{"deleted": records}, terminal.Table(rows...))
}
