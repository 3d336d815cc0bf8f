package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/cmd/internal/authoring"
	"github.com/lockstep/lockstep/cmd/internal/project"
	"github.com/lockstep/lockstep/cmd/internal/terminal"
	"github.com/lockstep/lockstep/cmd/internal/tracing"
	"github.com/lockstep/lockstep/cmd/internal/usage"
	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/session"
	"github.com/lockstep/lockstep/session/view"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows/catalog"
	"github.com/lockstep/lockstep/workflows/engine"
)

type runFlags struct {
	authoring.SearchFlags
	input, process, goal, resume string
	timers                       time.Duration
	verbose                      bool
}

func (a *app) runCommand() *cobra.Command {
	var flags runFlags
	cmd := &cobra.Command{Use: "run (FILE | --resume S)", Short: "Run a model's connectors and agents, to its end or to a wait", Args: usage.Args(0, 1),
		Long: "Run a model's connectors and agents, to its end or until it needs a person, a coding agent or an event.\n" +
			"FILE may also be a workflow's id. The session is kept, and --resume continues it.\n" +
			"Exit 0: it ended, or it waits. 1: it failed, has an incident or a connector that cannot start, or was cancelled or interrupted.",
		Example: "  lockstep run refund.bpmn --input '{\"amount\": 120}'\n  lockstep approve latest pay && lockstep run --resume latest",
		RunE: func(cmd *cobra.Command, args []string) error {
			a.exportsSpans = true
			switch {
			case (flags.resume == "") == (len(args) == 0):
				return usage.Error(cmd, "name either a model or, with --resume, a session")
			case flags.resume != "" && flags.input+flags.process+flags.goal+flags.Workspace != "":
				return usage.Error(cmd, "--input, --process, --goal and --workspace are for a new session")
			case flags.resume != "":
				return a.onStoredSession(func(ctx context.Context, service *session.Service, index string) error {
					return a.runWithProgress(ctx, flags, func(ctx context.Context, options session.Following) (*session.View, error) {
						return service.Resume(ctx, index, options)
					})
				})(cmd, []string{flags.resume})
			}
			return a.runModel(cmd.Context(), args[0], flags)
		}}
	cmd.Flags().StringVar(&flags.input, "input", "", terminal.InputUsage)
	cmd.Flags().StringVar(&flags.process, "process", "", "the `id` of the workflow in that file (default: the first that can start)")
	cmd.Flags().StringVar(&flags.goal, "goal", "", "what the session is for, as lists show it")
	cmd.Flags().StringVar(&flags.resume, "resume", "", "continue this `session`, or latest")
	cmd.Flags().DurationVar(&flags.timers, "wait", time.Minute, "how long, in all, to wait for timers")
	cmd.Flags().BoolVar(&flags.verbose, "progress", false, "print progress even where standard error is no terminal")
	return flags.AddTo(cmd)
}

// runModel starts a session of the named model, and runs it until it ends or waits.
func (a *app) runModel(ctx context.Context, name string, flags runFlags) error {
	entry, err := a.authoring().LoadModel(name, flags.process, flags.SearchFlags)
	if err != nil {
		return err
	}
	if !strings.HasPrefix(entry.Source, catalog.Bundled) {
		entry.Source, err = filepath.Abs(entry.Source)
		if err != nil {
			return err
		}
	}
	request := session.Starting{WorkflowID: entry.ID(), Model: &entry, Goal: flags.goal}
	request.Variables, err = a.term.ReadVariables(flags.input)
	if err != nil {
		return err
	}
	options := session.Options{Workflows: flags.Folders, Workspace: cmp.Or(flags.Workspace, workspaceFor(name))}
	a.host.writes = true
	return a.withService(ctx, options, func(service *session.Service) error {
		return a.runWithProgress(ctx, flags, func(ctx context.Context, options session.Following) (*session.View, error) {
			return service.Run(ctx, request, options)
		})
	})
}

// workspaceFor returns the project that a model's file belongs to, or else the project above the working
// directory. Otherwise it returns "", and the service decides whether the working directory can be a workspace.
func workspaceFor(file string) string {
	root, inside := project.OfWorkflowFile(file)
	if inside {
		return root
	}
	root, _ = project.Root("")
	workingDir, _ := os.Getwd()
	if root == workingDir {
		return ""
	}
	return root
}

// runWithProgress calls run, prints its progress, and then prints the state of the session.
func (a *app) runWithProgress(ctx context.Context, flags runFlags, run func(context.Context, session.Following) (*session.View, error)) error {
	ctx, stop := signal.NotifyContext(tracing.WithParentTrace(ctx), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	progress := a.newProgress(flags.verbose)
	cancelled := false
	view, err := run(ctx, session.Following{Timers: flags.timers, Row: func(row trace.StoredRow) {
		cancelled = cancelled || row.Type == engine.CaseCancelled
		progress.add(row)
	}})
	progress.close()
	if refusal, refused := errors.AsType[*enforcement.Refusal](err); refused {
		// Any refusal here means that the model could not run. Its advice names a tool, so name the flag instead.
		return errors.New(strings.Replace(refusal.Error(), "Call start_session again, with them in variables.", "Pass them with --input.", 1))
	}
	if view == nil {
		return err
	}
	if err := a.printView(view.Full(), nil); err != nil {
		return err
	}
	switch view.Status {
	case session.Active:
		a.term.Notef("%s: the rest needs a coding agent, which resumes session %s with get_activity.", a.program.Name, view.Session)
	case session.Waiting, session.AtCheckpoint, session.AtIncident:
		a.term.Notef("%s: the session is kept. To continue: %[1]s run --resume %s", a.program.Name, view.Session)
	}
	isPostponed := slices.ContainsFunc(view.Full().Awaiting, isConnector)
	if err != nil || cancelled || isPostponed || len(view.Incidents) > 0 || view.Status == session.Status(engine.Failed) {
		return terminal.ErrAnswerNo
	}
	return nil
}

func isConnector(awaited view.Awaited) bool { return awaited.Kind == engine.WaitConnector }
