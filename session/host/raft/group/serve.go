package group

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"time"

	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/session/host/raft/peer"
)

// Handler answers the calls of one method that other nodes forward.
type Handler struct {
	name   string
	answer func(ctx context.Context, term *Term, body []byte) (any, error)
}

// Handle returns a handler that runs the method on the leader by calling local.
func (m Method[In, Out]) Handle(local func(In) (Out, error)) Handler {
	return Handler{m.Name, func(ctx context.Context, term *Term, body []byte) (any, error) {
		var in In
		if err := json.Unmarshal(body, &in); err != nil {
			return nil, err
		}
		return m.lead(ctx, term, in, local)
	}}
}

// serve starts the HTTP server for status requests and forwarded calls.
func (n *Node) serve(handlers []Handler) {
	routes := http.NewServeMux()
	routes.HandleFunc("POST /"+statusCall, func(w http.ResponseWriter, _ *http.Request) { respond(w, n.status(), nil) })
	for _, handler := range handlers {
		routes.HandleFunc("POST /"+handler.name, func(w http.ResponseWriter, r *http.Request) {
			out, err := n.handle(handler, r)
			respond(w, out, err)
		})
	}
	server := &http.Server{Handler: routes, ReadHeaderTimeout: responseTimeout, IdleTimeout: 2 * time.Minute,
		ErrorLog: slog.NewLogLogger(n.config.Log.Handler(), slog.LevelError)}
	go func() { _ = server.Serve(n.port.For(peer.Calls)) }() // Serve returns when the server is closed.
	n.cleanups = append(n.cleanups, func() error {
		ctx, cancel := context.WithTimeout(context.Background(), shortTimeout)
		defer cancel()
		_ = server.Shutdown(ctx) // Let responses that are in progress finish.
		return server.Close()
	})
}

// handle answers a forwarded call, if this node leads the cluster that the call is for.
func (n *Node) handle(handler Handler, r *http.Request) (any, error) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return nil, err
	}
	term := n.view.Load().term
	cluster := r.Header.Get(clusterHeader)
	if term == nil || cluster != "" && cluster != n.cluster() {
		return nil, errNotLeader
	}
	return handler.answer(r.Context(), term, body)
}

func respond(w http.ResponseWriter, out any, err error) {
	if err != nil {
		out = toWireError(err)
		w.WriteHeader(http.StatusConflict)
	}
	_ = json.NewEncoder(w).Encode(out) // The caller treats a broken response as no response.
}

// wireError is an error as it is sent to another node. Kind lets that node restore the error's type.
type wireError struct{ Kind, Message string }

var namedErrors = map[string]error{"not found": host.ErrNotFound, "exists": host.ErrExists, "conflict": host.ErrConflict,
	"moved": host.ErrMoved, "not leader": errNotLeader, "removed": errRemoved}

func toWireError(err error) wireError {
	for kind, named := range namedErrors {
		if errors.Is(err, named) {
			return wireError{Kind: kind}
		}
	}
	if damage, ok := errors.AsType[host.Damage](err); ok {
		return wireError{"damage", string(damage)}
	}
	if cause, ok := errors.AsType[host.Unavailable](err); ok {
		return wireError{"unavailable", string(cause)}
	}
	return wireError{Message: err.Error()}
}

func (w wireError) err() error {
	switch {
	case namedErrors[w.Kind] != nil:
		return namedErrors[w.Kind]
	case w.Kind == "damage":
		return host.Damage(w.Message)
	case w.Kind == "unavailable":
		return host.Unavailable(w.Message)
	}
	return errors.New(w.Message)
}
