// Package cli is the command tree: flags, wiring and exit codes, one file per
// group of commands. It decides nothing about a session.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/cmd/internal/authoring"
	"github.com/lockstep/lockstep/cmd/internal/project"
	"github.com/lockstep/lockstep/cmd/internal/terminal"
	"github.com/lockstep/lockstep/cmd/internal/tracing"
	"github.com/lockstep/lockstep/cmd/internal/usage"
	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/session"
	"github.com/lockstep/lockstep/session/model"
	"github.com/lockstep/lockstep/workflows/catalog"
	"github.com/lockstep/lockstep/workflows/engine"
)

const (
	exitYes       = 0
	exitNo        = 1
	exitCannotRun = 2
)

// Program is what sets one binary apart from the other: its name, and what only it links.
type Program struct {
	Name      string
	Providers []model.Provider
	Hosts     []Host
}

// app is what all commands share.
type app struct {
	program Program
	term    *terminal.Terminal
	home    string
	host    hostChoice
	remote  remoteChoice
	working bool // the command runs sessions, and so has spans to export
}

// Main runs a command line, and returns its exit code.
func (p Program) Main(args []string, stdin io.Reader, stdout, stderr io.Writer) (code int) {
	a := &app{program: p, term: &terminal.Terminal{Stdin: stdin, Stdout: stdout, Stderr: stderr}}
	defer func() {
		if fault := recover(); fault != nil {
			a.term.Notef("lockstep: this is a fault in Lockstep (%v). Please report it with the command that you ran.", fault)
			code = exitCannotRun
		}
	}()
	root := a.root()
	args = usage.NormalizeFlags(root, args)
	root.SetArgs(args)
	err := a.checkHost(args)
	if err == nil {
		err = root.ExecuteContext(context.Background())
	}
	if err == nil {
		return exitYes
	}
	if errors.Is(err, terminal.ErrAnswerNo) {
		return exitNo
	}
	a.term.Notef("%s: %v", p.Name, err)
	cannotRun := []string{enforcement.NotFound.Name, enforcement.InvalidArgument.Name, enforcement.StorageFailed.Name, enforcement.Unavailable.Name}
	if refusal, ok := errors.AsType[*enforcement.Refusal](err); ok && !slices.Contains(cannotRun, refusal.Code) {
		return exitNo
	}
	return exitCannotRun
}

// Commands is the program's tree of commands, to look at and not to run.
func (p Program) Commands() *cobra.Command {
	return (&app{program: p, term: &terminal.Terminal{}}).root()
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:           a.program.Name,
		Short:         "An MCP server that holds a coding agent to a workflow",
		Long:          "Lockstep is an MCP server that holds a coding agent to a workflow.\nTry `lockstep demo`; then run `lockstep init` in a project.\n\nExit codes: 0 yes, 1 no, 2 could not run.",
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetIn(a.term.Stdin)
	root.SetOut(a.term.Stdout)
	root.SetErr(a.term.Stderr)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error { return usage.Error(cmd, err.Error()) })
	root.PersistentFlags().StringVar(&a.home, "home", "", "the `folder` that holds the sessions (default $LOCKSTEP_HOME, or your state folder)")
	root.PersistentFlags().BoolVar(&a.term.JSON, "json", false, "print JSON")
	group := func(id, title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: id, Title: title})
		for _, command := range commands {
			command.GroupID = id
		}
		root.AddCommand(commands...)
	}
	group("setup", "Set up and serve:", a.demoCommand(), a.initCommand(), a.trustCommand(), a.doctorCommand(), a.serveCommand(), a.uiCommand(), a.tokenCommand(), a.hookCommand())
	group("sessions", "Sessions (S is a session's index, or latest):", append(a.sessionCommands(), a.approveCommand(), a.diffCommand(), a.waiveCommand())...)
	group("record", "The record:", append(a.recordCommands(), a.verifyCommand())...)
	group("workflows", "Workflows:", a.workflowCommands()...)
	group("upkeep", "Upkeep:", a.upkeepCommands()...)
	root.AddCommand(a.versionCommand())
	a.addCompletions(root)
	a.addHostFlags(root)
	a.addRemoteFlags(root)
	return root
}

// withService runs a command on the home's service.
func (a *app) withService(ctx context.Context, options session.Options, run func(*session.Service) error) error {
	options.Home = a.home
	options.Providers = a.program.Providers
	if err := a.chooseHost(&options); err != nil {
		return err
	}
	if a.working {
		var stop func()
		options.Tracing, stop = tracing.Start(ctx, a.program.Name, version(), a.term.Stderr)
		defer stop()
	}
	service, err := session.Open(ctx, options)
	if err != nil {
		return err
	}
	defer func() {
		if err := service.Close(); err != nil {
			a.term.Notef("lockstep: a snapshot could not be written, and will be rebuilt from the record: %v", err)
		}
	}()
	return run(service)
}

// release is set by the linker for a release's archives.
var release string

func version() string {
	if info, ok := debug.ReadBuildInfo(); release == "" && ok && strings.HasPrefix(info.Main.Version, "v") {
		return info.Main.Version
	}
	if release == "" {
		return "devel"
	}
	return release
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{Use: "version", Short: "Print the version, and that of the engine's semantics", Args: usage.Args(0, 0),
		RunE: func(*cobra.Command, []string) error {
			return a.term.Print(map[string]any{"version": version(), "engine": engine.Semantics}, fmt.Sprintf("%s %s (engine %d)", a.program.Name, version(), engine.Semantics))
		}}
}

// authoring returns the commands for authors of models.
func (a *app) authoring() *authoring.Commands {
	return &authoring.Commands{Term: a.term, Home: &a.home, ListCatalog: a.listCatalog}
}

func (a *app) workflowCommands() []*cobra.Command {
	return append(a.authoring().All(), a.runCommand())
}

// listCatalog lists the workflows as the server would, including those published to the home or the team's host.
func (a *app) listCatalog(ctx context.Context, flags authoring.SearchFlags) (listing catalog.Listing, err error) {
	options := session.Options{Workflows: flags.Folders, Workspace: flags.Workspace}
	// In a subfolder of a project, list the project's workflows.
	if root, err := project.Root(flags.Workspace); err == nil {
		if _, err := os.Stat(project.WorkflowsDir(root)); err == nil {
			options.Workspace = root
		}
	}
	err = a.withService(ctx, options, func(service *session.Service) error {
		listing, err = service.Catalog(ctx, session.Request{}, "")
		return err
	})
	return listing, err
}
