//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/lockstep/lockstep/session"
	"github.com/lockstep/lockstep/session/preflight"
	"github.com/lockstep/lockstep/session/view"
	"github.com/lockstep/lockstep/trace"
)

const ledgerToken = `sesame/"&-0123456789abcdef`

// ledger is a mock HTTP service for workflows to call, together with a repository whose config allows it.
type ledger struct {
	repository
	*httptest.Server

	mu       sync.Mutex
	requests []*http.Request
	// statuses are the next answers, after which all are 200. A 0 never answers.
	statuses []int
	aborted  int
}

func withLedger(t *testing.T, statuses ...int) *ledger {
	t.Parallel()
	l := &ledger{repository: newRepository(t), statuses: statuses}
	l.Server = httptest.NewServer(l)
	t.Cleanup(l.Close)
	l.env = append(l.env, "LEDGER_TOKEN="+ledgerToken)
	l.write(configFile, fmt.Sprintf("commands: {leak: [sh, -c, 'echo $LEDGER_TOKEN']}\nnetwork: {allow: [%q], headers: {%[1]q: {X-Token: '${LEDGER_TOKEN}'}}}", l.Listener.Addr()))
	l.run("trust", "--yes")
	return l
}

func (l *ledger) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	l.mu.Lock()
	l.requests = append(l.requests, r)
	status := http.StatusOK
	if len(l.statuses) > 0 {
		status = l.statuses[0]
		l.statuses = l.statuses[1:]
	}
	l.mu.Unlock()
	if status == 0 {
		<-r.Context().Done()
		l.mu.Lock()
		defer l.mu.Unlock()
		l.aborted++
		return
	}
	w.WriteHeader(status)
	_, _ = fmt.Fprintf(w, `{"id": 7, "token": %q}`, r.Header.Get("X-Token"))
}

// post returns an activity in YAML that calls the ledger, with any further keys.
func (l *ledger) post(id string, more ...string) string {
	return fmt.Sprintf(`{id: %s, connector: "http:request", with: {method: POST, url: "%s/%[1]s"}, result: %[1]s_reply, %[3]s}`, id, l.URL, strings.Join(more, ", "))
}

func (l *ledger) waitForRequests(requests, aborted int) {
	l.t.Helper()
	waitUntil(l.t, fmt.Sprintf("the ledger has %d requests, with %d aborted", requests, aborted), func() bool {
		l.mu.Lock()
		defer l.mu.Unlock()
		return len(l.requests) >= requests && l.aborted >= aborted
	})
}

// wantRequests checks the paths that were asked for, and that just those with the same path had the same key.
func (l *ledger) wantRequests(want string) {
	l.t.Helper()
	l.mu.Lock()
	defer l.mu.Unlock()
	var paths []string
	for _, r := range l.requests {
		paths = append(paths, r.URL.Path[1:])
		for _, other := range l.requests {
			if key := r.Header.Get("Idempotency-Key"); key == "" || (key == other.Header.Get("Idempotency-Key")) != (r.URL.Path == other.URL.Path) {
				l.t.Errorf("%s has the key %q, and %s has %q", r.URL, key, other.URL, other.Header.Get("Idempotency-Key"))
			}
		}
	}
	if got := strings.Join(paths, " "); got != want {
		l.t.Errorf("the ledger was asked for %q, want %q", got, want)
	}
}

func (l *ledger) runModel(code int, status session.Status, arguments ...string) view.View {
	l.t.Helper()
	view := decode[view.View](l.t, l.exits(code, append([]string{"run", "--json", "--workflows", l.models}, arguments...)...).stdout)
	if view.Status != status {
		l.t.Fatalf("the run stops at %+v, want %s", view, status)
	}
	return view
}

// waitForEnd waits for a session to complete. It reads the record's file, since a call might do the server's work
// for it.
func (l *ledger) waitForEnd(index string) {
	l.t.Helper()
	waitUntil(l.t, "the session ends", func() bool { return strings.Contains(l.read(l.sessionFile(index, "history.jsonl")), "case.completed") })
	l.wantReplay(index)
}

func TestAConnectorIsRetriedThenCaughtThenAnIncident(t *testing.T) {
	l := withLedger(t, 503, 429, 200, 404, 500, 500)
	l.workflow(l.post("hold", "retries: 2"), l.post("look", "retries: 5", "next: end", "on_error: [{code: HTTP_404, to: pay}]"), l.post("pay", "retries: 1"))
	view := l.runModel(1, session.AtIncident, "work")
	wantText(t, view.Incidents[0].Reason, "HTTP_500", "pay")
	retried := l.record("latest", trace.CommandRetried)
	if len(retried) != 3 || retried[1].Attrs.Int("pause_ms") <= retried[0].Attrs.Int("pause_ms") {
		t.Errorf("the retries are %v", retried)
	}
	l.run("resolve", "latest")
	view = l.runModel(0, "completed", "--resume", "latest")
	wantText(t, view.Variables.Literal(), "id: 7")
	l.runModel(0, "completed", "--resume", "latest")
	l.wantReplay("latest")
	l.wantRequests("hold hold hold look pay pay pay")
}

func TestACallInFlightIsAbortedByItsTimeoutABoundaryAndCancel(t *testing.T) {
	l := withLedger(t, 0, 0, 0)
	l.workflow(l.post("one", "attempt_timeout: 2s", "next: end", "on_error: [{code: TIMEOUT, to: two}]"),
		l.post("two", "next: end", "timeout: {after: 2s, to: three}"), l.post("three"))
	l.serve().start("work", nil)
	l.waitForRequests(3, 2)
	l.run("cancel", "latest")
	l.waitForRequests(3, 3)
	l.wantReplay("latest")
}

func TestAnotherServerTakesOverAfterACrash(t *testing.T) {
	l := withLedger(t, 200, 0)
	l.workflow(l.post("hold"), l.post("pay"), "{id: settle, wait: 1s}", l.post("tell"))
	first := l.serve().start("work", nil)
	l.waitForRequests(2, 0)
	l.serve().resume(first).ok("get_activity", nil)
	l.serve()
	l.wantRequests("hold pay")
	first.kill()
	l.waitForEnd(first.view.Session)
	l.wantRequests("hold pay pay tell")
}

func TestTwoServersOnOneHomeMakeEachCallOnce(t *testing.T) {
	l := withLedger(t)
	l.workflow(l.post("hold"), "{id: edit, do: Edit.}", l.post("pay"), "{id: settle, wait: 1s}", l.post("tell"))
	first := l.serve()
	second := l.serve()
	var sessions []string
	for range 4 {
		first.start("work", nil)
		second.resume(first).ok("get_activity", nil)
		for second.view.Status == session.Waiting {
			second.ok("get_activity", args{"wait": true})
		}
		sessions = append(sessions, second.at("active edit").complete(nil).view.Session)
	}
	for _, index := range sessions {
		l.waitForEnd(index)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	keys := map[string]bool{}
	for _, r := range l.requests {
		keys[r.Header.Get("Idempotency-Key")] = true
	}
	if len(l.requests) != 12 || len(keys) != 12 {
		t.Errorf("the ledger had %d requests with %d keys, want 12 of each", len(l.requests), len(keys))
	}
}

func TestRunStopsAtWaitsAndGoesOnAfterAnInterrupt(t *testing.T) {
	l := withLedger(t, 0)
	l.workflow(l.post("hold"), "{id: sure, ask: 'Pay?', options: {pay: Pay}}", "{id: soon, wait: 1s}", l.post("pay"), "{id: late, wait: 1h}")
	cmd := l.command("run", filepath.Join(l.models, "work.yaml"))
	l.check(cmd.Start())
	l.waitForRequests(1, 0)
	l.check(cmd.Process.Signal(os.Interrupt))
	_ = cmd.Wait()
	if cmd.ProcessState.ExitCode() != 1 {
		t.Errorf("an interrupted run ends with %v", cmd.ProcessState)
	}
	l.runModel(0, session.AtCheckpoint, "--resume", "latest")
	l.atTerminal("", "", "approve", "latest", "pay")
	wantText(t, l.atTerminal("", "", "run", "--resume", "latest").stdout, "pay was completed (http:request; ", "\r\x1b[K", "late", "run --resume")
	l.wantRequests("hold hold pay")
	if piped := l.exits(0, "run", "--resume", "latest"); strings.Contains(piped.stderr, "\x1b") {
		t.Errorf("a pipe gets %q", piped.stderr)
	}
}

func TestAConnectorWaitsWhileTheConfigIsNotTrusted(t *testing.T) {
	l := withLedger(t)
	l.workflow(l.post("pay"))
	l.edit(configFile, "leak", "other")
	wantText(t, l.exits(2, "run", "work", "--workflows", l.models).stderr, "UNTRUSTED", "lockstep trust")
	l.run("trust", "--yes")
	l.workflow("{id: go, wait_for: go}", l.post("pay", "on_error: end"))
	a := l.serve().start("work", nil)
	l.edit(configFile, "other", "leak")
	a.ok("send_event", args{"name": "go"})
	wantText(t, a.at("waiting").view.Notice, "has changed", "lockstep trust")
	l.wantRequests("")
	l.run("trust", "--yes")
	for a.view.Status == session.Waiting {
		a.ok("get_activity", args{"wait": true})
	}
	a.at("completed")
	l.wantRequests("pay")
}

func TestNoSecretReachesTheHomeOrASpan(t *testing.T) {
	l := withLedger(t, 500, 200)
	l.env = append(l.env, "OTEL_TRACES_EXPORTER=console")
	l.workflow(l.post("pay", "retries: 1"), `{id: leak, connector: "command:run", with: {name: leak}, result: leaked}`)
	out := l.exits(0, "run", "work", "--workflows", l.models, "--progress")
	wantText(t, out.stdout, "[redacted]")
	wantText(t, out.stderr, "execute_tool command:run")
	texts := []string{out.stdout, out.stderr}
	l.check(filepath.WalkDir(l.home, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			texts = append(texts, l.read(path))
		}
		return err
	}))
	if i := slices.IndexFunc(texts, func(text string) bool { return strings.Contains(text, "sesame") }); i >= 0 {
		t.Errorf("the secret is in %s", texts[i])
	}
	if got := l.requests[0].Header.Get("X-Token"); got != ledgerToken {
		t.Errorf("the ledger got the token %q", got)
	}
}

func TestAConnectorsWritesAreNotTheAgentsEdits(t *testing.T) {
	l := withLedger(t)
	a := l.begin(`{id: note, connector: "fs:write", with: {path: NOTES.md, text: Hello.}}`, "{id: review, do: Review., scope: {allow: []}}")
	for a.view.Status == session.Waiting {
		a.ok("get_activity", args{"wait": true})
	}
	l.write("source.txt", "edited")
	if text := a.refused("SCOPE_VIOLATION", "next_activity", a.report(nil)).Content[0].Text; strings.Contains(text, "NOTES.md") {
		t.Errorf("the agent is blamed for the connector's file: %s", text)
	}
	l.write("source.txt", "one\n")
	a.complete(nil).at("completed")
}

func TestCallsAreCheckedBeforeAnythingStarts(t *testing.T) {
	l := withLedger(t)
	file := filepath.Join(l.models, "work.yaml")
	for task, want := range map[string]string{
		`"http:gett"`:                       "Did you mean http:get",
		`"fs:read"`:                         `needs the argument "path"`,
		`"fs:read", with: {pth: a}`:         "Did you mean path",
		`"git:log", with: {limit: several}`: "limit does not fit",
	} {
		l.workflow(l.post("pay"), "{id: bad, connector: "+task+"}")
		wantText(t, l.exits(1, "validate", file).stdout, "work.yaml:4:", "at bad", want)
		wantText(t, l.exits(2, "run", file).stderr, want)
	}
	l.workflow(l.post("pay"), `{id: own, connector: "stock:reserve"}`)
	wantText(t, l.run("validate", file), "warning", "Only a program that registers it")
	l.serve().refused("NOT_AVAILABLE", "start_session", args{"workflow_id": "work"})

	l.workflow(l.post("pay"), `{id: think, connector: "agent:run", with: {spec: clerk, input: Hello.}}`)
	l.write(filepath.Join(l.models, "agents", "clerk.yaml"), "id: clerk\nprovider: openai\nmodel: m\nbase_url: "+l.URL+"\nprompt: Help.\ntools: [htp]\nlimits: {turns: 1}\n")
	wantText(t, l.run("validate", file), `the tool "htp"`)
	wantText(t, l.exits(2, "run", file).stderr, "Use lockstepd")
	wantText(t, l.run("sessions"), "No sessions")
	l.wantRequests("")
}

func TestTheGatewayAndTheCommandListTheSameOperations(t *testing.T) {
	l := withLedger(t)
	type listing struct{ Connectors []args }
	gateway := strings.TrimSuffix(l.listen(), "/mcp") + "/api/v1"
	served := decode[listing](t, fetch(t, gateway+"/connectors", l.token("auditor")))
	printed := decode[listing](t, l.run("connectors", "--json"))
	if len(served.Connectors) != len(preflight.BuiltIn().All()) || fmt.Sprint(served) != fmt.Sprint(printed) {
		t.Errorf("the gateway lists %v, and the command %v", served, printed)
	}
	wantText(t, fmt.Sprint(served), "name:http:get", "required:[url]")
	faulty := must(json.Marshal(args{"main": "a.yaml", "files": args{"a.yaml": `{id: a, activities: [{id: b, connector: "http:get"}]}`}}))
	if status := statusOf(t, http.MethodPost, gateway+"/models", string(faulty), "Authorization", "Bearer "+l.token("admin")); status != http.StatusUnprocessableEntity {
		t.Errorf("a model with a faulty call is published with the status %d", status)
	}
	wantText(t, l.run("connectors", "fs:read"), "string, required", "from_line")
}

func fetch(t *testing.T, url, token string) string {
	request := must(http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil))
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	return string(must(io.ReadAll(response.Body)))
}
