// Package tools serves Lockstep over MCP: its tools, and each workflow as a prompt. Start at tools.go, where one function
// for each tool holds its schema, annotations and handler together.
//
// The package decodes arguments and renders replies. It must never decide anything: each handler calls one method of
// [session.Service].
//
// # Adding a tool
//
// Write a function like getResource in tools.go, and list it in allTools. If it returns a new type of result, add a case to
// [markdown.Of]. Under --remote the tool is forwarded to the team's server as it is; only one that needs the developer's
// workspace needs a case in forwarder.action. Then add its roles to toolAccess in server/roles_test.go, and update
// cmd/lockstep/testdata/tools.json. The reply to tools/list must stay under 8,000 bytes, because it is part of every agent's
// context.
//
// This package is not part of the promised API.
package tools

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/lockstep/lockstep/server/rpclimit"
	"github.com/lockstep/lockstep/session"
	"github.com/lockstep/lockstep/session/discovery"
)

// NewServer returns the MCP server of a service. It reads no workflow yet, so that the first reply does not wait for any.
func NewServer(service *session.Service, version string) *server.MCPServer {
	menu := func(ctx context.Context) []discovery.Overview {
		listing, _ := service.AsOwner().Catalog(ctx) // The tool discover reports the error.
		return discovery.Menu(listing)
	}
	return newServer(version, menu, func(t tool) server.ToolHandlerFunc {
		return traced(service.Telemetry().Tracer(), t.name, t.handler(service))
	})
}

// pageSize is the most prompts in one reply. The tools always fit on one page.
const pageSize = 100

func newServer(version string, overviews func(context.Context) []discovery.Overview, handler func(tool) server.ToolHandlerFunc) *server.MCPServer {
	hooks := new(server.Hooks)
	s := server.NewMCPServer("lockstep", version, server.WithInstructions(discovery.Usage), server.WithHooks(hooks),
		server.WithToolCapabilities(false), server.WithPromptCapabilities(false), server.WithRecovery(), server.WithPaginationLimit(pageSize))
	for _, t := range allTools() {
		s.AddTool(t.declaration(), handler(t))
	}
	servePrompts(s, hooks, overviews)
	return s
}

// stdioWorkers is well above mcp-go's five, which open dialogs and running checks would fill.
const stdioWorkers = 64

// ServeStdio serves one client until its input ends or the context does.
func ServeStdio(ctx context.Context, s *server.MCPServer, in io.Reader, out, diagnostics io.Writer) error {
	stdio := server.NewStdioServer(s)
	stdio.SetErrorLogger(log.New(diagnostics, "lockstep: ", 0))
	server.WithWorkerPoolSize(stdioWorkers)(stdio)
	in, out = rpclimit.Stdio(in, out)
	if err := stdio.Listen(ctx, in, out); !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}

// tool is the complete definition of one MCP tool.
type tool struct {
	name        string
	description string
	effect      effect     // determines the annotations
	properties  properties // the input schema
	// decode reads the arguments, and returns the handler. The handler runs only if every argument could be read.
	decode func(a *arguments) action
}

// action is a tool's handler, with its arguments already decoded.
type action func(c *call) session.Reply

// effect is what a tool's annotations say of it.
type effect int

const (
	readOnly   effect = iota
	idempotent        // changes a session; the same call again changes nothing more
	additive          // changes something each time
)

// declaration returns the tool's entry in tools/list.
func (t tool) declaration() mcp.Tool {
	declared := mcp.Tool{Name: t.name, Description: t.description, RawInputSchema: t.properties.inputSchema(),
		Annotations: mcp.ToolAnnotation{ReadOnlyHint: new(t.effect == readOnly), OpenWorldHint: new(false), DestructiveHint: new(false)}}
	if t.effect == idempotent {
		declared.Annotations.IdempotentHint = new(true)
	}
	return declared
}

func (t tool) handler(service *session.Service) server.ToolHandlerFunc {
	return func(ctx context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		c := newCall(ctx, service, request)
		c.workspaces = service
		c.dialogs = service
		return c.result(t.run(c, request.Params.RawArguments))
	}
}

// identify reads the arguments that all tools share into the call's request.
func (t tool) identify(c *call, a *arguments) {
	c.req.Session = a.id(sessionIndex.name)
	c.req.AgentID = a.id("agent_id")
	if !t.properties.has(sessionIndex.name) {
		c.req.Session = ""
	}
}

// run decodes the arguments and runs the tool. If they cannot be decoded, it has the service record the refusal.
func (t tool) run(c *call, raw json.RawMessage) session.Reply {
	a := readArguments(raw)
	t.identify(c, a)
	handle := t.decode(a)
	if a.err != nil {
		return c.service.Refuse(c.ctx, c.req, t.name, a.err)
	}
	return handle(c)
}
