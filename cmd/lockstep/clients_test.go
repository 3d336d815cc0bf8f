package main

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"

	"github.com/lockstep/lockstep/cmd/internal/wire"
	"github.com/lockstep/lockstep/session/discovery"
	"github.com/lockstep/lockstep/session/query"
)

var revisions = []string{"2025-06-18", "2026-07-28"}

// listen starts a server on a free port of loopback, and returns the URL of its MCP route.
func (w *testWorkspace) listen(flags ...string) string {
	w.t.Helper()
	cmd := w.command(w.serveArguments(append(flags, "--http", ":0")...)...)
	stderr := bufio.NewReader(must(cmd.StderrPipe()))
	w.check(cmd.Start())
	w.t.Cleanup(func() {
		_ = cmd.Process.Signal(os.Interrupt)
		_, _ = io.Copy(os.Stderr, stderr)
		if err := cmd.Wait(); err != nil {
			w.t.Errorf("the server did not close cleanly: %v", err)
		}
	})
	line, _ := stderr.ReadString('\n')
	url := regexp.MustCompile(`http://127\.0\.0\.1:\d+/mcp`).FindString(line)
	if url == "" {
		w.t.Fatalf("the server said %q", line)
	}
	return url
}

func (w *testWorkspace) token(role string) string {
	w.t.Helper()
	return strings.TrimSuffix(w.run("token", "create", "--role", role), "\n")
}

func (w *testWorkspace) goTransport(kind string) transport.Interface {
	if kind == "remote" {
		w.joinTeam()
	}
	if kind == "http" {
		return bearerTransport(w.listen(), w.token("agent"))
	}
	inWorkspace := transport.WithCommandFunc(func(_ context.Context, _ string, _, arguments []string) (*exec.Cmd, error) {
		return w.command(arguments...), nil
	})
	return transport.NewStdioWithOptions(binary, nil, w.serveArguments(), inWorkspace)
}

func bearerTransport(url, token string) transport.Interface {
	return must(transport.NewStreamableHTTP(url, transport.WithHTTPHeaders(map[string]string{"Authorization": "Bearer " + token})))
}

// connectMCPGo returns an agent that uses mcp-go's client, on one revision of the protocol.
func (w *testWorkspace) connectMCPGo(over transport.Interface, revision string, options ...client.ClientOption) *agent {
	w.t.Helper()
	c := client.NewClient(over, append(options, client.WithProtocolVersion(revision))...)
	w.check(c.Start(w.t.Context()))
	w.t.Cleanup(func() { _ = c.Close() })
	greeting, err := c.Initialize(w.t.Context(), mcp.InitializeRequest{Params: mcp.InitializeParams{
		ProtocolVersion: revision, ClientInfo: mcp.Implementation{Name: "mcp-go", Version: "1"}}})
	w.check(err)
	if greeting.ProtocolVersion != revision || greeting.Instructions != discovery.Usage {
		w.t.Fatalf("the server greeted with %+v", greeting)
	}
	return &agent{t: w.t, send: func(tool string, arguments any) (*wire.Result, error) {
		result, err := c.CallTool(w.t.Context(), mcp.CallToolRequest{Params: mcp.CallToolParams{Name: tool, Arguments: arguments}})
		if err != nil {
			return nil, err
		}
		return wire.ParseResult(must(json.Marshal(result)))
	}}
}

// connectTypeScript returns an agent that uses the official TypeScript SDK.
func (w *testWorkspace) connectTypeScript(kind string) *agent {
	w.t.Helper()
	folder := filepath.Join(root, "testdata", "typescript-client")
	if _, err := os.Stat(filepath.Join(folder, "node_modules")); err != nil && os.Getenv("CI") == "" {
		w.t.Skip("the TypeScript SDK is not installed; `make test` installs it")
	}
	target := slices.Concat([]string{binary}, w.serveArguments())
	if kind == "http" {
		target = []string{w.listen(), w.token("agent")}
	}
	cmd := exec.Command("node", append([]string{filepath.Join(folder, "client.js"), kind}, target...)...)
	cmd.Dir = w.dir
	cmd.Env = w.command().Env
	cmd.Stderr = os.Stderr
	in := must(cmd.StdinPipe())
	out := bufio.NewReader(must(cmd.StdoutPipe()))
	w.check(cmd.Start())
	w.t.Cleanup(func() {
		_ = in.Close()
		if cmd.Wait() != nil {
			w.t.Error("the TypeScript client failed")
		}
	})
	return &agent{t: w.t, send: func(tool string, arguments any) (*wire.Result, error) {
		if err := json.NewEncoder(in).Encode(args{"name": tool, "arguments": arguments}); err != nil {
			return nil, err
		}
		line, err := out.ReadBytes('\n')
		if err != nil {
			return nil, err
		}
		return wire.ParseResult(line)
	}}
}

// The example runs as it stands, so its timer takes its full 30 s. All clients wait that out together.
func TestTheExampleRunsByEveryRouteThroughEveryClient(t *testing.T) {
	t.Parallel()
	type client struct {
		name string
		w    *testWorkspace
		a    *agent
	}
	var clients []client
	for _, kind := range []string{"stdio", "http"} {
		for _, revision := range revisions {
			w := withExamples(t, "change")
			clients = append(clients, client{"mcp-go " + revision + " " + kind, w, w.connectMCPGo(w.goTransport(kind), revision)})
		}
	}
	for _, kind := range []string{"stdio", "http"} {
		w := withExamples(t, "change")
		clients = append(clients, client{"TypeScript " + kind, w, w.connectTypeScript(kind)})
	}

	var due time.Time
	for _, c := range clients {
		t.Log(c.name)
		a := c.a
		wantText(t, a.ok("discover", nil).Content[0].Text, "start_session", "change (hides the bundled workflow): Make a change", "task (string, required)")
		a.toEnd()
		wantFinished(c.w, a, `{"risk":"low","summary":"One edit.","task":"Rename a flag","verdict":"approve"}`)

		a.toApproval().answer("revise").at("active plan").complete(args{"summary": "Two edits."}).answer("approve").at("active implement")
		wantText(t, a.ok("get_technique", args{"step_id": "edit"}).Content[0].Text, "# Small steps")
		wantText(t, a.ok("get_resource", args{"resource_id": "review-checklist"}).Content[0].Text, "# Review checklist")
		a.complete(args{"risk": "high"}).at("checkpoint review").answer("seen").at("active finish").complete(nil)
		wantFinished(c.w, a, `{"risk":"high","summary":"Two edits.","task":"Rename a flag","verdict":"approve"}`)

		a.toImplement().complete(args{"risk": "high"}).present("")
		left := a.refused("TOO_SOON", "respond_checkpoint", autoAdvanceArgs(a)).Meta.Error.RetryAfterMs
		due = time.Now().Add(time.Duration(left+5) * time.Millisecond)
	}
	time.Sleep(time.Until(due))
	for _, c := range clients {
		t.Log(c.name)
		c.a.ok("respond_checkpoint", autoAdvanceArgs(c.a))
		c.a.at("active finish").complete(nil)
		wantFinished(c.w, c.a, `{"risk":"high","summary":"One edit.","task":"Rename a flag","verdict":"approve"}`)
		if gate := c.w.record("latest", "human.gate")[1].Attrs; gate.String("assurance") != "auto" || gate.String("option") != "seen" {
			t.Errorf("the timer's answer is recorded as %v", gate.Value().Literal())
		}
	}
}

func autoAdvanceArgs(a *agent) args {
	return args{"checkpoint_handle": a.view.Checkpoint.Handle, "auto_advance": true}
}

// wantFinished checks the end of a session as the agent, and then as an auditor, sees it.
func wantFinished(w *testWorkspace, a *agent, variables string) {
	w.t.Helper()
	if got := string(must(a.at("completed").view.Variables.MarshalJSON())); got != variables {
		w.t.Errorf("the session ended with %s", got)
	}
	if !decode[query.Trace](w.t, a.ok("get_trace", args{"trace_tokens": a.tokens}).Structured).Complete {
		w.t.Error("its tokens are not complete")
	}
	w.run("replay", "-history", w.write("record.json", w.run("export", a.view.Session)), "-key", w.write("key.pem", w.run("key")))
}
