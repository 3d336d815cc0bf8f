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

// Handle has the leader answer a method through here.
func (m Method[In, Out]) Handle(here func(In) (Out, error)) Handler {
	return Handler{m.Name, func(ctx context.Context, term *Term, body []byte) (any, error) {
		var in In
		if err := json.Unmarshal(body, &in); err != nil {
			return nil, err
		}
		return m.lead(ctx, term, in, here)
	}}
}

func (n *Node) serve(handlers []Handler) {
	routes := http.NewServeMux()
	routes.HandleFunc("POST /"+statusCall, func(w http.ResponseWriter, _ *http.Request) { respond(w, n.status(), nil) })
	for _, handler := range handlers {
		routes.HandleFunc("POST /"+handler.name, func(w http.ResponseWriter, r *http.Request) {
			body, err := io.ReadAll(r.Body)
			term := n.view.Load().term
			cluster := r.Header.Get(clusterHeader)
			var out any
			if err == nil && (term == nil || cluster != "" && cluster != n.cluster()) {
				err = errNotLeader
			} else if err == nil {
				out, err = handler.answer(r.Context(), term, body)
			}
			respond(w, out, err)
		})
	}
	server := &http.Server{Handler: routes, ReadHeaderTimeout: answerPatience, IdleTimeout: 2 * time.Minute,
		ErrorLog: slog.NewLogLogger(n.config.Log.Handler(), slog.LevelError)}
	go func() { _ = server.Serve(n.port.For(peer.Calls)) }() // until it is closed
	n.undo = append(n.undo, func() error {
		ctx, cancel := context.WithTimeout(context.Background(), shortPatience)
		defer cancel()
		_ = server.Shutdown(ctx) // the answers that are on their way get there
		return server.Close()
	})
}

func respond(w http.ResponseWriter, out any, err error) {
	if err != nil {
		out = onWire(err)
		w.WriteHeader(http.StatusConflict)
	}
	_ = json.NewEncoder(w).Encode(out) // the caller sees a broken answer as none
}

// wireError is an error on its way to another node, with what it is known by there.
type wireError struct{ Kind, Message string }

var namedErrors = map[string]error{"not found": host.ErrNotFound, "exists": host.ErrExists, "conflict": host.ErrConflict,
	"moved": host.ErrMoved, "not leader": errNotLeader, "removed": errRemoved}

func onWire(err error) wireError {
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
