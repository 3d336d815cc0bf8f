package shell

import (
	"maps"
	"path"
	"slices"
	"strings"
)

// Program returns a program's name in lower case, without its folder or .exe.
func Program(word string) string {
	return strings.TrimSuffix(strings.ToLower(word[strings.LastIndexAny(word, `/\`)+1:]), ".exe")
}

// call follows a simple command, and returns what it would print, if the line itself shows that.
func (sh *interpreter) call(argv []string, input string) (output string) {
	for len(argv) > 0 {
		name := Program(argv[0])
		args := argv[1:]
		if valueFlags, isWrapper := wrapperFlags(name); isWrapper {
			argv, sh = sh.unwrap(name, args, valueFlags, input)
			continue
		}
		switch name {
		case "cd", "pushd":
			sh.changeDir(args)
		case "popd":
			sh.dir = ""
		case "echo", "printf":
			_, words := leadingFlags(args, "")
			return strings.ReplaceAll(strings.Join(words, " "), `\n`, "\n")
		case "cat":
			return input
		case "eval", "invoke-expression", "iex":
			sh.readLine(strings.Join(args, " "))
		case "sh", "bash", "zsh", "dash", "ksh", "ash", "fish", "su", "script", "pwsh", "powershell", "cmd":
			sh.innerShell(name, args, input)
		case "find":
			sh.findExec(args)
		case "go":
			sh.IsIncomplete = true
			argv = goRunArgv(args)
			if argv != nil {
				sh.Commands = append(sh.Commands, Command{Argv: argv, Dir: sh.dir, Input: input})
			}
		default:
			sh.Commands = append(sh.Commands, Command{Argv: argv, Dir: sh.dir, Input: input})
		}
		break
	}
	return ""
}

func (sh *interpreter) changeDir(args []string) {
	_, target := splitFlags(args, "")
	switch {
	case len(target) == 0:
		sh.dir = absolutePath(sh.dir, sh.variable("HOME"))
	case target[0] == "-":
		sh.dir = ""
	default:
		sh.dir = absolutePath(sh.dir, target[0])
	}
}

// findExec follows the command that find runs for -exec or -execdir.
func (sh *interpreter) findExec(args []string) {
	isAction := func(arg string) bool {
		return slices.ContainsFunc([]string{"-exec", "-ok", "-delete", "-fprint", "-fls"}, func(prefix string) bool { return strings.HasPrefix(arg, prefix) })
	}
	sh.IsIncomplete = sh.IsIncomplete || slices.ContainsFunc(args, isAction)
	i := slices.IndexFunc(args, func(arg string) bool { return arg == "-exec" || arg == "-execdir" })
	if i < 0 || sh.depth >= maxDepth {
		return
	}
	// The inner command has no folder, so that the placeholder "{}" is not mistaken for a file.
	inner := &interpreter{Script: sh.Script, variables: sh.variables, depth: sh.depth + 1}
	inner.call(args[i+1:], "")
}

// wrapperFlags reports whether a program runs its arguments as a command, and returns those of its flags that take a value.
func wrapperFlags(name string) (valueFlags string, isWrapper bool) {
	switch name {
	case "command", "builtin", "nohup", "setsid", "unbuffer", "busybox", "winpty":
		return "", true
	case "env":
		return "-u --unset -C --chdir", true
	case "sudo", "doas":
		return "-u --user -g --group -h --host -p --prompt -C -D --chdir -R -T -U -r -t", true
	case "exec":
		return "-a", true
	case "time":
		return "-f --format -o --output", true
	case "nice", "ionice", "watch":
		return "-n -c --adjustment --interval", true
	case "timeout":
		return "-k --kill-after -s --signal", true
	case "stdbuf":
		return "-i -o -e", true
	case "xargs":
		return "-a -d -E -I -L -n -P -s", true
	}
	return "", false
}

// unwrap returns the command that a wrapper runs, and the state of the shell that it runs in.
func (sh *interpreter) unwrap(name string, args []string, valueFlags, input string) ([]string, *interpreter) {
	flags, rest := leadingFlags(args, valueFlags)
	if dir, ok := flags.value("--chdir", map[string]string{"env": "-C", "sudo": "-D"}[name]); ok {
		sh = sh.subshell()
		sh.dir = absolutePath(sh.dir, dir)
	}
	switch name {
	case "command":
		if flags.hasLetter("vV") {
			return nil, sh
		}
	case "timeout":
		rest = rest[min(1, len(rest)):]
	case "xargs":
		if len(rest) > 0 {
			sh = sh.subshell()
			sh.dir = "" // a placeholder must not be taken for a file
			rest = slices.Concat(rest, strings.Fields(input))
		}
	case "env", "sudo":
		for len(rest) > 0 && (rest[0] == "-" || strings.Contains(rest[0], "=")) {
			rest = rest[1:]
		}
	}
	if len(rest) > 0 && (name == "watch" || name == "env" && flags.hasLetter("S")) {
		sh.subshell().readLine(strings.Join(rest, " "))
		return nil, sh
	}
	return rest, sh
}

// innerShell follows the command line that another shell is given, as an argument or as its input.
func (sh *interpreter) innerShell(name string, args []string, input string) {
	for i, arg := range args[:max(0, len(args)-1)] {
		switch lower := strings.ToLower(arg); {
		case name == "cmd" || name == "pwsh" || name == "powershell":
			if lower == "/c" || lower == "/k" || lower == "-c" || lower == "-command" {
				sh.subshell().readLine(strings.Join(args[i+1:], " "))
				return
			}
		case arg == "--command" || (flagSet{arg: ""}).hasLetter("c"):
			if _, rest := leadingFlags(args[i+1:], ""); len(rest) > 0 {
				sh.subshell().readLine(rest[0])
			}
			return
		}
	}
	sh.IsIncomplete = true // The shell runs a file, or input that the line may not show.
	_, rest := leadingFlags(args, "-o")
	if name == "script" && len(rest) > 1 { // as on macOS: script FILE COMMAND…
		sh.subshell().readLine(strings.Join(rest[1:], " "))
	} else if len(rest) == 0 || rest[0] == "-" {
		sh.subshell().readLine(input)
	}
}

// goRunArgv returns the argv of the program that "go run" or "go tool" would start.
func goRunArgv(args []string) []string {
	const valueFlags = "-C -p -tags -ldflags -gcflags -asmflags -mod -modfile -exec -overlay -pgo -toolexec"
	_, args = leadingFlags(args, valueFlags)
	if len(args) == 0 || args[0] != "run" && args[0] != "tool" {
		return nil
	}
	_, args = leadingFlags(args[1:], valueFlags)
	if len(args) == 0 {
		return nil
	}
	pkg, _, _ := strings.Cut(strings.TrimSuffix(args[0], "/..."), "@")
	args = args[1:]
	if strings.HasSuffix(pkg, ".go") {
		pkg = path.Dir(pkg)
		for len(args) > 0 && strings.HasSuffix(args[0], ".go") {
			args = args[1:]
		}
	}
	return append([]string{path.Clean(pkg)}, args...)
}

// flagSet maps each flag that was given to its value.
type flagSet map[string]string

func (f flagSet) value(names ...string) (string, bool) {
	for _, name := range names {
		if value, ok := f[name]; ok {
			return value, true
		}
	}
	return "", false
}

// hasLetter reports whether any of the letters is among the short flags, which may be grouped, as in -rf.
func (f flagSet) hasLetter(letters string) bool {
	for flag := range f {
		flag, _, _ = strings.Cut(flag, ".") // -i.bak
		if strings.HasPrefix(flag, "-") && !strings.HasPrefix(flag, "--") && strings.ContainsAny(flag, letters) {
			return true
		}
	}
	return false
}

// leadingFlags reads flags up to the first operand, and returns them and the remaining arguments. The flags that take the
// next argument as their value are listed in valueFlags, separated by spaces.
func leadingFlags(args []string, valueFlags string) (flagSet, []string) {
	flags := flagSet{}
	for len(args) > 0 && len(args[0]) > 1 && args[0][0] == '-' {
		flag, value, joined := strings.Cut(args[0], "=")
		args = args[1:]
		if !joined && len(args) > 0 && slices.Contains(strings.Fields(valueFlags), flag) {
			value = args[0]
			args = args[1:]
		}
		flags[flag] = value
		if flag == "--" {
			break
		}
	}
	return flags, args
}

// splitFlags is like leadingFlags, but also reads flags that follow operands.
func splitFlags(args []string, valueFlags string) (flags flagSet, operands []string) {
	flags = flagSet{}
	for len(args) > 0 {
		more, rest := leadingFlags(args, valueFlags)
		maps.Copy(flags, more)
		if _, ended := more["--"]; ended || len(rest) == 0 {
			return flags, append(operands, rest...)
		}
		operands = append(operands, rest[0])
		args = rest[1:]
	}
	return flags, operands
}

// Folder returns the folder that a flag of the command names or, without that flag, the one that it runs in. It returns ""
// if that is unknown.
func (c Command) Folder(flag string) string {
	names := []string{"--" + flag, "-" + flag}
	flags, _ := splitFlags(c.Argv[1:], strings.Join(names, " "))
	if folder, isSet := flags.value(names...); isSet {
		return absolutePath(c.Dir, folder)
	}
	return c.Dir
}
