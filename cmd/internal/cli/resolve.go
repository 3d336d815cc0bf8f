package cli

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/cmd/internal/terminal"
	"github.com/lockstep/lockstep/cmd/internal/usage"
	"github.com/lockstep/lockstep/session/view"
	"github.com/lockstep/lockstep/workflows/engine"
)

type resolveFlags struct {
	terminal.VariableFlags
	element, workflow string
	all               bool
}

// resolution is what became of one of several sessions. It has a status or an error.
type resolution struct {
	Session   string          `json:"session_index"`
	Status    view.Status     `json:"status,omitempty"`
	Incidents []view.Incident `json:"incidents,omitempty"`
	Error     string          `json:"error,omitempty"`
}

func newResolution(index string, after *view.View, err error) resolution {
	if err != nil {
		return resolution{Session: index, Error: err.Error()}
	}
	return resolution{Session: index, Status: after.Status, Incidents: after.Incidents}
}

func (a *app) resolveCommand() *cobra.Command {
	var flags resolveFlags
	cmd := &cobra.Command{Use: "resolve (S... | --all)", Short: "Set variables and retry the incidents of sessions, on the record", Args: usage.Args(0, usage.Unlimited),
		Long: "Set variables and retry the oldest incident of each named session or, with --all, the incidents of every open session.\n" +
			"With several sessions, one that is refused does not stop the others, and the exit code is then 1.",
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case flags.all == (len(args) > 0):
				return usage.Error(cmd, "name sessions, or pass --all")
			case flags.workflow != "" && !flags.all:
				return usage.Error(cmd, "--workflow goes with --all")
			}
			variables, err := flags.Read(a.term)
			if err != nil {
				return err
			}
			if len(args) == 1 {
				return a.onSession(func(ctx context.Context, service sessionBackend, index string) error {
					return a.printView(service.Resolve(ctx, index, flags.element, variables))
				})(cmd, args)
			}
			return a.onBackend(func(cmd *cobra.Command, service sessionBackend, indexes []string) error {
				if flags.all {
					return a.printResolutions(resolveAll(cmd.Context(), service, flags, variables))
				}
				return a.printResolutions(a.resolveNamed(cmd.Context(), service, indexes, flags.element, variables))
			})(cmd, args)
		}}
	flags.AddTo(cmd)
	cmd.Flags().StringVar(&flags.element, "element", "", "the `id` of the element that stopped (default: the oldest incident's)")
	cmd.Flags().BoolVar(&flags.all, "all", false, "every open session that has an incident")
	cmd.Flags().StringVar(&flags.workflow, "workflow", "", "with --all, only the sessions of the workflow with this `id`")
	return cmd
}

// resolveNamed retries one incident of each session, once even if the session is named twice.
func (a *app) resolveNamed(ctx context.Context, service sessionBackend, indexes []string, element string, variables engine.Attrs) (results []resolution, err error) {
	done := map[string]bool{}
	for _, index := range indexes {
		if index == "latest" {
			index, err = service.Latest(ctx, a.foldersForLatest())
			if err != nil {
				return results, err
			}
		}
		if !done[index] {
			done[index] = true
			after, err := service.Resolve(ctx, index, element, variables)
			results = append(results, newResolution(index, after, err))
		}
	}
	return results, nil
}

// resolveAll retries each incident that the open sessions show. It looks into every session, because the status of one
// with an incident in one branch and an activity in another is "active".
func resolveAll(ctx context.Context, service sessionBackend, flags resolveFlags, variables engine.Attrs) (results []resolution, err error) {
	open, _, err := service.Recent(ctx, true, 0)
	if err != nil {
		return nil, err
	}
	for _, summary := range open {
		if flags.workflow != "" && summary.WorkflowID != flags.workflow || summary.Status == view.Damaged {
			continue
		}
		after, err := resolveEach(ctx, service, summary.Session, flags.element, variables)
		if after != nil || err != nil {
			results = append(results, newResolution(summary.Session, after, err))
		}
	}
	return results, nil
}

// resolveEach retries the incidents that a session has now, or those at one element. It returns no view if there is none.
func resolveEach(ctx context.Context, service sessionBackend, index, element string, variables engine.Attrs) (after *view.View, err error) {
	before, err := service.Status(ctx, index)
	if err != nil {
		return nil, err
	}
	for _, incident := range before.Incidents {
		if element != "" && incident.ElementID != element {
			continue
		}
		after, err = service.Resolve(ctx, index, incident.ElementID, variables)
		if err != nil || len(after.Incidents) == 0 {
			break
		}
	}
	return after, err
}

// printResolutions prints a line for each session, or returns err if that is not nil.
func (a *app) printResolutions(results []resolution, err error) error {
	if err != nil {
		return err
	}
	rows := [][]string{{"SESSION", "STATUS"}}
	refused := 0
	for _, result := range results {
		status := cmp.Or(result.Error, string(result.Status))
		if len(result.Incidents) > 0 {
			status += ": " + result.Incidents[0].Reason
		}
		if result.Error != "" {
			refused++
		}
		rows = append(rows, []string{result.Session, terminal.OneLine(status, 400)})
	}
	text := terminal.Table(rows...) + fmt.Sprintf("\nRetried: %d. Refused: %d.", len(results)-refused, refused)
	if len(results) == 0 {
		results = []resolution{}
		text = "No open session has such an incident."
	}
	return a.term.PrintAnswer(refused == 0, map[string]any{"sessions": results}, text)
}
