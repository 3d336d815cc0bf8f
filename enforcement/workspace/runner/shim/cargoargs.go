package shim

import (
	"slices"
	"strings"
)

// cargoArgs is the command line of "cargo test".
type cargoArgs struct {
	// prefix is everything up to and including the subcommand.
	prefix []string
	// flags holds each flag's name, followed by its value if it has one.
	flags   [][]string
	filters []string
	// harness is what follows "--".
	harness []string
}

var (
	cargoFlagsWithValue = strings.Fields(`-p --package --exclude --bin --example --test --bench -F --features --target
		--target-dir --manifest-path --lockfile-path --message-format --profile -j --jobs --color --config -Z -C`)
	harnessFlagsWithValue = strings.Fields(`--skip --test-threads --color --format --logfile --shuffle-seed -Z`)
)

// parseCargo reads Cargo's arguments, and returns the subcommand too.
func parseCargo(args []string) (cargoArgs, string) {
	var parsed cargoArgs
	subcommand := ""
	for i := 0; i < len(args); i++ {
		arg := args[i]
		flag := []string{arg}
		if name, value, ok := strings.Cut(arg, "="); ok && strings.HasPrefix(name, "--") {
			flag = []string{name, value}
		} else if slices.Contains(cargoFlagsWithValue, arg) && i+1 < len(args) {
			i++
			flag = append(flag, args[i])
		} else if strings.HasPrefix(arg, "-p") && len(arg) > 2 {
			flag = []string{"-p", strings.TrimPrefix(arg[2:], "=")}
		}
		switch {
		case arg == "--":
			parsed.harness = slices.Clone(args[i+1:])
			return parsed, subcommand
		case strings.HasPrefix(arg, "+") && i == 0:
			parsed.prefix = append(parsed.prefix, arg)
		case strings.HasPrefix(arg, "-"):
			parsed.flags = append(parsed.flags, flag)
		case subcommand == "":
			subcommand = arg
			parsed.prefix = append(parsed.prefix, arg)
		default:
			parsed.filters = append(parsed.filters, arg)
		}
	}
	return parsed, subcommand
}

func (a *cargoArgs) has(names ...string) bool {
	return slices.ContainsFunc(a.flags, func(flag []string) bool { return slices.Contains(names, flag[0]) })
}

func (a *cargoArgs) values(names ...string) []string {
	var values []string
	for _, flag := range a.flags {
		if slices.Contains(names, flag[0]) {
			values = append(values, flag[1:]...)
		}
	}
	return values
}

func (a *cargoArgs) remove(names ...string) {
	a.flags = slices.DeleteFunc(a.flags, func(flag []string) bool { return slices.Contains(names, flag[0]) })
}

// hasFilter reports whether the command chooses tests by name.
func (a *cargoArgs) hasFilter() bool {
	for i, arg := range a.harness {
		isValue := i > 0 && slices.Contains(harnessFlagsWithValue, a.harness[i-1])
		if arg == "--exact" || !isValue && !strings.HasPrefix(arg, "-") {
			return true
		}
	}
	return len(a.filters) > 0
}

func (a *cargoArgs) commandLine() []string {
	args := slices.Concat(a.prefix, a.filters)
	for _, flag := range a.flags {
		if strings.HasPrefix(flag[0], "--") {
			args = append(args, strings.Join(flag, "="))
		} else {
			args = append(args, flag...)
		}
	}
	if len(a.harness) > 0 {
		args = slices.Concat(args, []string{"--"}, a.harness)
	}
	return args
}
