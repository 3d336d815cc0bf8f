package cli

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/cmd/internal/terminal"
	"github.com/lockstep/lockstep/cmd/internal/usage"
	"github.com/lockstep/lockstep/internal/clip"
	"github.com/lockstep/lockstep/server/markdown"
	"github.com/lockstep/lockstep/session"
	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/session/view"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/trace/verdict"
	"github.com/lockstep/lockstep/workflows/engine"
)

func (a *app) sessionCommands() []*cobra.Command {
	return []*cobra.Command{a.sessionsCommand(), a.statusCommand(), a.traceCommand(), a.cancelCommand(), a.acceptCommand(), a.resolveCommand(),
		a.reactivateCommand(), a.closeCommand(), a.repairCommand()}
}

func (a *app) sessionsCommand() *cobra.Command {
	var open bool
	var limit int
	cmd := &cobra.Command{Use: "sessions", Short: "List the sessions, the latest first", Args: usage.Args(0, 0),
		RunE: a.onBackend(func(cmd *cobra.Command, service sessionBackend, _ []string) error {
			summaries, more, err := service.Recent(cmd.Context(), open, limit)
			if err != nil {
				return err
			}
			rows := [][]string{{"SESSION", "WORKFLOW", "STATUS", "AT", "STARTED", "GOAL"}}
			for _, s := range summaries {
				started := s.Started.Local().Format(time.DateTime)
				if s.Status == view.Damaged {
					started = ""
					s.Goal = "see: lockstep status " + s.Session
				}
				rows = append(rows, []string{s.Session, trace.MarkWorkflow(s.WorkflowID, s.HidesBundled), string(s.Status), s.At, started, clip.Text(s.Goal, 60)})
			}
			text := terminal.Table(rows...)
			switch {
			case len(summaries) == 0:
				text = "No sessions. An agent starts one with start_session."
			case more > 0:
				text += fmt.Sprintf("\n… and %d more; --limit 0 lists all.", more)
			case more < 0:
				text += "\n… and more; --limit 0 lists all."
			}
			return a.term.Print(map[string]any{"sessions": summaries, "more": more}, text)
		})}
	cmd.Flags().BoolVar(&open, "open", false, "only those that have not ended")
	cmd.Flags().IntVar(&limit, "limit", 100, "the maximum number to list; 0 for all")
	return cmd
}

// printView prints a session's state, or returns err if that is not nil. It replaces the advice on which tool to
// call next, which is for agents, with the command that a person would run.
func (a *app) printView(view *view.View, err error) error {
	if err != nil {
		return err
	}
	shown := *view
	shown.Next = ""
	switch {
	case view.Checkpoint != nil && view.Checkpoint.Assurance == engine.Identified:
		shown.Next = fmt.Sprintf("lockstep approve %s OPTION --key SSH_KEY_FILE", view.Session)
	case view.Checkpoint != nil:
		shown.Next = fmt.Sprintf("lockstep approve %s OPTION", view.Session)
	case view.Verdict == verdict.Review && len(view.Activities) == 0:
		shown.Next = fmt.Sprintf("lockstep diff %s, and then lockstep waive %[1]s [FINDING...] --reason TEXT", view.Session)
	case len(view.Incidents) > 0:
		shown.Next = fmt.Sprintf("lockstep resolve %s --set NAME=VALUE", view.Session)
	}
	return a.term.Print(view, markdown.Of(&shown))
}

func (a *app) statusCommand() *cobra.Command {
	return &cobra.Command{Use: "status S", Short: "Show a session's state", Args: usage.Args(1, 1),
		RunE: a.onSession(func(ctx context.Context, service sessionBackend, index string) error {
			return a.printView(service.Status(ctx, index))
		})}
}

func (a *app) traceCommand() *cobra.Command {
	var withTokens bool
	var from string
	bySession := a.onSession(func(ctx context.Context, service sessionBackend, index string) error {
		calls, err := service.Trace(ctx, index, withTokens)
		if err != nil {
			return err
		}
		if withTokens {
			return a.term.Print(calls, strings.Join(calls.Tokens, "\n"))
		}
		return a.term.Print(calls, markdown.Of(calls))
	})
	byTokens := a.onBackend(func(cmd *cobra.Command, service sessionBackend, _ []string) error {
		text, err := a.term.ReadText(from, terminal.MaxInputBytes)
		if err != nil {
			return err
		}
		// This accepts one token on each line, or a JSON array.
		tokens := strings.FieldsFunc(string(text), func(r rune) bool { return strings.ContainsRune("[]\"', \t\r\n", r) })
		if len(tokens) == 0 {
			return fmt.Errorf("%s holds no token", from)
		}
		calls, err := service.ResolveTokens(cmd.Context(), tokens)
		if err != nil {
			return err
		}
		return a.term.PrintAnswer(len(calls.Warnings) == 0, calls, markdown.Of(calls))
	})
	cmd := &cobra.Command{Use: "trace (S | --from FILE)", Short: "Show a session's calls, with their refusals and warnings", Args: usage.Args(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case (from == "") == (len(args) == 0):
				return usage.Error(cmd, "name either a session or a file of tokens")
			case from != "":
				return byTokens(cmd, args)
			}
			return bySession(cmd, args)
		}}
	cmd.Flags().BoolVar(&withTokens, "tokens", false, "print its trace tokens")
	cmd.Flags().StringVar(&from, "from", "", "resolve the trace tokens in this `file`; - for standard input")
	return cmd
}

func (a *app) cancelCommand() *cobra.Command {
	var reason string
	cmd := &cobra.Command{Use: "cancel S", Short: "Terminate a session, on the record", Args: usage.Args(1, 1),
		RunE: a.onSession(func(ctx context.Context, service sessionBackend, index string) error {
			return a.printView(service.Cancel(ctx, index, reason))
		})}
	cmd.Flags().StringVar(&reason, "reason", "Cancelled from the command line.", "why the session is cancelled")
	return cmd
}

func (a *app) repairCommand() *cobra.Command {
	return &cobra.Command{Use: "repair S", Short: "Rebuild a damaged session from the part of its record that verifies", Args: usage.Args(1, 1),
		RunE: a.onStoredSession(func(ctx context.Context, service *session.Service, index string) error {
			repaired, err := service.Storage().Repair(ctx, index)
			if err != nil {
				return err
			}
			text := fmt.Sprintf("Session %s is not damaged. Nothing was changed.", index)
			if repaired != nil {
				text = fmt.Sprintf("Repaired session %s: %s.\nIt keeps %d rows, and the repair is on its record. The damaged files are in %s.", index, repaired.Damage, repaired.RowsKept, repaired.Aside)
				if repaired.RowsLost {
					text += "\nLater rows are lost, so earlier handles no longer work: the agent continues with get_activity."
				}
			}
			return a.term.Print(struct {
				Session string `json:"session_index"`
				Done    bool   `json:"repaired"`
				*host.Repaired
			}{index, repaired != nil, repaired}, text)
		})}
}
