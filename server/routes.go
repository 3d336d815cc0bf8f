package server

import (
	"errors"
	"io"
	"net/http"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/server/console"
	"github.com/lockstep/lockstep/server/gateway"
	"github.com/lockstep/lockstep/server/middleware"
	"github.com/lockstep/lockstep/server/modeller"
	"github.com/lockstep/lockstep/server/remoteapi"
	"github.com/lockstep/lockstep/server/tools"
)

// routes returns the handler of each top-level pattern.
func (s *Server) routes(mcpHandler http.Handler, options HTTPOptions) map[string]http.Handler {
	guard := middleware.New(s.service, options.RateLimit)
	unauthenticated := guard.Limit(http.HandlerFunc(middleware.RefuseUnauthenticated))
	if options.NoAuth {
		unauthenticated = mcpHandler
	}
	pages := http.NewServeMux()
	modeller.Serve(pages)
	return map[string]http.Handler{
		"GET /healthz": http.HandlerFunc(serveHealth),
		"GET /readyz":  http.HandlerFunc(s.serveReadiness),
		"GET /metrics": guard.Require(s.metrics()),
		// MCP clients do not retry a call that is rate-limited, so known callers have no limit here.
		"/mcp":                 guard.Authenticate(withCaller(mcpHandler), unauthenticated),
		gateway.Prefix + "/":   s.traced(gateway.Routes(), gateway.Prefix, gateway.New(s.service, guard)),
		remoteapi.Prefix + "/": s.traced(remoteapi.Routes(), remoteapi.Prefix, remoteapi.New(s.service, guard, !options.NoRemote)),
		"/.well-known/":        http.NotFoundHandler(), // where a client looks for OAuth, after a 401
		"/":                    console.New(s.service, guard, pages),
	}
}

func serveHealth(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") }

func (s *Server) serveReadiness(w http.ResponseWriter, r *http.Request) {
	if refusal, ok := errors.AsType[*enforcement.Refusal](s.service.Ready(r.Context())); ok {
		middleware.Refuse(w, refusal)
		return
	}
	serveHealth(w, r)
}

// withCaller passes the authenticated caller on to the tools.
func withCaller(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		next.ServeHTTP(w, r.WithContext(tools.WithCaller(r.Context(), middleware.Scope(r).Caller())))
	})
}
