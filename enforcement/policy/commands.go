package hooks

import (
	"slices"
	"strings"

	"github.com/lockstep/lockstep/server/hooks/shell"
)

// PersonsCommand reports which of the commands that are a person's to run a shell line
// would run. It sees through paths, variables set in the line, wrappers such as env
// and sudo, inner shells and "go run", but not into a script file or a renamed
// binary. Text that merely mentions a command does not count.
func PersonsCommand(line string) (name string, found bool) {
	return commandAmong(line, "trust", "init", "approve", "accept", "repair", "resolve", "token", "ui", "backup", "restore", "prune")
}

func commandAmong(line string, names ...string) (name string, found bool) {
	readings := []string{line}
	if strings.Contains(strings.ToLower(line), `\lockstep`) { // in PowerShell, a backslash separates folders
		readings = append(readings, strings.NewReplacer(`\"`, `\"`, `\`, "/").Replace(line))
	}
	for _, reading := range readings {
		for _, command := range shell.Parse(reading, "").Commands {
			if program := shell.Program(command.Argv[0]); program == "lockstep" || program == "lockstepd" {
				if name := subcommandAmong(command.Argv[1:], names); name != "" {
					return name, true
				}
			}
		}
	}
	return "", false
}

func subcommandAmong(args, names []string) string {
	mayBeValue := false
	for i, arg := range args {
		if slices.Contains(names, arg) {
			if rest := args[i+1:]; slices.Equal(rest, []string{"--help"}) || slices.Equal(rest, []string{"-h"}) {
				return ""
			}
			return arg
		}
		isFlag := strings.HasPrefix(arg, "-")
		if !isFlag && !mayBeValue && arg != shell.Unknown {
			return "" // another command
		}
		mayBeValue = isFlag && !strings.Contains(arg, "=") && strings.TrimLeft(arg, "-") != "json"
	}
	return ""
}

// ShellWrites gives the absolute paths that a shell line run in dir would write
// or remove by a redirect, tee, sed -i, perl -i, rm, mv, cp, ln, install, touch,
// truncate, dd, git rm, git mv or apply_patch. A path may be a folder, standing
// for all in it. It is a best effort: a path that depends on an unknown value
// is left out, and other programs are not understood.
func ShellWrites(line, dir string) []string { return shell.Parse(line, dir).Writes() }
