package cli

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/cmd/internal/usage"
	"github.com/lockstep/lockstep/server"
	"github.com/lockstep/lockstep/session"
	"github.com/lockstep/lockstep/session/auth"
)

// uiAddress is tried first. A stable address lets bookmarks survive a restart, and so does the modeller's unsaved
// work, which a browser stores by origin.
const uiAddress = "127.0.0.1:8701"

func (a *app) uiCommand() *cobra.Command {
	options := session.Options{MinDelay: session.DefaultMinDelay}
	var address, serverURL string
	var noOpen, plainHTTP bool
	cmd := &cobra.Command{Use: "ui", Short: "Open the console in a browser", Args: usage.Args(0, 0),
		Long: "Serve the console for this home, and print a link that signs you in to it once, as an admin.\nAt a terminal, open that link in a browser.",
		RunE: func(cmd *cobra.Command, _ []string) error {
			origin, err := url.Parse(serverURL)
			if serverURL != "" && (err != nil || origin.Host == "" || origin.Scheme != "http" && origin.Scheme != "https" || address != "") {
				return usage.Error(cmd, "--server takes a URL such as http://127.0.0.1:8700, and does not go with --http")
			}
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
			defer stop()
			a.host.writes = true
			return a.withService(ctx, options, func(service *session.Service) error {
				if serverURL != "" {
					return a.printSignInLink(ctx, service, origin.Scheme+"://"+origin.Host, noOpen)
				}
				listener, err := listenForUI(address)
				if err != nil {
					return err
				}
				defer listener.Close()
				if err := a.printSignInLink(ctx, service, "http://"+listener.Addr().String(), noOpen); err != nil {
					return err
				}
				a.term.Notef("lockstep: the link works once, within %.0f minutes. Ctrl+C stops the console.", auth.LinkLifetime.Minutes())
				service.Work() // A session must continue after an answer even if no other server is running.
				return server.New(service, version()).ServeOn(ctx, listener, server.HTTPOptions{RateLimit: server.DefaultRateLimit, PlainHTTP: plainHTTP})
			})
		}}
	flags := cmd.Flags()
	flags.StringVar(&address, "http", "", "serve at this `address` (default "+uiAddress+", or else a free port)")
	flags.StringVar(&serverURL, "server", "", "serve nothing, and make a link for the server at this `URL`, which must use this home")
	flags.BoolVar(&plainHTTP, "plain-http", false, "serve other machines without TLS, as on a VPN")
	flags.BoolVar(&noOpen, "no-open", false, "only print the link")
	flags.StringArrayVar(&options.Workflows, "workflows", nil, "a `folder` of workflows to search first (repeatable)")
	flags.StringVar(&options.Workspace, "workspace", "", "the project's `folder` (default: the working directory)")
	return cmd
}

// listenForUI listens at address or, if that is empty, at uiAddress or else on a free port.
func listenForUI(address string) (net.Listener, error) {
	if address != "" {
		return server.Listen(address, server.HTTPOptions{})
	}
	if listener, err := server.Listen(uiAddress, server.HTTPOptions{}); err == nil {
		return listener, nil
	}
	return server.Listen(":0", server.HTTPOptions{})
}

func (a *app) printSignInLink(ctx context.Context, service *session.Service, origin string, noOpen bool) error {
	code, err := service.Auth().CreateLink(ctx)
	if err != nil {
		return fmt.Errorf("cannot save a sign-in link: %w", err)
	}
	link := origin + "/signin?code=" + code
	if a.term.IsInteractive() && !noOpen {
		openBrowser(link)
	}
	return a.term.Print(map[string]string{"url": link}, link)
}

// openBrowser tries to open a link in the user's browser. It ignores failures, since the link is printed anyway.
func openBrowser(link string) {
	cmd := exec.Command("xdg-open", link)
	switch runtime.GOOS {
	case "darwin":
		cmd = exec.Command("open", link)
	case "windows":
		cmd = exec.Command("rundll32", "url.dll,FileProtocolHandler", link)
	}
	if cmd.Start() == nil {
		go func() { _ = cmd.Wait() }()
	}
}
