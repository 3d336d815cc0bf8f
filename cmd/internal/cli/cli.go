// Package cli is the command tree of lockstep and lockstepd: flags, wiring and exit codes. Start at Program.Main,
// and then app.root, which lists every command. Each file holds one group of commands; backend.go connects them to
// the home, a team's host or a team's server. The commands for authors of models are in package authoring.
//
// This package never decides anything about a session. It calls package session and prints the answer.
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
	"github.com/lockstep/lockstep/cmd/internal/usage"
	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/session"
	"github.com/lockstep/lockstep/session/model"
	"github.com/lockstep/lockstep/workflows/catalog"
	"github.com/lockstep/lockstep/workflows/engine"
)

const (
	// The exit codes. A command that answers a question, such as verify, exits with exitNo when it ran and the answer
	// is no.
	exitYes       = 0
	exitNo        = 1
	exitCannotRun = 2
)

// Program is what differs between the two binaries: the name, and the model providers and hosts that are linked
// in.
type Program struct {
	Name      string
	Providers []model.Provider
	Hosts     []Host
}

// app holds the state that all commands share. Most of it is set by flags.
type app struct {
	program      Program
	term         *terminal.Terminal
	home         string
	host         hostFlags
	remote       remoteFlags
	exportsSpans bool // Set by the commands that run sessions, which export OpenTelemetry spans.
}

// Main runs a command line, and returns its exit code.
func (p Program) Main(args []string, stdin io.Reader, stdout, stderr io.Writer) (code int) {
	a := &app{program: p, term: &terminal.Terminal{Stdin: stdin, Stdout: stdout, Stderr: stderr}}
	defer func() {
		if value := recover(); value != nil {
			a.term.Notef("lockstep: this is a bug in Lockstep (%v). Please report it with the command that you ran.", value)
			code = exitCannotRun
		}
	}()
	err := a.execute(args)
	if err != nil && !errors.Is(err, terminal.ErrAnswerNo) {
		a.term.Notef("%s: %v", p.Name, err)
	}
	return exitCode(err)
}

func (a *app) execute(args []string) error {
	root := a.root()
	args = usage.NormalizeFlags(root, args)
	if err := a.checkHost(args); err != nil {
		return err
	}
	root.SetArgs(args)
	return root.ExecuteContext(context.Background())
}

// exitCode returns the exit code for a command's error. A refusal counts as the answer no, unless its code says
// that the request was malformed or could not be served.
func exitCode(err error) int {
	if err == nil {
		return exitYes
	}
	if errors.Is(err, terminal.ErrAnswerNo) {
		return exitNo
	}
	cannotRun := []string{enforcement.NotFound.Name, enforcement.InvalidArgument.Name, enforcement.StorageFailed.Name, enforcement.Unavailable.Name}
	if refusal, ok := errors.AsType[*enforcement.Refusal](err); ok && !slices.Contains(cannotRun, refusal.Code) {
		return exitNo
	}
	return exitCannotRun
}

// Commands returns the command tree for inspection. It has no streams, so it must not be executed.
func (p Program) Commands() *cobra.Command {
	return (&app{program: p, term: &terminal.Terminal{}}).root()
}

// root builds the command tree.
func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:           a.program.Name,
		Short:         "An MCP server that holds a coding agent to a workflow",
		Long:          "Lockstep is an MCP server that holds a coding agent to a workflow.\nTry `lockstep demo`; then run `lockstep init` in a project.\n\nExit codes: 0 yes, 1 no, 2 could not run.",
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,

		PersistentPreRun: func(*cobra.Command, []string) { a.useProjectsHome() },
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
	group("setup", "Set up and serve:", a.demoCommand(), a.initCommand(), a.trustCommand(), a.doctorCommand(), a.serveCommand(), a.uiCommand(), a.tokenCommand(), a.hookCommand(), a.statusLineCommand())
	group("sessions", "Sessions (S is a session's index, or latest):", append(a.sessionCommands(), a.approveCommand(), a.diffCommand(), a.rewindCommand(), a.waiveCommand())...)
	group("record", "The record:", append(a.recordCommands(), a.verifyCommand())...)
	group("workflows", "Workflows:", a.workflowCommands()...)
	group("upkeep", "Upkeep:", a.upkeepCommands()...)
	root.AddCommand(a.versionCommand())
	a.addCompletions(root)
	a.addHostFlags(root)
	a.addRemoteFlags(root)
	return root
}

// release is the version of a release build. The linker sets it; see .goreleaser.yaml.
var release string

// version returns the release's version, or else the module's version after `go install`, or else "devel".
func version() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(info.Main.Version, "v") {
		return info.Main.Version
	}
	return "devel"
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{Use: "version", Short: "Print the versions of the program and of its engine", Args: usage.Args(0, 0),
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
		listing, err = service.AsOwner().Catalog(ctx)
		return err
	})
	return listing, err
}
