package session

import (
	"context"
	"sync"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/session/auth"
	"github.com/lockstep/lockstep/session/backup"
	"github.com/lockstep/lockstep/session/calllog"
	"github.com/lockstep/lockstep/session/connector"
	"github.com/lockstep/lockstep/session/connector/builtin"
	"github.com/lockstep/lockstep/session/deletion"
	"github.com/lockstep/lockstep/session/discovery"
	"github.com/lockstep/lockstep/session/evidence"
	"github.com/lockstep/lockstep/session/hookstate"
	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/session/jobs"
	"github.com/lockstep/lockstep/session/publish"
	"github.com/lockstep/lockstep/session/query"
	"github.com/lockstep/lockstep/session/refusals"
	"github.com/lockstep/lockstep/session/signing"
	"github.com/lockstep/lockstep/session/store"
	"github.com/lockstep/lockstep/session/telemetry"
	"github.com/lockstep/lockstep/session/worker"
	"github.com/lockstep/lockstep/session/workspaces"
	"github.com/lockstep/lockstep/trace"
)

// Service runs the sessions of one home. It is safe for concurrent use.
type Service struct {
	options    Options
	keys       *trace.Keys
	store      *store.Store
	queries    *query.Source
	auth       *auth.Store
	catalog    *discovery.Catalog
	workspaces workspaces.Resolver
	machine    *evidence.Machine
	checker    jobs.Checker
	jobs       jobs.Set[joinedCall, Reply]
	worker     *worker.Worker
	builtin    *builtin.Set
	telemetry  *telemetry.Telemetry
	log        calllog.Log
	deletions  deletion.Watcher

	// startLocks keep two starts with the same idempotency key from running at once. A key's hash picks its lock.
	startLocks [16]sync.Mutex
}

// Open opens a service, and makes the home on first use.
func Open(ctx context.Context, options Options) (*Service, error) {
	if err := options.setDefaults(); err != nil {
		return nil, err
	}
	builtIn := builtin.New(options.Home)
	operations, err := connector.NewRegistry(append(builtIn.Operations(), options.Operations...)...)
	if err != nil {
		return nil, err
	}
	storage, keys, err := options.openHost(ctx)
	if err != nil {
		return nil, err
	}
	checker := options.newChecker(options.Home)
	s := &Service{
		options:    options,
		keys:       keys,
		workspaces: options.resolver(),
		machine:    checker.Machine,
		checker:    checker,
		builtin:    builtIn,
		telemetry:  checker.Telemetry,
		log:        checker.Log,
	}
	s.store = &store.Store{Host: storage, Now: options.Now, OnEnd: s.sessionEnded, HasStaleChecks: s.hasStaleChecks}
	s.queries = &query.Source{Store: s.store, Keys: keys, Location: "in " + options.Home, View: s.viewForPerson, LogRefusal: s.logRefusedRead}
	s.queries.Signing = signing.NewKeyring(storage, keys)
	if options.Host != nil {
		s.queries.Location = "on this host"
	} else {
		s.store.BeforeUse = hookstate.DenialCommitter(options.Home, options.Now)
	}
	s.auth = auth.NewStore(storage, options.home(), options.Now, func(ctx context.Context, action, detail string) {
		s.recordInOpenSessions(ctx, nil, action, detail)
	})
	s.catalog = &discovery.Catalog{
		Published:  publish.NewStore(storage, operations, options.Now),
		Folders:    options.Workflows,
		HomeFolder: options.home().Path("workflows"),
	}
	s.worker = &worker.Worker{
		Update:     s.updateInBackground,
		WaitUntil:  s.store.WaitUntil,
		Now:        options.Now,
		Operations: operations,
		Providers:  options.Providers,
		Machine:    s.machine,
		Keys:       keys,
		Workspaces: s.workspaces,
		Telemetry:  s.telemetry,
	}
	s.queries.HasWaitedLongerThan = s.worker.HasWaitedLongerThan
	s.telemetry.WaitingCommands = s.worker.Postponed.Count
	return s, nil
}

// Work makes this process run connectors and fire timers, for every session that it
// can, until the service is closed. A server calls it; a command that soon exits does not.
func (s *Service) Work() {
	s.worker.AcceptAll()
	s.store.Host.Work(s.worker)
	s.deletions.Start(s.Deleter())
}

// Close stops the checks and connectors that still run, and snapshots the sessions that were written to.
func (s *Service) Close() error {
	s.deletions.Stop()
	s.jobs.Close()
	s.machine.Close()
	defer s.builtin.Close()
	return s.store.Host.Close()
}

// Ready returns nil if calls can be served now, and otherwise a refusal that says why not.
func (s *Service) Ready(ctx context.Context) error {
	if err := s.store.Host.Ready(ctx); err != nil {
		return refusals.Unreachable(err)
	}
	return nil
}

// UntilHalted returns a context that also ends if the host stops for good, with the reason as its cause. It is not part of the promised API.
func (s *Service) UntilHalted(ctx context.Context) (context.Context, context.CancelFunc) {
	return host.UntilHalted(ctx, s.store.Host)
}

// Home returns the folder that holds the sessions.
func (s *Service) Home() string { return s.options.Home }

// NeedsRoots reports whether the client's roots decide the workspace.
func (s *Service) NeedsRoots() bool { return s.workspaces.NeedsRoots() }

// NeedsRootsToCheck reports whether the client's roots could show that the agent has left a session's workspace.
func (s *Service) NeedsRootsToCheck() bool { return s.workspaces.HasWorktrees() }

// Auth returns the store of HTTP tokens and sign-ins.
func (s *Service) Auth() *auth.Store { return s.auth }

// Keyring returns the keys that sign exports.
func (s *Service) Keyring() *signing.Keyring { return s.queries.Signing }

// SecretID identifies the home's or the team's secret, without revealing it.
func (s *Service) SecretID() string { return s.keys.ID() }

// Operations returns those that workflows can call.
func (s *Service) Operations() *connector.Registry { return s.worker.Operations }

// Telemetry returns the source of the service's spans and metrics.
func (s *Service) Telemetry() *telemetry.Telemetry { return s.telemetry }

// Storage returns what backs up, restores, prunes and repairs the sessions.
func (s *Service) Storage() backup.Storage {
	return backup.Storage{
		Auth:       s.auth,
		Store:      s.store,
		Keys:       s.keys,
		Home:       s.options.home(),
		Machine:    s.machine,
		IsShared:   s.options.Host != nil,
		ReadSource: s.catalog.ReadSource,
	}
}

// Deleter returns what deletes single sessions.
func (s *Service) Deleter() deletion.Deleter {
	return deletion.Deleter{Host: s.store.Host, Machine: s.machine, Log: s.log, Stop: s.cleanUp}
}

func (s *Service) sessionEnded(c *enforcement.Session) {
	s.telemetry.CountEnd(c.Start.WorkflowID, c.Status())
	hookstate.NoteCompletion(s.options.Home, c)
	s.machine.KeepLastEdits(c)
	s.cleanUp(c.Start.Session)
}

// cleanUp drops what only an open session needs.
func (s *Service) cleanUp(index string) {
	s.jobs.Cancel(index)
	s.builtin.Forget(index)
	s.machine.End(index)
	hookstate.Forget(s.options.FS, s.machine, index)
}
