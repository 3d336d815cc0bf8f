// Package tools is Lockstep as MCP sees it: each tool's schema, annotations and
// handler together, and each workflow as a prompt.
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

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/server/frame"
	"github.com/lockstep/lockstep/server/markdown"
	"github.com/lockstep/lockstep/session"
	"github.com/lockstep/lockstep/session/discovery"
	"github.com/lockstep/lockstep/trace"
)

// NewServer reads no workflow, so that the first reply does not wait for any.
func NewServer(service *session.Service, version string) *server.MCPServer {
	menu := func(ctx context.Context) []discovery.Overview {
		listing, _ := service.AsOwner().Catalog(ctx) // discover says what is wrong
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
	for _, t := range all() {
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
	in, out = frame.Stdio(in, out)
	if err := stdio.Listen(ctx, in, out); !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}

// tool is one tool. Its decode reads the arguments, and returns the call to make if they all could be read.
type tool struct {
	name        string
	description string
	effect      effect
	properties  properties
	decode      func(a *arguments) action
}

type action func(c *call) session.Reply

// effect is what a tool's annotations say of it.
type effect int

const (
	readOnly   effect = iota
	repeatable        // changes a session; the same call again changes nothing more
	additive          // changes something each time
	final             // cannot be undone
)

func (t tool) declaration() mcp.Tool {
	declared := mcp.Tool{Name: t.name, Description: t.description, RawInputSchema: t.properties.inputSchema(),
		Annotations: mcp.ToolAnnotation{ReadOnlyHint: new(t.effect == readOnly), OpenWorldHint: new(false), DestructiveHint: new(t.effect == final)}}
	if t.effect == repeatable {
		declared.Annotations.IdempotentHint = new(true)
	}
	return declared
}

func (t tool) handler(service *session.Service) server.ToolHandlerFunc {
	return func(ctx context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		c := newCall(ctx, service, request)
		c.needsRoots = service.NeedsRoots()
		c.dialogs = service
		return c.result(t.make(c, request.Params.RawArguments))
	}
}

func (t tool) identify(c *call, a *arguments) {
	c.req.Session, c.req.AgentID = a.id(sessionIndex.name), a.id("agent_id")
	if !t.properties.has(sessionIndex.name) {
		c.req.Session = ""
	}
}

func (t tool) make(c *call, raw json.RawMessage) session.Reply {
	a := readArguments(raw)
	t.identify(c, a)
	act := t.decode(a)
	if a.fault != nil {
		return c.service.Refuse(c.ctx, c.req, t.name, a.fault)
	}
	return act(c)
}

func (c *call) result(reply session.Reply) (*mcp.CallToolResult, error) {
	if c.ask != nil {
		return c.ask.ToolResult(), nil
	}
	return resultOf(reply)
}

type validation struct {
	Status   string          `json:"status"`
	Warnings []trace.Warning `json:"warnings"`
}

func resultOf(reply session.Reply) (*mcp.CallToolResult, error) {
	verdict := validation{Status: "valid", Warnings: append([]trace.Warning{}, reply.Warnings...)}
	meta := map[string]any{"validation": &verdict}
	if reply.Token != "" {
		meta["trace_token"] = reply.Token
	}
	var text string
	structured := reply.Result
	if reply.Refusal != nil {
		verdict.Status, meta["error"], text = "error", reply.Refusal, markdown.Refusal(reply.Refusal, reply.Warnings)
		structured = struct {
			Error *enforcement.Refusal `json:"error"`
		}{reply.Refusal}
	} else if text = textOf(reply.Result); len(reply.Warnings) > 0 {
		verdict.Status = "warning"
	}
	raw, err := json.Marshal(structured)
	if err != nil {
		return nil, err
	}
	return &mcp.CallToolResult{Result: mcp.Result{Meta: &mcp.Meta{AdditionalFields: meta}},
		Content: []mcp.Content{mcp.NewTextContent(text)}, RawStructuredContent: raw, IsError: reply.Refusal != nil}, nil
}
