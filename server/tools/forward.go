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
	"github.com/lockstep/lockstep/session/remoterunner"
	"github.com/lockstep/lockstep/session/view"
)

// Forwarded is a tool call on its way from a developer's machine to the team's server.
// The agent's words are all within Arguments, from which no evidence is ever read.
type Forwarded struct {
	Tool      string `json:"tool"`
	Arguments []byte `json:"arguments,omitempty"`
	// WaitMs bounds how long get_activity waits.
	WaitMs int64 `json:"wait_ms,omitempty"`
	// Dialog means that the client has one, and Answer is what came of it.
	Dialog bool                  `json:"dialog,omitempty"`
	Answer *session.DialogResult `json:"answer,omitempty"`
}

// Upstream is the team's server.
type Upstream interface {
	Call(ctx context.Context, call Forwarded, from remoterunner.Submission) remoterunner.Reply
	Overviews(ctx context.Context) []discovery.Overview
}

// NewForwarder has the tools of [NewServer]. It speaks with the client itself, and has upstream make each call.
func NewForwarder(bench *remoterunner.Runner, upstream Upstream, patience time.Duration, version string) *server.MCPServer {
	return newServer(version, upstream.Overviews, func(t tool) server.ToolHandlerFunc {
		return func(ctx context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			c := newCall(ctx, nil, request)
			a := readArguments(request.Params.RawArguments)
			f := forwarding{bench, upstream, Forwarded{Tool: t.name, Arguments: request.Params.RawArguments, Dialog: c.req.Dialog}}
			c.needsRoots = bench.NeedsRoots()
			c.dialogs = f
			t.identify(c, a)
			return c.result(f.action(t, a, patience)(c))
		}
	})
}

type forwarding struct {
	bench    *remoterunner.Runner
	upstream Upstream
	call     Forwarded
}

func (f forwarding) send(ctx context.Context, from remoterunner.Submission) remoterunner.Reply {
	return f.upstream.Call(ctx, f.call, from)
}

// action reads only the arguments that concern this machine. The server reads them all, and records any fault.
func (f forwarding) action(t tool, a *arguments, patience time.Duration) action {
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
			return replyOf(f.bench.ForwardInWorkspace(c.ctx, runnerCall(c.req, identity), folder, parent, f.send))
		})
	case t.name == "next_activity":
		handle := a.trimmed("activity_handle")
		failure := a.object("error")
		failing := failure.id("code")+failure.text("message") != ""
		return func(c *call) session.Reply {
			return replyOf(f.bench.Complete(c.ctx, runnerCall(c.req, ""), handle, failing, f.send))
		}
	case t.name == "get_activity":
		wait := a.flag("wait")
		return func(c *call) session.Reply {
			return replyOf(f.bench.GetActivity(c.ctx, runnerCall(c.req, ""), wait, func(wait bool) remoterunner.Send {
				if wait {
					f.call.WaitMs = patience.Milliseconds()
				}
				return f.send
			}))
		}
	case t.name == "present_checkpoint":
		return func(c *call) session.Reply { return c.present("") }
	}
	return func(c *call) session.Reply {
		return replyOf(f.bench.Forward(c.ctx, runnerCall(c.req, identity), f.send))
	}
}

// runnerCall returns what the remote runner needs to know of a call.
func runnerCall(req session.Request, identity string) remoterunner.Call {
	return remoterunner.Call{Session: req.Session, Roots: req.Roots, Progress: req.Progress, Identity: identity}
}

func (f forwarding) PresentCheckpoint(ctx context.Context, req session.Request, _ string) session.Reply {
	return replyOf(f.bench.Forward(ctx, runnerCall(req, ""), f.send))
}

func (f forwarding) AnswerDialog(ctx context.Context, req session.Request, result session.DialogResult) session.Reply {
	f.call.Answer = &result
	return replyOf(f.bench.Forward(context.WithoutCancel(ctx), runnerCall(req, ""), f.send)) // the person has answered, even if the client has left
}

// rendered is a result as the team's server wrote it.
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
func Relay(ctx context.Context, service *session.Service, caller auth.Caller, sent Forwarded, from *remoterunner.Submission) (remoterunner.Reply, error) {
	t, known := byName()[sent.Tool]
	if !known {
		return remoterunner.Reply{}, enforcement.NotFound.Refuse("The server has no tool %.80q. Run the same version of Lockstep as it does.", sent.Tool)
	}
	if t.name == "get_activity" {
		var stop func()
		ctx, stop = context.WithTimeout(ctx, time.Duration(min(sent.WaitMs, time.Hour.Milliseconds()))*time.Millisecond)
		defer stop()
	}
	c := &call{ctx: ctx, service: service, req: session.Request{Caller: caller, Dialog: sent.Dialog, From: from}, forwarded: &sent}
	reply := t.make(c, sent.Arguments)
	relayed := remoterunner.Reply{Refusal: reply.Refusal, Warnings: reply.Warnings, Token: reply.Token, Dialog: reply.Dialog, Need: reply.Need, Where: reply.Where}
	if reply.Refusal != nil || reply.Need != nil {
		return relayed, nil
	}
	if view, ok := reply.Result.(*view.View); ok {
		relayed.Checked = view.Checked
	}
	var err error
	relayed.Text = markdown.Of(reply.Result)
	relayed.Structured, err = json.Marshal(reply.Result)
	return relayed, err
}

var byName = sync.OnceValue(func() map[string]tool {
	named := map[string]tool{}
	for _, t := range all() {
		named[t.name] = t
	}
	return named
})
