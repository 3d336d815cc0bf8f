package server

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	mcpserver "github.com/mark3labs/mcp-go/server"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/server/console"
	"github.com/lockstep/lockstep/server/middleware"
	"github.com/lockstep/lockstep/server/rpclimit"
)

const (
	// maxReadBytes is how much of an oversized body is read, so that the call can be refused under its own id.
	maxReadBytes      = 128 << 20
	readHeaderTimeout = 10 * time.Second
	shutdownGrace     = 10 * time.Second
	replyGrace        = 2 * time.Second
	maxHeaderBytes    = 64 << 10
)

// DefaultRateLimit is the command line's default for [HTTPOptions.RateLimit].
const DefaultRateLimit = 200

// HTTPOptions configure [Server.ServeOn].
type HTTPOptions struct {
	// NoAuth serves /mcp without a token. It works only on loopback.
	NoAuth bool
	// NoRemote refuses `lockstep serve --remote`, so that all evidence is what this server saw itself.
	NoRemote bool
	// Hosts are the names that the server answers to in addition to loopback's, such as a proxy's. On an address other than
	// loopback, the server answers to every name if Hosts is empty.
	Hosts []string
	// CertFile and KeyFile, in PEM, turn TLS on.
	CertFile, KeyFile string
	// PlainHTTP serves other machines without TLS, as is right on a VPN or behind a proxy. So does listing Hosts.
	PlainHTTP bool
	// RateLimit is how many requests a second one caller may send to the gateway and the console; 0 means no limit.
	RateLimit float64
}

// Listen opens an address. An address with no host, such as ":8080" or "8080", is on loopback.
func Listen(address string, options HTTPOptions) (net.Listener, error) {
	if !strings.Contains(address, ":") {
		address = ":" + address
	}
	if strings.HasPrefix(address, ":") {
		address = "127.0.0.1" + address
	}
	if options.NoAuth && !middleware.IsLoopback(address) {
		return nil, noAuthError(address)
	}
	if _, err := options.tlsConfig(); err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w; pass --http another address", err)
	}
	return listener, nil
}

func noAuthError(address string) error {
	return fmt.Errorf("--no-auth works only on loopback, and %s is not; leave it out, and run `lockstep token create --role agent`", address)
}

// ServeOn serves MCP, the gateway and the console until the context ends. It then finishes the calls that have begun, and closes the listener.
func (s *Server) ServeOn(ctx context.Context, listener net.Listener, options HTTPOptions) error {
	defer listener.Close()
	loopback := middleware.IsLoopback(listener.Addr().String())
	if options.NoAuth && !loopback {
		return noAuthError(listener.Addr().String())
	}
	tlsConfig, err := options.tlsConfig()
	if err != nil {
		return err
	}
	mcpConnections := newConnections()
	streamable := mcpserver.NewStreamableHTTPServer(s.mcp, mcpserver.WithSessionIdManagerResolver(mcpConnections),
		mcpserver.WithMaxRequestBodyBytes(maxReadBytes), mcpserver.WithDisableLocalhostProtection(true), // middleware.SameSite protects every route
		mcpserver.WithStreamableHTTPLogger(slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))))
	mcpConnections.transport = streamable
	mux := http.NewServeMux()
	mcpHandler := withReplyGrace(ctx, limitBody(mcpConnections.serve))
	for pattern, handler := range s.routes(mcpHandler, options) {
		mux.Handle(pattern, handler)
	}
	prepareCtx, stopPreparing := context.WithCancel(ctx)
	var prepared sync.WaitGroup
	prepared.Go(func() { console.Prepare(prepareCtx, s.service) })
	defer prepared.Wait()
	defer stopPreparing()

	handler := middleware.SameSite(mux, loopback, options.Hosts)
	if !options.PlainHTTP && len(options.Hosts) == 0 {
		handler = middleware.RefusePlainHTTP(handler)
	}
	// Streams and waits end with ctx. A call that is being committed ignores it.
	httpServer := &http.Server{Handler: handler, ReadHeaderTimeout: readHeaderTimeout, IdleTimeout: 5 * time.Minute,
		BaseContext: func(net.Listener) context.Context { return ctx }, MaxHeaderBytes: maxHeaderBytes, TLSConfig: tlsConfig}
	failed := make(chan error, 1)
	go func() {
		if tlsConfig != nil {
			failed <- httpServer.ServeTLS(listener, "", "")
		} else {
			failed <- httpServer.Serve(listener)
		}
	}()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	shutdownCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
	defer cancel()
	_ = streamable.Shutdown(shutdownCtx)
	if err := httpServer.Shutdown(shutdownCtx); err != nil {
		return httpServer.Close()
	}
	return nil
}

// withReplyGrace gives a call a moment to reply after the server is told to stop. Without it, mcp-go would drop the reply of
// a call whose context has ended, and send an empty success.
func withReplyGrace(serverCtx context.Context, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost {
			next.ServeHTTP(w, r)
			return
		}
		ctx, cancel := context.WithCancel(context.WithoutCancel(r.Context()))
		defer cancel()
		stop := context.AfterFunc(r.Context(), func() {
			if serverCtx.Err() == nil { // The client has disconnected.
				cancel()
			} else {
				time.AfterFunc(replyGrace, cancel)
			}
		})
		defer stop()
		next.ServeHTTP(w, r.WithContext(ctx))
		if ctx.Err() != nil && w.Header().Get("Content-Type") == "" {
			middleware.Refuse(w, enforcement.Unavailable.Refuse("The server is stopping. Retry the same call in a moment; a repeated call takes effect only once."))
		}
	})
}

// limitBody refuses a POST whose body is too large, and trims oversized arguments from any other. It passes on
// the body of a POST as message too.
func limitBody(next func(w http.ResponseWriter, r *http.Request, message []byte)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost {
			next(w, r, nil)
			return
		}
		message, err := rpclimit.Message(http.MaxBytesReader(w, r.Body, maxReadBytes))
		if _, tooLong := errors.AsType[*http.MaxBytesError](err); tooLong || errors.Is(err, rpclimit.ErrTooLarge) {
			middleware.Refuse(w, enforcement.LimitExceeded.Refuse("A call has at most %d MiB. Send less.", rpclimit.MaxCallBytes>>20))
			return
		}
		if err != nil {
			middleware.Refuse(w, enforcement.InvalidArgument.Refuse("The request was cut short. Send it again."))
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(message))
		r.ContentLength = int64(len(message))
		next(w, r, message)
	})
}
