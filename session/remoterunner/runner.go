// Package remoterunner is the developer's end of `lockstep serve --remote`. A team's server keeps the sessions,
// and a [Runner] hashes the workspace and runs its checks on the developer's machine.
//
// Start at [Runner.Complete]. The server names checks, and never a command: what runs comes from the config that
// is trusted on this machine. The runner never reads a folder that this machine did not offer to the server.
//
// This package is not part of the promised API.
package remoterunner

import (
	"cmp"
	"context"
	"iter"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/spf13/afero"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/enforcement/source"
	"github.com/lockstep/lockstep/internal/fspath"
	"github.com/lockstep/lockstep/internal/homepath"
	"github.com/lockstep/lockstep/session/evidence"
	"github.com/lockstep/lockstep/session/home"
	"github.com/lockstep/lockstep/session/hookstate"
	"github.com/lockstep/lockstep/session/jobs"
	"github.com/lockstep/lockstep/session/refusals"
	"github.com/lockstep/lockstep/session/secrets"
	"github.com/lockstep/lockstep/session/workspaces"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows/engine"
)

// Server is what a [Runner] asks of the team's server outside any call.
type Server interface {
	// HookState returns a session's state for a hook, with its view if asked.
	HookState(ctx context.Context, index string, withView bool) (hookstate.State, error)
	// IsOpen reports whether a visit of an activity still waits for the agent.
	IsOpen(ctx context.Context, index string, activity engine.Key) (bool, error)
}

// Config is what a [Runner] needs.
type Config struct {
	Server     Server
	Home       home.Home
	Workspaces workspaces.Resolver
	// Checker runs the checks. Its machine keeps its sessions in the server's [Folder].
	Checker jobs.Checker
	// MaxWait is how long a call waits for checks.
	MaxWait time.Duration
}

// job runs the checks of one activity, and then sends its call again.
type job = jobs.Job[Send, Reply]

// Runner gathers evidence on this machine for the sessions of one server. It is safe for concurrent use.
type Runner struct {
	config   Config
	machine  *evidence.Machine
	hostname string
	jobs     jobs.Set[Send, Reply]

	mu sync.Mutex
	// keysInDoubt holds, by the identity of a call, the keys of those that the server may or may not have recorded.
	keysInDoubt map[string]string
	// undelivered holds, by handle, the results of checks that may not have reached the server.
	undelivered map[string][]evidence.Results
}

// New returns a runner. It does not contact the server yet.
func New(config Config) *Runner {
	hostname, _ := os.Hostname()
	return &Runner{
		config:      config,
		machine:     config.Checker.Machine,
		hostname:    cmp.Or(hostname, "unnamed"),
		keysInDoubt: map[string]string{},
		undelivered: map[string][]evidence.Results{},
	}
}

// Close stops the checks that still run.
func (r *Runner) Close() {
	r.jobs.Close()
	r.machine.Close()
}

// NewSubmission returns a submission that names this machine, and has no evidence yet.
func (r *Runner) NewSubmission() Submission {
	return Submission{Submission: evidence.Submission{Version: evidence.Version, MachineName: r.hostname}, UserHome: homepath.Dir()}
}

// Redact removes the secrets that only this machine knows from a call's arguments, which are JSON. The session may be "".
func (r *Runner) Redact(index string, arguments []byte) []byte {
	folder := cmp.Or(r.workspaceOf(index), r.config.Workspaces.Root, workspaces.Default(nil))
	return secrets.InJSON(arguments, r.machine.Redactor(folder).KnownValues)
}

// NeedsRoots reports whether the client's roots decide the workspace.
func (r *Runner) NeedsRoots() bool { return r.config.Workspaces.NeedsRoots() }

// NeedsRootsToCheck reports whether the client's roots could show that the agent has left a session's workspace.
func (r *Runner) NeedsRootsToCheck() bool { return r.config.Workspaces.HasWorktrees() }

// RequireAgentIn refuses to check a session's workspace for an agent that works in another worktree.
func (r *Runner) RequireAgentIn(call Call) error {
	return r.config.Workspaces.RequireAgentIn(call.Session, r.workspaceOf(call.Session), call.Roots)
}

// mayRead reports whether a folder that the server names is one that this machine offered it, with this call or at the session's start.
func (r *Runner) mayRead(index, folder, offered string) bool {
	if !isValidIndex(index) || !filepath.IsAbs(folder) {
		return false
	}
	if root := r.config.Workspaces.Root; root != "" {
		return workspaces.ContainsInAnyWorktree(root, folder)
	}
	current := workspaces.Default(nil)
	return folder == offered || folder == r.workspaceOf(index) || current != "" && fspath.Contains(current, folder)
}

// snapshot fulfils all of a request but its run, if the folder is one that this machine offered the server.
func (r *Runner) snapshot(ctx context.Context, request evidence.Request, submission Submission) *evidence.Snapshot {
	exists, _ := afero.DirExists(r.config.Home.FS, request.Folder)
	if !exists || !r.mayRead(request.Session, request.Folder, submission.Folder) {
		return evidence.Refuse(request, enforcement.NotAvailable.Refuse(
			"The session's workspace is %.200q, which is not the one in use here on %s. Work from that folder, or start a new session.", request.Folder, r.hostname))
	}
	return r.machine.ForServer(request.Folder, *r.machine.SnapshotAfter(ctx, request, submission.Finished))
}

// fulfil adds to a submission all that a request asks for. The job is nil for checks
// that their call waits for to the end, such as those that are repeated as a session completes.
func (r *Runner) fulfil(ctx context.Context, j *job, request evidence.Request, submission *Submission) {
	// The server asks for a run only after a snapshot, so there is one, of a folder that may be read.
	hasSnapshot := submission.Workspace != nil && submission.Workspace.Error == nil
	if request.Run != nil && hasSnapshot && r.mayRead(request.Session, request.Folder, submission.Folder) {
		submission.Finished = append(submission.Finished, r.runChecks(ctx, j, request))
	}
	// As on a server, a client that gives up must not interrupt the reading of the workspace.
	submission.Workspace = r.snapshot(context.WithoutCancel(ctx), request, *submission)
}

func (r *Runner) runChecks(ctx context.Context, j *job, request evidence.Request) evidence.Results {
	if j == nil {
		return r.config.Checker.Run(ctx, request, func(string) {})
	}
	return j.RunChecks(ctx, r.config.Checker, request)
}

// Submit sends a person's command, and fulfils the server's requests for evidence until it has an answer.
// With withConfig, it sends the session's config from the start, if the workspace is on this machine.
func (r *Runner) Submit(ctx context.Context, index string, withConfig bool, send func(Submission) (*evidence.Request, error)) error {
	submission := r.NewSubmission()
	if folder := r.workspaceOf(index); withConfig && folder != "" {
		snapshot := r.snapshot(ctx, evidence.Request{Session: index, Folder: folder}, submission)
		if snapshot.Error == nil {
			submission.Workspace = snapshot
		}
	}
	for range maxExchanges {
		need, err := send(submission)
		if need == nil {
			return err
		}
		r.fulfil(ctx, nil, *need, &submission)
	}
	return refusals.ErrConflict
}

// Diff returns the files that a session on this machine changed or, for an activity's id, that each visit of that activity did.
func (r *Runner) Diff(ctx context.Context, export *trace.Export, activityID string) ([]source.File, error) {
	start := export.Started()
	if !isValidIndex(start.Session) || start.Machine != r.hostname {
		return nil, evidence.RefuseDiffElsewhere(start)
	}
	return r.machine.Diff(ctx, export, activityID, r.workspaceOf(start.Session))
}

// Rewind puts back the files that a session has edited on this machine. Once the session has ended, only the server says
// where they are. So the person must then be in that folder, and the server cannot choose where files are written.
func (r *Runner) Rewind(ctx context.Context, export *trace.Export, request evidence.RewindRequest) (evidence.Rewound, error) {
	start := export.Started()
	if !isValidIndex(start.Session) || start.Machine != r.hostname {
		return evidence.Rewound{}, evidence.RefuseDiffElsewhere(start)
	}
	folder := r.workspaceOf(start.Session)
	if folder == "" {
		folder = homepath.Expand(start.Workspace, homepath.Dir())
		if current, err := os.Getwd(); err != nil || !fspath.Contains(folder, current) {
			return evidence.Rewound{}, enforcement.NotAvailable.Refuse("Session %s has ended. Run this command in its workspace, %s.", start.Session, folder)
		}
	}
	return r.machine.Rewind(ctx, export, request, folder)
}

// Hooks returns the hooks for the server's sessions that are open on this machine.
func (r *Runner) Hooks() hookstate.Hooks {
	return hookstate.Hooks{Home: r.config.Home, Machine: r.machine, Find: r.findOpen}
}

// findOpen is a [hookstate.Finder] that asks the server. It forgets the sessions that turn out to be over.
func (r *Runner) findOpen(ctx context.Context, paths []string, withView bool) iter.Seq[hookstate.OpenSession] {
	return func(yield func(hookstate.OpenSession) bool) {
		for _, index := range r.openIndexes() {
			folder := r.workspaceOf(index)
			if !hookstate.IsNear(folder, paths) {
				continue
			}
			state, err := r.config.Server.HookState(ctx, index, withView)
			if state.Ended || err != nil && refusals.From(err).Code == enforcement.NotFound.Name {
				r.forget(index)
				continue
			}
			if err != nil {
				continue
			}
			state.Session = index // it becomes part of a path, so the server's is not used
			if !yield(hookstate.OpenSession{State: state, Workspace: folder}) {
				return
			}
		}
	}
}
