// Package gateway serves /api/v1: sessions and models for other programs, as JSON over HTTP.
//
// Start at gateway.routes. A new route also goes into openapi.yaml, which the tests compare with the routes and their
// replies. The package reads requests and writes replies. It must never decide what a caller may do: package session does
// that.
//
// This package is not part of the promised API.
package gateway

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/goccy/go-yaml"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/server/middleware"
	"github.com/lockstep/lockstep/session"
	"github.com/lockstep/lockstep/session/refusals"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows"
)

// Prefix starts each route's path.
const Prefix = "/api/v1"

// callTimeout limits a call, from the first byte of its body to the last of its reply.
const callTimeout = 2 * time.Minute

//go:embed openapi.yaml
var documentYAML []byte

var document = sync.OnceValues(func() ([]byte, error) { return yaml.YAMLToJSON(documentYAML) })

type gateway struct {
	service      *session.Service
	guard        *middleware.Guard
	streamCounts streamCounts
}

func (g *gateway) routes() map[string]http.Handler {
	return map[string]http.Handler{
		"GET /openapi.json": route(func(*call) (any, error) {
			text, err := document()
			return json.RawMessage(text), err
		}),
		"GET /caller":     route(func(c *call) (any, error) { return c.Caller(), nil }),
		"GET /connectors": route(g.listConnectors),

		"GET /workflows":                      route(listWorkflows),
		"GET /workflows/{id}":                 route(getWorkflow),
		"GET /models":                         route(listModels),
		"POST /models":                        route(publishModel),
		"GET /models/{id}":                    route(getModel),
		"GET /models/{id}/versions/{version}": route(getVersion),
		"POST /models/{id}/activate":          route(activate),
		"POST /models/{id}/deactivate":        route(deactivate),

		"GET /sessions":                                     route(listSessions),
		"POST /sessions":                                    route(startSession),
		"GET /sessions/{session}":                           route(getSession),
		"POST /sessions/{session}/cancel":                   route(cancelSession),
		"POST /sessions/{session}/resolve":                  route(resolveIncident),
		"POST /sessions/{session}/reactivate":               route(reactivateCase),
		"POST /sessions/{session}/close":                    route(closeCase),
		"POST /sessions/{session}/events":                   route(sendEvent),
		"GET /sessions/{session}/history":                   route(getHistory),
		"GET /sessions/{session}/stream":                    http.HandlerFunc(g.stream),
		"GET /sessions/{session}/export":                    route(getExport),
		"GET /sessions/{session}/replay":                    route(getReplay),
		"GET /checkpoints":                                  route(listCheckpoints),
		"POST /sessions/{session}/checkpoints/{checkpoint}": route(answerCheckpoint),
	}
}

// Routes lists each route as its method, a space, and its path after [Prefix].
func Routes() []string { return slices.Sorted(maps.Keys(new(gateway).routes())) }

// New returns the handler of every path under [Prefix].
func New(service *session.Service, guard *middleware.Guard) http.Handler {
	mux := http.NewServeMux()
	methods := map[string][]string{}
	for name, handler := range (&gateway{service: service, guard: guard}).routes() {
		method, path, _ := strings.Cut(name, " ")
		mux.Handle(method+" "+Prefix+path, handler)
		methods[path] = append(methods[path], method)
	}
	for path, pathMethods := range methods {
		allowed := strings.Join(slices.Sorted(slices.Values(pathMethods)), ", ")
		mux.HandleFunc(Prefix+path, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Allow", allowed)
			middleware.RefuseWithStatus(w, http.StatusMethodNotAllowed, enforcement.InvalidArgument.Refuse("This path takes only %s.", allowed))
		})
	}
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		middleware.Refuse(w, enforcement.NotFound.Refuse("There is no such route. %s/openapi.json lists them.", Prefix))
	})
	return guard.Require(mux)
}

// route is a handler that returns the body of its reply, which is written as JSON.
type route func(*call) (any, error)

func (handle route) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// A call that has begun is finished, even if its client disconnects or the server is told to stop.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), callTimeout)
	defer cancel()
	control := http.NewResponseController(w)
	deadline := time.Now().Add(callTimeout)
	_ = control.SetReadDeadline(deadline)
	_ = control.SetWriteDeadline(deadline)
	defer func() { _ = control.SetWriteDeadline(time.Time{}) }() // The connection may be reused for a stream.

	c := &call{Scoped: middleware.Scope(r), ctx: ctx, w: w, r: r, status: http.StatusOK}
	body, err := handle(c)
	if problems, hasProblems := errors.AsType[workflows.Problems](err); hasProblems {
		c.status = http.StatusUnprocessableEntity
		body = map[string]any{"problems": problems,
			"error": enforcement.InvalidArgument.Refuse("The model cannot run, and nothing changed. %v", problems)}
	} else if err != nil {
		middleware.Refuse(w, refusals.From(err))
		return
	}
	if export, isExport := body.(*trace.ExportStream); isExport {
		middleware.WriteExport(w, export)
		return
	}
	text, err := json.Marshal(body)
	if err != nil {
		middleware.Refuse(w, enforcement.Unavailable.Refuse("Lockstep could not write its reply (%v). Please report this.", err))
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(c.status)
	_, _ = w.Write(append(text, '\n'))
}
