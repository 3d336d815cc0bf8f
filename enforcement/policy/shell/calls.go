package shell

import (
	"maps"
	"path"
	"slices"
	"strings"
)

// Program gives the name that a program goes by: no folder, .exe or capitals.
func Program(word string) string {
	return strings.TrimSuffix(strings.ToLower(word[strings.LastIndexAny(word, `/\`)+1:]), ".exe")
}

// call records a simple command, and gives what it would print if that is plain.
func (r *reader) call(argv []string, input string) (output string) {
	for len(argv) > 0 {
		name := Program(argv[0])
		args := argv[1:]
		if valued, isWrapper := wrapperFlags(name); isWrapper {
			argv, r = r.unwrap(name, args, valued, input)
			continue
		}
		switch name {
		case "cd", "pushd":
			_, target := splitFlags(args, "")
			if len(target) == 0 {
				target = []string{r.variable("HOME")}
			} else if target[0] == "-" {
				target = []string{Unknown}
			}
			r.dir = locate(r.dir, target[0])
		case "popd":
			r.dir = ""
		case "echo", "printf":
			_, words := leadingFlags(args, "")
			return strings.ReplaceAll(strings.Join(words, " "), `\n`, "\n")
		case "cat":
			return input
		case "eval", "invoke-expression", "iex":
			r.line(strings.Join(args, " "))
		case "sh", "bash", "zsh", "dash", "ksh", "ash", "fish", "su", "script", "pwsh", "powershell", "cmd":
			r.innerShell(name, args, input)
		case "find":
			for i, arg := range args {
				if arg == "-exec" || arg == "-execdir" {
					inner := &reader{r.Script, "", r.variables, r.depth + 1} // "{}" is not a file here
					if inner.depth <= maxDepth {
						inner.call(args[i+1:], "")
					}
					break
				}
			}
		case "go":
			argv = goRun(args)
			if argv != nil {
				r.Commands = append(r.Commands, Command{argv, r.dir, input})
			}
		default:
			r.Commands = append(r.Commands, Command{argv, r.dir, input})
		}
		break
	}
	return ""
}

// wrapperFlags knows the programs that run their arguments, and gives those of
// their flags that take a value.
func wrapperFlags(name string) (valued string, isWrapper bool) {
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

// unwrap gives the command that a wrapper runs, and the shell state it runs in.
func (r *reader) unwrap(name string, args []string, valued, input string) ([]string, *reader) {
	flags, rest := leadingFlags(args, valued)
	if dir, ok := flags.value("--chdir", map[string]string{"env": "-C", "sudo": "-D"}[name]); ok {
		r = r.subshell()
		r.dir = locate(r.dir, dir)
	}
	switch name {
	case "command":
		if flags.hasLetter("vV") {
			return nil, r
		}
	case "timeout":
		rest = rest[min(1, len(rest)):]
	case "xargs":
		if len(rest) > 0 {
			r = r.subshell()
			r.dir = "" // a placeholder must not be taken for a file
			rest = slices.Concat(rest, strings.Fields(input))
		}
	case "env", "sudo":
		for len(rest) > 0 && (rest[0] == "-" || strings.Contains(rest[0], "=")) {
			rest = rest[1:]
		}
	}
	if len(rest) > 0 && (name == "watch" || name == "env" && flags.hasLetter("S")) {
		r.subshell().line(strings.Join(rest, " "))
		return nil, r
	}
	return rest, r
}

func (r *reader) innerShell(name string, args []string, input string) {
	for i, arg := range args[:max(0, len(args)-1)] {
		switch lower := strings.ToLower(arg); {
		case name == "cmd" || name == "pwsh" || name == "powershell":
			if lower == "/c" || lower == "/k" || lower == "-c" || lower == "-command" {
				r.subshell().line(strings.Join(args[i+1:], " "))
				return
			}
		case arg == "--command" || (flagSet{arg: ""}).hasLetter("c"):
			if _, rest := leadingFlags(args[i+1:], ""); len(rest) > 0 {
				r.subshell().line(rest[0])
			}
			return
		}
	}
	_, rest := leadingFlags(args, "-o")
	if name == "script" && len(rest) > 1 { // as on macOS: script FILE COMMAND…
		r.subshell().line(strings.Join(rest[1:], " "))
	} else if len(rest) == 0 || rest[0] == "-" {
		r.subshell().line(input)
	}
}

// goRun gives the argv of the program that "go run" or "go tool" would start.
func goRun(args []string) []string {
	const valued = "-C -p -tags -ldflags -gcflags -asmflags -mod -modfile -exec -overlay -pgo -toolexec"
	_, args = leadingFlags(args, valued)
	if len(args) == 0 || args[0] != "run" && args[0] != "tool" {
		return nil
	}
	_, args = leadingFlags(args[1:], valued)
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

// hasLetter looks among short flags, which may be run together.
func (f flagSet) hasLetter(letters string) bool {
	for flag := range f {
		flag, _, _ = strings.Cut(flag, ".") // -i.bak
		if strings.HasPrefix(flag, "-") && !strings.HasPrefix(flag, "--") && strings.ContainsAny(flag, letters) {
			return true
		}
	}
	return false
}

// leadingFlags reads flags up to the first operand. Valued lists, with spaces
// between, those that take the next word.
func leadingFlags(args []string, valued string) (flagSet, []string) {
	flags := flagSet{}
	for len(args) > 0 && len(args[0]) > 1 && args[0][0] == '-' {
		flag, value, joined := strings.Cut(args[0], "=")
		args = args[1:]
		if !joined && len(args) > 0 && slices.Contains(strings.Fields(valued), flag) {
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

// splitFlags reads flags wherever they stand.
func splitFlags(args []string, valued string) (flags flagSet, operands []string) {
	flags = flagSet{}
	for len(args) > 0 {
		more, rest := leadingFlags(args, valued)
		maps.Copy(flags, more)
		if _, ended := more["--"]; ended || len(rest) == 0 {
			return flags, append(operands, rest...)
		}
		operands = append(operands, rest[0])
		args = rest[1:]
	}
	return flags, operands
}
