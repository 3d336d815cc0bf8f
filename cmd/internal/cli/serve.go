package cli

import (
	"context"
	"errors"
	"net"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/cmd/internal/usage"
	"github.com/lockstep/lockstep/server"
	"github.com/lockstep/lockstep/session"
	"github.com/lockstep/lockstep/session/host"
)

func (a *app) serveCommand() *cobra.Command {
	var options session.Options
	var httpOptions server.HTTPOptions
	var address string
	var addsProjectFlags bool
	cmd := &cobra.Command{Use: "serve", Short: "Run the MCP server, on stdio or over HTTP", Args: usage.Args(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := a.applyProjectRecord(cmd, addsProjectFlags); err != nil {
				return err
			}
			switch {
			case options.MinDelay < 0:
				return usage.Error(cmd, "--min-delay cannot be negative")
			case address == "" && (httpOptions.NoAuth || httpOptions.NoRemote || len(httpOptions.Hosts) > 0 || httpOptions.CertFile+httpOptions.KeyFile != "" || cmd.Flags().Changed("rate-limit")):
				return usage.Error(cmd, "--no-auth, --no-remote, --allow-host, --tls-cert, --tls-key and --rate-limit go with --http")
			case !(httpOptions.RateLimit >= 0): // This form also rejects NaN.
				return usage.Error(cmd, "--rate-limit cannot be negative")
			}
			if options.MinDelay == 0 {
				options.MinDelay = session.NoMinDelay
			}
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
			defer stop()
			// The live heap is only a few megabytes, so by default the collector would run about every thirty calls.
			if os.Getenv("GOGC") == "" {
				debug.SetGCPercent(400)
			}
			// If the client disappears, SIGPIPE must not kill this process before it has stopped the running checks.
			signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
			options.ServesParent = address == ""
			team, err := a.remoteAddress(cmd, "")
			if err != nil {
				return err
			}
			if team != nil {
				return a.serveRemote(ctx, cmd, *team, options)
			}
			a.host.serving = true
			a.exportsSpans = true
			return a.withService(ctx, options, func(service *session.Service) (err error) {
				ctx, cancel := service.UntilHalted(ctx)
				defer cancel()
				defer func() {
					if halted, ok := errors.AsType[host.Halted](context.Cause(ctx)); ok {
						err = halted
					}
				}()
				service.Work()
				s := server.New(service, version())
				if address == "" {
					if a.term.IsInteractive() {
						a.term.Notef("lockstep: waiting for an MCP client on standard input. `lockstep init` sets one up.")
					}
					return s.ServeStdio(ctx, a.term.Stdin, a.term.Stdout, a.term.Stderr)
				}
				httpOptions.PlainHTTP = a.remote.plainHTTP
				listener, err := server.Listen(address, httpOptions)
				if err != nil {
					return err
				}
				a.announceAddress(listener.Addr(), httpOptions)
				return s.ServeOn(ctx, listener, httpOptions)
			})
		}}
	flags := cmd.Flags()
	flags.StringVar(&address, "http", "", "serve MCP, the gateway and the console at this `address`; a port alone is on loopback")
	flags.BoolVar(&httpOptions.NoAuth, "no-auth", false, "open /mcp without a token, on loopback only")
	flags.BoolVar(&httpOptions.NoRemote, "no-remote", false, "accept no evidence from other machines: refuse serve --remote")
	flags.StringArrayVar(&httpOptions.Hosts, "allow-host", nil, "a host `name` to answer to, such as a proxy's (repeatable)")
	flags.StringVar(&httpOptions.CertFile, "tls-cert", "", "serve HTTPS with the certificate chain in this PEM `file`")
	flags.StringVar(&httpOptions.KeyFile, "tls-key", "", "the PEM `file` of the certificate's key")
	flags.Float64Var(&httpOptions.RateLimit, "rate-limit", server.DefaultRateLimit, "the `requests` a second that one caller may send to the gateway and the console; 0 for no limit")
	flags.StringArrayVar(&options.Workflows, "workflows", nil, "a `folder` of workflows to search first (repeatable)")
	flags.StringVar(&options.Workspace, "workspace", "", "the project's `folder` (default: the client's first root, or the working directory)")
	flags.BoolVar(&addsProjectFlags, "project-flags", false, "add the flags that init found in the project's settings for Gemini CLI")
	flags.BoolVar(&options.Strict, "strict", false, "refuse calls that would get a warning")
	flags.DurationVar(&options.MinDelay, "min-delay", session.DefaultMinDelay, "the minimum time before an agent may relay a checkpoint's answer")
	flags.DurationVar(&options.MaxWait, "max-wait", session.DefaultMaxWait, "how long a call waits for a check or an event")
	return cmd
}

func (a *app) announceAddress(address net.Addr, options server.HTTPOptions) {
	secure := options.CertFile != ""
	origin := "http://" + address.String()
	if secure {
		origin = "https://" + address.String()
	}
	a.term.Notef("lockstep: serving MCP at %s/mcp", origin)
	a.term.Notef("lockstep: the gateway is at /api/v1, and the console at /. `lockstep ui --server URL` signs you in.")
	if tcp, ok := address.(*net.TCPAddr); ok && !secure && !tcp.IP.IsLoopback() && !options.PlainHTTP {
		a.term.Notef("lockstep: without TLS, other machines must come through a proxy. Pass --tls-cert and --tls-key or, on a VPN, --plain-http.")
	}
}
