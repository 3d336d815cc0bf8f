package server_test

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/server"
	"github.com/lockstep/lockstep/server/gateway"
	"github.com/lockstep/lockstep/session"
	"github.com/lockstep/lockstep/session/auth"
	"github.com/lockstep/lockstep/session/view"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows/engine"
)

// The tests in this folder send real requests to a server in their own process.

type object = map[string]any

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// site is a server on a free port of loopback, with a home of its own and the workflows in testdata.
type site struct {
	testing.TB
	options session.Options
	service *session.Service
	origin  string
	client  *http.Client
	// ahead is how far the server's clock has been moved on.
	ahead *atomic.Int64
	// stop returns once the server has.
	stop func() error

	agent, approver, auditor, admin visitor
}

// visitor sends a token or a cookie, or neither.
type visitor struct {
	*site
	caller        auth.Caller
	token, cookie string
}

func newSite(t testing.TB) *site { return newSiteWith(t, server.HTTPOptions{}) }

func newSiteWith(t testing.TB, web server.HTTPOptions) *site {
	ahead := new(atomic.Int64)
	s := &site{TB: t, ahead: ahead, options: session.Options{MinDelay: session.NoMinDelay, Home: t.TempDir(), Workspace: t.TempDir(), Workflows: []string{"testdata"},
		Now: func() time.Time { return time.Now().Add(time.Duration(ahead.Load())) }}}
	s.serve(web)
	s.agent, s.approver, s.auditor, s.admin = s.as(auth.Agent, "bot"), s.as(auth.Approver, "lead"), s.as(auth.Auditor, "audit"), s.as(auth.Admin, "deploy")
	return s
}

// serve starts a server on the site's home, and sends all further requests to it.
func (s *site) serve(web server.HTTPOptions) {
	service := must(session.Open(s.Context(), s.options))
	listener := must(server.Listen(":0", web))
	ctx, cancel := context.WithCancel(context.Background())
	served := make(chan error, 1)
	go func() { served <- server.New(service, "test").ServeOn(ctx, listener, web) }()
	client := &http.Client{Transport: new(http.Transport), CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	stop := sync.OnceValue(func() error {
		cancel()
		client.CloseIdleConnections()
		return cmp.Or(<-served, service.Close())
	})
	s.service, s.origin, s.client, s.stop = service, "http://"+listener.Addr().String(), client, stop
	s.Cleanup(func() { s.check(stop()) })
}

func (s *site) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *site) as(role auth.Role, name string) visitor {
	s.Helper()
	token, caller, err := s.service.Auth().CreateToken(s.Context(), role, name)
	s.check(err)
	return visitor{site: s, caller: caller, token: token}
}

func (s *site) nobody() visitor { return visitor{site: s} }

func (v visitor) revoke() {
	v.Helper()
	if !must(v.service.Auth().RevokeToken(v.Context(), v.caller.ID)) {
		v.Fatal("there was no token to revoke")
	}
}

type reply struct {
	testing.TB
	status int
	header http.Header
	body   string
}

// request takes headers as names and values in turn.
func (v visitor) request(method, path string, body io.Reader, headers ...string) *http.Request {
	request := must(http.NewRequest(method, v.origin+path, body))
	if v.token != "" {
		request.Header.Set("Authorization", "Bearer "+v.token)
	}
	if v.cookie != "" {
		request.Header.Set("Cookie", v.cookie)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	return request
}

func (s *site) do(request *http.Request) reply {
	s.Helper()
	response, err := s.client.Do(request)
	s.check(err)
	defer response.Body.Close()
	return reply{s.TB, response.StatusCode, response.Header, string(must(io.ReadAll(response.Body)))}
}

// api calls a route of the gateway, such as "GET /sessions", and holds the call and its reply to the
// OpenAPI document. A string is sent as it is, and any other body as JSON.
func (v visitor) api(route string, body any, headers ...string) reply {
	v.Helper()
	method, path, _ := strings.Cut(route, " ")
	text, isText := body.(string)
	if !isText && body != nil {
		text = string(must(json.Marshal(body)))
	}
	request := v.request(method, gateway.Prefix+path, strings.NewReader(text), headers...)
	got := v.do(request)
	holdToDocument(request, body, got)
	return got
}

func (r reply) want(status int, parts ...string) reply {
	r.Helper()
	if r.status != status {
		r.Fatalf("status %d, want %d: %.2000s", r.status, status, r.body)
	}
	for _, part := range parts {
		if !strings.Contains(r.body, part) {
			r.Errorf("%q is missing from:\n%.6000s", part, r.body)
		}
	}
	return r
}

func (r reply) without(parts ...string) {
	r.Helper()
	for _, part := range parts {
		if at := strings.Index(r.body, part); at >= 0 {
			r.Errorf("%q should not be in: …%.300s", part, r.body[max(0, at-100):])
		}
	}
}

func decode[T any](r reply) (value T) {
	r.Helper()
	if err := json.Unmarshal([]byte(r.body), &value); err != nil {
		r.Fatalf("%v in %.2000s", err, r.body)
	}
	return value
}

// mcp sends one request over a new connection. The one that an admin has opened must lend the visitor nothing.
func (v visitor) mcp(method string, params object) reply {
	v.Helper()
	hello := object{"protocolVersion": "2025-06-18", "capabilities": object{}, "clientInfo": object{"name": "test", "version": "1"}}
	admins := v.admin.rpc("initialize", hello).want(http.StatusOK).header.Get("Mcp-Session-Id")
	if v.caller.ID != v.admin.caller.ID && v.rpc("ping", nil, "Mcp-Session-Id", admins).status == http.StatusOK {
		v.Error("an admin's connection served another caller")
	}
	return v.rpc(method, params, "Mcp-Session-Id", v.rpc("initialize", hello).header.Get("Mcp-Session-Id"))
}

func (v visitor) rpc(method string, params object, headers ...string) reply {
	v.Helper()
	message := must(json.Marshal(object{"jsonrpc": "2.0", "id": 1, "method": method, "params": params}))
	return v.do(v.request(http.MethodPost, "/mcp", bytes.NewReader(message), append(headers, "Content-Type", "application/json")...))
}

// run is a session, which its owner drives as an honest agent would.
type run struct {
	visitor
	*view.View
	tokens []string
}

func (v visitor) start(workflow, goal string) *run {
	v.Helper()
	r := &run{visitor: v}
	return r.after(v.service.StartSession(v.Context(), session.Request{Caller: v.caller}, session.Starting{WorkflowID: workflow, Goal: goal}))
}

func (r *run) call() session.Request { return session.Request{Caller: r.caller, Session: r.Session} }

func (r *run) after(reply session.Reply) *run {
	r.Helper()
	r.check(reply.Err())
	r.View = reply.Result.(*view.View)
	if reply.Token != "" {
		r.tokens = append(r.tokens, reply.Token)
	}
	return r
}

func (r *run) look() *run {
	r.Helper()
	return r.after(r.service.GetActivity(r.Context(), r.call(), false, ""))
}

func (r *run) report(outputs engine.Attrs) session.Report {
	report := session.Report{Handle: r.Activities[0].Handle, Outputs: outputs}
	for _, step := range r.Activities[0].Steps {
		report.Steps = append(report.Steps, enforcement.StepReport{StepID: step.ID, Output: "Done."})
	}
	return report
}

func (r *run) complete(outputs engine.Attrs) *run {
	r.Helper()
	return r.after(r.service.NextActivity(r.Context(), r.call(), r.report(outputs)))
}

// asking is a session of the workflow "review" that waits at its checkpoint.
func (v visitor) asking(goal string) *run {
	v.Helper()
	return v.start("review", goal).complete(summary("One edit."))
}

func (r *run) path(rest string) string { return "/sessions/" + r.Session + rest }

func (r *run) rows(types ...string) []trace.StoredRow {
	return slices.DeleteFunc(must(r.service.AsOwner().Export(r.Context(), r.Session)).Rows, func(row trace.StoredRow) bool {
		return len(types) > 0 && !slices.Contains(types, row.Type)
	})
}

// tamper changes a text in the session's record.
func (r *run) tamper(text string) {
	file := filepath.Join(r.options.Home, "sessions", r.Session, "history.jsonl")
	r.check(os.WriteFile(file, bytes.Replace(must(os.ReadFile(file)), []byte(text), []byte(text+"!"), 1), 0o600))
}

// oneTask is a workflow in YAML whose only activity says so.
func oneTask(id, instructions string) string {
	return fmt.Sprintf("id: %s\nactivities:\n  - {id: work, do: %q}\n", id, instructions)
}
