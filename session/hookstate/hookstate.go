// Package hookstate answers a client's hooks from the state of the sessions that are open in a workspace.
//
// Start at [Hooks]. The rules are in enforcement/policy; this package gathers the facts that they need.
// It never moves a session, and never makes a hook fail: after an error it has no objection.
//
// This package is not part of the promised API.
package hookstate

import (
	"context"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/enforcement/policy"
	"github.com/lockstep/lockstep/enforcement/workspace/scope"
	"github.com/lockstep/lockstep/internal/fspath"
	"github.com/lockstep/lockstep/session/evidence"
	"github.com/lockstep/lockstep/session/home"
	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/session/hoststate"
	"github.com/lockstep/lockstep/session/query"
	"github.com/lockstep/lockstep/session/view"
	"github.com/lockstep/lockstep/session/workspaces"
	"github.com/lockstep/lockstep/workflows/engine"
)

// State is all that a hook needs to know of a session.
type State struct {
	Session    string      `json:"session"`
	WorkflowID string      `json:"workflow_id,omitempty"`
	Started    time.Time   `json:"started,omitzero"`
	Updated    time.Time   `json:"updated,omitzero"`
	Ended      bool        `json:"ended,omitempty"`
	Status     view.Status `json:"status"`
	// Progress changes whenever the session moves.
	Progress     int64         `json:"progress"`
	CheckpointID string        `json:"checkpoint_id,omitempty"`
	ActivityID   string        `json:"activity_id,omitempty"`
	ActivityName string        `json:"activity_name,omitempty"`
	Scopes       []scope.Scope `json:"scopes,omitempty"`
	// Granted lists the paths outside the scopes that a person has allowed.
	Granted []string `json:"granted,omitempty"`
	// Baseline is the tree that edits count from, under git's frozen Rules. It is "" for a workflow that looks at no file.
	Baseline string `json:"baseline,omitempty"`
	Rules    string `json:"rules,omitempty"`
	// Base is the tree on which the session's change began.
	Base string `json:"base,omitempty"`
	// View is set only if it was asked for.
	View *view.View `json:"view,omitempty"`
}

// Read returns a session's state.
func Read(ctx context.Context, reader query.Reader, index string, withView bool) (state State, err error) {
	err = reader.Inspect(ctx, index, func(locked host.Locked) error {
		c := hoststate.Session(locked)
		state = stateOf(c)
		if withView {
			state.View = reader.ViewOf(c)
		}
		return nil
	})
	return state, err
}

func stateOf(c *enforcement.Session) State {
	state := State{
		Session:    c.Start.Session,
		WorkflowID: c.Start.WorkflowID,
		Started:    c.Start.Time,
		Updated:    c.Updated,
		Ended:      c.Ended(),
		Status:     view.StatusOf(c),
		Progress:   c.LastInputSeq,
		Base:       c.Base.Tree,
		Scopes:     c.Scopes(),
		Granted:    c.Granted,
		Baseline:   c.Baseline,
		Rules:      c.Rules,
	}
	if active := c.ActiveCheckpoint(); active != nil {
		state.CheckpointID = active.ElementID
	}
	if wait := c.State.Waits().First(engine.WaitActivity); wait != nil {
		state.ActivityID = wait.ElementID
		state.ActivityName = wait.Activity.Name
	}
	return state
}

// WaitsForAgent reports whether the next step is the agent's.
func (s State) WaitsForAgent() bool { return s.Status == view.Active }

// OpenSession is an open session whose workspace is on this machine.
type OpenSession struct {
	State
	Workspace string
}

func (s OpenSession) forPolicy() policy.Session {
	return policy.Session{
		Index:         s.Session,
		WaitsForAgent: s.WaitsForAgent(),
		Progress:      s.Progress,
		CheckpointID:  s.CheckpointID,
		ActivityID:    s.ActivityID,
		ActivityName:  s.ActivityName,
		Scopes:        s.Scopes,
		Granted:       s.Granted,
	}
}

// Finder yields the open sessions whose workspace [IsNear] any of the paths.
type Finder func(ctx context.Context, paths []string, withView bool) iter.Seq[OpenSession]

// Hooks answers a client's hooks, for the sessions of a home or for those of a team's server.
type Hooks struct {
	Home    home.Home
	Machine *evidence.Machine
	Find    Finder
}

// Local returns the hooks for a home's own sessions. They call open only if they have to load one.
func Local(h home.Home, open func() (query.Reader, error)) Hooks {
	return Hooks{Home: h, Machine: &evidence.Machine{Home: h.Dir, Sessions: h.Dir}, Find: LocalFinder(h.Dir, open)}
}

// IsNear reports whether a workspace holds one of the paths, or lies in one that could be a project.
func IsNear(folder string, paths []string) bool {
	return folder != "" && slices.ContainsFunc(paths, func(path string) bool {
		return fspath.Contains(folder, path) || workspaces.CouldBeProject(path) && fspath.Contains(path, folder)
	})
}

// AnyOpen reports, without opening a home, whether it may have an open session. For "", it looks at the default home.
func AnyOpen(homeDir string) bool {
	if homeDir == "" {
		homeDir, _ = home.Default()
	}
	folder, err := os.Open(filepath.Join(homeDir, "open"))
	if err != nil {
		return false
	}
	defer folder.Close()
	names, _ := folder.Readdirnames(1)
	return len(names) > 0
}
