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
	*testWorkspace
	url, agentToken string
	// While down is set, the proxy drops every request. dropNextReply makes it lose the reply to the next call that
	// changes a session.
	down, dropNextReply atomic.Bool
}

// teamTests holds the names of the tests in which every test workspace keeps its sessions on a team's server.
var teamTests sync.Map

func (w *testWorkspace) joinTeamIfListed() {
	top, _, _ := strings.Cut(w.t.Name(), "/")
	if _, listed := teamTests.Load(top); listed {
		w.joinTeam()
	}
}

// joinTeam starts a server on the world's workflows, and has the test workspace's commands use it.
func (w *testWorkspace) joinTeam(flags ...string) *team {
	w.t.Helper()
	server := &testWorkspace{t: w.t, home: w.t.TempDir(), dir: w.t.TempDir(), models: w.models, env: slices.Clone(w.env)}
	tm := &team{testWorkspace: server, agentToken: strings.TrimSpace(server.run("token", "create", "--role", "agent", "--name", "laptop"))}
	proxy := httputil.NewSingleHostReverseProxy(must(url.Parse(strings.TrimSuffix(server.listen(flags...), "/mcp"))))
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if tm.down.Load() {
			panic(http.ErrAbortHandler)
		}
		reply := httptest.NewRecorder()
		proxy.ServeHTTP(reply, r)
		if strings.Contains(reply.Body.String(), `"token":`) && tm.dropNextReply.CompareAndSwap(true, false) {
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

// teammate returns another developer's machine, which uses the server with that token.
func (tm *team) teammate(t testing.TB, token string) *testWorkspace {
	return &testWorkspace{t: t, home: t.TempDir(), dir: t.TempDir(), team: tm, env: []string{"LOCKSTEP_REMOTE=" + tm.url, "LOCKSTEP_TOKEN=" + token}}
}
