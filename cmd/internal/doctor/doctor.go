// Package doctor explains why a client cannot connect, or a check cannot run. Start at Examine.
//
// The workspace may come from a stranger, so the doctor must never run a check, start any program other than this
// one, or use a home that a settings file names.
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
	"github.com/lockstep/lockstep/enforcement/workspace/git"
	"github.com/lockstep/lockstep/enforcement/workspace/process"
	"github.com/lockstep/lockstep/internal/atomicfile"
	"github.com/lockstep/lockstep/internal/fspath"
	"github.com/lockstep/lockstep/session"
)

// Verdict is the outcome of one of the doctor's checks.
type Verdict string

// The verdicts. A Note is worth knowing, but only a Problem makes the doctor fail.
const (
	OK      Verdict = "ok"
	Note    Verdict = "note"
	Problem Verdict = "fault"
)

// Finding is the result for one subject. Unless it is OK, its message says what to do.
type Finding struct {
	Subject string  `json:"subject"`
	Verdict Verdict `json:"verdict"`
	Message string  `json:"message"`
}

// diagnosis collects the findings of one run.
type diagnosis struct {
	setup.Options
	config   *config.Config
	findings []Finding
}

// Examine checks the home, the workspace and its clients. It uses the Workspace, Home and Executable of options.
func Examine(ctx context.Context, options setup.Options) []Finding {
	d := &diagnosis{Options: options}
	d.checkHome(ctx)
	d.checkGit(ctx)
	d.checkConfig()
	d.checkCommands("this shell", nil)
	d.checkClients(ctx)
	return d.findings
}

func (d *diagnosis) add(subject string, verdict Verdict, format string, args ...any) {
	d.findings = append(d.findings, Finding{subject, verdict, fmt.Sprintf(format, args...)})
}

func (d *diagnosis) checkHome(ctx context.Context) {
	service, err := session.Open(ctx, session.Options{Home: d.Home, Workspace: d.Workspace})
	if err != nil {
		d.add("home", Problem, "%v", err)
		return
	}
	defer service.Close()
	home, _ := filepath.EvalSymlinks(d.Home)
	project, _ := filepath.EvalSymlinks(d.Workspace)
	if err := tryWriting(d.Home); err != nil {
		d.add("home", Problem, "Nothing can be recorded in %s: %v. Fix that, or set LOCKSTEP_HOME to another folder.", d.Home, err)
	} else if fspath.Contains(project, home) {
		d.add("home", Problem, "%s is inside the workspace, where the agent can edit it. Run this in the project's folder, or set LOCKSTEP_HOME to one outside.", d.Home)
	} else {
		d.add("home", OK, "%s", d.Home)
	}
	listing, err := service.AsOwner().Catalog(ctx)
	if err != nil {
		d.add("workflows", Problem, "%v", err)
		return
	}
	d.add("workflows", OK, "%d can be started", len(listing.Entries))
	for _, broken := range listing.Broken {
		d.add("workflows", Note, "%s cannot run. `lockstep validate` on it says why.", broken.Source)
	}
}

func tryWriting(folder string) error {
	file, err := os.CreateTemp(folder, ".doctor-")
	if err != nil {
		return err
	}
	_, writeErr := file.WriteString("\n")
	syncErr := file.Sync()
	closeErr := file.Close()
	removeErr := atomicfile.Remove(file.Name())
	return errors.Join(writeErr, syncErr, closeErr, removeErr)
}

func (d *diagnosis) checkGit(ctx context.Context) {
	path, err := exec.LookPath("git")
	if err != nil {
		d.add("git", Note, "git is not on the PATH. Install it if the workspace is a repository, since scopes and checks hash its tree.")
		return
	}
	if _, err := git.CheckVersion(ctx); err != nil {
		d.add("git", Problem, "%v.", err)
		return
	}
	d.add("git", OK, "%s", path)
}

func (d *diagnosis) checkConfig() {
	var err error
	d.config, err = workspace.Inspect(d.Workspace)
	if err == nil {
		_, err = workspace.Load(d.Home, d.Workspace)
	}
	switch {
	case err != nil:
		d.add("config", Problem, "%v", err)
	case d.config == nil:
		d.add("config", Note, "%s has no %s, so every check is recorded as not run. Run `lockstep init`.", d.Workspace, config.Path)
	default:
		d.add("config", OK, "%s is trusted", config.Path)
	}
}

// checkCommands looks for the program of each command in the config. env is a client's environment, or nil for
// this process's; where names it in messages.
func (d *diagnosis) checkCommands(where string, env map[string]string) {
	if d.config == nil {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(d.config.Commands)) {
		for _, part := range d.config.Commands[name].Parts() {
			subject := "check " + name
			if part.Dir != "" && len(d.config.Commands[name].More) > 0 {
				subject += " in " + part.Dir
			}
			program, err := process.Spec{Command: part, Env: env}.Program(d.Workspace)
			switch {
			case err != nil:
				d.add(subject, Problem, "It cannot run from %s: %v.", where, err)
			case env == nil && slices.ContainsFunc(part.Argv, isShellOperator):
				d.add(subject, Note, "No shell reads its words, so %s gets &&, || or | as an argument. For a shell, write [sh, -c, LINE].", program)
			case env == nil:
				d.add(subject, OK, "%s", program)
			}
		}
	}
}

func isShellOperator(word string) bool { return word == "&&" || word == "||" || word == "|" }
