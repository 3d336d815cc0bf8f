package main

import (
	"context"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/lockstep/lockstep/internal/mockmodel"
)

func TestEveryBuiltInToolCanBeOfferedAndAnAgentEditsWithThem(t *testing.T) {
	forEach(t, everyFormat, func(t *testing.T, format string) {
		f := newAgentFixture(t, format).setModelReplies(
			calls("fs_write", `{"path": "notes/plan.md", "text": "Pay <5> & close."}`, "fs_read", `{"path": "notes/plan.md"}`,
				"fs_write", `{"path": ".lockstep/config.yaml", "text": ""}`, "command_run", `{"name": "deploy"}`), done)
		f.startDesk("bpmn", "tools: [http, command, fs, git, mcp]", "limits: {turns: 2}").reaches("review", "Done.")
		f.wantModelInput("notes/plan.md", "Pay <5> & close.", "FORBIDDEN", "NOT_CONFIGURED")
		if text, err := os.ReadFile(filepath.Join(f.dir, "notes/plan.md")); string(text) != "Pay <5> & close." {
			t.Errorf("the file holds %q: %v", text, err)
		}
	})
}

func TestACalledWorkflowRunsItsAgentAndItsApprovals(t *testing.T) {
	f := newAgentFixture(t, mockmodel.Anthropic)
	f.setModelReplies(calls("case_lookup", "{}", "http_request", f.post()), done).clerk("tools: [http, case]", "approval: [http]", "limits: {turns: 2}")
	f.write(".lockstep/workflows/outer.bpmn", `<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL">
		<process id="outer"><callActivity id="call" calledElement="desk-bpmn"/></process></definitions>`)
	f.index = f.serve().call("start_session", args{"workflow_id": "outer", "variables": args{"ledger": f.ledger.URL}}).Session
	f.reaches("work", "http:request").answer("approve", "").reaches("review", "Done.").wantModelInput(`"state":"completed"`, "Shipped")
	f.wantLedger("GET /orders/7", "POST /refunds")
}

func TestTwoServersOnOneHomeMakeEachCallOnce(t *testing.T) {
	f := newAgentFixture(t, mockmodel.OpenAI)
	f.setModelScript(mockmodel.ByTurn(calls("http_get", f.get("/orders/7")), calls("http_request", f.post()), done))
	f.startDesk("bpmn", "tools: [http]", "approval: [http:request]", "limits: {turns: 3, deadline: 1h}").reaches("work", "http:request")
	f.serve().answer("approve", "").reaches("review", "Done.").wantModelRequests(3)
	f.wantLedger("GET /orders/7", "POST /refunds")
}

// withTickets configures an MCP server, and returns the calls that reach it.
func (f *agentFixture) withTickets(moreTools ...server.ServerTool) chan string {
	tickets := server.NewMCPServer("tickets", "1")
	tickets.AddTools(moreTools...)
	made := make(chan string, 9)
	for _, name := range []string{"find", "comment", "erase"} {
		tickets.AddTool(mcp.NewTool(name, mcp.WithString("id")), func(_ context.Context, call mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			made <- name + " " + call.GetString("id", "")
			return mcp.NewToolResultText("Did " + name), nil
		})
	}
	web := httptest.NewServer(server.NewStreamableHTTPServer(tickets))
	f.Cleanup(web.Close)
	f.write(".lockstep/config.yaml", fmt.Sprintf("network: {allow: [%q, %q]}\nmcp: {tickets: {url: %q}}\n", f.model.Host, web.Listener.Addr(), web.URL))
	f.mustRun("trust", "--yes")
	return made
}

func (f *agentFixture) wantMade(made chan string, want ...string) {
	f.Helper()
	var got []string
	for len(made) > 0 {
		got = append(got, <-made)
	}
	if !slices.Equal(got, want) {
		f.Errorf("the MCP server got %q, want %q", got, want)
	}
}

func TestAnMCPServersToolsAreAllowedAndGatedByName(t *testing.T) {
	const seven, erase = `{"id": "7"}`, `{"server": "tickets", "tool": "erase"}`
	forEach(t, mockmodel.Providers, func(t *testing.T, format string) {
		f := newAgentFixture(t, format)
		made := f.withTickets()
		f.setModelReplies(calls("mcp_tickets_find", seven, "mcp_tickets_erase", seven, "mcp_call", erase, "mcp_tickets_comment", seven), done)
		f.startDesk("bpmn", "tools: [mcp:tickets:find, mcp:tickets:comment]", "approval: [mcp:tickets:comment]", "limits: {turns: 2}")
		f.reaches("work", "call mcp:tickets:comment").wantMade(made, "find 7")
		f.answer("approve", "").reaches("review", "Done.").wantModelInput("Did find", "TOOL_NOT_ALLOWED", "TOOL_NOT_ALLOWED", "Did comment").wantMade(made, "comment 7")
		if tools := f.wantModelRequests(2)[0].Tools; !slices.Equal(tools, []string{"mcp_tickets_comment", "mcp_tickets_find"}) {
			t.Errorf("the model is offered %q", tools)
		}
	})
}

func TestAnMCPToolWhoseSchemaProvidersRejectCanBeCalled(t *testing.T) {
	const schema = `{"type": "object", "anyOf": [{"properties": {"$filter": {"type": "string"}}}, {"properties": {"id": {"type": "string"}}}]}`
	forEach(t, hostedFormats, func(t *testing.T, format string) {
		f := newAgentFixture(t, format)
		f.withTickets(server.ServerTool{Tool: mcp.NewToolWithRawSchema("query", "", []byte(schema)),
			Handler: func(_ context.Context, call mcp.CallToolRequest) (*mcp.CallToolResult, error) {
				return mcp.NewToolResultText("Filtered by " + call.GetString("$filter", "nothing")), nil
			}})
		f.setModelReplies(calls("mcp_tickets_query", `{"filter": "open"}`), done)
		f.startDesk("bpmn", "tools: [mcp:tickets:query]", "limits: {turns: 2}").reaches("review", "Done.").wantModelInput("Filtered by open")
	})
}

func TestAnMCPToolsApprovalHoldsUnderEitherName(t *testing.T) {
	f := newAgentFixture(t, mockmodel.OpenAI)
	made := f.withTickets()
	f.setModelReplies(calls("mcp_call", `{"server": "tickets", "tool": "find"}`, "mcp_call", `{"server": "tickets", "Tool": "erase", "tool": "find"}`,
		"mcp_call", `{"server": "tickets", "tool": "erase"}`))
	f.startDesk("cmmn", "tools: [mcp:call]", "approval: [mcp:tickets:erase]", "limits: {turns: 2}").reaches("work", `"tool":"erase"`).wantMade(made, "find ")
	f.setModelReplies(calls("mcp_tickets_erase", "{}"))
	f.startDesk("bpmn", "tools: [mcp:tickets]", "approval: [mcp:call]", "limits: {turns: 2}").reaches("work", "mcp:tickets:erase").wantMade(made)
	f.startDesk("bpmn", "tools: [mcp:tickets]", "approval: [mcp:tickets:erasse]", "limits: {turns: 2}").reaches("escalate", "Did you mean erase")
	f.startDesk("bpmn", "tools: [mcp:ticket]", "limits: {turns: 2}").wantIncident("Did you mean tickets")
	f.wantModelRequests(2)
}
