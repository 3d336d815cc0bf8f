//go:build unix

package builtin

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http/httptest"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/lockstep/lockstep/session/connector"
)

// TestMain lets the test's own binary be an MCP server.
func TestMain(m *testing.M) {
	if os.Getenv("DESK_TOKEN") != "" {
		fmt.Println("A banner, as some servers print.")
		input := bufio.NewReader(os.Stdin)
		first, _ := input.ReadString('\n')
		if os.Getenv("DESK_TOKEN") == "old" && !strings.Contains(first, `"initialize"`) {
			fmt.Fprintln(os.Stderr, "Expected an initialize request.")
			os.Exit(1)
		}
		_ = server.NewStdioServer(desk()).Listen(context.Background(), io.MultiReader(strings.NewReader(first), input), os.Stdout)
		return
	}
	os.Exit(m.Run())
}

func desk() *server.MCPServer {
	s := server.NewMCPServer("desk", "1")
	s.AddTool(mcp.NewTool("hidden"), nil)
	s.AddTool(mcp.NewTool("do", mcp.WithString("what")), func(ctx context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		switch request.GetString("what", "") {
		case "fail":
			return mcp.NewToolResultError("No such ticket."), nil
		case "die":
			fmt.Fprintln(os.Stderr, "Out of ink.")
			os.Exit(4)
		case "hang":
			<-ctx.Done()
		case "draw":
			return mcp.NewToolResultImage("A cat.", "AAAA", "image/png"), nil
		case "flood":
			return mcp.NewToolResultText(strings.Repeat("x", request.GetInt("size", 0))), nil
		}
		return mcp.NewToolResultStructured(args{"pid": os.Getpid(), "token": os.Getenv("DESK_TOKEN") + request.Header.Get("X-Token"),
			"key": request.Params.Meta.AdditionalFields["lockstep/idempotency-key"]}, "Done."), nil
	})
	return s
}

func deskArgs(what string, more ...int) args {
	return args{"server": "desk", "tool": "do", "arguments": args{"what": what, "size": append(more, 0)[0]}}
}

func withDesk(t *testing.T) *fixture {
	t.Setenv("SOURCE_TOKEN", "sesame")
	return newFixture(t, fmt.Sprintf("mcp:\n  desk:\n    run: [%q]\n    env: {DESK_TOKEN: '${SOURCE_TOKEN}'}\n    tools: [do, absent]\n  gone: {run: [./nowhere]}", must(os.Executable())))
}

func (b *fixture) deskProcess() int {
	b.Helper()
	var result struct{ Data struct{ PID int } }
	b.check(json.Unmarshal([]byte(b.wantResult("mcp:call", deskArgs(""), `"text":"Done."`, `"token":"sesame"`, `"key":"key-1"`)), &result))
	return result.Data.PID
}

func TestAnMCPServersToolsAreCalled(t *testing.T) {
	b := withDesk(t)
	b.wantResult("mcp:tools", args{"server": "desk"}, `"name":"do"`, `"what":{"type":"string"}`, "!hidden")
	b.wantResult("mcp:call", deskArgs("draw"), `{"text":"A cat.","omitted":1}`)
	b.wantResult("mcp:call", deskArgs("flood", 2<<20), `"truncated":true`)
	b.wantFailure(mcpFailed, "mcp:call", deskArgs("fail"), "No such ticket.")
	b.wantFailure(mcpFailed, "mcp:call", args{"server": "desk", "tool": "absent"}, "absent")
	b.wantFailure(connector.Forbidden, "mcp:call", args{"server": "desk", "tool": "hidden"})
	b.wantFailure(notConfigured, "mcp:tools", args{"server": "dsk"}, "Did you mean desk")
	b.wantFailure(notConfigured, "mcp:tools", args{"server": "gone"}, "nowhere")
	b.wantFailure(connector.TooLarge, "mcp:call", deskArgs("flood", maxMessageBytes+1<<20))
}

func TestAnMCPServerLivesAsLongAsItsSession(t *testing.T) {
	b := withDesk(t)
	first := b.deskProcess()
	b.wantFailure(mcpFailed, "mcp:call", deskArgs("fail"))
	if b.deskProcess() != first {
		t.Error("the server was not kept between calls")
	}
	b.wantFailure(mcpUnavailable, "mcp:call", deskArgs("die"), "exited with 4", "Out of ink.")
	second := b.deskProcess()
	b.call.Timeout = 50 * time.Millisecond
	b.wantFailure(connector.TimedOut, "mcp:call", deskArgs("hang"))
	b.call.Timeout = 0
	third := b.deskProcess()
	b.call.Session = "two"
	other := b.deskProcess()
	b.set.Forget("one")
	b.set.servers.stopping.Wait()
	alive := func(pid int) bool { return syscall.Kill(pid, 0) == nil }
	if alive(second) || alive(third) || !alive(other) {
		t.Errorf("alive: the one that hung %v, the ended session's %v, the other session's %v", alive(second), alive(third), alive(other))
	}
	b.set.Close()
	if alive(other) {
		t.Error("a server outlives the set")
	}
}

func TestAnMCPServerOverHTTPGetsItsHostsHeaders(t *testing.T) {
	t.Setenv("SOURCE_TOKEN", "sesame")
	web := httptest.NewServer(server.NewStreamableHTTPServer(desk()))
	t.Cleanup(web.Close)
	b := newFixture(t, fmt.Sprintf("mcp: {desk: {url: %q}}\nnetwork: {allow: [%q], headers: {%[2]q: {X-Token: '${SOURCE_TOKEN}'}}}", web.URL, web.Listener.Addr()))
	b.deskProcess()
	b.wantFailure(mcpFailed, "mcp:call", deskArgs("fail"))
}

func TestAnMCPServerThatExitsOnDiscoverIsStartedAgain(t *testing.T) {
	b := withDesk(t)
	t.Setenv("SOURCE_TOKEN", "old")
	b.wantResult("mcp:call", deskArgs(""), `"token":"old"`)
}
