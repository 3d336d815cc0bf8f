package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/cmd/internal/usage"
	"github.com/lockstep/lockstep/server/remote"
	"github.com/lockstep/lockstep/session"
	"github.com/lockstep/lockstep/session/auth"
)

// remoteFlags holds the flags that name a team's server.
type remoteFlags struct {
	url, tokenFile string
	plainHTTP      bool // With --http, it applies to the server.
}

func (a *app) addRemoteFlags(root *cobra.Command) {
	commands := []string{"serve", "init", "sessions", "status", "trace", "report", "export", "key", "cancel", "accept", "resolve", "reactivate", "close", "approve", "waive", "diff"}
	for _, cmd := range root.Commands() {
		if slices.Contains(commands, cmd.Name()) {
			cmd.Flags().StringVar(&a.remote.url, "remote", "", "use the team's server at this `URL` (default $LOCKSTEP_REMOTE)")
			cmd.Flags().StringVar(&a.remote.tokenFile, "token-file", "", "the `file` with the token for it (default: $LOCKSTEP_TOKEN, $LOCKSTEP_TOKEN_FILE, or the one that init kept)")
			cmd.Flags().BoolVar(&a.remote.plainHTTP, "plain-http", false, "let tokens cross the network without TLS, as on a VPN or behind a proxy")
		}
	}
}

// remoteAddress returns the team's server that a command should use, or nil for the home or a host. If the session
// with that index is open on this machine, its server is found without a flag, so that a command quoted in a
// refusal works as written.
func (a *app) remoteAddress(cmd *cobra.Command, index string) (*remote.Address, error) {
	url := a.remote.url
	hasHostFlag := cmd.Flags().Changed("host")
	hasRemoteFlag := cmd.Flags().Changed("remote")
	switch {
	case url != "" && hasHostFlag:
		return nil, usage.Error(cmd, "--remote and --host do not go together: the server has the host")
	case !hasRemoteFlag && !hasHostFlag && cmd.Flag("remote") != nil && !cmd.Flags().Changed("http"):
		url = os.Getenv("LOCKSTEP_REMOTE")
		if url == "" && index != "" {
			if servers := remote.InUse(a.home, index); len(servers) == 1 {
				url = servers[0].URL
			}
		}
	}
	if url == "" && a.remote.tokenFile != "" {
		return nil, usage.Error(cmd, "--token-file goes with --remote")
	}
	if url == "" {
		return nil, nil
	}
	address, err := remote.Locate(a.home, url, a.remote.tokenFile)
	address.PlainHTTP = a.remote.plainHTTP
	return &address, err
}

// withRemote connects to a team's server, calls run, and closes the connection.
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

// serveRemote serves MCP on standard input and output, and forwards the calls to a team's server.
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

// checkAgentToken verifies, before init changes anything, that the server answers and that the token is an
// agent's. It returns a line for init's summary.
func (a *app) checkAgentToken(ctx context.Context, address remote.Address) (line string, err error) {
	err = a.withRemote(address, session.Options{}, func(client *remote.Client) error {
		caller, err := client.Caller(ctx)
		line = fmt.Sprintf("  sessions are kept at %s, as %s (%s); the token stays outside the project", address.URL, caller.Label(), caller.Role)
		if err == nil && caller.Role != auth.Agent {
			return errors.New("nothing was changed: the agent would hold an " + string(caller.Role) + "'s token; use one from `lockstep token create --role agent`")
		}
		return err
	})
	return line, err
}
