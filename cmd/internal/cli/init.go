package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/cmd/internal/project"
	"github.com/lockstep/lockstep/cmd/internal/setup"
	"github.com/lockstep/lockstep/cmd/internal/terminal"
	"github.com/lockstep/lockstep/cmd/internal/usage"
	"github.com/lockstep/lockstep/session"
	"github.com/lockstep/lockstep/session/home"
)

// initFlags holds the flags of init.
type initFlags struct {
	setup.Options
	yes, noTry, remove bool
	tryFor             time.Duration
}

func (a *app) initCommand() *cobra.Command {
	var flags initFlags
	cmd := &cobra.Command{Use: "init", Short: "Set a project up: its checks, and your client's server and hooks", Args: usage.Args(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if flags.remove {
				return a.runRemove(cmd, flags)
			}
			return a.withService(cmd.Context(), session.Options{}, func(service *session.Service) error { return a.runInit(cmd, service, flags) })
		}}
	cmd.Flags().StringSliceVar(&flags.Clients, "client", nil, "register the server and hooks with `name`: "+strings.Join(setup.Clients(), ", ")+" (repeatable)")
	cmd.Flags().DurationVar(&flags.tryFor, "try-for", 2*time.Minute, "stop the trial of a command after this `duration`")
	cmd.Flags().BoolVar(&flags.noTry, "no-try", false, "do not run the commands that are found")
	cmd.Flags().BoolVar(&flags.KeepPermissions, "keep-permissions", false, "leave the client's permission prompts and sandbox as they are")
	cmd.Flags().BoolVar(&flags.remove, "remove", false, "undo init, for the clients named or else for all")
	return addWorkspaceFlags(cmd, &flags.Workspace, &flags.yes)
}

// runInit plans the set-up, asks the user, tries the commands, writes the files and trusts the config.
func (a *app) runInit(cmd *cobra.Command, service *session.Service, flags initFlags) error {
	ctx := cmd.Context()
	if flags.tryFor < time.Second {
		return usage.Error(cmd, "--try-for needs at least 1s; --no-try skips the trials")
	}
	options, err := a.completeOptions(flags.Options)
	if err != nil {
		return err
	}
	if !isFromGoRun() {
		options.Clients = append(options.Clients, setup.ClientsToUpgrade(options)...)
	}
	team, err := a.remoteAddress(cmd, "")
	if err != nil {
		return err
	}
	summary := []string{options.Workspace}
	if team != nil {
		line, err := a.checkAgentToken(ctx, *team)
		if err != nil {
			return err
		}
		options.Remote = team.URL
		summary = append(summary, line)
	}

	plan, err := setup.NewPlan(ctx, options)
	if err != nil {
		return err
	}
	summary = append(summary, describeChanges(options, plan)...)
	workflows := service.InspectWorkflows(options.Workspace)
	summary = append(summary, strings.TrimSpace(plan.Config.Describe()+workflows.Describe()))
	trials, err := a.confirmAndTry(ctx, plan, summary, flags)
	if err != nil {
		return err
	}

	if team != nil {
		file, err := team.KeepToken()
		if err != nil {
			return fmt.Errorf("cannot save the token: %w", err)
		}
		plan.Notes = append(plan.Notes, "The token is read from "+file+".")
	}
	if err := plan.Apply(); err != nil {
		return err
	}
	if err := a.trust(ctx, service, options.Workspace, plan.Config); err != nil {
		return err
	}
	if err := workflows.Trust(service.Home()); err != nil {
		return err
	}
	return a.printInitResult(options, plan, trials)
}

// completeOptions fills in the options that no flag sets. It refuses to run in a subfolder of an existing project.
func (a *app) completeOptions(options setup.Options) (setup.Options, error) {
	root, err := project.Root(options.Workspace)
	if err != nil {
		return options, err
	}
	options.Workspace, err = filepath.Abs(options.Workspace)
	if err != nil {
		return options, err
	}
	if root != options.Workspace {
		return options, fmt.Errorf("this folder is inside the project %s, which is set up. Run init there or, to make this folder a project of its own, add `--workspace .`", root)
	}
	if len(options.Clients) > 0 && isFromGoRun() {
		return options, errors.New("this binary is a temporary one from `go run`; run `go install ./cmd/lockstep`, and then `lockstep init`")
	}
	return a.withThisMachine(options)
}

// withThisMachine fills in the options that describe this machine and its user.
func (a *app) withThisMachine(options setup.Options) (_ setup.Options, err error) {
	options.Home, err = a.homeDir()
	if err != nil {
		return options, err
	}
	standardHome, _ := home.Standard() // Without one, a client's server needs LOCKSTEP_HOME anyway.
	options.User = setup.CurrentUser(standardHome)
	options.Path = os.Getenv("PATH")
	options.Executable, err = os.Executable()
	return options, err
}

// describeChanges returns an indented line for each thing that a plan will do.
func describeChanges(options setup.Options, plan *setup.Plan) []string {
	lines := plan.Describe(func(path string) string { return terminal.ShortPath(options.Workspace, path) })
	for i := range lines {
		lines[i] = "  " + lines[i]
	}
	return lines
}

func changedFiles(plan *setup.Plan) []string {
	changed := []string{}
	for _, change := range plan.Changes {
		changed = append(changed, change.Path)
	}
	return changed
}

func (a *app) printInitResult(options setup.Options, plan *setup.Plan, trials []setup.Trial) error {
	// The lists start empty, not nil, so that the JSON has [] and not null.
	notes := []string{}
	notes = append(notes, plan.CommandNotes...)
	notes = append(notes, plan.Notes...)
	if len(options.Clients) == 0 {
		notes = append(notes, connectAdvice(options))
	}
	data := trustResult(options.Workspace, plan.Config)
	data["changed"] = changedFiles(plan)
	data["notes"] = notes
	data["trials"] = append([]setup.Trial{}, trials...)
	lines := append([]string{"Set up and trusted."}, notes...)
	return a.term.Print(data, strings.Join(lines, "\n"))
}

// confirmAndTry shows the lines and every command that a trial may run, asks the user, and only then tries the
// commands.
func (a *app) confirmAndTry(ctx context.Context, plan *setup.Plan, lines []string, flags initFlags) ([]setup.Trial, error) {
	if flags.noTry || !plan.HasTrials() {
		a.show(strings.Join(lines, "\n"))
		return nil, a.requireConsent(flags.yes, "Write these files, and trust this config?")
	}
	lines = append(lines, fmt.Sprintf("Each command is run once now, for up to %s.", flags.tryFor))
	if fallbacks := plan.Fallbacks(); fallbacks != "" {
		lines = append(lines, "If one cannot run, these may be tried and take its place:", fallbacks)
	}
	a.show(strings.Join(lines, "\n"))
	err := a.requireConsent(flags.yes, "Try the commands, write these files, and trust this config?")
	if err != nil {
		return nil, err
	}
	shownDigest := plan.Config.Digest
	trials, err := plan.Try(ctx, flags.tryFor, func(line string) { a.term.Notef("%s", line) })
	if err == nil && plan.Config.Digest != shownDigest {
		a.show("After the trials:\n" + strings.TrimSpace(plan.Config.Describe()))
	}
	return trials, err
}

// connectAdvice returns the init command that would connect the clients in use in the workspace, or any client.
func connectAdvice(options setup.Options) string {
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

// isFromGoRun reports whether `go run` built this binary, and so will delete it on exit.
func isFromGoRun() bool {
	path, _ := os.Executable()
	return filepath.Base(filepath.Dir(path)) == "exe" && strings.Contains(path, "go-build")
}
