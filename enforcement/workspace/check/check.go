// Package check runs one command and reports what it did. It must never use a
// shell, share the server's standard input, or leave the command's processes
// running.
//
// This package is not part of the promised API.
package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/lockstep/lockstep/internal/place"
)

// Outcome is how a command ended.
type Outcome string

// The outcomes. Only Exited says anything about the code under check.
const (
	Exited    Outcome = "exited"
	Missing   Outcome = "missing"
	Killed    Outcome = "killed"
	TimedOut  Outcome = "timed-out"
	Cancelled Outcome = "cancelled"
)

// Result is the evidence of one run.
type Result struct {
	Outcome      Outcome
	ExitCode     int    // -1 unless the outcome is Exited
	Reason       string // for any other outcome, a sentence that says why
	Tail         string // the end of both outputs: valid UTF-8 with no control codes
	Truncated    bool   // Tail is not all of the output
	OutputSHA256 string // of all the output as it was written, in hex
	OutputBytes  int64
	Matched      bool // the pattern is somewhere in the output; false without one
	Duration     time.Duration
}

// Passed reports whether the command ran and exited with 0.
func (r Result) Passed() bool { return r.Outcome == Exited && r.ExitCode == 0 }

// Failed reports whether the command ran and exited with another status. One
// that was missing, killed or timed out has neither passed nor failed.
func (r Result) Failed() bool { return r.Outcome == Exited && r.ExitCode != 0 }

// Spec is what to run.
type Spec struct {
	Argv    []string
	Dir     string // absolute
	Env     map[string]string
	Timeout time.Duration
	Match   *regexp.Regexp
	// Keep bounds Result.Tail; 0 for TailBytes.
	Keep int
	// Input and Output, if set, are the command's standard input and output. The result then tells of its standard error.
	Input, Output *os.File
	// Environ, if not nil, is inherited in place of this process's environment.
	Environ []string
	// Overrides is set in the environment last. It plays no part in finding the program.
	Overrides map[string]string
	// Transcript, if set, receives all of the output without control codes.
	Transcript io.Writer
}

// Run runs the command to its end.
func Run(ctx context.Context, spec Spec) Result {
	started := time.Now()
	out := newOutput(spec.Match, cmp.Or(spec.Keep, TailBytes))
	out.transcript = spec.Transcript
	result := run(ctx, spec, out)
	if result.Outcome != Exited {
		result.ExitCode = -1
	}
	out.finish(&result)
	result.Duration = time.Since(started)
	return result
}

func run(ctx context.Context, spec Spec, out *output) Result {
	cancelled := Result{Outcome: Cancelled, Reason: "the check was cancelled"}
	if ctx.Err() != nil {
		return cancelled
	}
	// On Linux the command dies with the thread that started it.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	p, err := start(spec)
	if err != nil {
		return Result{Outcome: Missing, Reason: err.Error()}
	}
	exited := make(chan struct{})
	drained := make(chan struct{})
	go func() {
		_ = p.cmd.Wait() // ProcessState has the answer
		close(exited)
	}()
	go func() {
		drain(p.output, out, exited)
		close(drained)
	}()

	var result Result
	timeout := time.NewTimer(spec.Timeout)
	defer timeout.Stop()
	select {
	case <-exited:
		result = Result{Outcome: Exited, ExitCode: p.cmd.ProcessState.ExitCode()}
		if !p.cmd.ProcessState.Exited() {
			result = Result{Outcome: Killed, Reason: fmt.Sprintf("the command was killed (%s)", p.cmd.ProcessState)}
		}
	case <-timeout.C:
		result = Result{Outcome: TimedOut, Reason: fmt.Sprintf("the command did not finish in %s; a person can raise its timeout in the config", spec.Timeout)}
	case <-ctx.Done():
		result = cancelled
	}
	p.family.kill()
	<-drained
	return result
}

type process struct {
	cmd    *exec.Cmd
	output *os.File
	family family
}

func start(spec Spec) (*process, error) {
	program, err := FindProgram(spec)
	if err != nil {
		return nil, err
	}
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer writer.Close()
	cmd := &exec.Cmd{Path: program, Args: spec.Argv, Dir: spec.Dir, Env: Environment(spec), Stdout: writer, Stderr: writer}
	if spec.Input != nil {
		cmd.Stdin = spec.Input
		cmd.Stdout = spec.Output
	}
	f, err := startFamily(cmd)
	if err != nil {
		reader.Close()
		return nil, fmt.Errorf("%q could not be started: %w", spec.Argv[0], err)
	}
	return &process{cmd, reader, f}, nil
}

// FindProgram searches the command's own PATH, where it has one. A relative
// folder on the server's PATH is not searched, as the agent could fill it.
func FindProgram(spec Spec) (string, error) {
	if info, err := os.Stat(spec.Dir); err != nil || !info.IsDir() {
		return "", fmt.Errorf("the command's folder %s does not exist", spec.Dir)
	}
	name := spec.Argv[0]
	if filepath.Base(name) != name {
		program, err := exec.LookPath(place.From(spec.Dir, name))
		if errors.Is(err, fs.ErrPermission) {
			return "", fmt.Errorf("%q may not be run; make it executable with chmod +x", name)
		} else if err != nil {
			return "", fmt.Errorf("%q is not a program in %s", name, spec.Dir)
		}
		return program, nil
	}
	path := Lookup(inherited(spec), "PATH")
	base := ""
	if own, ok := spec.Env["PATH"]; ok {
		path = own
		base = spec.Dir
	}
	if program := place.OnPath(name, path, base); program != "" {
		return program, nil
	}
	return "", fmt.Errorf("%q is not on the PATH (%s); install it, or run \"lockstep init\" again from a shell that finds it", name, path)
}

// Environment gives the command's variables. Of two with one name, the later counts.
func Environment(spec Spec) []string {
	env := slices.DeleteFunc(inherited(spec), func(pair string) bool {
		return strings.HasPrefix(strings.ToUpper(pair), "LOCKSTEP_")
	})
	env = append(env, "PWD="+spec.Dir)
	for _, added := range []map[string]string{spec.Env, spec.Overrides} {
		for _, name := range slices.Sorted(maps.Keys(added)) {
			env = append(env, name+"="+added[name])
		}
	}
	return env
}

func inherited(spec Spec) []string {
	if spec.Environ != nil {
		return slices.Clone(spec.Environ)
	}
	return os.Environ()
}

// Lookup gives the value that a process started with env would see for a variable.
func Lookup(env []string, name string) string {
	for _, pair := range slices.Backward(env) {
		key, value, _ := strings.Cut(pair, "=")
		if key == name || runtime.GOOS == "windows" && strings.EqualFold(key, name) {
			return value
		}
	}
	return ""
}

// drain copies the pipe to out until it ends. A process that got away may hold
// it open, so once the command has exited, a pause or a last deadline ends it too.
func drain(pipe *os.File, out *output, exited <-chan struct{}) {
	const pause, lastDeadline = time.Second, 5 * time.Second
	chunks := make(chan []byte)
	stop := make(chan struct{})
	defer close(stop)
	defer func() { go pipe.Close() }() // on Windows, Close may wait for the read
	go func() {
		defer close(chunks)
		// One buffer is filled while out reads the other.
		buffers := [2][]byte{make([]byte, 32<<10), make([]byte, 32<<10)}
		for i := 0; ; i ^= 1 {
			n, err := pipe.Read(buffers[i])
			if err != nil {
				return
			}
			select {
			case chunks <- buffers[i][:n]:
			case <-stop:
				return
			}
		}
	}()
	var paused, deadline <-chan time.Time
	for {
		if deadline != nil {
			paused = time.After(pause)
		}
		select {
		case chunk, ok := <-chunks:
			if !ok {
				return
			}
			out.write(chunk)
		case <-exited:
			exited = nil
			deadline = time.After(lastDeadline)
		case <-paused:
			return
		case <-deadline:
			return
		}
	}
}
