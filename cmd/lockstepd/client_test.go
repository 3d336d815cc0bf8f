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
	"github.com/lockstep/lockstep/internal/expect"
	"github.com/lockstep/lockstep/session"
	"github.com/lockstep/lockstep/trace"
)

var web = &http.Client{Timeout: 30 * time.Second, Transport: &http.Transport{MaxIdleConnsPerHost: 32}}

var requestIDs atomic.Int64

type answered struct {
	status int
	header http.Header
	body   []byte
}

// send takes a body that is text as it is, and any other as JSON.
func (n *node) send(method, path, token string, body any, headers ...string) (answered, error) {
	text, isText := body.(string)
	if !isText && body != nil {
		encoded, _ := json.Marshal(body)
		text = string(encoded)
	}
	request, err := http.NewRequest(method, "http://"+n.address+path, strings.NewReader(text))
	if err != nil {
		return answered{}, err
	}
	headers = append(headers, "Authorization", "Bearer "+token, "Content-Type", "application/json", "Accept", "application/json, text/event-stream")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := web.Do(request)
	if err != nil {
		return answered{}, err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	return answered{response.StatusCode, response.Header, data}, err
}

// tool calls a tool over MCP. A refusal is a result, whether the tool or the door made it.
func (n *node) tool(token, name string, arguments wire.Args) (*wire.Result, error) {
	n.mu.Lock()
	id := n.mcpIDs[token]
	n.mu.Unlock()
	message := wire.Args{"jsonrpc": "2.0", "id": requestIDs.Add(1), "method": "tools/call", "params": wire.Args{"name": name, "arguments": arguments}}
	if id == "" {
		message["method"], message["params"] = "initialize", wire.Args{"protocolVersion": "2025-06-18", "capabilities": wire.Args{},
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

// visitor sends each request to the next server in turn, so that whatever holds, holds across them.
type visitor struct {
	*testing.T
	d       *deployment
	turn    int
	view    session.AgentView
	tokens  []string // of the trace
	started []string
}

func (d *deployment) visit(t *testing.T) *visitor { return &visitor{T: t, d: d} }

func (v *visitor) next() *node {
	for {
		v.turn++
		if n := v.d.nodes[v.turn%len(v.d.nodes)]; n.process != nil {
			return n
		}
	}
}

// earns makes a call that must get just those codes, of a refusal or of warnings, separated by spaces.
func (v *visitor) earns(codes, tool string, arguments wire.Args) *wire.Result {
	v.Helper()
	all := wire.Args{"session_index": v.view.Session}
	maps.Copy(all, arguments)
	if tool == "start_session" {
		delete(all, "session_index")
	}
	result, err := v.next().tool(v.d.tokens["agent"], tool, all)
	if err != nil {
		v.Fatal(err)
	}
	if got := codesIn(result); got != codes {
		v.Fatalf("%s got %q, want %q: %s %v", tool, got, codes, result.Meta.Error.Message, result.Content)
	}
	if result.View.Status != "" {
		v.view = result.View
	}
	if result.Meta.Token != "" && !strings.Contains(codes, "REPEATED_CALL") {
		v.tokens = append(v.tokens, result.Meta.Token)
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

func (v *visitor) ok(tool string, arguments wire.Args) *visitor {
	v.Helper()
	v.earns("", tool, arguments)
	return v
}

func (v *visitor) start(workflow string, variables wire.Args) *visitor {
	v.Helper()
	v.tokens = nil
	v.ok("start_session", wire.Args{"workflow_id": workflow, "variables": variables})
	v.started = append(v.started, v.view.Session)
	return v
}

// report is an honest completion of the first open activity, with any further arguments laid over it.
func (v *visitor) report(outputs wire.Args, more ...wire.Args) wire.Args {
	v.Helper()
	if len(v.view.Activities) == 0 {
		v.Fatalf("no activity is open in %+v", v.view)
	}
	var steps []wire.Args
	for _, step := range v.view.Activities[0].Steps {
		steps = append(steps, wire.Args{"step_id": step.ID, "output": "Done."})
	}
	report := wire.Args{"activity_handle": v.view.Activities[0].Handle, "outputs": outputs, "step_manifest": steps}
	for _, extra := range more {
		maps.Copy(report, extra)
	}
	return report
}

func (v *visitor) complete(outputs wire.Args) *visitor {
	v.Helper()
	return v.ok("next_activity", v.report(outputs))
}

func (v *visitor) answer(option string) *visitor {
	v.Helper()
	v.ok("present_checkpoint", nil)
	return v.ok("respond_checkpoint", wire.Args{"checkpoint_handle": v.view.Checkpoint.Handle, "option_id": option})
}

// place is the session's status, and then its checkpoint or else its activities, separated by spaces.
func (v *visitor) place() string {
	if v.view.Checkpoint != nil {
		return string(v.view.Status) + " " + v.view.Checkpoint.CheckpointID
	}
	place := string(v.view.Status)
	for _, activity := range v.view.Activities {
		place += " " + activity.ActivityID
	}
	return place
}

func (v *visitor) at(want string) *visitor {
	v.Helper()
	if v.place() != want {
		v.Fatalf("the session is at %q, want %q: %+v", v.place(), want, v.view)
	}
	return v
}

func (v *visitor) reaches(want string) *visitor {
	v.Helper()
	expect.Eventually(v, want, func() bool { return v.ok("get_activity", nil).place() == want || v.view.Status == "incident" })
	return v.at(want)
}

// api makes a request of the gateway as a role, such as "GET /models", which must get that status.
func (v *visitor) api(role string, status int, route string, body any, headers ...string) []byte {
	v.Helper()
	method, path, _ := strings.Cut(route, " ")
	response, err := v.next().send(method, "/api/v1"+path, v.d.tokens[role], body, headers...)
	if err != nil || response.status != status {
		v.Fatalf("%s: %v, status %d, want %d: %s", route, err, response.status, status, response.body)
	}
	return response.body
}

// publish makes one of the workspace's workflows the active version.
func (v *visitor) publish(id string) {
	v.Helper()
	text, err := os.ReadFile(v.d.model(id + ".yaml"))
	v.check(err)
	v.api("admin", http.StatusCreated, "POST /models?name="+id+".yaml", string(text))
	v.api("admin", http.StatusOK, "POST /models/"+id+"/activate", wire.Args{"version": 1})
}

func (v *visitor) check(err error) {
	v.Helper()
	if err != nil {
		v.Fatal(err)
	}
}

// listed tells whether a list holds a session. That loads no session but those that it holds.
func (v *visitor) listed(route, index string) bool {
	v.Helper()
	return bytes.Contains(v.api("admin", http.StatusOK, "GET "+route, nil), fmt.Appendf(nil, "%q", index))
}

// sessions returns the indexes on every page of a list, sorted.
func (v *visitor) sessions(query string) (indexes []string) {
	for cursor := ""; ; {
		var page struct {
			Sessions []session.Summary
			Next     string `json:"next_cursor"`
		}
		v.check(json.Unmarshal(v.api("admin", http.StatusOK, "GET /sessions?limit=500&"+query+cursor, nil), &page))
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
func (v *visitor) record(index string) []trace.StoredRow {
	v.Helper()
	text := v.api("admin", http.StatusOK, "GET /sessions/"+index+"/export", nil)
	export, err := trace.ParseExport(text)
	if err != nil {
		v.Fatal(err)
	}
	replay := v.d.nodes[0].command("replay", "--history", "-")
	replay.Stdin = bytes.NewReader(text)
	if out, err := replay.CombinedOutput(); err != nil {
		v.Errorf("session %s does not replay: %v\n%s", index, err, out)
	}
	return export.Rows
}

func (v *visitor) wantText(text []byte, parts ...string) {
	v.Helper()
	for _, part := range parts {
		if !bytes.Contains(text, []byte(part)) {
			v.Errorf("%q is missing from %s", part, text)
		}
	}
}
