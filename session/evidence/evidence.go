// Package evidence gathers what a session needs to know of its workspace: its files, and how its checks end.
//
// Start at [Collector], which checks one call against the evidence.
// A [Source] is the workspace as one call can see it. [Local] reads a folder on this machine, and a [Submission] is what
// a developer's machine sent with the call. What a source does not have yet is a [Request], which is a value and no error.
// A [Machine] fulfils requests, on the server or beside a remote workspace.
//
// The package holds no session's lock and stores no row. It is not part of the promised API.
package evidence

import (
	"context"
	"slices"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/enforcement/findings"
	"github.com/lockstep/lockstep/enforcement/workspace/changes"
	"github.com/lockstep/lockstep/enforcement/workspace/config"
	"github.com/lockstep/lockstep/enforcement/workspace/manifest"
	"github.com/lockstep/lockstep/enforcement/workspace/scope"
	"github.com/lockstep/lockstep/internal/digest"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/trace/verdict"
	"github.com/lockstep/lockstep/workflows/engine"
)

// Source is a session's workspace as one call can see it.
type Source interface {
	// Snapshot returns nil if the workspace's machine has to be asked first.
	Snapshot(ctx context.Context, request Request) *Snapshot
	// Results returns, oldest first, the results of the runs that were made for this call.
	Results() []Results
	// Machine returns the name of the machine that vouches for the evidence, or "" if the server saw it all itself.
	Machine() string
}

// Request is what a call needs from the workspace before it can go on.
type Request struct {
	Session string `json:"session"`
	Folder  string `json:"folder"`
	// Baseline, if set, asks for the tree and the edits since that one, under git's frozen Rules.
	Baseline string           `json:"baseline,omitempty"`
	Rules    string           `json:"rules,omitempty"`
	Base     enforcement.Base `json:"base,omitzero"`
	// Freeze asks for git's rules to be frozen as they now are, and for the tree under them.
	Freeze bool `json:"freeze,omitempty"`
	// Origin, if set, is frozen in place of the tree that the workspace has. It is only for a workspace on this machine.
	Origin *Origin `json:"-"`
	// Prepare names a check to run on that tree in the background, as the base of a change.
	Prepare string `json:"prepare,omitempty"`
	// PrepareOthers names the other checks that a change will be judged by. They run on the base while no check does.
	PrepareOthers []string `json:"prepare_others,omitempty"`
	// Run, if set, asks for checks to be run.
	Run *Run `json:"run,omitempty"`
}

// Origin is an earlier state of a workspace, from which a new session measures its change.
type Origin struct {
	// Tree is a hash that Store knows or, if Store is zero, the id of a tree in the workspace's repository.
	Tree  string
	Store changes.Store
}

// Run is a round of checks. They are names: the commands are the workspace's own.
type Run struct {
	// Activity is 0 for checks that are repeated as the session completes.
	Activity engine.Key     `json:"activity,omitempty"`
	Checks   []engine.Check `json:"checks"`
	// Claim, if set, asks for the change to be examined.
	Claim engine.Claim `json:"claim,omitempty"`
	// Passed holds checks that need not run again on the tree that they passed on.
	Passed map[string]trace.Check `json:"passed,omitempty"`
	// Selective lets a check that is to fail run only the edited tests, since the whole change is proved later.
	Selective bool `json:"selective,omitempty"`
	// Reproduced and Pinned are earlier trees of the session, as in [examine.Change].
	Reproduced string `json:"reproduced,omitempty"`
	Pinned     string `json:"pinned,omitempty"`
	// Scopes are those of the open activities.
	Scopes []scope.Scope `json:"scopes,omitempty"`
}

// Key identifies what a run asks.
func (r Run) Key() string { return digest.Of(r.Checks, r.Claim) }

// TestCheck names the check that stands for the tests: the one called test, or else the first.
func TestCheck(checks []engine.Check) string {
	if len(checks) == 0 || slices.ContainsFunc(checks, func(check engine.Check) bool { return check.Name == "test" }) {
		return "test"
	}
	return checks[0].Name
}

// key identifies where a request counts edits from.
func (r Request) key() string {
	return digest.Of(r.Session, r.Baseline, r.Base.Tree, r.Base.Commit, r.Base.Adopted)
}

// Snapshot is a workspace at one moment.
type Snapshot struct {
	Session string `json:"session"`
	// RequestKey identifies the request that the snapshot answers.
	RequestKey string `json:"answers"`
	// ConfigText is the trusted config or, from another machine, its summary. ConfigError says why there is none to use.
	ConfigText  *string              `json:"config,omitempty"`
	ConfigError *enforcement.Refusal `json:"distrust,omitempty"`
	// Error is why the workspace could not be read.
	Error *enforcement.Refusal `json:"fault,omitempty"`

	Tree string `json:"tree,omitempty"`
	// Outside and Ignored are those of [trace.Check].
	Outside   string `json:"outside,omitempty"`
	Ignored   string `json:"ignored,omitempty"`
	RulesLost bool   `json:"rules_lost,omitempty"`
	// Manifest describes Tree. Uncommittable is about FrozenTree if there is one, and otherwise about Tree.
	Manifest      manifest.Manifest `json:"manifest,omitzero"`
	Uncommittable Uncommittable     `json:"uncommittable,omitempty"`
	// Baseline and Base are the request's, moved by the commits that have arrived and the edits that a person adopted.
	Baseline string `json:"baseline,omitempty"`
	Base     string `json:"base,omitempty"`
	Commit   string `json:"commit,omitempty"`
	// Changed lists the paths that differ from Baseline, and DiffError says why they could not be listed.
	Changed   []string             `json:"changed,omitempty"`
	DiffError *enforcement.Refusal `json:"diff_error,omitempty"`
	// Change is measured from Base. It is nil where that cannot be done.
	Change *verdict.Change `json:"change,omitempty"`

	FrozenTree  string `json:"frozen_tree,omitempty"`
	FrozenRules string `json:"frozen_rules,omitempty"`

	// SinceRun lists the first paths that have changed since the call's last run ended.
	SinceRun []string `json:"since_run,omitempty"`

	config *config.Config
}

// Config returns the trusted config, or nil if the workspace has none.
func (s *Snapshot) Config() (*config.Config, error) {
	if s.ConfigError != nil {
		return nil, s.ConfigError
	}
	if s.config != nil || s.ConfigText == nil {
		return s.config, nil
	}
	return ParseSubmittedConfig(*s.ConfigText)
}

// Edits returns Changed, or why there is no such list.
func (s *Snapshot) Edits() ([]string, error) {
	if s.DiffError != nil {
		return nil, s.DiffError
	}
	return s.Changed, nil
}

// FrozenAttrs returns the attributes of a row that makes the frozen tree the baseline of edits, and the base of the change.
func (s *Snapshot) FrozenAttrs() engine.Attrs {
	return slices.Concat(enforcement.BaselineAttrs(s.FrozenTree, s.FrozenRules), enforcement.BaseAttrs(s.FrozenTree, s.Commit))
}

// ProofKey identifies a run on exactly this base, tree, ignored files and config.
func (s *Snapshot) ProofKey(run Run) string {
	return digest.Of(run.Key(), s.Base, s.Version()+s.Ignored, s.ConfigText)
}

// Version identifies all the files that a check can depend on.
func (s *Snapshot) Version() string { return s.Tree + s.Outside }

// Results is the outcome of a [Run].
type Results struct {
	Key string `json:"key"`
	// Tree is the one that the checks ended on, and Config the digest of the config that named their commands.
	Tree   string `json:"tree"`
	Config string `json:"config,omitempty"`
	// Outside and Ignored are those of [trace.Check], as the checks began.
	Outside string `json:"outside,omitempty"`
	Ignored string `json:"ignored,omitempty"`
	// Checks are those that ran, up to the first that blocks.
	Checks []trace.Check `json:"checks"`
	// Generated lists the paths outside the scopes that the checks were shown to write themselves.
	Generated   []string              `json:"generated,omitempty"`
	Observation *findings.Observation `json:"observation,omitempty"`
	// Error is why the checks could not be run.
	Error *enforcement.Refusal `json:"fault,omitempty"`
}

// HasFailure reports whether a check could not be run, or did not pass.
func (r Results) HasFailure() bool {
	return r.Error != nil || slices.ContainsFunc(r.Checks, func(check trace.Check) bool { return !check.Passed })
}

// Local is a workspace on this machine.
type Local struct {
	LocalMachine *Machine
	// Finished holds the results of the runs that were made for the call.
	Finished []Results
}

// Snapshot reads the workspace. It is never nil.
func (l Local) Snapshot(ctx context.Context, request Request) *Snapshot {
	return l.LocalMachine.SnapshotAfter(ctx, request, l.Finished)
}

// Results returns Finished.
func (l Local) Results() []Results { return l.Finished }

// Machine returns "", since the server sees this workspace itself.
func (Local) Machine() string { return "" }
