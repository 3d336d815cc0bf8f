package evidence

import (
	"context"
	"errors"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/enforcement/workspace"
	"github.com/lockstep/lockstep/enforcement/workspace/changes"
	"github.com/lockstep/lockstep/enforcement/workspace/config"
	"github.com/lockstep/lockstep/enforcement/workspace/examine"
	"github.com/lockstep/lockstep/enforcement/workspace/scratch"
	"github.com/lockstep/lockstep/enforcement/workspace/tree"
	"github.com/lockstep/lockstep/internal/atomicfile"
	"github.com/lockstep/lockstep/internal/fspath"
	"github.com/lockstep/lockstep/internal/redact"
	"github.com/lockstep/lockstep/session/model"
	"github.com/lockstep/lockstep/session/secrets"
)

// Machine reads the workspaces on this disk and runs their checks, under the configs that are trusted here.
// It is safe for concurrent use, and must not be copied.
type Machine struct {
	// Home holds the trust store and the scratch copies.
	Home string
	// Sessions holds each session's trees and contents. It is the home, or its folder for one remote server.
	Sessions string
	// Providers are those whose keys are removed from what checks and connectors return.
	Providers []model.Provider
	// NoPlantedFaults turns those runs off, whatever a config says.
	NoPlantedFaults bool

	secrets secrets.Source

	mu sync.Mutex
	// preparing holds, the runs of the base that go on in the background.
	preparing map[preparationKey]*preparation
}

// TreesFolder returns the folder that holds an open session's frozen rules and trees.
func (m *Machine) TreesFolder(session string) string {
	return filepath.Join(m.Sessions, "trees", session)
}

// Store returns the store for the contents of the files that a session changed. Trees may be nil.
func (m *Machine) Store(session, folder string, trees *tree.Hasher) changes.Store {
	return changes.Store{Workspace: folder, Folder: filepath.Join(m.Sessions, "changes", session), Trees: trees}
}

func (m *Machine) project(store changes.Store, cfg *config.Config) examine.Project {
	if cfg != nil && m.NoPlantedFaults {
		cfg = new(*cfg)
		cfg.NoPlantedFaults = true
	}
	return examine.Project{Store: store, Config: cfg, Copies: filepath.Join(m.Home, "scratch"), Redactor: m.Redactor(store.Workspace)}
}

// Redactor returns what finds the secrets of this machine and of a workspace, which may be "".
func (m *Machine) Redactor(folder string) redact.Redactor {
	return m.secrets.Redactor(folder, m.Providers)
}

// Config returns a workspace's config as a person trusted it, or nil if it has none.
func (m *Machine) Config(folder string) (*config.Config, error) {
	cfg, refusal := m.loadConfig(folder)
	if refusal != nil {
		return nil, refusal
	}
	return cfg, nil
}

func (m *Machine) loadConfig(folder string) (*config.Config, *enforcement.Refusal) {
	if folder == "" {
		return nil, nil
	}
	cfg, err := workspace.Load(m.Home, folder)
	if untrusted, ok := errors.AsType[*workspace.UntrustedError](err); ok {
		problem := map[workspace.DistrustReason]string{
			workspace.ConfigNew:      "No person has trusted %s yet. Ask them",
			workspace.ConfigChanged:  "%s has changed since a person trusted it. If you changed it, put it back. Otherwise ask them",
			workspace.ConfigVanished: "%s is gone since a person trusted it. If you removed it, put it back. Otherwise ask them",
		}[untrusted.Reason]
		return nil, enforcement.Untrusted.Refuse(problem+" to run `lockstep trust` in %s; then call again.", config.Path, folder)
	}
	if err != nil {
		return nil, enforcement.Untrusted.Refuse("The workspace's config cannot be used: %v. Ask the person to fix it, and to run `lockstep trust`.", err)
	}
	return cfg, nil
}

// refuseUnreadable returns the refusal for a workspace that cannot be read.
func refuseUnreadable(err error) *enforcement.Refusal {
	if errors.Is(err, tree.ErrTooManyFiles) {
		return enforcement.LimitExceeded.Refuse("The workspace cannot be hashed: %v.", err)
	}
	if errors.Is(err, syscall.ENOSPC) {
		return enforcement.StorageFailed.Refuse("The disk is full: %v. Nothing changed; ask the person to make room, and call again.", err)
	}
	return enforcement.Unavailable.Refuse("The workspace cannot be read: %v. Nothing changed; fix that, and call again.", err)
}

// Refuse returns the snapshot of a workspace that may not be read.
func Refuse(request Request, refusal *enforcement.Refusal) *Snapshot {
	return &Snapshot{Session: request.Session, RequestKey: request.key(), Error: refusal}
}

// Snapshot fulfils all of a request but its run.
func (m *Machine) Snapshot(ctx context.Context, request Request) *Snapshot {
	s := &Snapshot{Session: request.Session, RequestKey: request.key()}
	s.config, s.ConfigError = m.loadConfig(request.Folder)
	if s.config != nil {
		s.ConfigText = &s.config.Text
	}
	if request.Baseline != "" {
		// A session may start under a config that is not trusted yet, and can do nothing else under one.
		if s.ConfigError != nil {
			return s
		}
		s.Error = m.compare(ctx, request, s)
	}
	if request.Freeze && s.Error == nil {
		s.Error = m.freeze(ctx, request, s)
	}
	return s
}

// SnapshotAfter is [Machine.Snapshot] for a call that may have made runs. It also lists what has changed since the last of them.
func (m *Machine) SnapshotAfter(ctx context.Context, request Request, finished []Results) *Snapshot {
	s := m.Snapshot(ctx, request)
	if len(finished) == 0 || s.Tree == "" {
		return s
	}
	// The paths only improve a message, so a failure to list them is no error.
	if store, err := m.openStore(ctx, request); err == nil {
		paths, _ := store.Trees.Changed(ctx, finished[len(finished)-1].Tree, s.Tree)
		s.SinceRun = paths[:min(len(paths), maxUncommittable)]
	}
	return s
}

// freeze takes git's rules as they now are, hashes the workspace under them, and keeps what is not committed.
func (m *Machine) freeze(ctx context.Context, request Request, s *Snapshot) *enforcement.Refusal {
	if fspath.Contains(request.Folder, m.Home) {
		return enforcement.InvalidArgument.Refuse("Lockstep's home, %s, lies inside the workspace. Pass the project's own folder as workspace, or have the person move LOCKSTEP_HOME.", m.Home)
	}
	trees, err := tree.Begin(ctx, request.Folder, m.TreesFolder(request.Session))
	if err != nil {
		return refuseUnreadable(err)
	}
	inspection, err := trees.Inspect(ctx)
	if err != nil {
		return refuseUnreadable(err)
	}
	treeHash := inspection.Tree
	s.Uncommittable = uncommittableOf(inspection)
	if m.watchesOutside(trees) {
		if err := trees.BeginOutside(ctx); err != nil {
			return refuseUnreadable(err)
		}
	}
	store := m.Store(request.Session, request.Folder, trees)
	if err := store.KeepUncommitted(ctx, treeHash); err != nil {
		return refuseUnreadable(err)
	}
	if err := store.RecordCommits(ctx); err != nil {
		return refuseUnreadable(err)
	}
	if origin := request.Origin; origin != nil {
		from := origin.Store
		if from.Trees == nil {
			from = store
		}
		treeHash, err = store.Import(ctx, from, origin.Tree, treeHash)
		if err != nil {
			return refuseUnreadable(err)
		}
	}
	s.FrozenTree = treeHash
	s.FrozenRules = trees.RulesDigest()
	s.Commit = store.Head(ctx)
	if s.config == nil || request.Prepare == "" {
		return nil
	}
	store.Layout, err = trees.Layout(ctx, nil)
	if err != nil {
		return refuseUnreadable(err)
	}
	project := m.project(store, s.config)
	project.RecordDependencies()
	m.stopOtherChecks(request.Folder)
	if command, configured := s.config.Commands[request.Prepare]; configured {
		m.prepare(preparationKey{session: request.Session}, request.Folder, func(ctx context.Context) { project.PrepareBase(ctx, treeHash, command) })
	}
	m.prepareOtherChecks(request, project, treeHash)
	return nil
}

// compare hashes the workspace, and lists and measures what has changed.
func (m *Machine) compare(ctx context.Context, request Request, s *Snapshot) *enforcement.Refusal {
	store, err := m.openStore(ctx, request)
	if err != nil {
		return refuseUnreadable(err)
	}
	inspection, err := store.Trees.Inspect(ctx)
	if err != nil {
		return refuseUnreadable(err)
	}
	s.Tree = inspection.Tree
	s.Ignored = scratch.StampIgnored(request.Folder, inspection.Ignored)
	s.Manifest = inspection.Manifest
	s.Uncommittable = uncommittableOf(inspection)
	if m.watchesOutside(store.Trees) {
		s.Outside, err = store.Trees.Outside(ctx)
		if err != nil {
			return refuseUnreadable(err)
		}
	}
	s.RulesLost = store.Trees.RulesLost()
	s.Baseline = request.Baseline
	s.Base = request.Base.Tree
	if s.Base != "" {
		if err := moveBase(ctx, store, request, inspection.Dropped, s); err != nil && !errors.Is(err, tree.ErrUnknown) {
			return refuseUnreadable(err)
		}
	}
	s.Changed, err = store.Trees.Changed(ctx, s.Baseline, s.Tree)
	if errors.Is(err, tree.ErrUnknown) {
		s.DiffError = enforcement.Unavailable.Refuse("Lockstep's copy of the workspace from the start of this activity is gone, so the edits cannot be listed. "+
			"Ask the person to review them, and to run `lockstep accept %s`.", request.Session)
	} else if err != nil {
		s.DiffError = refuseUnreadable(err)
	}
	if s.Base == "" {
		return nil
	}
	if err := measure(ctx, store, s); err != nil && !errors.Is(err, tree.ErrUnknown) {
		return refuseUnreadable(err)
	}
	return nil
}

// watchesOutside reports whether the rest of the workspace's repository is hashed too. It is not if the repository
// holds the home, as one for a user's dotfiles does, since each call would then change it.
func (m *Machine) watchesOutside(trees *tree.Hasher) bool {
	root := trees.RepositoryRoot()
	return root != "" && !fspath.Contains(root, m.Home)
}

// openStore returns a session's store, with its trees under the frozen rules.
func (m *Machine) openStore(ctx context.Context, request Request) (changes.Store, error) {
	trees, err := tree.Resume(ctx, request.Folder, m.TreesFolder(request.Session), request.Rules)
	return m.Store(request.Session, request.Folder, trees), err
}

// moveBase takes other people's work out of the change: the commits that have arrived, the edits that a person adopted,
// the untracked files that have been dropped from the tree, and the updates of submodules.
func moveBase(ctx context.Context, store changes.Store, request Request, dropped []string, s *Snapshot) (err error) {
	var edits []changes.Entry
	s.Commit = store.Head(ctx)
	if last := request.Base.Commit; last != "" && s.Commit != "" && s.Commit != last {
		edits, err = store.Arrived(ctx, last)
		if err != nil {
			return err
		}
	}
	for _, adoption := range request.Base.Adopted {
		adopted, err := store.Edits(ctx, adoption.From, adoption.To, adoption.Edited)
		if err != nil {
			return err
		}
		edits = append(edits, adopted...)
	}
	for _, path := range dropped {
		edits = append(edits, changes.Entry{Path: path})
	}
	if err := s.applyToBase(ctx, store, edits); err != nil {
		return err
	}
	edits, err = store.SubmoduleUpdates(ctx, s.Base, s.Baseline, s.Tree)
	if err != nil {
		return err
	}
	return s.applyToBase(ctx, store, edits)
}

// applyToBase makes the same edits to the baseline and the base.
func (s *Snapshot) applyToBase(ctx context.Context, store changes.Store, edits []changes.Entry) error {
	baseline, err := store.Apply(ctx, s.Baseline, edits)
	if err != nil {
		return err
	}
	s.Baseline = baseline
	base, err := store.Apply(ctx, s.Base, edits)
	if err != nil {
		return err
	}
	s.Base = base
	return nil
}

// measure counts the change, and keeps both its diff and the activity's own for later.
func measure(ctx context.Context, store changes.Store, s *Snapshot) error {
	entries, err := store.Diff(ctx, s.Base, s.Tree)
	if err != nil {
		return err
	}
	s.Change = new(changes.Measure(store.Read(entries, s.config)))
	if s.Baseline != s.Base {
		_, err = store.Diff(ctx, s.Baseline, s.Tree)
	}
	return err
}

// End stops a session's background work, and drops what only a running session needs. Its diffs stay.
func (m *Machine) End(session string) {
	m.stopPreparations(func(p *preparation) bool { return p.session == session })
	_ = atomicfile.RemoveAll(m.TreesFolder(session))
	m.Store(session, "", nil).Trim()
}

// Close returns once the background work's processes are gone.
func (m *Machine) Close() {
	m.stopPreparations(func(*preparation) bool { return true })
}
