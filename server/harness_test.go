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

// testServer is a server on a free port of loopback, with a home of its own and the workflows in testdata.
type testServer struct {
	testing.TB
	options session.Options
	service *session.Service
	origin  string
	client  *http.Client
	// clockOffset is how far the server's clock has been moved forward.
	clockOffset *atomic.Int64
	// stop shuts the server down, and waits for that.
	stop func() error

	agent, approver, auditor, admin testClient
}

// testClient sends requests with a token, a cookie, or neither.
type testClient struct {
	*testServer
	caller        auth.Caller
	token, cookie string
}

func newTestServer(t testing.TB) *testServer { return newTestServerWith(t, server.HTTPOptions{}) }

func newTestServerWith(t testing.TB, httpOptions server.HTTPOptions) *testServer {
	clockOffset := new(atomic.Int64)
	s := &testServer{TB: t, clockOffset: clockOffset, options: session.Options{MinDelay: session.NoMinDelay, Home: t.TempDir(), Workspace: t.TempDir(), Workflows: []string{"testdata"},
		Now: func() time.Time { return time.Now().Add(time.Duration(clockOffset.Load())) }}}
	s.serve(httpOptions)
	s.agent = s.as(auth.Agent, "bot")
	s.approver = s.as(auth.Approver, "lead")
	s.auditor = s.as(auth.Auditor, "audit")
	s.admin = s.as(auth.Admin, "deploy")
	return s
}

// serve starts a server on the same home, and sends all further requests to it.
func (s *testServer) serve(httpOptions server.HTTPOptions) {
	service := must(session.Open(s.Context(), s.options))
	listener := must(server.Listen(":0", httpOptions))
	ctx, cancel := context.WithCancel(context.Background())
	served := make(chan error, 1)
	go func() { served <- server.New(service, "test").ServeOn(ctx, listener, httpOptions) }()
	client := &http.Client{Transport: new(http.Transport), CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	stop := sync.OnceValue(func() error {
		cancel()
		client.CloseIdleConnections()
		serveErr := <-served
		closeErr := service.Close()
		return cmp.Or(serveErr, closeErr)
	})
	s.service = service
	s.origin = "http://" + listener.Addr().String()
	s.client = client
	s.stop = stop
	s.Cleanup(func() { s.check(stop()) })
}

func (s *testServer) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *testServer) as(role auth.Role, name string) testClient {
	s.Helper()
	token, caller, err := s.service.Auth().CreateToken(s.Context(), role, name)
	s.check(err)
	return testClient{testServer: s, caller: caller, token: token}
}

func (s *testServer) anonymous() testClient { return testClient{testServer: s} }

func (c testClient) revoke() {
	c.Helper()
	if !must(c.service.Auth().RevokeToken(c.Context(), c.caller.ID)) {
		c.Fatal("there was no token to revoke")
	}
}

type reply struct {
	testing.TB
	status int
	header http.Header
	body   string
}

// request takes headers as alternating names and values.
func (c testClient) request(method, path string, body io.Reader, headers ...string) *http.Request {
	request := must(http.NewRequest(method, c.origin+path, body))
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	if c.cookie != "" {
		request.Header.Set("Cookie", c.cookie)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	return request
}

func (s *testServer) do(request *http.Request) reply {
	s.Helper()
	response, err := s.client.Do(request)
	s.check(err)
	defer response.Body.Close()
	return reply{TB: s.TB, status: response.StatusCode, header: response.Header, body: string(must(io.ReadAll(response.Body)))}
}

// api calls a route of the gateway, such as "GET /sessions", and checks the call and its reply against the
// OpenAPI document. A string is sent as it is, and any other body as JSON.
func (c testClient) api(route string, body any, headers ...string) reply {
	c.Helper()
	method, path, _ := strings.Cut(route, " ")
	text, isText := body.(string)
	if !isText && body != nil {
		text = string(must(json.Marshal(body)))
	}
	request := c.request(method, gateway.Prefix+path, strings.NewReader(text), headers...)
	got := c.do(request)
	checkAgainstOpenAPI(request, body, got)
	return got
}

// want checks the status, and that the body contains each part.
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

// without checks that the body contains none of the parts.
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

// mcp sends one request over a new connection. It first checks that the client cannot use a connection that an admin opened.
func (c testClient) mcp(method string, params object) reply {
	c.Helper()
	hello := object{"protocolVersion": "2025-06-18", "capabilities": object{}, "clientInfo": object{"name": "test", "version": "1"}}
	admins := c.admin.rpc("initialize", hello).want(http.StatusOK).header.Get("Mcp-Session-Id")
	if c.caller.ID != c.admin.caller.ID && c.rpc("ping", nil, "Mcp-Session-Id", admins).status == http.StatusOK {
		c.Error("an admin's connection served another caller")
	}
	return c.rpc(method, params, "Mcp-Session-Id", c.rpc("initialize", hello).header.Get("Mcp-Session-Id"))
}

func (c testClient) rpc(method string, params object, headers ...string) reply {
	c.Helper()
	message := must(json.Marshal(object{"jsonrpc": "2.0", "id": 1, "method": method, "params": params}))
	return c.do(c.request(http.MethodPost, "/mcp", bytes.NewReader(message), append(headers, "Content-Type", "application/json")...))
}

// run is a session, which its owner drives as an honest agent would.
type run struct {
	testClient
	*view.View
	tokens []string
}

func (c testClient) start(workflow, goal string) *run {
	c.Helper()
	r := &run{testClient: c}
	return r.update(c.service.StartSession(c.Context(), session.Request{Caller: c.caller}, session.Starting{WorkflowID: workflow, Goal: goal}))
}

func (r *run) call() session.Request { return session.Request{Caller: r.caller, Session: r.Session} }

// update checks that a call succeeded, and keeps its view and trace token.
func (r *run) update(reply session.Reply) *run {
	r.Helper()
	r.check(reply.Err())
	r.View = reply.Result.(*view.View)
	if reply.Token != "" {
		r.tokens = append(r.tokens, reply.Token)
	}
	return r
}

func (r *run) refresh() *run {
	r.Helper()
	return r.update(r.service.GetActivity(r.Context(), r.call(), false, ""))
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
	return r.update(r.service.NextActivity(r.Context(), r.call(), r.report(outputs)))
}

// startAtCheckpoint starts the workflow "review", and takes it to its checkpoint.
func (c testClient) startAtCheckpoint(goal string) *run {
	c.Helper()
	return c.start("review", goal).complete(summary("One edit."))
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

// oneTask returns a workflow in YAML with one activity that has these instructions.
func oneTask(id, instructions string) string {
	return fmt.Sprintf("id: %s\nactivities:\n  - {id: work, do: %q}\n", id, instructions)
}
