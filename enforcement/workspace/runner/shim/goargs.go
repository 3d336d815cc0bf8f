package shim

import (
	"slices"
	"strings"
)

// goTestArgs is the command line of "go test".
type goTestArgs struct {
	// chdir is the -C flag, which must come first.
	chdir []string
	// flags are those that go knows, and rest is what it passes on to the test binary.
	flags    []goFlag
	packages []string
	rest     []string
	// defaults are the flags in GOFLAGS.
	defaults []goFlag
}

type goFlag struct {
	name, value string
	args        []string
}

var (
	goFlagsWithValue = strings.Fields(`C asmflags bench benchtime blockprofile blockprofilerate buildmode compiler count
		covermode coverpkg coverprofile cpu cpuprofile exec fuzz fuzzminimizetime fuzztime gccgoflags gcflags installsuffix
		ldflags list memprofile memprofilerate mod modfile mutexprofile mutexprofilefraction o outputdir overlay p parallel
		pgo pkgdir run shuffle skip tags timeout toolexec trace vet`)
	goSwitches = strings.Fields(`a artifacts asan benchmem buildvcs c cover failfast fullpath h help json linkshared
		modcacherw msan n race short trimpath v work x`)
)

// parseGoTest reads the arguments of the go command. It reports false if they are not those of "go test".
func parseGoTest(args []string, goflags string) (goTestArgs, bool) {
	var parsed goTestArgs
	if len(args) > 0 && strings.HasPrefix(args[0], "-") {
		flag := readGoFlag(args)
		parsed.chdir = flag.args
		args = args[len(flag.args):]
	}
	if len(args) == 0 || args[0] != "test" {
		return parsed, false
	}
	for _, word := range strings.Fields(goflags) {
		parsed.defaults = append(parsed.defaults, readGoFlag([]string{word}))
	}
	args = args[1:]
	packagesEnded := false
	for len(args) > 0 {
		if !strings.HasPrefix(args[0], "-") {
			if packagesEnded {
				break
			}
			parsed.packages = append(parsed.packages, args[0])
			args = args[1:]
			continue
		}
		flag := readGoFlag(args)
		if flag.name == "args" || flag.name == "" {
			break
		}
		known := slices.Contains(goFlagsWithValue, flag.name) || slices.Contains(goSwitches, flag.name)
		if !known && len(args) > 1 && !strings.Contains(args[0], "=") && !strings.HasPrefix(args[1], "-") {
			flag.args = args[:2]
		}
		args = args[len(flag.args):]
		packagesEnded = packagesEnded || !known || len(parsed.packages) > 0
		if flag.name == "C" {
			parsed.chdir = flag.args
		} else {
			parsed.flags = append(parsed.flags, flag)
		}
	}
	parsed.rest = args
	return parsed, true
}

func readGoFlag(args []string) goFlag {
	name, value, hasValue := strings.Cut(strings.TrimLeft(args[0], "-"), "=")
	flag := goFlag{name: strings.TrimPrefix(name, "test."), value: value, args: args[:1]}
	switch {
	case hasValue:
	case slices.Contains(goFlagsWithValue, flag.name) && len(args) > 1:
		flag.value = args[1]
		flag.args = args[:2]
	default:
		flag.value = "true"
	}
	return flag
}

// value returns the value that a flag ends up with, or "" if it is not set or is false.
func (a *goTestArgs) value(name string) string {
	value := ""
	for _, flag := range slices.Concat(a.defaults, a.flags) {
		if flag.name == name {
			value = flag.value
		}
	}
	if value == "false" && slices.Contains(goSwitches, name) {
		return ""
	}
	return value
}

// set replaces any value that a flag had.
func (a *goTestArgs) set(name, value string) {
	a.flags = slices.DeleteFunc(a.flags, func(flag goFlag) bool { return flag.name == name })
	a.flags = slices.Insert(a.flags, 0, goFlag{name: name, value: value, args: []string{"-" + name + "=" + value}})
}

// commandLine returns the arguments for go. It puts the packages first, since go accepts none after a
// flag that it does not know.
func (a *goTestArgs) commandLine() []string {
	args := slices.Concat(a.chdir, []string{"test"}, a.packages)
	for _, flag := range a.flags {
		args = append(args, flag.args...)
	}
	return append(args, a.rest...)
}

// listCommand returns the arguments of a "go list" that sees the same modules and files.
func (a *goTestArgs) listCommand(more ...string) []string {
	args := slices.Concat(a.chdir, []string{"list"})
	for _, flag := range a.flags {
		if slices.Contains([]string{"tags", "mod", "modfile", "overlay", "race"}, flag.name) {
			args = append(args, flag.args...)
		}
	}
	return append(args, more...)
}
