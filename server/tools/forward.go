package tools

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/server/markdown"
	"github.com/lockstep/lockstep/session"
	"github.com/lockstep/lockstep/session/auth"
	"github.com/lockstep/lockstep/session/discovery"
	"github.com/lockstep/lockstep/session/refusals"
	"github.com/lockstep/lockstep/session/remoterunner"
	"github.com/lockstep/lockstep/session/view"
)

// Forwarded is a tool call on its way from a developer's machine to the team's server.
// Everything that the agent wrote is in Arguments, and evidence is never read from there.
type Forwarded struct {
	Tool      string `json:"tool"`
	Arguments []byte `json:"arguments,omitempty"`
	// WaitMs bounds how long get_activity waits.
	WaitMs int64 `json:"wait_ms,omitempty"`
	// Client is the name that the client gave.
	Client string `json:"client,omitempty"`
	// Dialog is true if the client can show a dialog. Answer is that dialog's result.
	Dialog bool                  `json:"dialog,omitempty"`
	Answer *session.DialogResult `json:"answer,omitempty"`
}

// Upstream is the team's server.
type Upstream interface {
	Call(ctx context.Context, call Forwarded, from remoterunner.Submission) remoterunner.Reply
	Overviews(ctx context.Context) []discovery.Overview
}

// NewForwarder returns a server with the same tools as [NewServer]. It talks to the client itself, and forwards each call to
// upstream.
func NewForwarder(runner *remoterunner.Runner, upstream Upstream, maxWait time.Duration, version string) *server.MCPServer {
	return newServer(version, upstream.Overviews, func(t tool) server.ToolHandlerFunc {
		return func(ctx context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			c := newCall(ctx, nil, request)
			a := readArguments(request.Params.RawArguments)
			f := forwarder{runner: runner, upstream: upstream, call: Forwarded{Tool: t.name, Arguments: request.Params.RawArguments, Client: c.clientName, Dialog: c.req.Dialog}}
			f.call.Arguments = runner.Redact(a.id(sessionIndex.name), f.call.Arguments)
			c.workspaces = runner
			c.dialogs = f
			t.identify(c, a)
			return c.result(f.action(t, a, maxWait)(c))
		}
	})
}

// forwarder sends one tool call to the team's server, through the runner that gathers evidence on this machine.
type forwarder struct {
	runner   *remoterunner.Runner
	upstream Upstream
	call     Forwarded
}

func (f forwarder) send(ctx context.Context, from remoterunner.Submission) remoterunner.Reply {
	return f.upstream.Call(ctx, f.call, from)
}

// action returns the handler that forwards the call. It reads only the arguments that concern this machine. The server reads
// them all, and records any error.
func (f forwarder) action(t tool, a *arguments, maxWait time.Duration) action {
	// The identity lets the runner recognize a retry of a call that would otherwise take effect twice.
	identity := ""
	if t.effect == additive {
		canonical, _ := json.Marshal(a.raw)
		sum := sha256.Sum256(append(canonical, t.name...))
		identity = string(sum[:])
	}
	switch {
	case t.name == "discover" || t.name == "start_session" || t.name == "get_workflow" && a.id(sessionIndex.name) == "":
		folder := a.text("workspace")
		parent := a.id("parent_session")
		return withRoots(func(c *call) session.Reply {
			return replyOf(f.runner.ForwardInWorkspace(c.ctx, runnerCall(c.req, identity), folder, parent, f.send))
		})
	case t.name == "next_activity":
		activityHandle := a.trimmed("activity_handle")
		failure := a.object("error")
		failing := failure.id("code")+failure.text("message") != ""
		return withRootsToCheck(func(c *call) session.Reply {
			if err := f.runner.RequireAgentIn(runnerCall(c.req, "")); err != nil {
				return session.Reply{Refusal: refusals.From(err)}
			}
			return replyOf(f.runner.Complete(c.ctx, runnerCall(c.req, ""), activityHandle, failing, f.send))
		})
	case t.name == "get_activity":
		wait := a.flag("wait")
		return func(c *call) session.Reply {
			return replyOf(f.runner.GetActivity(c.ctx, runnerCall(c.req, ""), wait, func(wait bool) remoterunner.Send {
				if wait {
					f.call.WaitMs = maxWait.Milliseconds()
				}
				return f.send
			}))
		}
	case t.name == "present_checkpoint":
		return func(c *call) session.Reply { return c.present("") }
	}
	return func(c *call) session.Reply {
		return replyOf(f.runner.Forward(c.ctx, runnerCall(c.req, identity), f.send))
	}
}

// runnerCall returns what the remote runner needs to know of a call.
func runnerCall(req session.Request, identity string) remoterunner.Call {
	return remoterunner.Call{Session: req.Session, Roots: req.Roots, Progress: req.Progress, Identity: identity}
}

func (f forwarder) PresentCheckpoint(ctx context.Context, req session.Request, _ string) session.Reply {
	return replyOf(f.runner.Forward(ctx, runnerCall(req, ""), f.send))
}

func (f forwarder) AnswerDialog(ctx context.Context, req session.Request, result session.DialogResult) session.Reply {
	f.call.Answer = &result
	return replyOf(f.runner.Forward(context.WithoutCancel(ctx), runnerCall(req, ""), f.send)) // The answer counts even if the client has disconnected.
}

// rendered is a result that the team's server has rendered already.
type rendered struct {
	text       string
	structured []byte
}

func (r rendered) MarshalJSON() ([]byte, error) { return r.structured, nil }

func replyOf(r remoterunner.Reply) session.Reply {
	return session.Reply{Result: rendered{r.Text, r.Structured}, Refusal: r.Refusal, Warnings: r.Warnings, Token: r.Token, Dialog: r.Dialog}
}

func textOf(result any) string {
	if r, ok := result.(rendered); ok {
		return r.text
	}
	return markdown.Of(result)
}

// Relay makes a forwarded call, on the team's server.
func Relay(ctx context.Context, service *session.Service, caller auth.Caller, forwarded Forwarded, from *remoterunner.Submission) (remoterunner.Reply, error) {
	t, known := toolsByName()[forwarded.Tool]
	if !known {
		return remoterunner.Reply{}, enforcement.NotFound.Refuse("The server has no tool %.80q. Run the same version of Lockstep as it does.", forwarded.Tool)
	}
	if t.name == "get_activity" {
		var stop func()
		ctx, stop = context.WithTimeout(ctx, time.Duration(min(forwarded.WaitMs, time.Hour.Milliseconds()))*time.Millisecond)
		defer stop()
	}
	c := &call{ctx: ctx, service: service, req: session.Request{Caller: caller, Dialog: forwarded.Dialog, Submission: from}, forwarded: &forwarded}
	reply := t.run(c, forwarded.Arguments)
	relayed := remoterunner.Reply{Refusal: reply.Refusal, Warnings: reply.Warnings, Token: reply.Token, Dialog: reply.Dialog, Need: reply.Need, Where: reply.Where}
	if reply.Refusal != nil || reply.Need != nil {
		return relayed, nil
	}
	if view, ok := reply.Result.(*view.View); ok {
		relayed.Checked = view.Checked
	}
	var err error
	relayed.Text = markdown.Of(reply.Result)
	relayed.Structured, err = json.Marshal(forClient(reply.Result, forwarded.Client))
	return relayed, err
}

var toolsByName = sync.OnceValue(func() map[string]tool {
	named := map[string]tool{}
	for _, t := range allTools() {
		named[t.name] = t
	}
	return named
})
