package main

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

// team is a server with a home of its own, behind a proxy that a test can break.
type team struct {
	*world
	url, agentToken string
	// down turns every request away. swallow loses the reply to the next call that the server answers with a move.
	down, swallow atomic.Bool
}

// onTeams holds the names of the tests whose every world keeps its sessions on a team's server.
var onTeams sync.Map

func (w *world) joinTeamIfAsked() {
	top, _, _ := strings.Cut(w.t.Name(), "/")
	if _, asked := onTeams.Load(top); asked {
		w.joinTeam()
	}
}

// joinTeam starts a server on the world's workflows, and has the world's commands use it.
func (w *world) joinTeam(flags ...string) *team {
	w.t.Helper()
	server := &world{t: w.t, home: w.t.TempDir(), dir: w.t.TempDir(), models: w.models, env: slices.Clone(w.env)}
	tm := &team{world: server, agentToken: strings.TrimSpace(server.run("token", "create", "--role", "agent", "--name", "laptop"))}
	proxy := httputil.NewSingleHostReverseProxy(must(url.Parse(strings.TrimSuffix(server.listen(flags...), "/mcp"))))
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if tm.down.Load() {
			panic(http.ErrAbortHandler)
		}
		reply := httptest.NewRecorder()
		proxy.ServeHTTP(reply, r)
		if strings.Contains(reply.Body.String(), `"token":`) && tm.swallow.CompareAndSwap(true, false) {
			panic(http.ErrAbortHandler)
		}
		for name, values := range reply.Header() {
			w.Header()[name] = values
		}
		w.WriteHeader(reply.Code)
		_, _ = w.Write(reply.Body.Bytes())
	}))
	w.t.Cleanup(front.Close)
	w.team = tm
	tm.url = front.URL
	w.env = append(w.env, "LOCKSTEP_REMOTE="+tm.url, "LOCKSTEP_TOKEN="+tm.agentToken)
	return tm
}

// teammate is another machine, with that token.
func (tm *team) teammate(t testing.TB, token string) *world {
	return &world{t: t, home: t.TempDir(), dir: t.TempDir(), team: tm, env: []string{"LOCKSTEP_REMOTE=" + tm.url, "LOCKSTEP_TOKEN=" + token}}
}
