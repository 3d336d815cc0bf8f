package process

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/lockstep/lockstep/enforcement/checkrun"
	"github.com/lockstep/lockstep/enforcement/workspace/config"

	"github.com/lockstep/lockstep/internal/fspath"
)

// run starts the command, copies its output to out, and waits until it has ended.
func (inv *invocation) run(ctx context.Context, out *output) checkrun.Result {
	cancelled := checkrun.Result{Outcome: checkrun.Cancelled, Reason: "the check was cancelled"}
	if ctx.Err() != nil {
		return cancelled
	}
	// On Linux the command is killed when the thread that started it exits, so keep that thread.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	running, err := inv.start()
	if err != nil {
		return checkrun.Result{Outcome: checkrun.Missing, Reason: err.Error()}
	}
	exited := make(chan struct{})
	drained := make(chan struct{})
	go func() {
		_ = running.cmd.Wait() // The exit status is read from ProcessState.
		close(exited)
	}()
	go func() {
		drain(running.output, out, exited)
		close(drained)
	}()

	var result checkrun.Result
	limit := cmp.Or(inv.spec.Command.Timeout, config.DefaultTimeout)
	timeout := time.NewTimer(limit)
	defer timeout.Stop()
	select {
	case <-exited:
		result = checkrun.Result{Outcome: checkrun.Exited, ExitCode: running.cmd.ProcessState.ExitCode()}
		if !running.cmd.ProcessState.Exited() {
			result = checkrun.Result{Outcome: checkrun.Killed, Reason: fmt.Sprintf("the command was killed (%s)", running.cmd.ProcessState)}
		}
	case <-timeout.C:
		result = checkrun.Result{Outcome: checkrun.TimedOut, Reason: fmt.Sprintf("the command did not finish in %s; a person can raise its timeout in the config", limit)}
	case <-ctx.Done():
		result = cancelled
	}
	// A command that exits may have left a daemon on purpose, as Gradle does for the next build.
	if result.Outcome != checkrun.Exited {
		running.group.killDaemons()
	}
	running.group.kill()
	<-drained
	return result
}

// runningCommand is a command that has been started.
type runningCommand struct {
	cmd    *exec.Cmd
	output *os.File
	group  group
}

func (inv *invocation) start() (*runningCommand, error) {
	program, err := inv.findProgram()
	if err != nil {
		return nil, err
	}
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer writer.Close()
	cmd := &exec.Cmd{Path: program, Args: inv.spec.Command.Argv, Dir: inv.dir, Env: inv.environment(), Stdout: writer, Stderr: writer}
	if inv.spec.Input != nil {
		cmd.Stdin = inv.spec.Input
		cmd.Stdout = inv.spec.Output
	}
	group, err := startGroup(cmd)
	if err != nil {
		reader.Close()
		return nil, fmt.Errorf("%q could not be started: %w", inv.spec.Command.Argv[0], err)
	}
	return &runningCommand{cmd: cmd, output: reader, group: group}, nil
}

// findProgram returns the path of the program to run. It searches the command's own PATH if it has
// one. A relative folder on the server's PATH is not searched, since the agent could put a program
// there.
func (inv *invocation) findProgram() (string, error) {
	if info, err := os.Stat(inv.dir); err != nil || !info.IsDir() {
		return "", fmt.Errorf("the command's folder %s does not exist", inv.dir)
	}
	name := inv.spec.Command.Argv[0]
	if filepath.Base(name) != name {
		program, err := exec.LookPath(fspath.Abs(inv.dir, name))
		if errors.Is(err, fs.ErrPermission) {
			return "", fmt.Errorf("%q may not be run; make it executable with chmod +x", name)
		}
		if err != nil {
			return "", fmt.Errorf("%q is not a program in %s", name, inv.dir)
		}
		return program, nil
	}
	path := lookupEnv(inv.inheritedEnv(), "PATH")
	base := ""
	if commandPath, ok := inv.env["PATH"]; ok {
		path = commandPath
		base = inv.dir
	}
	if program := fspath.LookPath(name, path, base); program != "" {
		return program, nil
	}
	return "", fmt.Errorf("%q is not on the PATH (%s); install it, or run \"lockstep init\" again from a shell that finds it", name, path)
}

// environment returns the command's variables. If a name appears twice, the later value wins.
func (inv *invocation) environment() []string {
	env := slices.DeleteFunc(inv.inheritedEnv(), func(pair string) bool {
		return strings.HasPrefix(strings.ToUpper(pair), "LOCKSTEP_")
	})
	env = append(env, "PWD="+inv.dir)
	for _, added := range []map[string]string{inv.env, inv.spec.Overrides} {
		for _, name := range slices.Sorted(maps.Keys(added)) {
			env = append(env, name+"="+added[name])
		}
	}
	return env
}

func (inv *invocation) inheritedEnv() []string {
	if inv.spec.Environ != nil {
		return slices.Clone(inv.spec.Environ)
	}
	return os.Environ()
}

// lookupEnv returns the value that a process started with env would see for a variable.
func lookupEnv(env []string, name string) string {
	for _, pair := range slices.Backward(env) {
		key, value, _ := strings.Cut(pair, "=")
		if key == name || runtime.GOOS == "windows" && strings.EqualFold(key, name) {
			return value
		}
	}
	return ""
}

// drain copies the pipe to out until the pipe closes. A process that escaped the group may hold it
// open, so after the command has exited, drain also stops at a second of silence, or after five
// seconds.
func drain(pipe *os.File, out *output, exited <-chan struct{}) {
	const (
		maxSilence = time.Second
		maxWait    = 5 * time.Second
	)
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
	var silence, deadline <-chan time.Time
	for {
		if deadline != nil {
			silence = time.After(maxSilence)
		}
		select {
		case chunk, ok := <-chunks:
			if !ok {
				return
			}
			out.write(chunk)
		case <-exited:
			exited = nil
			deadline = time.After(maxWait)
		case <-silence:
			return
		case <-deadline:
			return
		}
	}
}
