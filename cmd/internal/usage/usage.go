// Package usage checks the arguments of a command line and words the errors about them, so that every command
// reports a mistake in the same way. It extends cobra and knows nothing about any particular command.
package usage

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

// Error returns an error that states the problem, and then how the command is used.
func Error(cmd *cobra.Command, problem string) error {
	return fmt.Errorf("%s\nUsage: %s\nSee `%s --help`.", problem, cmd.UseLine(), cmd.CommandPath())
}

// Unlimited is the maximum to pass to Args to allow any number of arguments.
const Unlimited = -1

// Args returns a check that a command has between minCount and maxCount arguments.
func Args(minCount, maxCount int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < minCount {
			return Error(cmd, "an argument is missing")
		}
		if maxCount != Unlimited && len(args) > maxCount {
			return Error(cmd, fmt.Sprintf("the argument %q is one too many", args[maxCount]))
		}
		return nil
	}
}

// AllowDashArguments is the key of a cobra annotation. It marks a command whose arguments may start with a dash,
// such as the expression -1. NormalizeFlags keeps those from being parsed as flags.
const AllowDashArguments = "allow dash arguments"

// NormalizeFlags rewrites a command line so that cobra accepts long flags written with one dash, as in -history.
// It leaves the values of flags unchanged, and moves arguments that only look like flags behind a "--".
func NormalizeFlags(root *cobra.Command, args []string) []string {
	twoDashes := make([]string, len(args))
	for i, arg := range args {
		twoDashes[i] = arg
		if len(arg) > 2 && arg[0] == '-' && arg[1] != '-' {
			twoDashes[i] = "-" + arg
		}
	}
	cmd, _, _ := root.Find(twoDashes)
	cmd.InitDefaultHelpFlag()
	cmd.InitDefaultVersionFlag()

	normalized := []string{} // Not nil, for which cobra would read os.Args.
	var literals []string
	for i := 0; i < len(args); i++ {
		if args[i] == "--" {
			literals = append(literals, args[i+1:]...)
			break
		}
		name, _, hasValue := strings.Cut(strings.TrimPrefix(twoDashes[i], "--"), "=")
		flag := cmd.Flag(name)
		switch {
		case flag != nil && strings.HasPrefix(twoDashes[i], "--"):
			normalized = append(normalized, twoDashes[i])
			valueFollows := flag.NoOptDefVal == "" && !hasValue && i+1 < len(args)
			if valueFollows {
				i++
				normalized = append(normalized, args[i])
			}
		case cmd.Annotations[AllowDashArguments] != "" && strings.HasPrefix(args[i], "-") && args[i] != "-h":
			literals = append(literals, args[i])
		default:
			normalized = append(normalized, twoDashes[i])
		}
	}
	if len(literals) > 0 {
		normalized = append(normalized, "--")
		normalized = append(normalized, literals...)
	}
	return normalized
}
