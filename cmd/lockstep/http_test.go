package main

import (
	"context"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"

	"github.com/lockstep/lockstep/session/auth"
	"github.com/lockstep/lockstep/session/discovery"
)

const initializeRequest = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}`

// statusOf sends a request to the test's own server, with headers as names and values in turn.
func statusOf(t *testing.T, method, target, body string, headers ...string) int {
	t.Helper()
	request := must(http.NewRequestWithContext(t.Context(), method, target, strings.NewReader(body)))
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json, text/event-stream")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	_, _ = io.Copy(io.Discard, response.Body)
	return response.StatusCode
}

func TestHTTPNeedsATokenAndKeepsWebPagesOut(t *testing.T) {
	w := newWorkspace(t)
	target := w.listen("--allow-host", "proxy.test")
	base := strings.TrimSuffix(target, "/mcp")
	secret := w.token("agent")
	bearer := "Bearer " + secret
	for name, c := range map[string]struct {
		want    int
		headers []string
	}{
		"no token":        {401, nil},
		"a wrong token":   {401, []string{"Authorization", corruptAt(bearer, 20)}},
		"a token":         {200, []string{"Authorization", bearer}},
		"its own origin":  {200, []string{"Authorization", bearer, "Origin", base}},
		"another origin":  {403, []string{"Authorization", bearer, "Origin", "http://page.test"}},
		"a null origin":   {403, []string{"Authorization", bearer, "Origin", "null"}},
		"another host":    {403, []string{"Authorization", bearer, "Host", "page.test", "Origin", "http://page.test"}},
		"an allowed host": {200, []string{"Authorization", bearer, "Host", "proxy.test"}},
	} {
		if got := statusOf(t, http.MethodPost, target, initializeRequest, c.headers...); got != c.want {
			t.Errorf("%s: status %d, want %d", name, got, c.want)
		}
	}
	for route, want := range map[string]int{"/healthz": 200, "/readyz": 200, "/": 401} {
		if got := statusOf(t, http.MethodGet, base+route, ""); got != want {
			t.Errorf("%s: status %d, want %d", route, got, want)
		}
	}
	madeUp := []string{"Authorization", bearer, "Mcp-Session-Id", "mcp-session-00000000-0000-4000-8000-000000000000"}
	if got := statusOf(t, http.MethodPost, target, `{"jsonrpc":"2.0","id":2,"method":"tools/list"}`, madeUp...); got != 404 {
		t.Errorf("a made-up MCP session: status %d", got)
	}

	stored := must(filepath.Glob(filepath.Join(w.home, "items", "tokens", "*")))
	if len(stored) != 1 || strings.Contains(stored[0]+w.read(stored[0]), secret) {
		t.Errorf("the home keeps %q", stored)
	}
	w.run("token", "revoke", decode[struct{ Tokens []auth.Caller }](t, w.run("token", "list", "--json")).Tokens[0].ID)
	if got := statusOf(t, http.MethodPost, target, initializeRequest, "Authorization", bearer); got != 401 {
		t.Errorf("a revoked token: status %d", got)
	}
}

func TestNoAuthOpensOnlyMCPAndOnlyOnLoopback(t *testing.T) {
	w := newWorkspace(t)
	target := w.listen("--no-auth")
	mcp := statusOf(t, http.MethodPost, target, initializeRequest)
	other := statusOf(t, http.MethodGet, strings.TrimSuffix(target, "mcp"), "")
	if mcp != 200 || other != 401 {
		t.Errorf("/mcp gives %d and / gives %d", mcp, other)
	}
	wantText(t, w.exits(2, "serve", "--http", "0.0.0.0:0", "--no-auth").stderr, "only on loopback")
}

func TestARoleBoundsWhatATokenMayDo(t *testing.T) {
	w := withExamples(t, "change")
	target := w.listen()
	as := func(role string) *agent { return w.connectMCPGo(bearerTransport(target, w.token(role)), revisions[0]) }
	owner := as("agent").toPlan()

	stranger := as("agent").resume(owner)
	stranger.refused("FORBIDDEN", "get_activity", nil)
	stranger.refused("FORBIDDEN", "next_activity", owner.report(planOutputs))
	if sessions := decode[discovery.Result](t, stranger.ok("discover", nil).Structured).Sessions; len(sessions) > 0 {
		t.Errorf("another agent discovers %+v", sessions)
	}

	auditor := as("auditor").resume(owner)
	auditor.refused("FORBIDDEN", "next_activity", owner.report(planOutputs))
	auditor.refused("FORBIDDEN", "start_session", args{"workflow_id": "change"})
	auditor.refused("FORBIDDEN", "end_session", args{"reason": "None."})
	auditor.ok("get_trace", nil)
	auditor.ok("get_activity", nil)
	if auditor.view.Activities[0].Handle != "" {
		t.Error("an auditor is given a handle")
	}
	as("admin").resume(owner).complete(planOutputs)
	wantText(t, w.exits(2, "token", "create", "--role", "root").stderr, "agent, approver, auditor or admin")
}

type rootsOf []string

func (r rootsOf) ListRoots(context.Context, mcp.ListRootsRequest) (*mcp.ListRootsResult, error) {
	result := new(mcp.ListRootsResult)
	for _, folder := range r {
		result.Roots = append(result.Roots, mcp.Root{URI: (&url.URL{Scheme: "file", Path: filepath.ToSlash(folder)}).String()})
	}
	return result, nil
}

func TestTheClientsRootsGiveAndBoundTheWorkspace(t *testing.T) {
	for _, kind := range []string{"stdio", "http"} {
		for _, revision := range revisions {
			t.Run(kind+" "+revision, func(t *testing.T) {
				w := newWorkspace(t)
				project := filepath.Join(filepath.Dir(w.dir), "café 100%")
				w.check(os.CopyFS(filepath.Join(project, ".lockstep", "workflows"), os.DirFS(filepath.Join(examples, "change"))))
				w.edit(filepath.Join(project, ".lockstep", "workflows", "change.bpmn"), `process id="change"`, `process id="own"`)
				var over transport.Interface
				if kind == "http" {
					over = must(transport.NewStreamableHTTP(w.listen("--no-auth"))) // a token has no say in the workspace
				} else {
					over = w.goTransport(kind)
				}
				a := w.connectMCPGo(over, revision, client.WithRootsHandler(rootsOf{project}))
				if got := decode[discovery.Result](t, a.ok("discover", nil).Structured).Workspace; got != project {
					t.Errorf("the workspace is %q", got)
				}
				a.start("own", args{"task": "Rename a flag"})
				a.refused("FORBIDDEN", "start_session", args{"workflow_id": "change", "workspace": w.dir})
			})
		}
	}
}

func TestUIPrintsALinkThatSignsInOnce(t *testing.T) {
	w := newWorkspace(t)
	base := strings.TrimSuffix(w.listen(), "/mcp")
	link := decode[struct{ URL string }](t, w.run("ui", "--server", base+"/inbox", "--json")).URL
	browser := &http.Client{Jar: must(cookiejar.New(nil))}
	response, err := browser.Get(link)
	w.check(err)
	defer response.Body.Close()
	wantText(t, string(must(io.ReadAll(response.Body))), "No sessions yet")
	if got := statusOf(t, http.MethodGet, link, ""); got != 401 {
		t.Errorf("in another browser, the spent link gives %d", got)
	}
	wantText(t, w.exits(2, "ui", "--server", "8700").stderr, "takes a URL")
	wantText(t, w.exits(2, "ui", "--http", strings.TrimPrefix(base, "http://")).stderr, "another address")
}
