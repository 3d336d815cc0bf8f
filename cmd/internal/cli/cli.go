// Package cli is the command tree: flags, wiring and exit codes, one file per
// group of commands. It decides nothing about a session.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/cmd/internal/tracing"
	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/session"
	"github.com/lockstep/lockstep/session/model"
	"github.com/lockstep/lockstep/workflows/engine"
)

const (
	exitYes       = 0
	exitNo        = 1
	exitCannotRun = 2
)

// errNo ends a command that ran and whose answer is no. The command has printed why.
var errNo = errors.New("no")

// Program is what sets one binary apart from the other: its name, and what only it links.
type Program struct {
	Name      string
	Providers []model.Provider
	Hosts     []Host
}

// app is what all commands share.
type app struct {
	program        Program
	stdin          io.Reader
	stdout, stderr io.Writer
	home           string
	host           hostChoice
	remote         remoteChoice
	json           bool
	working        bool // the command runs sessions, and so has spans to export
}

// Main runs a command line, and returns its exit code.
func (p Program) Main(args []string, stdin io.Reader, stdout, stderr io.Writer) (code int) {
	a := &app{program: p, stdin: stdin, stdout: stdout, stderr: stderr}
	defer func() {
		if fault := recover(); fault != nil {
			a.notef("lockstep: this is a fault in Lockstep (%v). Please report it with the command that you ran.", fault)
			code = exitCannotRun
		}
	}()
	root := a.root()
	args = withLongFlags(root, args)
	root.SetArgs(args)
	err := a.checkHost(args)
	if err == nil {
		err = root.ExecuteContext(context.Background())
	}
	if err == nil {
		return exitYes
	}
	if errors.Is(err, errNo) {
		return exitNo
	}
	a.notef("%s: %v", p.Name, err)
	cannotRun := []string{enforcement.NotFound.Name, enforcement.InvalidArgument.Name, enforcement.StorageFailed.Name, enforcement.Unavailable.Name}
	if refusal, ok := errors.AsType[*enforcement.Refusal](err); ok && !slices.Contains(cannotRun, refusal.Code) {
		return exitNo
	}
	return exitCannotRun
}

// Commands is the program's tree of commands, to look at and not to run.
func (p Program) Commands() *cobra.Command { return (&app{program: p}).root() }

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:           a.program.Name,
		Short:         "An MCP server that holds a coding agent to a workflow",
		Long:          "Lockstep is an MCP server that holds a coding agent to a workflow.\nTry `lockstep demo`; then run `lockstep init` in a project.\n\nExit codes: 0 yes, 1 no, 2 could not run.",
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetIn(a.stdin)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error { return usageError(cmd, err.Error()) })
	root.PersistentFlags().StringVar(&a.home, "home", "", "the `folder` that holds the sessions (default $LOCKSTEP_HOME, or your state folder)")
	root.PersistentFlags().BoolVar(&a.json, "json", false, "print JSON")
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
	group("workflows", "Workflows:", append(a.modelCommands(), a.authoringCommands()...)...)
	group("upkeep", "Upkeep:", a.upkeepCommands()...)
	root.AddCommand(a.versionCommand())
	a.addCompletions(root)
	a.addHostFlags(root)
	a.addRemoteFlags(root)
	return root
}

func usageError(cmd *cobra.Command, fault string) error {
	return fmt.Errorf("%s\nUsage: %s\nSee `%s --help`.", fault, cmd.UseLine(), cmd.CommandPath())
}

// takes checks the number of arguments; most < 0 allows any above the least.
func takes(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least {
			return usageError(cmd, "an argument is missing")
		}
		if most >= 0 && len(args) > most {
			return usageError(cmd, fmt.Sprintf("the argument %q is one too many", args[most]))
		}
		return nil
	}
}

// dashesAreText is a command annotation: an argument such as -1 is no flag there.
const dashesAreText = "dashes are text"

// withLongFlags lets a long flag be written with one dash.
func withLongFlags(root *cobra.Command, args []string) []string {
	doubled := make([]string, len(args))
	for i, arg := range args {
		doubled[i] = arg
		if len(arg) > 2 && arg[0] == '-' && arg[1] != '-' {
			doubled[i] = "-" + arg
		}
	}
	cmd, _, _ := root.Find(doubled)
	cmd.InitDefaultHelpFlag()
	cmd.InitDefaultVersionFlag()
	out := []string{}
	texts := []string{"--"}
	for i := 0; i < len(args); i++ {
		if args[i] == "--" {
			texts = append(texts, args[i+1:]...)
			break
		}
		name, _, joined := strings.Cut(strings.TrimPrefix(doubled[i], "--"), "=")
		switch flag := cmd.Flag(name); {
		case flag != nil && strings.HasPrefix(doubled[i], "--"):
			out = append(out, doubled[i])
			if flag.NoOptDefVal == "" && !joined && i+1 < len(args) {
				i++
				out = append(out, args[i])
			}
		case cmd.Annotations[dashesAreText] != "" && strings.HasPrefix(args[i], "-") && args[i] != "-h":
			texts = append(texts, args[i])
		default:
			out = append(out, doubled[i])
		}
	}
	if len(texts) > 1 {
		return append(out, texts...)
	}
	return out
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
		options.Tracing, stop = tracing.Start(ctx, a.program.Name, version(), a.stderr)
		defer stop()
	}
	service, err := session.Open(ctx, options)
	if err != nil {
		return err
	}
	defer func() {
		if err := service.Close(); err != nil {
			a.notef("lockstep: a snapshot could not be written, and will be rebuilt from the record: %v", err)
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
	return &cobra.Command{Use: "version", Short: "Print the version, and that of the engine's semantics", Args: takes(0, 0),
		RunE: func(*cobra.Command, []string) error {
			return a.print(map[string]any{"version": version(), "engine": engine.Semantics}, fmt.Sprintf("%s %s (engine %d)", a.program.Name, version(), engine.Semantics))
		}}
}
