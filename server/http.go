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
	"github.com/lockstep/lockstep/server/frame"
	"github.com/lockstep/lockstep/server/guard"
)

const (
	// mostRead is how much of an oversized body is read, in order to refuse the call under its own id.
	mostRead        = 128 << 20
	idleMCP         = 12 * time.Hour
	headerPatience  = 10 * time.Second
	shutdownGrace   = 10 * time.Second
	replyGrace      = 2 * time.Second
	mostHeaderBytes = 64 << 10
)

// DefaultRateLimit is the [HTTPOptions.RateLimit] of the command line.
const DefaultRateLimit = 200

// HTTPOptions configure [Server.ServeOn].
type HTTPOptions struct {
	// NoAuth opens /mcp without a token. It works on loopback alone.
	NoAuth bool
	// NoRemote turns away `lockstep serve --remote`, so that all evidence is what this server saw itself.
	NoRemote bool
	// Hosts are names that the server answers to, beside loopback's: a proxy's, say.
	// On any other address it answers to every name unless some are given.
	Hosts []string
	// CertFile and KeyFile, in PEM, turn TLS on.
	CertFile, KeyFile string
	// RateLimit is how many requests a second one caller may send to the gateway and the console; 0 for any number.
	RateLimit float64
}

// Listen opens an address. One with no host, such as ":8080" or "8080", is on loopback.
func Listen(address string, options HTTPOptions) (net.Listener, error) {
	if !strings.Contains(address, ":") {
		address = ":" + address
	}
	if strings.HasPrefix(address, ":") {
		address = "127.0.0.1" + address
	}
	if options.NoAuth && !guard.IsLoopback(address) {
		return nil, openToAll(address)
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

func openToAll(address string) error {
	return fmt.Errorf("--no-auth works only on loopback, and %s is not; leave it out, and run `lockstep token create --role agent`", address)
}

// ServeOn serves MCP, the gateway and the console until the context ends. It then finishes the calls that have begun, and closes the listener.
func (s *Server) ServeOn(ctx context.Context, listener net.Listener, options HTTPOptions) error {
	defer listener.Close()
	loopback := guard.IsLoopback(listener.Addr().String())
	if options.NoAuth && !loopback {
		return openToAll(listener.Addr().String())
	}
	secure, err := options.tlsConfig()
	if err != nil {
		return err
	}
	open := new(connections)
	streamable := mcpserver.NewStreamableHTTPServer(s.mcp, mcpserver.WithSessionIdManagerResolver(open), mcpserver.WithSessionIdleTTL(idleMCP),
		mcpserver.WithMaxRequestBodyBytes(mostRead), mcpserver.WithDisableLocalhostProtection(true), // guard.SameSite does that for every route
		mcpserver.WithStreamableHTTPLogger(slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))))
	mux := http.NewServeMux()
	for pattern, handler := range s.routes(lingering(ctx, open.checked(bounded(streamable))), options) {
		mux.Handle(pattern, handler)
	}
	preparing, stopPreparing := context.WithCancel(ctx)
	var prepared sync.WaitGroup
	prepared.Go(func() { console.Prepare(preparing, s.service) })
	defer prepared.Wait()
	defer stopPreparing()

	// Streams and waits end with ctx; a call that is being committed does not heed it.
	web := &http.Server{Handler: guard.SameSite(mux, loopback, options.Hosts), ReadHeaderTimeout: headerPatience, IdleTimeout: 5 * time.Minute,
		BaseContext: func(net.Listener) context.Context { return ctx }, MaxHeaderBytes: mostHeaderBytes, TLSConfig: secure}
	failed := make(chan error, 1)
	go func() {
		if secure != nil {
			failed <- web.ServeTLS(listener, "", "")
		} else {
			failed <- web.Serve(listener)
		}
	}()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
	defer cancel()
	_ = streamable.Shutdown(grace)
	if web.Shutdown(grace) != nil {
		return web.Close()
	}
	return nil
}

// lingering gives a call a moment to reply after the server is told to stop. Once a
// call's context has ended, the library drops its reply, and sends an empty success.
func lingering(serving context.Context, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost {
			next.ServeHTTP(w, r)
			return
		}
		ctx, cancel := context.WithCancel(context.WithoutCancel(r.Context()))
		defer cancel()
		defer context.AfterFunc(r.Context(), func() {
			if serving.Err() == nil { // the client has left
				cancel()
			} else {
				time.AfterFunc(replyGrace, cancel)
			}
		})()
		next.ServeHTTP(w, r.WithContext(ctx))
		if ctx.Err() != nil && w.Header().Get("Content-Type") == "" {
			guard.Refuse(w, enforcement.Unavailable.Refuse("The server is stopping. Retry the same call in a moment; a handle is never spent twice."))
		}
	})
}

// bounded holds a body to the size of a call.
func bounded(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			message, err := frame.Message(http.MaxBytesReader(w, r.Body, mostRead))
			if _, tooLong := errors.AsType[*http.MaxBytesError](err); tooLong || errors.Is(err, frame.ErrTooLarge) {
				guard.Refuse(w, enforcement.LimitExceeded.Refuse("A call has at most %d MiB. Send less.", frame.MaxCallBytes>>20))
				return
			} else if err != nil {
				guard.Refuse(w, enforcement.InvalidArgument.Refuse("The request was cut short. Send it again."))
				return
			}
			r.Body = io.NopCloser(bytes.NewReader(message))
			r.ContentLength = int64(len(message))
		}
		next.ServeHTTP(w, r)
	})
}
