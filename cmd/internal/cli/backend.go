package cli

import (
	"context"
	"crypto/ed25519"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/cmd/internal/project"
	"github.com/lockstep/lockstep/cmd/internal/tracing"
	"github.com/lockstep/lockstep/enforcement/approval"
	"github.com/lockstep/lockstep/enforcement/source"
	"github.com/lockstep/lockstep/server/remote"
	"github.com/lockstep/lockstep/session"
	"github.com/lockstep/lockstep/session/evidence"
	"github.com/lockstep/lockstep/session/query"
	"github.com/lockstep/lockstep/session/view"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows/engine"
)

// sessionBackend is what the commands on sessions call. It is either the session service in this process
// (serviceBackend) or a team's server (remote.Client).
type sessionBackend interface {
	Recent(ctx context.Context, onlyOpen bool, limit int) ([]view.Summary, int, error)
	Latest(ctx context.Context, folders []string) (string, error)
	Status(ctx context.Context, index string) (*view.View, error)
	Trace(ctx context.Context, index string, withTokens bool) (*query.Trace, error)
	ResolveTokens(ctx context.Context, tokens []string) (*query.Trace, error)
	Export(ctx context.Context, index string) (*trace.Export, error)
	UseExport(ctx context.Context, index string, use func(*trace.ExportStream) error) error
	PublicKeys(ctx context.Context) ([]ed25519.PublicKey, error)
	Cancel(ctx context.Context, index, reason string) (*view.View, error)
	Accept(ctx context.Context, index string, signed session.Signed) ([]string, error)
	Rewind(ctx context.Context, index string, request evidence.RewindRequest) (evidence.Rewound, error)
	Resolve(ctx context.Context, index, elementID string, variables engine.Attrs) (*view.View, error)
	Reactivate(ctx context.Context, index string, variables engine.Attrs) (*view.View, error)
	CloseCase(ctx context.Context, index string) (*view.View, error)
	Ask(ctx context.Context, index, checkpointID, option string) (session.ApprovalRequest, error)
	Approve(ctx context.Context, asked approval.Statement, comment, signature string) (*view.View, error)
	PrepareWaiver(ctx context.Context, index string, ids []string) (session.WaiverRequest, error)
	Waive(ctx context.Context, statement approval.Statement, reason, signature string) (*view.View, error)
	Diff(ctx context.Context, index, activityID string) ([]source.File, error)
}

// serviceBackend adapts the session service to sessionBackend.
type serviceBackend struct {
	session.Scoped
	service *session.Service
}

func (b serviceBackend) ResolveTokens(_ context.Context, tokens []string) (*query.Trace, error) {
	return b.Scoped.ResolveTokens(tokens)
}

func (b serviceBackend) UseExport(ctx context.Context, index string, use func(*trace.ExportStream) error) error {
	stream, err := b.StreamExport(ctx, index)
	if err != nil {
		return err
	}
	return use(stream)
}

// withService opens the session service on the home, or on the host that --host names, calls run, and closes it.
func (a *app) withService(ctx context.Context, options session.Options, run func(*session.Service) error) error {
	options.Home = a.home
	options.Providers = a.program.Providers
	if err := a.chooseHost(&options); err != nil {
		return err
	}
	if a.exportsSpans {
		var stop func()
		options.Tracing, stop = tracing.Start(ctx, a.program.Name, version(), a.term.Stderr)
		defer stop()
	}
	service, err := session.Open(ctx, options)
	if err != nil {
		return err
	}
	defer func() {
		if err := service.Close(); err != nil {
			a.term.Notef("lockstep: a snapshot could not be written, and will be rebuilt from the record: %v", err)
		}
	}()
	return run(service)
}

// runFunc is the type of cobra.Command.RunE.
type runFunc = func(*cobra.Command, []string) error

// onService wraps a command that needs the session service.
func (a *app) onService(run func(*cobra.Command, *session.Service, []string) error) runFunc {
	return func(cmd *cobra.Command, args []string) error {
		return a.withService(cmd.Context(), session.Options{}, func(service *session.Service) error { return run(cmd, service, args) })
	}
}

// onBackend wraps a command that runs on the team's server or on the session service. The command's first
// argument, if there is one, is a session.
func (a *app) onBackend(run func(*cobra.Command, sessionBackend, []string) error) runFunc {
	return func(cmd *cobra.Command, args []string) error {
		index := ""
		if len(args) > 0 {
			index = args[0]
		}
		address, err := a.remoteAddress(cmd, index)
		if err != nil {
			return err
		}
		if address != nil {
			return a.withRemote(*address, session.Options{}, func(client *remote.Client) error { return run(cmd, client, args) })
		}
		return a.withService(cmd.Context(), session.Options{}, func(service *session.Service) error {
			return run(cmd, serviceBackend{Scoped: service.AsOwner(), service: service}, args)
		})
	}
}

// onSession wraps a command whose first argument is a session's index, or "latest".
func (a *app) onSession(run func(ctx context.Context, service sessionBackend, index string) error) runFunc {
	return a.onBackend(func(cmd *cobra.Command, service sessionBackend, args []string) (err error) {
		index := args[0]
		if index == "latest" {
			index, err = service.Latest(cmd.Context(), a.foldersForLatest())
			if err != nil {
				return err
			}
		}
		return run(cmd.Context(), service, index)
	})
}

// foldersForLatest returns the workspaces whose sessions "latest" may stand for. An operator who is in no project
// gets none, which stands for all the sessions of a team's host.
func (a *app) foldersForLatest() []string {
	folders, isInProject := project.Enclosing()
	isTeamHost := a.host.name != "" && a.host.name != localHost
	if isTeamHost && !isInProject {
		return nil
	}
	return folders
}

// onStoredSession is onSession for a command that needs direct access to the storage, and so has no --remote.
func (a *app) onStoredSession(run func(ctx context.Context, service *session.Service, index string) error) runFunc {
	return a.onSession(func(ctx context.Context, backend sessionBackend, index string) error {
		return run(ctx, backend.(serviceBackend).service, index)
	})
}
