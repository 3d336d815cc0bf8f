package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"time"

	otel "go.opentelemetry.io/otel/trace"

	"github.com/spf13/afero"

	"github.com/lockstep/lockstep/session/calllog"
	"github.com/lockstep/lockstep/session/connector"
	"github.com/lockstep/lockstep/session/evidence"
	"github.com/lockstep/lockstep/session/home"
	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/session/host/local"
	"github.com/lockstep/lockstep/session/hoststate"
	"github.com/lockstep/lockstep/session/jobs"
	"github.com/lockstep/lockstep/session/model"
	"github.com/lockstep/lockstep/session/refusals"
	"github.com/lockstep/lockstep/session/remoterunner"
	"github.com/lockstep/lockstep/session/secrets"
	"github.com/lockstep/lockstep/session/telemetry"
	"github.com/lockstep/lockstep/session/workspaces"
	"github.com/lockstep/lockstep/trace"
)

const (
	// DefaultMinDelay is the least time between a checkpoint's presentation and an answer that the agent relays.
	DefaultMinDelay = 3 * time.Second
	// NoMinDelay lets an agent relay an answer at once.
	NoMinDelay time.Duration = -1
	// DefaultMaxWait is how long a call waits: within the 30 s after which Codex hands control back to its model.
	DefaultMaxWait = 25 * time.Second
)

// Options configure a [Service]. The zero value does as `lockstep serve` does.
type Options struct {
	// Home is the folder that holds the sessions; "" for $LOCKSTEP_HOME, or else the platform's folder for a user's state.
	Home string
	// Host, if set, keeps the sessions instead of the home. The home then holds only this server's log and trust.
	Host host.Opener
	// Key is the secret that all servers of a Host share: 32 random bytes, as hex or base64 text.
	Key []byte
	// Workflows are folders that are searched before the workspace's, the home's and the library.
	Workflows []string
	// Workspace is the default workspace, and the folder that any other must lie within.
	Workspace string
	// Strict refuses the calls that would otherwise get a warning.
	Strict bool
	// MinDelay is the least time between a checkpoint's presentation and an answer
	// that an agent relays: 0 for [DefaultMinDelay], and [NoMinDelay] or any negative value for none.
	MinDelay time.Duration
	// MaxWait is how long a call waits for a check or an event; 0 for [DefaultMaxWait].
	MaxWait time.Duration
	// Operations are the program's own, which workflows can call in addition to the built-in ones.
	Operations []*connector.Operation
	// Providers are those that agent:run can call.
	Providers []model.Provider
	// Tracing, if set, gets spans of calls, layers, checks, connectors and model calls.
	Tracing otel.TracerProvider
	// ServesParent says that the service serves the client that started this process, so that this process's working
	// directory and that client's hooks show where the agent works. It is not part of the promised API.
	ServesParent bool
	// NoPlantedFaults turns those runs off, whatever a config says. It is not part of the promised API.
	NoPlantedFaults bool
	// Now and FS replace the clock and the disk, for tests.
	Now func() time.Time
	FS  afero.Fs
}

// setDefaults fills in what was left zero, and makes the paths absolute.
func (o *Options) setDefaults() (err error) {
	if o.Now == nil {
		o.Now = time.Now
	}
	if o.FS == nil {
		o.FS = home.Disk{}
	}
	o.MinDelay = max(0, cmp.Or(o.MinDelay, DefaultMinDelay))
	o.MaxWait = cmp.Or(o.MaxWait, DefaultMaxWait)
	if o.Home == "" {
		o.Home, err = home.Default()
	} else {
		o.Home, err = filepath.Abs(o.Home)
	}
	if err != nil {
		return err
	}
	if o.Workspace != "" {
		o.Workspace, err = workspaces.RealFolder(o.Workspace)
		if err != nil {
			return fmt.Errorf("the workspace %w", err)
		}
	}
	folders := make([]string, len(o.Workflows))
	for i, folder := range o.Workflows {
		folders[i], err = workspaces.RealFolder(folder)
		if err != nil {
			return fmt.Errorf("the folder of workflows %w", err)
		}
	}
	o.Workflows = folders
	return nil
}

func (o *Options) home() home.Home { return home.Home{FS: o.FS, Dir: o.Home} }

func (o *Options) resolver() workspaces.Resolver {
	if o.ServesParent {
		return workspaces.ForParent(o.Workspace, o.Home)
	}
	return workspaces.Resolver{Root: o.Workspace}
}

// newChecker returns what runs checks on this machine, for the sessions whose files are kept in a folder.
func (o *Options) newChecker(sessionsFolder string) jobs.Checker {
	machine := &evidence.Machine{Home: o.Home, Sessions: sessionsFolder, Providers: o.Providers, NoPlantedFaults: o.NoPlantedFaults}
	redactLine := func(line []byte) []byte { return secrets.InJSON(line, machine.Redactor(o.Workspace).Secrets) }
	return jobs.Checker{
		Machine:   machine,
		Telemetry: telemetry.New(o.Tracing),
		Log:       calllog.Log{Home: o.home(), Now: o.Now, Redact: redactLine},
	}
}

// openHost opens the team's host or, if there is none, the home's own, and returns it with its keys.
func (o *Options) openHost(ctx context.Context) (_ host.Host, _ *trace.Keys, err error) {
	setting := host.Config{States: hoststate.Factory{}, Now: o.Now, Log: slog.Default()}
	if o.Host == nil {
		if o.Key != nil {
			return nil, nil, errors.New("a home has its own key; a supplied one goes with a team's host")
		}
		return local.Open(ctx, o.home(), setting)
	}
	setting.Keys, err = home.ParseKey(o.Key)
	if err != nil {
		return nil, nil, err
	}
	shared, err := o.Host(ctx, setting)
	if _, isTransient := errors.AsType[host.Unavailable](err); isTransient {
		return nil, nil, refusals.From(err)
	}
	return shared, setting.Keys, err
}

// NewRemoteRunner returns this machine's runner for the team's server at a URL.
// Of the options, it uses Home, Workspace, ServesParent, MaxWait and Providers.
func NewRemoteRunner(options Options, url string, server remoterunner.Server) (*remoterunner.Runner, error) {
	if err := options.setDefaults(); err != nil {
		return nil, err
	}
	folder, err := remoterunner.Folder(options.Home, url)
	if err != nil {
		return nil, err
	}
	options.Tracing = nil
	return remoterunner.New(remoterunner.Config{
		Server:     server,
		Home:       options.home(),
		Workspaces: options.resolver(),
		Checker:    options.newChecker(folder),
		MaxWait:    options.MaxWait,
	}), nil
}
