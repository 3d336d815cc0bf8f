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
	"github.com/lockstep/lockstep/internal/place"
)

const (
	greetingPatience = 30 * time.Second
	// barePath is all that an application gets when no shell starts it.
	barePath = "/usr/bin:/bin:/usr/sbin:/sbin"
)

func (e *examination) clients(ctx context.Context) {
	registered := false
	for _, r := range setup.Registrations(e.Options) {
		switch {
		case r.Fault != nil:
			e.find(r.Client, Fault, "%s cannot be read: %v. Correct the file.", r.File, r.Fault)
		case r.Server == nil:
			e.find(r.Client, Note, "%s has no Lockstep server for this workspace. `lockstep init --client %s` adds it.", r.File, r.Client)
		default:
			e.client(ctx, r)
		}
		registered = registered || r.Server != nil
	}
	if !registered {
		e.find("clients", Note, "No client's settings for this workspace name Lockstep. Unless you registered it for all projects, run `lockstep init --client %s`.",
			strings.Join(setup.Clients(), "|"))
	}
}

func (e *examination) client(ctx context.Context, r setup.Registration) {
	again := "Run `lockstep init --client " + r.Client + "`."
	if len(r.MissingHooks) > 0 {
		e.find(r.Client, Note, "It has no hook for %s, so drift is caught only when an activity ends. %s", strings.Join(r.MissingHooks, ", "), again)
	}
	if r.Server.URL != "" {
		e.find(r.Client, Note, "It uses the server at %s, which is not tried from here. That server's /readyz says how it stands.", r.Server.URL)
		return
	}
	path := os.Getenv("PATH")
	bare := r.Client == "claude-desktop" && runtime.GOOS != "windows"
	if bare {
		path = barePath
	}
	if own := r.Server.Env["PATH"]; own != "" && !strings.Contains(own, "${") {
		path = own
	}
	if path != os.Getenv("PATH") {
		e.checks(r.Client, map[string]string{"PATH": path})
	}
	if home := r.Server.Env["LOCKSTEP_HOME"]; home != "" && !sameFile(home, e.Home) {
		e.find(r.Client, Fault, "Its home is %s, and this shell's is %s, so what you trust and approve here does not reach it. Set LOCKSTEP_HOME to match. Or: %s", home, e.Home, again)
	}
	switch program := e.findProgram(r.Server.Command, path); {
	case program == "":
		e.find(r.Client, Fault, "%s starts %q, and the client will find no such program. %s", r.File, r.Server.Command, again)
	case !sameFile(program, e.Executable):
		e.find(r.Client, Note, "It starts %s, which is not this program and so is not tried. To use this one: %s", program, again)
	case len(r.Server.Args) == 0 || r.Server.Args[0] != "serve":
		e.find(r.Client, Fault, "In %s, the first of the server's args must be \"serve\".", r.File)
	case hasFlag(r.Server.Args, "http"):
		e.find(r.Client, Fault, "With --http the server does not answer the client that starts it. Take that out of %s.", r.File)
	case hasFlag(r.Server.Args, "remote"), hasFlag(r.Server.Args, "host"):
		e.find(r.Client, Note, "Its sessions are kept elsewhere, which is not tried from here.")
	default:
		if err := e.greet(ctx, r.Server.Args); err != nil {
			e.find(r.Client, Fault, "The server does not start with the args in %s: %v", r.File, err)
		} else {
			e.find(r.Client, OK, "the server starts and answers")
		}
	}
}

func hasFlag(args []string, name string) bool {
	return slices.ContainsFunc(args, func(arg string) bool {
		flag, _, _ := strings.Cut(arg, "=")
		return flag == "-"+name || flag == "--"+name
	})
}

// findProgram gives what a client starts for a command, or "". A client starts it in the workspace.
func (e *examination) findProgram(command, path string) string {
	if filepath.Base(command) == command {
		return place.OnPath(command, path, e.Workspace)
	}
	program, _ := exec.LookPath(place.From(e.Workspace, command))
	return program
}

func sameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}

// greet starts this program as the client would, but on an empty home, so that it takes up no session's work.
func (e *examination) greet(ctx context.Context, args []string) error {
	home, err := os.MkdirTemp("", "lockstep-doctor-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(home)
	ctx, cancel := context.WithTimeout(ctx, greetingPatience)
	defer cancel()
	cmd := exec.CommandContext(ctx, e.Executable)
	for _, arg := range args {
		cmd.Args = append(cmd.Args, strings.ReplaceAll(arg, "${workspaceFolder}", e.Workspace))
	}
	var diagnostics bytes.Buffer
	cmd.Args = append(cmd.Args, "--home", home)
	cmd.Dir = e.Workspace
	cmd.Stderr = &diagnostics
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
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
	_ = cmd.Wait() // err and the diagnostics say all there is
	if said, _, _ := strings.Cut(diagnostics.String(), "\n"); err != nil && said != "" {
		return errors.New(said)
	}
	return err
}
