package policy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/enforcement/policy/shell"
)

// The lockstep subcommands that only a person may run.
var (
	// alwaysReserved act on a session that has ended, allow one to start, or change the keys, so they are refused even
	// when no session is open.
	alwaysReserved = []string{"reactivate", "close", "waive", "rewind", "trust", "delete", "key rotate", "key retire", "key replace-secret",
		"init --remove", "init -remove", "init --remove=true"}
	// reservedDuringSession are refused while a session is open in the agent's workspace.
	reservedDuringSession = []string{"trust", "init", "approve", "accept", "repair", "resolve", "token", "ui", "backup", "restore", "prune"}
)

// WhyNotRun returns why an agent may not run a shell command line whether or not a session is open, or "".
func WhyNotRun(line string, system shell.System) string {
	if !strings.Contains(strings.ToLower(line), "lockstep") { // Most lines need no parsing.
		return ""
	}
	if name := findSubcommand(line, alwaysReserved, system); name != "" {
		return ReservedReason(name)
	}
	return ""
}

// ReservedReason returns why an agent may not run a subcommand of lockstep.
func ReservedReason(subcommand string) string {
	return fmt.Sprintf("`lockstep %s` is the person's to run, not yours. Ask them to run it in their own terminal.", subcommand)
}

// findSubcommand returns which of the named lockstep subcommands a shell command line would run, or "". It follows paths,
// variables set in the line, wrappers such as env and sudo, inner shells and "go run", but not a script file or a renamed
// binary. Text that only mentions a command does not count.
func findSubcommand(line string, names []string, system shell.System) string {
	for _, command := range lockstepCommands(line, "", system) {
		if name := subcommandIn(command.Argv[1:], names); name != "" {
			return name
		}
	}
	return ""
}

// InitFolders returns the folders in which a shell command line would run "lockstep init". One that is unknown is "".
func InitFolders(line, dir string, system shell.System) (folders []string) {
	if !strings.Contains(line, "init") { // Most lines need no parsing.
		return nil
	}
	for _, command := range lockstepCommands(line, dir, system) {
		if subcommandIn(command.Argv[1:], []string{"init"}) != "" {
			folders = append(folders, command.Folder("workspace"))
		}
	}
	return folders
}

// lockstepCommands returns the commands of a shell command line that run one of Lockstep's programs.
func lockstepCommands(line, dir string, system shell.System) (commands []shell.Command) {
	variants := []string{line}
	if strings.Contains(strings.ToLower(line), `\lockstep`) { // In PowerShell, a backslash separates folders.
		variants = append(variants, strings.NewReplacer(`\"`, `\"`, `\`, "/").Replace(line))
	}
	for _, variant := range variants {
		for _, command := range shell.Parse(variant, dir, system).Commands {
			if program := shell.Program(command.Argv[0]); program == "lockstep" || program == "lockstepd" {
				commands = append(commands, command)
			}
		}
	}
	return commands
}

// subcommandIn returns the subcommand in lockstep's arguments if it is one of names, unless they only ask for its help.
func subcommandIn(args, names []string) string {
	mayBeFlagValue := false
	for i, arg := range args {
		if slices.Contains(names, arg) {
			if rest := args[i+1:]; slices.Equal(rest, []string{"--help"}) || slices.Equal(rest, []string{"-h"}) {
				return ""
			}
			return arg
		}
		if inner := namesUnder(arg, names); len(inner) > 0 {
			if name := subcommandIn(args[i+1:], inner); name != "" {
				return arg + " " + name
			}
		}
		isFlag := strings.HasPrefix(arg, "-")
		if !isFlag && !mayBeFlagValue && arg != shell.Unknown {
			return "" // This is another subcommand.
		}
		mayBeFlagValue = isFlag && !strings.Contains(arg, "=") && strings.TrimLeft(arg, "-") != "json"
	}
	return ""
}

// namesUnder returns the second word of each name that has two, and whose first is parent.
func namesUnder(parent string, names []string) []string {
	var inner []string
	for _, name := range names {
		if rest, isUnder := strings.CutPrefix(name, parent+" "); isUnder {
			inner = append(inner, rest)
		}
	}
	return inner
}
