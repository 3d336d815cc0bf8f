//go:build unix

package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lockstep/lockstep/cmd/internal/wire"
	"github.com/lockstep/lockstep/internal/testassert"
	"github.com/lockstep/lockstep/session/view"
	"github.com/lockstep/lockstep/trace"
)

var httpClient = &http.Client{Timeout: 30 * time.Second, Transport: &http.Transport{MaxIdleConnsPerHost: 32}}

var requestIDs atomic.Int64

type httpResponse struct {
	status int
	header http.Header
	body   []byte
}

// send takes a body that is text as it is, and any other as JSON.
func (n *node) send(method, path, token string, body any, headers ...string) (httpResponse, error) {
	text, isText := body.(string)
	if !isText && body != nil {
		encoded, _ := json.Marshal(body)
		text = string(encoded)
	}
	request, err := http.NewRequest(method, "http://"+n.address+path, strings.NewReader(text))
	if err != nil {
		return httpResponse{}, err
	}
	headers = append(headers, "Authorization", "Bearer "+token, "Content-Type", "application/json", "Accept", "application/json, text/event-stream")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := httpClient.Do(request)
	if err != nil {
		return httpResponse{}, err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	return httpResponse{response.StatusCode, response.Header, data}, err
}

// tool calls a tool over MCP. A refusal is returned as a result, whether it comes from the tool or from the HTTP
// layer.
func (n *node) tool(token, name string, arguments wire.Args) (*wire.Result, error) {
	n.mu.Lock()
	id := n.mcpIDs[token]
	n.mu.Unlock()
	message := wire.Args{"jsonrpc": "2.0", "id": requestIDs.Add(1), "method": "tools/call", "params": wire.Args{"name": name, "arguments": arguments}}
	if id == "" {
		message["method"] = "initialize"
		message["params"] = wire.Args{"protocolVersion": "2025-06-18", "capabilities": wire.Args{},
			"clientInfo": wire.Args{"name": "test", "version": "1"}}
	}
	response, err := n.send(http.MethodPost, "/mcp", token, message, "Mcp-Session-Id", id)
	if err != nil {
		return nil, err
	}
	if id == "" && response.status == http.StatusOK || response.status == http.StatusNotFound {
		n.mu.Lock()
		n.mcpIDs[token] = response.header.Get("Mcp-Session-Id")
		n.mu.Unlock()
		return n.tool(token, name, arguments)
	}
	if response.status != http.StatusOK {
		result := &wire.Result{IsError: true}
		return result, json.Unmarshal(response.body, &result.Meta)
	}
	body := response.body
	if at := bytes.LastIndex(body, []byte("\ndata: ")); at >= 0 {
		body = body[at+len("\ndata: "):]
	}
	var envelope struct{ Result json.RawMessage }
	if err := json.Unmarshal(body, &envelope); err != nil || envelope.Result == nil {
		n.d.Errorf("%s was answered with %.300q", name, response.body)
		return nil, errors.New("no result")
	}
	return wire.ParseResult(envelope.Result)
}

// testClient acts as an agent on a deployment. It sends each request to the next server in turn, so that every
// test also checks that the servers agree.
type testClient struct {
	*testing.T
	d       *deployment
	turn    int
	view    view.View
	tokens  []string // of the trace
	started []string
}

func (d *deployment) newClient(t *testing.T) *testClient { return &testClient{T: t, d: d} }

func (tc *testClient) next() *node {
	for {
		tc.turn++
		if n := tc.d.nodes[tc.turn%len(tc.d.nodes)]; n.process != nil {
			return n
		}
	}
}

// wantCodes makes a call that must get exactly this refusal or these warnings. The codes are separated by spaces.
func (tc *testClient) wantCodes(codes, tool string, arguments wire.Args) *wire.Result {
	tc.Helper()
	all := wire.Args{"session_index": tc.view.Session}
	maps.Copy(all, arguments)
	if tool == "start_session" {
		delete(all, "session_index")
	}
	result, err := tc.next().tool(tc.d.tokens["agent"], tool, all)
	if err != nil {
		tc.Fatal(err)
	}
	if got := codesIn(result); got != codes {
		tc.Fatalf("%s got %q, want %q: %s %v", tool, got, codes, result.Meta.Error.Message, result.Content)
	}
	if result.View.Status != "" {
		tc.view = result.View
	}
	if result.Meta.Token != "" && !strings.Contains(codes, "REPEATED_CALL") {
		tc.tokens = append(tc.tokens, result.Meta.Token)
	}
	return result
}

func codesIn(result *wire.Result) string {
	if result.IsError {
		return result.Meta.Error.Code
	}
	var codes []string
	for _, warning := range result.Meta.Validation.Warnings {
		codes = append(codes, warning.Code)
	}
	return strings.Join(codes, " ")
}

func (tc *testClient) ok(tool string, arguments wire.Args) *testClient {
	tc.Helper()
	tc.wantCodes("", tool, arguments)
	return tc
}

func (tc *testClient) start(workflow string, variables wire.Args) *testClient {
	tc.Helper()
	tc.tokens = nil
	tc.ok("start_session", wire.Args{"workflow_id": workflow, "variables": variables})
	tc.started = append(tc.started, tc.view.Session)
	return tc
}

// report is an honest completion of the first open activity, with any further arguments laid over it.
func (tc *testClient) report(outputs wire.Args, more ...wire.Args) wire.Args {
	tc.Helper()
	if len(tc.view.Activities) == 0 {
		tc.Fatalf("no activity is open in %+v", tc.view)
	}
	var steps []wire.Args
	for _, step := range tc.view.Activities[0].Steps {
		steps = append(steps, wire.Args{"step_id": step.ID, "output": "Done."})
	}
	report := wire.Args{"activity_handle": tc.view.Activities[0].Handle, "outputs": outputs, "step_manifest": steps}
	for _, extra := range more {
		maps.Copy(report, extra)
	}
	return report
}

func (tc *testClient) complete(outputs wire.Args) *testClient {
	tc.Helper()
	return tc.ok("next_activity", tc.report(outputs))
}

func (tc *testClient) answer(option string) *testClient {
	tc.Helper()
	tc.ok("present_checkpoint", nil)
	return tc.ok("respond_checkpoint", wire.Args{"checkpoint_handle": tc.view.Checkpoint.Handle, "option_id": option})
}

// place is the session's status, and then its checkpoint or else its activities, separated by spaces.
func (tc *testClient) place() string {
	if tc.view.Checkpoint != nil {
		return string(tc.view.Status) + " " + tc.view.Checkpoint.CheckpointID
	}
	place := string(tc.view.Status)
	for _, activity := range tc.view.Activities {
		place += " " + activity.ActivityID
	}
	return place
}

func (tc *testClient) at(want string) *testClient {
	tc.Helper()
	if tc.place() != want {
		tc.Fatalf("the session is at %q, want %q: %+v", tc.place(), want, tc.view)
	}
	return tc
}

func (tc *testClient) reaches(want string) *testClient {
	tc.Helper()
	testassert.Eventually(tc, want, func() bool { return tc.ok("get_activity", nil).place() == want || tc.view.Status == "incident" })
	return tc.at(want)
}

// api makes a request of the gateway as a role, such as "GET /models", which must get that status.
func (tc *testClient) api(role string, status int, route string, body any, headers ...string) []byte {
	tc.Helper()
	method, path, _ := strings.Cut(route, " ")
	response, err := tc.next().send(method, "/api/v1"+path, tc.d.tokens[role], body, headers...)
	if err != nil || response.status != status {
		tc.Fatalf("%s: %v, status %d, want %d: %s", route, err, response.status, status, response.body)
	}
	return response.body
}

// publish makes one of the workspace's workflows the active version.
func (tc *testClient) publish(id string) {
	tc.Helper()
	text, err := os.ReadFile(tc.d.model(id + ".yaml"))
	tc.check(err)
	tc.api("admin", http.StatusCreated, "POST /models?name="+id+".yaml", string(text))
	tc.api("admin", http.StatusOK, "POST /models/"+id+"/activate", wire.Args{"version": 1})
}

func (tc *testClient) check(err error) {
	tc.Helper()
	if err != nil {
		tc.Fatal(err)
	}
}

// listed reports whether a list holds a session. That loads no session but those that it holds.
func (tc *testClient) listed(route, index string) bool {
	tc.Helper()
	return bytes.Contains(tc.api("admin", http.StatusOK, "GET "+route, nil), fmt.Appendf(nil, "%q", index))
}

// sessions returns the indexes on every page of a list, sorted.
func (tc *testClient) sessions(query string) (indexes []string) {
	for cursor := ""; ; {
		var page struct {
			Sessions []view.Summary
			Next     string `json:"next_cursor"`
		}
		tc.check(json.Unmarshal(tc.api("admin", http.StatusOK, "GET /sessions?limit=500&"+query+cursor, nil), &page))
		for _, listed := range page.Sessions {
			indexes = append(indexes, listed.Session)
		}
		cursor = "&cursor=" + url.QueryEscape(page.Next)
		if page.Next == "" {
			slices.Sort(indexes)
			return indexes
		}
	}
}

// record exports a session from one server, and has the binary replay it with none.
func (tc *testClient) record(index string) []trace.StoredRow {
	tc.Helper()
	text := tc.api("admin", http.StatusOK, "GET /sessions/"+index+"/export", nil)
	export, err := trace.ParseExport(text)
	if err != nil {
		tc.Fatal(err)
	}
	replay := tc.d.nodes[0].command("replay", "--history", "-")
	replay.Stdin = bytes.NewReader(text)
	if out, err := replay.CombinedOutput(); err != nil {
		tc.Errorf("session %s does not replay: %v\n%s", index, err, out)
	}
	return export.Rows
}

func (tc *testClient) wantText(text []byte, parts ...string) {
	tc.Helper()
	for _, part := range parts {
		if !bytes.Contains(text, []byte(part)) {
			tc.Errorf("%q is missing from %s", part, text)
		}
	}
}
