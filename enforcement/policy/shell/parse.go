// Package shell works out, without running anything, which programs a command line would start and which files it would
// write. It is a best effort: a value that depends on a program's output is [Unknown].
//
// Start at [Parse]. The package must never do I/O itself: it reads variables and folders through a [System].
//
// This package is not part of the promised API.
package shell

import (
	"io/fs"
	"maps"
	"path/filepath"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Unknown replaces the part of a word whose value cannot be determined.
const Unknown = "\x00"

const (
	maxDepth    = 8        // levels of shells within shells
	maxLine     = 1 << 20  // bytes; a line's syntax tree can take hundreds of times as many
	maxExpanded = 64 << 10 // bytes of expanded variables in all; a variable can double in each statement
)

// Command is one program that would be started, without wrappers such as env and sudo.
type Command struct {
	Argv  []string // never empty
	Dir   string   // empty if unknown
	Input string   // its standard input, if the line itself contains it
}

// System is the machine that a line would run on.
type System interface {
	// HomeDir returns the user's home folder, or "".
	HomeDir() string
	// Getenv returns the value of an environment variable, or "".
	Getenv(name string) string
	// DirFS returns the files under an absolute path, for reading.
	DirFS(dir string) fs.FS
}

// Script is what a line would do.
type Script struct {
	Commands []Command
	// IsIncomplete is true if the line may do more than Commands shows, as when it runs a script file or "go generate".
	IsIncomplete bool

	system        System
	redirects     []string // the targets of output redirections
	expandedBytes int      // counts towards maxExpanded
	globEntries   int      // counts towards maxGlobEntries
}

// interpreter tracks the state of one shell or subshell, and adds what it would do to the shared Script.
type interpreter struct {
	*Script
	dir       string
	variables map[string]string
	depth     int
}

// Parse analyzes a line that would be run in dir, which may be "" if it is unknown. It finds nothing in a line that is too long.
func Parse(line, dir string, system System) *Script {
	sh := &interpreter{Script: &Script{system: system}, dir: dir, variables: map[string]string{}}
	sh.readLine(line)
	return sh.Script
}

func (sh *interpreter) subshell() *interpreter {
	return &interpreter{Script: sh.Script, dir: sh.dir, variables: maps.Clone(sh.variables), depth: sh.depth}
}

// readLine follows all the statements in a command line.
func (sh *interpreter) readLine(text string) {
	if sh.depth >= maxDepth || len(text) > maxLine {
		sh.IsIncomplete = true
		return
	}
	sh.depth++
	defer func() { sh.depth-- }()
	if file := parseBash(text); file != nil {
		sh.walk(file)
		return
	}
	// The line may be for PowerShell or fish. Read each piece of it that is valid Bash.
	sh.IsIncomplete = true
	for _, piece := range strings.FieldsFunc(text, func(c rune) bool { return strings.ContainsRune("\n;&|{}", c) }) {
		if file := parseBash(piece); file != nil {
			sh.walk(file)
		}
	}
}

// parseBash returns nil if the text is not valid Bash.
func parseBash(text string) *syntax.File {
	defer func() { _ = recover() }() // The library panics while it recovers from some syntax errors.
	file, err := syntax.NewParser(syntax.RecoverErrors(4)).Parse(strings.NewReader(text), "")
	if err != nil {
		return nil
	}
	return file
}

// walk follows the statements, assignments and subshells in a syntax tree.
func (sh *interpreter) walk(root syntax.Node) {
	syntax.Walk(root, func(node syntax.Node) bool {
		var inner []*syntax.Stmt
		switch n := node.(type) {
		case *syntax.Stmt:
			sh.statement(n, "")
			return false
		case *syntax.Assign:
			if n.Name != nil && n.Value != nil {
				sh.variables[n.Name.Value] = sh.word(n.Value)
			}
			return true
		case *syntax.WordIter:
			sh.variables[n.Name.Value] = Unknown
			return true
		case *syntax.Subshell:
			inner = n.Stmts
		case *syntax.CmdSubst:
			inner = n.Stmts
		case *syntax.ProcSubst:
			inner = n.Stmts
		default:
			return true
		}
		sub := sh.subshell()
		for _, s := range inner {
			sub.statement(s, "")
		}
		return false
	})
}

// statement follows one statement with its redirections, and returns what it would print, if the line itself shows that.
func (sh *interpreter) statement(s *syntax.Stmt, input string) (output string) {
	for _, redirect := range s.Redirs {
		sh.walk(redirect)
		target := sh.word(redirect.Word)
		switch redirect.Op {
		case syntax.Hdoc, syntax.DashHdoc:
			input = sh.word(redirect.Hdoc)
		case syntax.WordHdoc:
			input = target
		case syntax.RdrIn, syntax.DplIn:
		default:
			if redirect.Op != syntax.DplOut || strings.Trim(target, "0123456789-") != "" {
				sh.redirects = append(sh.redirects, absolutePath(sh.dir, target))
			}
		}
	}
	switch cmd := s.Cmd.(type) {
	case nil:
	case *syntax.BinaryCmd:
		if cmd.Op == syntax.Pipe || cmd.Op == syntax.PipeAll {
			piped := sh.subshell().statement(cmd.X, input)
			return sh.subshell().statement(cmd.Y, piped)
		}
		sh.walk(cmd)
	case *syntax.CallExpr:
		var argv []string
		for _, arg := range cmd.Args {
			argv = append(argv, sh.fields(arg)...)
		}
		sh.walk(cmd)
		return sh.call(argv, input)
	default:
		sh.walk(cmd)
	}
	return ""
}

// absolutePath resolves a path from dir. It returns "" if the result cannot be determined.
func absolutePath(dir, path string) string {
	switch {
	case path == "" || strings.Contains(path, Unknown):
		return ""
	case filepath.IsAbs(path) || path[0] == '/':
		return filepath.Clean(path)
	case dir == "":
		return ""
	}
	return filepath.Join(dir, path)
}

// variable returns a variable's value, or [Unknown].
func (sh *interpreter) variable(name string) string {
	if value, ok := sh.variables[name]; ok {
		sh.expandedBytes += len(value)
		if sh.expandedBytes > maxExpanded {
			return Unknown
		}
		return value
	}
	value := ""
	switch name {
	case "PWD":
		value = sh.dir
	case "HOME":
		value = sh.system.HomeDir()
	case "LOCKSTEP_HOME", "XDG_STATE_HOME", "CLAUDE_PROJECT_DIR": // These are the same for the hook as for the agent's shell.
		value = sh.system.Getenv(name)
	}
	if value == "" {
		return Unknown
	}
	return value
}
