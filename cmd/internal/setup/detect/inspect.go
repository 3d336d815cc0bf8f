package detect

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// inspection follows a command through recipes and scripts to the programs that it would start.
// It reports an obstacle only where it is sure. A trial finds the rest.
type inspection struct {
	check    string
	obstacle string
	needsCI  bool // Set if a program would wait for edits unless $CI is set.
	visited  map[string]bool
	// pathUncertain is set once a script may have installed a program or changed the PATH.
	pathUncertain bool
}

// location is where a command runs.
type location struct {
	*folder
	inPackage bool // Set in a package's script, which also finds the programs in node_modules.
	optional  bool // Set if the command may not be reached, or its failure may be ignored.
}

// inspect follows a command that runs in f, without running anything.
func inspect(f *folder, check string, argv []string) *inspection {
	in := &inspection{check: check, visited: map[string]bool{}}
	if strings.Contains(argv[0], "/") && !f.canRun(argv[0]) {
		in.setObstacle(notInstalled(argv[0]))
	}
	in.command(location{folder: f}, argv)
	return in
}

func notInstalled(program string) string { return program + " is not installed" }

// setObstacle records an obstacle, unless there is one already.
func (in *inspection) setObstacle(obstacle string) { in.obstacle = cmp.Or(in.obstacle, obstacle) }

// visitOnce calls visit for a recipe or a script, unless it has been visited before. That ends cycles.
func (in *inspection) visitOnce(at location, kind, name string, visit func()) {
	key := at.dir + "\x00" + kind + "\x00" + name
	if in.visited[key] {
		return
	}
	in.visited[key] = true
	visit()
}

func (in *inspection) script(at location, text string) {
	if matches(`\b(command -v|which |type |hash |install\b|npm ci\b|source |PATH=)|(^|[\s;&(])\. |\(\)\s*\{|\bfunction `, text) {
		in.pathUncertain = true
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	if err == nil {
		in.statements(&at, file)
	}
}

// statements visits the commands below a node in order. A cd changes the location for those that follow it.
func (in *inspection) statements(at *location, node syntax.Node) {
	syntax.Walk(node, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.BinaryCmd:
			if node.Op == syntax.OrStmt {
				in.visitOptional(*at, node)
				return false
			}
		case *syntax.IfClause, *syntax.CaseClause, *syntax.WhileClause, *syntax.ForClause, *syntax.FuncDecl, *syntax.CmdSubst:
			if !at.optional {
				in.visitOptional(*at, node)
				return false
			}
		case *syntax.Subshell:
			inner := *at
			for _, statement := range node.Stmts {
				in.statements(&inner, statement)
			}
			return false
		case *syntax.CallExpr:
			in.call(at, node)
		}
		return true
	})
}

// visitOptional visits commands that may not be reached, or whose failure may be ignored.
func (in *inspection) visitOptional(at location, node syntax.Node) {
	at.optional = true
	if either, isBinary := node.(*syntax.BinaryCmd); isBinary {
		in.statements(&at, either.X)
		node = either.Y
	}
	in.statements(&at, node)
}

func (in *inspection) call(at *location, call *syntax.CallExpr) {
	var argv []string
	for _, word := range call.Args {
		argv = append(argv, cmp.Or(word.Lit(), unknownWord))
	}
	if len(argv) != 2 || argv[0] != "cd" {
		in.command(*at, argv)
		return
	}
	if target := at.resolve(argv[1]); target != nil {
		at.folder = target
	} else {
		at.optional = true
	}
}

func isShellBuiltin(name string) bool {
	return slices.Contains(strings.Fields(`: . [ alias break cd command continue echo eval exec exit export false getopts hash local popd printf pushd
		pwd read return set shift shopt source test trap true type ulimit umask unset wait`), name)
}

// command inspects one command, and follows it into the scripts and recipes that it starts.
func (in *inspection) command(at location, argv []string) {
	if len(argv) == 0 || isShellBuiltin(argv[0]) && argv[0] != "exec" {
		return
	}
	program := path.Base(argv[0])
	args := argv[1:]
	if waitsForEdits(program, args) {
		in.setObstacle("it waits for edits")
	}
	if in.check == Lint && rewritesFiles(program, args) {
		in.setObstacle("it rewrites files")
	}
	if in.check == Test && (program == "vitest" || program == "react-scripts" || program == "craco") {
		in.needsCI = true
	}
	if argv[0] != unknownWord && program != "exec" && !strings.Contains(argv[0], "/") {
		in.requireProgram(at, program)
	}
	switch program {
	case "make", "just":
		in.tasks(at, program, args)
	case "npm", "pnpm", "yarn", "bun":
		in.packageManager(at, program, args)
	case "npx", "bunx":
		at.inPackage = true
		in.wrappedCommand(at, args)
	case "run-s", "run-p", "npm-run-all":
		in.packageScripts(at, args)
	case "env", "cross-env", "exec":
		in.wrappedCommand(at, slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return matches(`^\w+=`, arg) }))
	case "uv", "poetry", "python", "python3":
		if len(args) > 1 && (args[0] == "run" || args[0] == "-m") {
			at.optional = true // The program is in a virtual environment, which only a trial can check.
			in.wrappedCommand(at, args[1:])
		}
	case "cargo":
		if len(args) > 0 && (args[0] == "clippy" || args[0] == "nextest") {
			in.requireProgram(at, "cargo-"+args[0])
		}
	case "sh", "bash":
		if len(args) > 0 {
			in.visitOnce(at, "file", args[0], func() { in.script(at, at.read(args[0])) })
		}
	default:
		if strings.Contains(argv[0], "/") && !strings.Contains(argv[0], "/bin/") && !strings.Contains(argv[0], "/.bin/") {
			in.scriptFile(at, argv[0])
		}
	}
}

func (in *inspection) scriptFile(at location, name string) {
	text := at.read(name)
	if isShellScript(text) {
		in.visitOnce(at, "file", name, func() { in.script(at, text) })
	}
}

// wrappedCommand follows the command that a program such as npx starts, unless flags make it unclear which word that is.
func (in *inspection) wrappedCommand(at location, argv []string) {
	if len(argv) > 0 && !strings.HasPrefix(argv[0], "-") {
		in.command(at, argv)
	}
}

// requireProgram sets an obstacle if it is certain that a program is needed and missing.
func (in *inspection) requireProgram(at location, program string) {
	switch {
	case at.optional || in.pathUncertain || at.tree.isInstalled(program):
	case at.inPackage && (usesPlugAndPlay(at.folder) || nodeProgram(at.folder, program) != ""):
	case at.inPackage && !hasNodeModules(at.folder):
		in.setObstacle(packagesMissing(at.folder))
	default:
		in.setObstacle(notInstalled(program))
	}
}

func (in *inspection) tasks(at location, program string, args []string) {
	if len(args) > 1 && args[0] == "-C" {
		at.folder = at.resolve(args[1])
		args = args[2:]
	}
	if at.folder == nil || slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-") || strings.Contains(arg, "=") }) {
		return
	}
	file := readTasks(at.folder, program)
	in.pathUncertain = in.pathUncertain || file.setsPath
	for _, target := range args {
		in.recipe(at, file, program, target)
	}
}

func (in *inspection) recipe(at location, file taskFile, program, target string) {
	r := file.recipes[target]
	if r == nil {
		return
	}
	in.visitOnce(at, program, target, func() {
		for _, needed := range r.needs {
			in.recipe(at, file, program, needed)
		}
		for _, line := range r.lines {
			in.script(at, line)
		}
	})
}

func (in *inspection) packageManager(at location, manager string, args []string) {
	if len(args) > 0 && (args[0] == "run" || args[0] == "run-script") {
		args = args[1:]
	}
	at.inPackage = true
	selectsOtherPackages := func(arg string) bool {
		return matches(`^(-r|-F|-C|-w|--recursive|--filter|--workspace|--prefix|--dir|--cwd)`, arg)
	}
	switch {
	case len(args) == 0:
	case args[0] == "exec":
		in.wrappedCommand(at, args[1:])
	case slices.ContainsFunc(args, selectsOtherPackages) || args[0] == "workspaces" || args[0] == "workspace":
		in.otherPackages(at, args)
	case at.nodePackage().scripts[args[0]] != "":
		in.packageScript(at, args[0], args[1:])
	case manager != "npm" && nodeProgram(at.folder, args[0]) != "":
		in.command(at, args)
	}
}

// otherPackages follows a script that a package manager runs in the packages below. It does not work out which
// packages the manager selects, so a program that one of them lacks is not an obstacle.
func (in *inspection) otherPackages(at location, args []string) {
	for _, inner := range at.tree.projects {
		if !at.contains(inner) {
			continue
		}
		if len(inner.nodePackage().dependencies) > 0 && !hasNodeModules(inner) && !at.optional && !in.pathUncertain {
			in.setObstacle(packagesMissing(inner))
		}
		for _, name := range args {
			in.packageScript(location{folder: inner, inPackage: true, optional: true}, name, nil)
		}
	}
}

func (in *inspection) packageScripts(at location, patterns []string) {
	for _, name := range slices.Sorted(maps.Keys(at.nodePackage().scripts)) {
		if matchesAny(patterns, name) {
			in.packageScript(at, name, nil)
		}
	}
}

func (in *inspection) packageScript(at location, name string, args []string) {
	p := at.nodePackage()
	if p.scripts[name] == "" {
		return
	}
	in.visitOnce(at, "script", name, func() {
		if p.needsPackages && !hasNodeModules(at.folder) && !at.optional && !in.pathUncertain {
			in.setObstacle(packagesMissing(at.folder))
		}
		in.script(at, p.scripts["pre"+name])
		in.script(at, p.scripts[name]+" "+strings.Join(args, " "))
		in.script(at, p.scripts["post"+name])
	})
}
