package policy

import (
	"slices"
	"strings"

	"github.com/lockstep/lockstep/enforcement/policy/shell"
)

// Programs and git's subcommands that agents look around with, and that write no file of a workspace.
var (
	readingPrograms = []string{"cat", "cd", "diff", "du", "echo", "file", "grep", "head", "ls", "nl", "pwd", "rg", "stat", "tail", "true", "wc", "which"}
	readingGit      = []string{"blame", "branch", "diff", "grep", "log", "ls-files", "rev-parse", "show", "status"}
)

// onlyReads reports whether a command line is known to write no file. Most lines are not.
func onlyReads(line string, script *shell.Script) bool {
	withoutSafeRedirections := strings.NewReplacer("2>&1", "", ">/dev/null", "", "> /dev/null", "").Replace(line)
	if script.IsIncomplete || len(script.Commands) == 0 || strings.Contains(withoutSafeRedirections, ">") || strings.Contains(line, "--output") {
		return false
	}
	return !slices.ContainsFunc(script.Commands, func(command shell.Command) bool {
		program := shell.Program(command.Argv[0])
		if program == "git" {
			return len(command.Argv) < 2 || !slices.Contains(readingGit, command.Argv[1])
		}
		return !slices.Contains(readingPrograms, program)
	})
}
