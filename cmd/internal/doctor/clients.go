package doctor

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/lockstep/lockstep/cmd/internal/setup"
	"github.com/lockstep/lockstep/cmd/internal/wire"
	"github.com/lockstep/lockstep/internal/atomicfile"
	"github.com/lockstep/lockstep/internal/fspath"
)

const (
	handshakeTimeout = 30 * time.Second
	// barePath is the PATH of an application that was not started from a shell.
	barePath = "/usr/bin:/bin:/usr/sbin:/sbin"
)

func (d *diagnosis) checkClients(ctx context.Context) {
	registered := false
	for _, r := range setup.Registrations(d.Options) {
		switch {
		case r.Err != nil:
			d.add(r.Client, Problem, "%s cannot be read: %v. Correct the file.", r.File, r.Err)
		case r.Server == nil:
			d.add(r.Client, Note, "%s has no Lockstep server for this workspace. `lockstep init --client %s` adds it.", r.File, r.Client)
		default:
			d.checkClient(ctx, r)
		}
		registered = registered || r.Server != nil
	}
	if !registered {
		d.add("clients", Note, "No client's settings for this workspace name Lockstep. Unless you registered it for all projects, run `lockstep init --client %s`.",
			strings.Join(setup.Clients(), "|"))
	}
}

func (d *diagnosis) checkClient(ctx context.Context, r setup.Registration) {
	initAdvice := "Run `lockstep init --client " + r.Client + "`."
	if len(r.MissingHooks) > 0 {
		d.add(r.Client, Note, "It has no hook for %s, so drift is caught only when an activity ends. %s", strings.Join(r.MissingHooks, ", "), initAdvice)
	}
	for _, obstacle := range r.Obstacles {
		verdict := Note
		if obstacle.IsCertain {
			verdict = Problem
		}
		d.add(r.Client, verdict, "%s", obstacle.Message)
	}
	if r.Client != "claude-desktop" && filepath.IsAbs(r.Server.Command) {
		d.add(r.Client, Note, "%s names a path of this machine, so teammates cannot share it. %s", r.File, initAdvice)
	}
	if r.Server.URL != "" {
		d.add(r.Client, Note, "It uses the server at %s, which is not tried from here. That server's /readyz shows whether it is ready.", r.Server.URL)
		return
	}
	path := os.Getenv("PATH")
	if r.Client == "claude-desktop" && runtime.GOOS != "windows" {
		path = barePath
	}
	if clientPath := r.Server.Env["PATH"]; clientPath != "" && !strings.Contains(clientPath, "${") {
		path = clientPath
	}
	if path != os.Getenv("PATH") {
		d.checkCommands(r.Client, map[string]string{"PATH": path})
	}
	if home := r.Server.Env["LOCKSTEP_HOME"]; home != "" && !sameFile(home, d.Home) {
		d.add(r.Client, Problem, "Its home is %s, and this shell's is %s, so what you trust and approve here does not reach it. Set LOCKSTEP_HOME to match. Or: %s", home, d.Home, initAdvice)
	}
	program := d.findProgram(r.Server.Command, path)
	switch {
	case program == "" && filepath.Base(r.Server.Command) == r.Server.Command:
		d.add(r.Client, Problem, "%s starts %q, and the client will find no such program on the PATH, so it runs neither the server nor the hooks. Add %s to the PATH.",
			r.File, r.Server.Command, filepath.Dir(d.Executable))
	case program == "":
		d.add(r.Client, Problem, "%s starts %q, and the client will find no such program. %s", r.File, r.Server.Command, initAdvice)
	case !sameFile(program, d.Executable) && filepath.Base(r.Server.Command) == r.Server.Command:
		d.add(r.Client, Note, "It starts %s, which is not this program and so is not tried. To use this one, put %s first on the PATH.", program, filepath.Dir(d.Executable))
	case !sameFile(program, d.Executable):
		d.add(r.Client, Note, "It starts %s, which is not this program and so is not tried. To use this one: %s", program, initAdvice)
	case len(r.Server.Args) == 0 || r.Server.Args[0] != "serve":
		d.add(r.Client, Problem, "In %s, the first of the server's args must be \"serve\".", r.File)
	case hasFlag(r.Server.Args, "http"):
		d.add(r.Client, Problem, "With --http the server does not answer the client that starts it. Remove that from %s.", r.File)
	case hasFlag(r.Server.Args, "remote"), hasFlag(r.Server.Args, "host"):
		d.add(r.Client, Note, "Its sessions are kept elsewhere, which is not tried from here.")
	default:
		if err := d.tryServer(ctx, r.Server.Args); err != nil {
			d.add(r.Client, Problem, "The server does not start with the args in %s: %v", r.File, err)
		} else {
			d.add(r.Client, OK, "the server starts and answers")
		}
	}
}

func hasFlag(args []string, name string) bool {
	return slices.ContainsFunc(args, func(arg string) bool {
		flag, _, _ := strings.Cut(arg, "=")
		return flag == "-"+name || flag == "--"+name
	})
}

// findProgram returns the program that a client would start for a command, or "". Clients start it in the
// workspace.
func (d *diagnosis) findProgram(command, path string) string {
	if filepath.Base(command) == command {
		return fspath.LookPath(command, path, d.Workspace)
	}
	program, _ := exec.LookPath(fspath.Abs(d.Workspace, command))
	return program
}

func sameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}

// tryServer starts this program as the client would, and lists its tools. It uses an empty home, so that the
// server does not work on any real session.
func (d *diagnosis) tryServer(ctx context.Context, args []string) error {
	home, err := os.MkdirTemp("", "lockstep-doctor-")
	if err != nil {
		return err
	}
	defer atomicfile.RemoveAll(home)
	ctx, cancel := context.WithTimeout(ctx, handshakeTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, d.Executable)
	for _, arg := range args {
		cmd.Args = append(cmd.Args, strings.ReplaceAll(arg, "${workspaceFolder}", d.Workspace))
	}
	var diagnostics bytes.Buffer
	cmd.Args = append(cmd.Args, "--home", home)
	cmd.Dir = d.Workspace
	cmd.Stderr = &diagnostics
	in, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	out, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	client := wire.New(in, out)
	_, err = client.Initialize(nil)
	if err == nil {
		_, err = client.Request("tools/list", wire.Args{})
	}
	_ = in.Close()
	_ = cmd.Wait() // The exit status adds nothing to err and the diagnostics.
	if firstLine, _, _ := strings.Cut(diagnostics.String(), "\n"); err != nil && firstLine != "" {
		return errors.New(firstLine)
	}
	return err
}
