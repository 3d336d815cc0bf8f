// Package session runs sessions of workflows in a Go program, and keeps their records.
//
// A [Service] opens the same home as the lockstep command, which can list, approve and export
// its sessions. Every call takes the path that an agent's does, through the layers and into the
// record: the package must never offer a way round it. A call that is turned down gives an
// error that holds a refusal of package enforcement. To serve agents, hand the service to package server.
package session

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"io"
	"time"

	otel "go.opentelemetry.io/otel/trace"

	"github.com/lockstep/lockstep/internal/enforcement/workspace"
	core "github.com/lockstep/lockstep/internal/session"
	operations "github.com/lockstep/lockstep/internal/session/connector"
	"github.com/lockstep/lockstep/session/connector"
	"github.com/lockstep/lockstep/session/model"
)

// Options configure a [Service]. The zero value does as `lockstep serve` does.
type Options struct {
	// Home is the folder that holds the sessions; "" for $LOCKSTEP_HOME, or else the user's state folder.
	Home string
	// Workflows are folders that are searched before the workspace's, the home's and the library.
	Workflows []string
	// Workspace is the default workspace, and the folder that any other must lie within.
	Workspace string
	// Strict refuses calls that would earn a warning.
	Strict bool
	// MinDelay is the least time between a checkpoint's presentation and an answer
	// that an agent relays: 0 for 3 seconds, and below 0 for none.
	MinDelay time.Duration
	// Operations are the program's own, which workflows can call beside the built-in ones.
	Operations []*connector.Operation
	// Providers are those that agent:run can call.
	Providers []model.Provider
	// Tracing, if set, gets spans of calls, layers, checks, connectors and model calls.
	Tracing otel.TracerProvider
}

// Service runs the sessions of one home. It is safe for concurrent use. Make one with [Open].
type Service core.Service

func (s *Service) whole() *core.Service { return (*core.Service)(s) }

// Open makes the home on first use. Other processes may have it open too.
func Open(ctx context.Context, options Options) (*Service, error) {
	all := core.Options{Home: options.Home, Workflows: options.Workflows, Workspace: options.Workspace, Strict: options.Strict,
		MinDelay: max(0, cmp.Or(options.MinDelay, core.DefaultMinDelay)), Providers: options.Providers, Tracing: options.Tracing}
	for _, operation := range options.Operations {
		all.Operations = append(all.Operations, (*operations.Operation)(operation))
	}
	service, err := core.Open(ctx, all)
	return (*Service)(service), err
}

// Close stops the checks and connectors that still run. Their sessions are kept, and can be resumed.
func (s *Service) Close() error { return s.whole().Close() }

// Work has this process carry out connectors and fire timers, for every session that it can, until the
// service is closed. It returns at once. A program that serves agents calls it; one that soon exits does not.
func (s *Service) Work() { s.whole().Work() }

// Trust does as `lockstep trust` does: it trusts a workspace's .lockstep/config.yaml as it is now, with the commands
// that it names and the hosts that it allows. Call it only for a config that no agent can have edited.
func (s *Service) Trust(ctx context.Context, folder string) error {
	config, err := workspace.Inspect(folder)
	if err != nil {
		return err
	}
	return s.whole().TrustConfig(ctx, folder, config)
}

// Export writes a session's signed record, for package trace or `lockstep replay`.
func (s *Service) Export(ctx context.Context, index string, out io.Writer) error {
	export, err := s.whole().ExportRecord(ctx, index)
	if err != nil {
		return err
	}
	return export.Write(out)
}

// PublicKey verifies the exports of this home.
func (s *Service) PublicKey() ed25519.PublicKey {
	return ed25519.PublicKey(s.whole().VerificationKey())
}
