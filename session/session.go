// Package session runs sessions: it loads a case, takes a call through the
// layers, advances the engine, and commits the rows.
//
// Every call takes that one path, in pipeline.go, whichever door it came
// through. [Service] has a method for each tool, and for each thing that a
// person does from a terminal. It knows nothing of MCP, HTTP or flags, and holds
// no lock while a check runs or a person is asked.
//
// A program that embeds Lockstep starts at [Open] and [Service.Run]. A call that is turned down gives
// an error that holds an enforcement.Refusal. Only the names that docs/embedding.md lists are promised.
package session

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spf13/afero"
	otel "go.opentelemetry.io/otel/trace"

	"github.com/lockstep/lockstep/session/connector"
	"github.com/lockstep/lockstep/session/connector/builtin"
	"github.com/lockstep/lockstep/session/evidence"
	"github.com/lockstep/lockstep/session/home"
	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/session/model"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows/catalog"
)

const (
	// DefaultMinDelay is the least time between a checkpoint's presentation and an answer that the agent relays.
	DefaultMinDelay = 3 * time.Second
	// NoMinDelay lets an agent relay an answer at once.
	NoMinDelay time.Duration = -1
	// DefaultPatience is how long a call waits: well within the minute after which some clients give up.
	DefaultPatience = 40 * time.Second
)

// Options configure a [Service]. The zero value does as `lockstep serve` does.
type Options struct {
	// Home is the folder that holds the sessions; "" for [DefaultHome].
	Home string
	// Host, if set, keeps the sessions in the home's stead, under the Key that all its servers share:
	// 32 random bytes, as hex or base64 text. The home then holds only this server's log and trust.
	Host Host
	Key  []byte
	// Workflows are folders that are searched before the workspace's, the home's and the library.
	Workflows []string
	// Workspace is the default workspace, and the folder that any other must lie within.
	Workspace string
	// Strict refuses calls that would earn a warning.
	Strict bool
	// MinDelay is the least time between a checkpoint's presentation and an answer
	// that an agent relays: 0 for [DefaultMinDelay], and [NoMinDelay] or any negative value for none.
	MinDelay time.Duration
	// Patience is how long a call waits for a check or an event; 0 for 40 seconds.
	Patience time.Duration
	// Operations are the program's own, which workflows can call beside the built-in ones.
	Operations []*connector.Operation
	// Providers are those that agent:run can call.
	Providers []model.Provider
	// Tracing, if set, gets spans of calls, layers, checks, connectors and model calls.
	Tracing otel.TracerProvider
	// Now and FS stand in for the clock and the disk.
	Now func() time.Time
	FS  afero.Fs
}

// Service runs the sessions of one home. It is safe for concurrent use.
type Service struct {
	options Options
	home    home.Home
	keys    *trace.Keys
	host    host.Host
	catalog catalog.Catalog
	jobs    jobs
	machine *evidence.Machine

	// compiled holds published versions, and starting keeps apart the starts that may share a key.
	compiled    compiledVersions
	starting    [16]sync.Mutex
	operations  *connector.Registry
	builtin     *builtin.Set
	moves       moves
	worksForAll atomic.Bool
	runs        sync.Map // the indexes of the sessions that [Service.RunSession] has taken on

	// These are nil until they are asked for.
	tracer otel.Tracer
	causes *causes
	meters atomic.Pointer[meters]
}

// DefaultHome is $LOCKSTEP_HOME, or else the platform's folder for a user's state.
func DefaultHome() (string, error) { return home.Default() }

// Open makes the home on first use.
func Open(ctx context.Context, options Options) (*Service, error) {
	if err := options.complete(); err != nil {
		return nil, err
	}
	s := &Service{options: options, home: home.Home{FS: options.FS, Dir: options.Home}, machine: newMachine(options, options.Home)}
	var err error
	if options.Tracing != nil {
		s.tracer = options.Tracing.Tracer("github.com/lockstep/lockstep")
		s.causes = new(causes)
	}
	s.builtin = builtin.New(options.Home)
	s.operations, err = connector.NewRegistry(append(s.builtin.Operations(), options.Operations...)...)
	if err != nil {
		return nil, err
	}
	err = s.openHost(ctx)
	if err != nil {
		return nil, err
	}
	return s, nil
}

func (o *Options) complete() (err error) {
	if o.Now == nil {
		o.Now = time.Now
	}
	if o.FS == nil {
		o.FS = afero.NewOsFs()
	}
	o.MinDelay = max(0, cmp.Or(o.MinDelay, DefaultMinDelay))
	o.Patience = cmp.Or(o.Patience, DefaultPatience)
	if o.Home == "" {
		o.Home, err = DefaultHome()
	} else {
		o.Home, err = filepath.Abs(o.Home)
	}
	if err != nil {
		return err
	}
	if o.Workspace != "" {
		o.Workspace, err = realFolder(o.Workspace)
		if err != nil {
			return fmt.Errorf("the workspace %w", err)
		}
	}
	folders := make([]string, len(o.Workflows))
	for i, folder := range o.Workflows {
		folders[i], err = realFolder(folder)
		if err != nil {
			return fmt.Errorf("the folder of workflows %w", err)
		}
	}
	o.Workflows = folders
	return nil
}

// Close stops the checks and commands that still run, and snapshots the sessions that were written to.
func (s *Service) Close() error {
	s.jobs.stop("")
	s.machine.Close()
	defer s.builtin.Close()
	return s.host.Close()
}

// Home is the folder that holds the sessions.
func (s *Service) Home() string { return s.home.Dir }

// VerificationKey checks the exports of this home.
func (s *Service) VerificationKey() trace.PublicKey { return s.keys.Public() }

// NeedsRoots tells whether the client's roots have a say in the workspace.
func (s *Service) NeedsRoots() bool { return s.options.Workspace == "" }

func (s *Service) now() time.Time { return s.options.Now() }
