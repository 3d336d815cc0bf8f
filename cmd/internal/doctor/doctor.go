// Package doctor explains why a client cannot connect, or a check cannot run.
//
// A workspace may be a stranger's. So the doctor must never run a check, start
// any program but this one, or use a home that a settings file names.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/lockstep/lockstep/cmd/internal/setup"
	"github.com/lockstep/lockstep/enforcement/workspace"
	"github.com/lockstep/lockstep/enforcement/workspace/config"
	"github.com/lockstep/lockstep/enforcement/workspace/process"
	"github.com/lockstep/lockstep/internal/place"
	"github.com/lockstep/lockstep/session"
)

// Verdict is how one thing stands.
type Verdict string

// A note is worth knowing, and stops nothing.
const (
	OK    Verdict = "ok"
	Note  Verdict = "note"
	Fault Verdict = "fault"
)

// Finding is one thing that was looked at. Unless it is OK, its message names the way out.
type Finding struct {
	Subject string  `json:"subject"`
	Verdict Verdict `json:"verdict"`
	Message string  `json:"message"`
}

type examination struct {
	setup.Options
	config   *config.Config
	findings []Finding
}

// Examine looks at the home, the workspace and its clients. Of the options it needs the workspace, the home and the executable.
func Examine(ctx context.Context, options setup.Options) []Finding {
	e := &examination{Options: options}
	e.home(ctx)
	e.git()
	e.trust()
	e.checks("this shell", nil)
	e.clients(ctx)
	return e.findings
}

func (e *examination) find(subject string, verdict Verdict, format string, args ...any) {
	e.findings = append(e.findings, Finding{subject, verdict, fmt.Sprintf(format, args...)})
}

func (e *examination) home(ctx context.Context) {
	service, err := session.Open(ctx, session.Options{Home: e.Home, Workspace: e.Workspace})
	if err != nil {
		e.find("home", Fault, "%v", err)
		return
	}
	defer service.Close()
	home, _ := filepath.EvalSymlinks(e.Home)
	project, _ := filepath.EvalSymlinks(e.Workspace)
	if err := canWrite(e.Home); err != nil {
		e.find("home", Fault, "Nothing can be recorded in %s: %v. Mend that, or set LOCKSTEP_HOME to another folder.", e.Home, err)
	} else if place.Holds(project, home) {
		e.find("home", Fault, "%s lies in the workspace, where the agent can edit it. Run this in the project's folder, or set LOCKSTEP_HOME to one outside.", e.Home)
	} else {
		e.find("home", OK, "%s", e.Home)
	}
	listing, err := service.Catalog(ctx, session.Request{}, "")
	if err != nil {
		e.find("workflows", Fault, "%v", err)
		return
	}
	e.find("workflows", OK, "%d can be started", len(listing.Entries))
	for _, broken := range listing.Broken {
		e.find("workflows", Note, "%s cannot run. `lockstep validate` on it says why.", broken.Source)
	}
}

func canWrite(folder string) error {
	file, err := os.CreateTemp(folder, ".doctor-")
	if err != nil {
		return err
	}
	_, err = file.WriteString("\n")
	return errors.Join(err, file.Sync(), file.Close(), os.Remove(file.Name()))
}

func (e *examination) git() {
	if path, err := exec.LookPath("git"); err == nil {
		e.find("git", OK, "%s", path)
	} else {
		e.find("git", Note, "git is not on the PATH. Install it if the workspace is a repository, since scopes and checks hash its tree.")
	}
}

func (e *examination) trust() {
	var err error
	e.config, err = workspace.Inspect(e.Workspace)
	if err == nil {
		_, err = workspace.Load(e.Home, e.Workspace)
	}
	switch {
	case err != nil:
		e.find("config", Fault, "%v", err)
	case e.config == nil:
		e.find("config", Note, "%s has no %s, so every check is recorded as not run. Run `lockstep init`.", e.Workspace, config.Path)
	default:
		e.find("config", OK, "%s is trusted", config.Path)
	}
}

// checks looks for each command's program in a client's environment or, with none, in this one.
func (e *examination) checks(where string, env map[string]string) {
	if e.config == nil {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(e.config.Commands)) {
		for _, part := range e.config.Commands[name].Parts() {
			subject := "check " + name
			if part.Dir != "" && len(e.config.Commands[name].More) > 0 {
				subject += " in " + part.Dir
			}
			program, err := process.Spec{Command: part, Env: env}.Program(e.Workspace)
			switch {
			case err != nil:
				e.find(subject, Fault, "It cannot run from %s: %v.", where, err)
			case env == nil && slices.ContainsFunc(part.Argv, isShellOperator):
				e.find(subject, Note, "No shell reads its words, so %s gets &&, || or | as an argument. For a shell, write [sh, -c, LINE].", program)
			case env == nil:
				e.find(subject, OK, "%s", program)
			}
		}
	}
}

func isShellOperator(word string) bool { return word == "&&" || word == "||" || word == "|" }
