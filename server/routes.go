package server

import (
	"errors"
	"io"
	"net/http"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/server/console"
	"github.com/lockstep/lockstep/server/gateway"
	"github.com/lockstep/lockstep/server/guard"
	"github.com/lockstep/lockstep/server/modeller"
	"github.com/lockstep/lockstep/server/relay"
	"github.com/lockstep/lockstep/server/tools"
)

// routes gives the handler of each pattern. calls is that of MCP.
func (s *Server) routes(calls http.Handler, options HTTPOptions) map[string]http.Handler {
	door := guard.New(s.service, options.RateLimit)
	stranger := door.Limit(http.HandlerFunc(guard.Unknown))
	if options.NoAuth {
		stranger = calls
	}
	pages := http.NewServeMux()
	modeller.Serve(pages)
	return map[string]http.Handler{
		"GET /healthz": http.HandlerFunc(healthy),
		"GET /readyz":  http.HandlerFunc(s.ready),
		"GET /metrics": door.Require(s.metrics()),
		// MCP clients do not retry a call that is turned away, so a known caller's rate is not limited here.
		"/mcp":               door.Admit(asCaller(calls), stranger),
		gateway.Prefix + "/": s.traced(gateway.Routes(), gateway.Prefix, gateway.New(s.service, door)),
		relay.Prefix + "/":   s.traced(relay.Routes(), relay.Prefix, relay.New(s.service, door, !options.NoRemote)),
		"/.well-known/":      http.NotFoundHandler(), // where a client looks for OAuth, after a 401
		"/":                  console.New(s.service, door, pages),
	}
}

func healthy(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") }

func (s *Server) ready(w http.ResponseWriter, r *http.Request) {
	if refusal, ok := errors.AsType[*enforcement.Refusal](s.service.Ready(r.Context())); ok {
		guard.Refuse(w, refusal)
		return
	}
	healthy(w, r)
}

// asCaller tells the tools who calls.
func asCaller(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		next.ServeHTTP(w, r.WithContext(tools.WithCaller(r.Context(), guard.Scope(r).Caller())))
	})
}
