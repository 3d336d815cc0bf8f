package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/cmd/internal/usage"
	"github.com/lockstep/lockstep/enforcement/approval"
	"github.com/lockstep/lockstep/enforcement/source"
	"github.com/lockstep/lockstep/enforcement/workspace"
	"github.com/lockstep/lockstep/enforcement/workspace/config"
	"github.com/lockstep/lockstep/server/remote"
	"github.com/lockstep/lockstep/session"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows/engine"
)

// keeper is whoever keeps the sessions that a person's command is about: the home, or a team's server.
type keeper interface {
	Sessions(ctx context.Context, onlyOpen bool, limit int) ([]session.Summary, int, error)
	Latest(ctx context.Context) (string, error)
	SessionView(ctx context.Context, index string) (*session.AgentView, error)
	Trace(ctx context.Context, index string, withTokens bool) (*session.Trace, error)
	ResolveTokens(ctx context.Context, tokens []string) (*session.Trace, error)
	ExportRecord(ctx context.Context, index string) (*trace.Export, error)
	PublicKey(ctx context.Context) (trace.PublicKey, error)
	CancelSession(ctx context.Context, index, reason string) (*session.AgentView, error)
	Accept(ctx context.Context, index string) ([]string, error)
	ResolveIncident(ctx context.Context, index, elementID string, variables engine.Attrs) (*session.AgentView, error)
	Reactivate(ctx context.Context, index string, variables engine.Attrs) (*session.AgentView, error)
	CloseCase(ctx context.Context, index string) (*session.AgentView, error)
	Ask(ctx context.Context, index, checkpointID, option string) (session.Asking, error)
	Approve(ctx context.Context, asked approval.Statement, comment, signature string) (*session.AgentView, error)
	PrepareWaiver(ctx context.Context, index string, ids []string) (session.Waiving, error)
	Waive(ctx context.Context, statement approval.Statement, reason, signature string) (*session.AgentView, error)
	Diff(ctx context.Context, index, activityID string) ([]source.File, error)
}

type homeKeeper struct{ *session.Service }

func (h homeKeeper) ResolveTokens(_ context.Context, tokens []string) (*session.Trace, error) {
	return h.Service.ResolveTokens(tokens)
}

func (h homeKeeper) PublicKey(context.Context) (trace.PublicKey, error) {
	return h.Service.VerificationKey(), nil
}

// remoteChoice is the team's server that the command line names.
type remoteChoice struct{ url, tokenFile string }

func (a *app) addRemoteFlags(root *cobra.Command) {
	takers := []string{"serve", "init", "sessions", "status", "trace", "report", "export", "key", "cancel", "accept", "resolve", "reactivate", "close", "approve", "waive", "diff"}
	for _, cmd := range root.Commands() {
		if slices.Contains(takers, cmd.Name()) {
			cmd.Flags().StringVar(&a.remote.url, "remote", "", "use the team's server at this `URL` (default $LOCKSTEP_REMOTE)")
			cmd.Flags().StringVar(&a.remote.tokenFile, "token-file", "", "the `file` with the token for it (default: $LOCKSTEP_TOKEN, $LOCKSTEP_TOKEN_FILE, or the one that init kept)")
		}
	}
}

// remoteAddress is nil where the home or a host is meant. A session that is open on this machine
// needs no flag, so that the command which a refusal names works as it is written.
func (a *app) remoteAddress(cmd *cobra.Command, index string) (*remote.Address, error) {
	url := a.remote.url
	onHost := cmd.Flags().Changed("host")
	switch named := cmd.Flags().Changed("remote"); {
	case url != "" && onHost:
		return nil, usage.Error(cmd, "--remote and --host do not go together: the server has the host")
	case !named && !onHost && cmd.Flag("remote") != nil && !cmd.Flags().Changed("http"):
		url = os.Getenv("LOCKSTEP_REMOTE")
		if url == "" && index != "" {
			if known := remote.InUse(a.home, index); len(known) == 1 {
				url = known[0].URL
			}
		}
	}
	if url == "" && a.remote.tokenFile != "" {
		return nil, usage.Error(cmd, "--token-file goes with --remote")
	} else if url == "" {
		return nil, nil
	}
	address, err := remote.Locate(a.home, url, a.remote.tokenFile)
	if err == nil && address.InTheClear() {
		a.term.Notef("lockstep: the token crosses the network in the clear. Use https.")
	}
	return &address, err
}

func (a *app) withRemote(address remote.Address, options session.Options, run func(*remote.Client) error) error {
	options.Home = a.home
	options.Providers = a.program.Providers
	client, err := remote.New(address, options)
	if err != nil {
		return err
	}
	defer client.Close()
	return run(client)
}

// onKeeper runs a command on the team's server or the home. Its first argument, if it has any, is a session.
func (a *app) onKeeper(run func(*cobra.Command, keeper, []string) error) runner {
	return func(cmd *cobra.Command, args []string) error {
		address, err := a.remoteAddress(cmd, append(slices.Clone(args), "")[0])
		if err != nil {
			return err
		} else if address != nil {
			return a.withRemote(*address, session.Options{}, func(client *remote.Client) error { return run(cmd, client, args) })
		}
		return a.withService(cmd.Context(), session.Options{}, func(service *session.Service) error { return run(cmd, homeKeeper{service}, args) })
	}
}

func (a *app) serveRemote(ctx context.Context, cmd *cobra.Command, address remote.Address, options session.Options) error {
	for _, flag := range []string{"http", "workflows", "strict", "min-delay"} {
		if cmd.Flags().Changed(flag) {
			return usage.Error(cmd, fmt.Sprintf("--%s is for the team's server to set, and does not go with --remote", flag))
		}
	}
	if err := address.Remember(); err != nil {
		a.term.Notef("lockstep: the home cannot be written to, so hooks will be silent: %v", err)
	}
	if a.term.IsInteractive() {
		a.term.Notef("lockstep: waiting for an MCP client on standard input. `lockstep init --remote URL` sets one up.")
	}
	return a.withRemote(address, options, func(client *remote.Client) error {
		return client.ServeStdio(ctx, version(), a.term.Stdin, a.term.Stdout, a.term.Stderr)
	})
}

// trust trusts a config in the home. A change goes on the records of the folder's open sessions, wherever they are kept.
func (a *app) trust(ctx context.Context, service *session.Service, folder string, cfg *config.Config) error {
	_, distrust := workspace.Load(service.Home(), folder)
	if err := service.TrustConfig(ctx, folder, cfg); err != nil || distrust == nil {
		return err
	}
	for _, address := range remote.InUse(a.home, "") {
		if err := a.withRemote(address, session.Options{}, func(client *remote.Client) error { return client.NoteTrust(ctx, folder) }); err != nil {
			a.term.Notef("lockstep: %s was not told, and will see the new config with the next activity: %s", address.URL, session.RefusalOf(err).Code)
		}
	}
	return nil
}

// greet makes sure, before init changes anything, that an agent could work with the server and its token.
func (a *app) greet(ctx context.Context, address remote.Address) (line string, err error) {
	err = a.withRemote(address, session.Options{}, func(client *remote.Client) error {
		caller, err := client.Caller(ctx)
		line = fmt.Sprintf("  sessions are kept at %s, as %s (%s); the token stays outside the project", address.URL, caller.Label(), caller.Role)
		if err == nil && caller.Role != session.Agent {
			return errors.New("nothing was changed: the agent would hold an " + string(caller.Role) + "'s token; use one from `lockstep token create --role agent`")
		}
		return err
	})
	return line, err
}
