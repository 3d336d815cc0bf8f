// Package shell works out, without running anything, which programs a command
// line would start and which files it would write. It may look at the file
// system, to expand a glob, and must never change it.
//
// This package is not part of the promised API.
package shell

import (
	"maps"
	"os"
	"path/filepath"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Unknown stands in a word for a part whose value cannot be told.
const Unknown = "\x00"

const (
	maxDepth    = 8        // of shells within shells
	maxLine     = 1 << 20  // bytes; a line's syntax tree can take hundreds of times as many
	maxExpanded = 64 << 10 // bytes of variables in all; one can double in each statement
)

// Command is one program that would be started, with its wrappers taken off.
type Command struct {
	Argv  []string // never empty
	Dir   string   // empty if unknown
	Input string   // what it is given to read, where that is in the line
}

// Script is what a line would do.
type Script struct {
	Commands  []Command
	redirects []string
	expanded  int
	globbed   int
}

// reader follows the state of one shell.
type reader struct {
	*Script
	dir       string
	variables map[string]string
	depth     int
}

// Parse reads a line that would be run in dir, which may be empty. It finds nothing in one that is too long.
func Parse(line, dir string) *Script {
	r := &reader{Script: &Script{}, dir: dir, variables: map[string]string{}}
	r.line(line)
	return r.Script
}

func (r *reader) subshell() *reader {
	return &reader{r.Script, r.dir, maps.Clone(r.variables), r.depth}
}

func (r *reader) line(text string) {
	if r.depth >= maxDepth || len(text) > maxLine {
		return
	}
	r.depth++
	defer func() { r.depth-- }()
	if r.parse(text) {
		return
	}
	// Not Bash: perhaps PowerShell or fish. Read each piece that is.
	for _, piece := range strings.FieldsFunc(text, func(c rune) bool { return strings.ContainsRune("\n;&|{}", c) }) {
		r.parse(piece)
	}
}

func (r *reader) parse(text string) bool {
	file := parseBash(text)
	if file != nil {
		r.walk(file)
	}
	return file != nil
}

// parseBash gives nil for what is not Bash.
func parseBash(text string) *syntax.File {
	defer func() { _ = recover() }() // the library panics on some lines that it has tried to mend
	file, err := syntax.NewParser(syntax.RecoverErrors(4)).Parse(strings.NewReader(text), "")
	if err != nil {
		return nil
	}
	return file
}

func (r *reader) walk(root syntax.Node) {
	syntax.Walk(root, func(node syntax.Node) bool {
		var inner []*syntax.Stmt
		switch n := node.(type) {
		case *syntax.Stmt:
			r.statement(n, "")
			return false
		case *syntax.Assign:
			if n.Name != nil && n.Value != nil {
				r.variables[n.Name.Value] = r.word(n.Value)
			}
			return true
		case *syntax.WordIter:
			r.variables[n.Name.Value] = Unknown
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
		sub := r.subshell()
		for _, s := range inner {
			sub.statement(s, "")
		}
		return false
	})
}

// statement gives what it would print, if that is plain from the line.
func (r *reader) statement(s *syntax.Stmt, input string) (output string) {
	for _, redirect := range s.Redirs {
		r.walk(redirect)
		target := r.word(redirect.Word)
		switch redirect.Op {
		case syntax.Hdoc, syntax.DashHdoc:
			input = r.word(redirect.Hdoc)
		case syntax.WordHdoc:
			input = target
		case syntax.RdrIn, syntax.DplIn:
		default:
			if redirect.Op != syntax.DplOut || strings.Trim(target, "0123456789-") != "" {
				r.redirects = append(r.redirects, locate(r.dir, target))
			}
		}
	}
	switch cmd := s.Cmd.(type) {
	case nil:
	case *syntax.BinaryCmd:
		if cmd.Op == syntax.Pipe || cmd.Op == syntax.PipeAll {
			return r.subshell().statement(cmd.Y, r.subshell().statement(cmd.X, input))
		}
		r.walk(cmd)
	case *syntax.CallExpr:
		var argv []string
		for _, arg := range cmd.Args {
			argv = append(argv, r.fields(arg)...)
		}
		r.walk(cmd)
		return r.call(argv, input)
	default:
		r.walk(cmd)
	}
	return ""
}

// locate gives an absolute path, or "" if it cannot be told.
func locate(dir, path string) string {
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

func (r *reader) variable(name string) string {
	if value, ok := r.variables[name]; ok {
		r.expanded += len(value)
		if r.expanded > maxExpanded {
			return Unknown
		}
		return value
	}
	value := ""
	switch name {
	case "PWD":
		value = r.dir
	case "HOME":
		value, _ = os.UserHomeDir()
	case "LOCKSTEP_HOME", "XDG_STATE_HOME", "CLAUDE_PROJECT_DIR": // the same for the hook as for the agent's shell
		value = os.Getenv(name)
	}
	if value == "" {
		return Unknown
	}
	return value
}
