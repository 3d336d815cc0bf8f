package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/cmd/internal/project"
	"github.com/lockstep/lockstep/cmd/internal/setup"
	"github.com/lockstep/lockstep/cmd/internal/terminal"
	"github.com/lockstep/lockstep/cmd/internal/usage"
	"github.com/lockstep/lockstep/session"
)

func (a *app) initCommand() *cobra.Command {
	var options setup.Options
	var yes, noTry bool
	var tryFor time.Duration
	cmd := &cobra.Command{Use: "init", Short: "Set a project up: its checks, and your client's server and hooks", Args: usage.Args(0, 0),
		RunE: a.onHome(func(cmd *cobra.Command, service *session.Service, _ []string) (err error) {
			if tryFor < time.Second {
				return usage.Error(cmd, "--try-for needs at least 1s; --no-try skips the trials")
			}
			root, err := project.Root(options.Workspace)
			if err != nil {
				return err
			}
			options.Workspace, err = filepath.Abs(options.Workspace)
			if err != nil {
				return err
			}
			if root != options.Workspace {
				return fmt.Errorf("this folder lies in the project %s, which is set up. Run init there or, to make this folder a project of its own, add `--workspace .`", root)
			}
			options.Executable, err = installedPath(len(options.Clients) > 0)
			if err != nil {
				return err
			}
			options.Home, options.Path = service.Home(), os.Getenv("PATH")
			team, err := a.remoteAddress(cmd, "")
			if err != nil {
				return err
			}
			lines := []string{options.Workspace}
			if team != nil {
				greeting, err := a.greet(cmd.Context(), *team)
				if err != nil {
					return err
				}
				options.Remote = team.URL
				lines = append(lines, greeting)
			}
			plan, err := setup.NewPlan(cmd.Context(), options)
			if err != nil {
				return err
			}
			for _, change := range plan.Changes {
				lines = append(lines, fmt.Sprintf("  %s: %s", terminal.ShortPath(options.Workspace, change.Path), change.Summary))
			}
			lines = append(lines, strings.TrimSpace(plan.Config.Describe()))
			trials, err := a.agreeAndTry(cmd.Context(), plan, lines, yes, noTry, tryFor)
			if err != nil {
				return err
			}
			if team != nil {
				file, err := team.KeepToken()
				if err != nil {
					return fmt.Errorf("cannot keep the token: %w", err)
				}
				plan.Notes = append(plan.Notes, "The token is read from "+file+".")
			}
			if err := plan.Apply(); err != nil {
				return err
			}
			if err := a.trust(cmd.Context(), service, options.Workspace, plan.Config); err != nil {
				return err
			}
			notes := append(append([]string{}, plan.CommandNotes...), plan.Notes...)
			if len(options.Clients) == 0 {
				notes = append(notes, clientAdvice(options))
			}
			data := trusted(options.Workspace, plan.Config)
			changed := []string{}
			for _, change := range plan.Changes {
				changed = append(changed, change.Path)
			}
			data["changed"] = changed
			data["notes"] = notes
			data["trials"] = append([]setup.Trial{}, trials...)
			return a.term.Print(data, strings.Join(slices.Insert(slices.Clone(notes), 0, "Set up and trusted."), "\n"))
		})}
	cmd.Flags().StringSliceVar(&options.Clients, "client", nil, "register the server and hooks with `name`: "+strings.Join(setup.Clients(), ", ")+" (repeatable)")
	cmd.Flags().DurationVar(&tryFor, "try-for", 2*time.Minute, "stop the trial of a command after this `duration`")
	cmd.Flags().BoolVar(&noTry, "no-try", false, "do not run the commands that are found")
	return workspaceFlags(cmd, &options.Workspace, &yes)
}

// agreeAndTry shows the lines and every command that a trial may run, asks the person, and only then tries the commands.
func (a *app) agreeAndTry(ctx context.Context, plan *setup.Plan, lines []string, yes, noTry bool, limit time.Duration) ([]setup.Trial, error) {
	if noTry || !plan.HasTrials() {
		a.show(strings.Join(lines, "\n"))
		return nil, a.consent(yes, "Write these files, and trust this config?")
	}
	lines = append(lines, fmt.Sprintf("Each command is run once now, for up to %s.", limit))
	if fallbacks := plan.Fallbacks(); fallbacks != "" {
		lines = append(lines, "If one cannot run, these may be tried and take its place:", fallbacks)
	}
	a.show(strings.Join(lines, "\n"))
	err := a.consent(yes, "Try the commands, write these files, and trust this config?")
	if err != nil {
		return nil, err
	}
	shown := plan.Config.Digest
	trials, err := plan.Try(ctx, limit, func(line string) { a.term.Notef("%s", line) })
	if err == nil && plan.Config.Digest != shown {
		a.show("After the trials:\n" + strings.TrimSpace(plan.Config.Describe()))
	}
	return trials, err
}

func clientAdvice(options setup.Options) string {
	clients := setup.ClientsInUse(options.Workspace)
	if len(clients) == 0 {
		clients = setup.Clients()
	}
	advice := "To connect a client, run: lockstep init --client " + strings.Join(clients, "|")
	if options.Remote != "" {
		advice += " --remote " + options.Remote
	}
	return advice
}

// installedPath is the binary that clients are to start. One that `go run` built is deleted when it exits.
func installedPath(mustLast bool) (string, error) {
	path, err := os.Executable()
	if err == nil && mustLast && filepath.Base(filepath.Dir(path)) == "exe" && strings.Contains(path, "go-build") {
		return "", errors.New("this binary is a temporary one from `go run`; run `go install ./cmd/lockstep`, and then `lockstep init`")
	}
	return path, err
}
