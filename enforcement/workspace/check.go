package workspace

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

	"github.com/lockstep/lockstep/enforcement/workspace/check"
)

type (
	// Result is the evidence of one run of a check. See its Passed and Failed.
	Result = check.Result
	// Outcome is how a check's command ended.
	Outcome = check.Outcome
)

// The outcomes. Only Exited says anything about the code under check.
const (
	Exited    = check.Exited    // it ran to its end; see Result.ExitCode
	Missing   = check.Missing   // it could not be found or started
	Killed    = check.Killed    // by a signal that was not ours
	TimedOut  = check.TimedOut  // and was killed
	Cancelled = check.Cancelled // through the context, and was killed
)

// TailBytes (4 KiB) bounds Result.Tail.
const TailBytes = check.TailBytes

// Check is one run of a trusted command.
type Check struct {
	Command Command
	// Env is added to the server's environment, from which LOCKSTEP_* variables
	// are removed; the command's own env outranks it. Give a session's variables
	// a prefix, or an agent could set PATH or LD_PRELOAD.
	Env map[string]string
	// Match is an optional regular expression to look for in the whole output,
	// once colour codes are removed. ^ and $ match at each line.
	Match string
	// Keep bounds Result.Tail; 0 for TailBytes.
	Keep int
	// Input and Output, for a command that is talked to, are its standard input
	// and output. Set both or neither. The result then tells of its standard error.
	Input, Output *os.File
	// Environ, if not nil, stands for the server's environment, also in finding the program.
	Environ []string
	// Overrides outranks every other variable, and plays no part in finding the program.
	Overrides map[string]string
	// Transcript, if set, receives all of the output without control codes.
	Transcript io.Writer
}

// Run runs the command in the workspace in dir, with no shell and no input, and
// then kills every process that it left. An error means that the check itself
// is malformed; whatever befalls the command is in the Result.
func (c Check) Run(ctx context.Context, dir string) (Result, error) {
	spec, err := c.spec(dir)
	if err != nil {
		return Result{}, err
	}
	return check.Run(ctx, spec), nil
}

// Program gives the file that Run would start, or why it would start none.
func (c Check) Program(dir string) (string, error) {
	spec, err := c.spec(dir)
	if err != nil {
		return "", err
	}
	return check.FindProgram(spec)
}

// Getenv gives the value that the command would see for a variable. It is empty for a malformed check.
func (c Check) Getenv(dir, name string) string {
	spec, err := c.spec(dir)
	if err != nil {
		return ""
	}
	return check.Lookup(check.Environment(spec), name)
}

func (c Check) spec(dir string) (check.Spec, error) {
	if len(c.Command.Argv) == 0 {
		return check.Spec{}, errors.New("the check has no command to run")
	}
	dir, err := filepath.Abs(filepath.Join(dir, c.Command.Dir))
	if err != nil {
		return check.Spec{}, err
	}
	spec := check.Spec{Argv: c.Command.Argv, Dir: dir, Env: map[string]string{}, Timeout: cmp.Or(c.Command.Timeout, DefaultTimeout)}
	spec.Keep = c.Keep
	spec.Input = c.Input
	spec.Output = c.Output
	spec.Environ = c.Environ
	spec.Overrides = c.Overrides
	spec.Transcript = c.Transcript
	maps.Copy(spec.Env, c.Env)
	maps.Copy(spec.Env, c.Command.Env)
	for name, value := range spec.Env {
		if name == "" || strings.ContainsAny(name, "=\x00") || strings.ContainsRune(value, 0) {
			return check.Spec{}, fmt.Errorf("the variable %q cannot be put in an environment: its name holds = or its value a NUL character", name)
		}
	}
	if c.Match != "" {
		spec.Match, err = regexp.Compile("(?m)" + c.Match)
		if err != nil {
			return check.Spec{}, fmt.Errorf("the check's pattern %q is not a regular expression: %w", c.Match, err)
		}
	}
	return spec, nil
}
