// Package process runs one command from a trusted config and reports how it
// ended. Start reading at [Spec.Run]. It must never use a shell, share the
// server's standard input, or leave any of the command's processes running,
// apart from the daemons of a command that exits by itself.
//
// This package is not part of the promised API.
package process

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/lockstep/lockstep/enforcement/checkrun"
	"github.com/lockstep/lockstep/enforcement/workspace/config"
)

// Spec describes one run of a trusted command.
type Spec struct {
	Command config.Command
	// Env is added to the server's environment, from which LOCKSTEP_* variables
	// are removed. The command's own env takes precedence. Give a session's
	// variables a prefix, or an agent could set PATH or LD_PRELOAD.
	Env map[string]string
	// Match is an optional regular expression to look for in all of the output,
	// after colour codes are removed. ^ and $ match at each line.
	Match string
	// Keep limits the size of the result's Tail. Zero means [checkrun.TailBytes].
	Keep int
	// Input and Output, if set, are the command's standard input and output. Set
	// both or neither. The result then describes standard error alone.
	Input, Output *os.File
	// Environ, if not nil, replaces the server's environment, also when the program is looked up.
	Environ []string
	// Overrides takes precedence over every other variable, but is ignored when the program is looked up.
	Overrides map[string]string
	// Transcript, if set, receives all of the output without control codes.
	Transcript io.Writer
}

// Run runs the command in the workspace in dir, and then kills every process
// that it left behind. An error means that the spec is malformed; anything that
// happens to the command is reported in the result.
func (s Spec) Run(ctx context.Context, dir string) (checkrun.Result, error) {
	inv, err := s.resolve(dir)
	if err != nil {
		return checkrun.Result{}, err
	}
	started := time.Now()
	out := newOutput(inv.pattern, cmp.Or(s.Keep, checkrun.TailBytes))
	out.transcript = s.Transcript
	result := inv.run(ctx, out)
	if result.Outcome != checkrun.Exited {
		result.ExitCode = -1
	}
	out.finish(&result)
	result.Duration = time.Since(started)
	return result, nil
}

// Program returns the file that Run would start, or an error that says why it would start none.
func (s Spec) Program(dir string) (string, error) {
	inv, err := s.resolve(dir)
	if err != nil {
		return "", err
	}
	return inv.findProgram()
}

// Getenv returns the value that the command would see for a variable. It returns "" for a malformed spec.
func (s Spec) Getenv(dir, name string) string {
	inv, err := s.resolve(dir)
	if err != nil {
		return ""
	}
	return lookupEnv(inv.environment(), name)
}

// invocation is a validated Spec, bound to a workspace.
type invocation struct {
	spec    Spec
	dir     string            // the absolute working directory
	env     map[string]string // Spec.Env, merged with the command's own env
	pattern *regexp.Regexp    // nil without Spec.Match
}

func (s Spec) resolve(workspace string) (*invocation, error) {
	if len(s.Command.Argv) == 0 {
		return nil, errors.New("the check has no command to run")
	}
	dir, err := filepath.Abs(filepath.Join(workspace, s.Command.Dir))
	if err != nil {
		return nil, err
	}
	inv := &invocation{spec: s, dir: dir, env: map[string]string{}}
	maps.Copy(inv.env, s.Env)
	maps.Copy(inv.env, s.Command.Env)
	for name, value := range inv.env {
		if name == "" || strings.ContainsAny(name, "=\x00") || strings.ContainsRune(value, 0) {
			return nil, fmt.Errorf("the variable %q cannot be put in an environment: its name holds = or its value a NUL character", name)
		}
	}
	if s.Match != "" {
		inv.pattern, err = regexp.Compile("(?m)" + s.Match)
		if err != nil {
			return nil, fmt.Errorf("the check's pattern %q is not a regular expression: %w", s.Match, err)
		}
	}
	return inv, nil
}
