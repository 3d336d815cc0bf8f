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
	needsCI  bool // a program would wait for edits unless CI is set
	visited  map[string]bool
	// unsure tells that something may have installed a program, or changed where programs are found.
	unsure bool
}

// site is where a command runs.
type site struct {
	*folder
	inPackage bool // in a package's script, which also finds the programs in node_modules
	optional  bool // it may not be reached, or its failure may not count
}

func inspect(f *folder, check string, argv []string) *inspection {
	in := &inspection{check: check, visited: map[string]bool{}}
	if strings.Contains(argv[0], "/") && !f.canRun(argv[0]) {
		in.block(notInstalled(argv[0]))
	}
	in.command(site{folder: f}, argv)
	return in
}

func notInstalled(program string) string { return program + " is not installed" }

func (in *inspection) block(obstacle string) { in.obstacle = cmp.Or(in.obstacle, obstacle) }

// enter reports whether a recipe or a script is met for the first time.
func (in *inspection) enter(at site, kind, name string) bool {
	key := at.dir + "\x00" + kind + "\x00" + name
	first := !in.visited[key]
	in.visited[key] = true
	return first
}

func (in *inspection) script(at site, text string) {
	if matches(`\b(command -v|which |type |hash |install\b|npm ci\b|source |PATH=)|(^|[\s;&(])\. |\(\)\s*\{|\bfunction `, text) {
		in.unsure = true
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	if err == nil {
		in.statements(&at, file)
	}
}

// statements visits the commands below a node in order. A cd moves the site for those that follow it.
func (in *inspection) statements(at *site, node syntax.Node) {
	syntax.Walk(node, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.BinaryCmd:
			if node.Op == syntax.OrStmt {
				in.optionally(*at, node)
				return false
			}
		case *syntax.IfClause, *syntax.CaseClause, *syntax.WhileClause, *syntax.ForClause, *syntax.FuncDecl, *syntax.CmdSubst:
			if !at.optional {
				in.optionally(*at, node)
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

func (in *inspection) optionally(at site, node syntax.Node) {
	at.optional = true
	if either, isBinary := node.(*syntax.BinaryCmd); isBinary {
		in.statements(&at, either.X)
		node = either.Y
	}
	in.statements(&at, node)
}

func (in *inspection) call(at *site, call *syntax.CallExpr) {
	var argv []string
	for _, word := range call.Args {
		argv = append(argv, cmp.Or(word.Lit(), unknownWord))
	}
	if len(argv) != 2 || argv[0] != "cd" {
		in.command(*at, argv)
		return
	}
	if target := at.at(argv[1]); target != nil {
		at.folder = target
	} else {
		at.optional = true
	}
}

func isShellBuiltin(name string) bool {
	return slices.Contains(strings.Fields(`: . [ alias break cd command continue echo eval exec exit export false getopts hash local popd printf pushd
		pwd read return set shift shopt source test trap true type ulimit umask unset wait`), name)
}

func (in *inspection) command(at site, argv []string) {
	if len(argv) == 0 || isShellBuiltin(argv[0]) && argv[0] != "exec" {
		return
	}
	program := path.Base(argv[0])
	args := argv[1:]
	if watches(program, args) {
		in.block("it waits for edits")
	}
	if in.check == Lint && rewrites(program, args) {
		in.block("it rewrites files")
	}
	if in.check == Test && (program == "vitest" || program == "react-scripts" || program == "craco") {
		in.needsCI = true
	}
	if argv[0] != unknownWord && program != "exec" && !strings.Contains(argv[0], "/") {
		in.need(at, program)
	}
	switch program {
	case "make", "just":
		in.tasks(at, program, args)
	case "npm", "pnpm", "yarn", "bun":
		in.packageManager(at, program, args)
	case "npx", "bunx":
		at.inPackage = true
		in.wrapped(at, args)
	case "run-s", "run-p", "npm-run-all":
		in.packageScripts(at, args)
	case "env", "cross-env", "exec":
		in.wrapped(at, slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return matches(`^\w+=`, arg) }))
	case "uv", "poetry", "python", "python3":
		if len(args) > 1 && (args[0] == "run" || args[0] == "-m") {
			at.optional = true // the program is in an environment that only a trial can see into
			in.wrapped(at, args[1:])
		}
	case "cargo":
		if len(args) > 0 && (args[0] == "clippy" || args[0] == "nextest") {
			in.need(at, "cargo-"+args[0])
		}
	case "sh", "bash":
		if len(args) > 0 && in.enter(at, "file", args[0]) {
			in.script(at, at.read(args[0]))
		}
	default:
		if strings.Contains(argv[0], "/") && !strings.Contains(argv[0], "/bin/") && !strings.Contains(argv[0], "/.bin/") {
			in.scriptFile(at, argv[0])
		}
	}
}

func (in *inspection) scriptFile(at site, name string) {
	text := at.read(name)
	if isShellScript(text) && in.enter(at, "file", name) {
		in.script(at, text)
	}
}

// wrapped follows the command that a program such as npx starts, unless flags make it unclear which word that is.
func (in *inspection) wrapped(at site, argv []string) {
	if len(argv) > 0 && !strings.HasPrefix(argv[0], "-") {
		in.command(at, argv)
	}
}

func (in *inspection) need(at site, program string) {
	switch {
	case at.optional || in.unsure || at.tree.installed(program):
	case at.inPackage && (usesPlugAndPlay(at.folder) || nodeProgram(at.folder, program) != ""):
	case at.inPackage && !hasNodeModules(at.folder):
		in.block(packagesMissing(at.folder))
	default:
		in.block(notInstalled(program))
	}
}

func (in *inspection) tasks(at site, program string, args []string) {
	if len(args) > 1 && args[0] == "-C" {
		at.folder = at.at(args[1])
		args = args[2:]
	}
	if at.folder == nil || slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-") || strings.Contains(arg, "=") }) {
		return
	}
	file := readTasks(at.folder, program)
	in.unsure = in.unsure || file.setsPath
	for _, target := range args {
		in.recipe(at, file, program, target)
	}
}

func (in *inspection) recipe(at site, file taskFile, program, target string) {
	r := file.recipes[target]
	if r == nil || !in.enter(at, program, target) {
		return
	}
	for _, needed := range r.needs {
		in.recipe(at, file, program, needed)
	}
	for _, line := range r.lines {
		in.script(at, line)
	}
}

func (in *inspection) packageManager(at site, manager string, args []string) {
	if len(args) > 0 && (args[0] == "run" || args[0] == "run-script") {
		args = args[1:]
	}
	at.inPackage = true
	forOthers := func(arg string) bool {
		return matches(`^(-r|-F|-C|-w|--recursive|--filter|--workspace|--prefix|--dir|--cwd)`, arg)
	}
	switch {
	case len(args) == 0:
	case args[0] == "exec":
		in.wrapped(at, args[1:])
	case slices.ContainsFunc(args, forOthers) || args[0] == "workspaces" || args[0] == "workspace":
		in.otherPackages(at, args)
	case at.nodePackage().scripts[args[0]] != "":
		in.packageScript(at, args[0], args[1:])
	case manager != "npm" && nodeProgram(at.folder, args[0]) != "":
		in.command(at, args)
	}
}

// otherPackages follows a script that a manager runs in the packages below. Which of
// them it picks is not worked out, so a program that one of them lacks is no obstacle.
func (in *inspection) otherPackages(at site, args []string) {
	for _, inner := range at.tree.projects {
		if !at.holds(inner) {
			continue
		}
		if len(inner.nodePackage().dependencies) > 0 && !hasNodeModules(inner) && !at.optional && !in.unsure {
			in.block(packagesMissing(inner))
		}
		for _, name := range args {
			in.packageScript(site{folder: inner, inPackage: true, optional: true}, name, nil)
		}
	}
}

func (in *inspection) packageScripts(at site, patterns []string) {
	for _, name := range slices.Sorted(maps.Keys(at.nodePackage().scripts)) {
		if matchesAny(patterns, name) {
			in.packageScript(at, name, nil)
		}
	}
}

func (in *inspection) packageScript(at site, name string, args []string) {
	p := at.nodePackage()
	if p.scripts[name] == "" || !in.enter(at, "script", name) {
		return
	}
	if p.needsPackages && !hasNodeModules(at.folder) && !at.optional && !in.unsure {
		in.block(packagesMissing(at.folder))
	}
	in.script(at, p.scripts["pre"+name])
	in.script(at, p.scripts[name]+" "+strings.Join(args, " "))
	in.script(at, p.scripts["post"+name])
}
