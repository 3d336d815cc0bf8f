package tools

import (
	"context"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/lockstep/lockstep/session"
	"github.com/lockstep/lockstep/session/auth"
)

const (
	rootsTimeout = 3 * time.Second
	rootsRequest = "roots"
	// claudeCode is the name that Claude Code gives in its client info.
	claudeCode = "claude-code"
)

type callerKey struct{}

// WithCaller returns a context whose tool calls are made by the caller.
func WithCaller(ctx context.Context, caller auth.Caller) context.Context {
	return context.WithValue(ctx, callerKey{}, caller)
}

// CallerOf returns the caller that [WithCaller] set, or the zero value.
func CallerOf(ctx context.Context) auth.Caller {
	caller, _ := ctx.Value(callerKey{}).(auth.Caller)
	return caller
}

// call is one tool call, and the means to ask its client for input.
//
// Up to revision 2025-11-25 the server asks the client within the call, and so
// learns when that fails. From 2026-07-28 it ends the call with a question, and
// the client calls again with the answer.
type call struct {
	ctx          context.Context
	service      *session.Service
	req          session.Request
	params       mcp.CallToolParams
	capabilities mcp.ClientCapabilities
	clientName   string
	inputRequest *server.InputRequestBuilder // if set, the call ends with this question instead of a reply

	workspaces rootsUser
	dialogs    dialogs
	forwarded  *Forwarded // set on a team's server, whose client is on another machine
}

// rootsUser says which calls need the client's roots.
type rootsUser interface {
	NeedsRoots() bool
	NeedsRootsToCheck() bool
}

// dialogs are the two halves of present_checkpoint, between which the person is asked.
type dialogs interface {
	PresentCheckpoint(ctx context.Context, req session.Request, id string) session.Reply
	AnswerDialog(ctx context.Context, req session.Request, result session.DialogResult) session.Reply
}

func newCall(ctx context.Context, service *session.Service, request mcp.CallToolRequest) *call {
	c := &call{ctx: ctx, service: service, params: request.Params}
	if info := server.RequestProtocolInfoFromContext(ctx); info != nil && info.Modern {
		if info.ClientCapabilities != nil {
			c.capabilities = *info.ClientCapabilities
		}
		if info.ClientInfo != nil {
			c.clientName = info.ClientInfo.Name
		}
	} else if client, ok := server.ClientSessionFromContext(ctx).(server.SessionWithClientInfo); ok {
		c.capabilities = client.GetClientCapabilities()
		c.clientName = client.GetClientInfo().Name
	}
	c.req.Caller = CallerOf(ctx)
	// A client that names no elicitation mode supports forms. One that names only URLs does not.
	c.req.Dialog = c.capabilities.Elicitation != nil && (c.capabilities.Elicitation.Form != nil || c.capabilities.Elicitation.URL == nil)
	if meta := request.Params.Meta; meta != nil && meta.ProgressToken != nil {
		start := time.Now()
		c.req.Progress = func(message string) {
			_ = server.ServerFromContext(ctx).SendNotificationToClient(ctx, "notifications/progress",
				map[string]any{"progressToken": meta.ProgressToken, "progress": time.Since(start).Seconds(), "message": message})
		}
	}
	return c
}

// withRoots asks the client for its open folders before it runs an action that has to choose a workspace.
func withRoots(handle action) action { return askingForRoots(rootsUser.NeedsRoots, handle) }

// withRootsToCheck does the same before an action that runs a session's checks, if the agent could be in another worktree.
func withRootsToCheck(handle action) action {
	return askingForRoots(rootsUser.NeedsRootsToCheck, handle)
}

func askingForRoots(isNeeded func(rootsUser) bool, handle action) action {
	return func(c *call) session.Reply {
		var roots *mcp.ListRootsResult
		switch {
		case c.capabilities.Roots == nil || !isNeeded(c.workspaces):
		case !server.IsModernRequest(c.ctx):
			ctx, cancel := context.WithTimeout(c.ctx, rootsTimeout)
			defer cancel()
			roots, _ = server.ServerFromContext(ctx).RequestRoots(ctx, mcp.ListRootsRequest{}) // After an error, the client counts as having none.
		case c.params.RequestState == rootsRequest || len(c.params.InputResponses) > 0:
			roots = server.RootsResponse(c.params.InputResponses, rootsRequest)
		default:
			c.inputRequest = server.NewInputRequestBuilder(rootsRequest).Roots(rootsRequest)
			return session.Reply{}
		}
		if roots != nil {
			for _, root := range roots.Roots {
				if folder, ok := folderOf(root.URI); ok {
					c.req.Roots = append(c.req.Roots, folder)
				}
			}
		}
		return handle(c)
	}
}

// folderOf returns the absolute path of a root's URI. It also accepts a plain path and an unescaped URI, which some clients
// send.
func folderOf(uri string) (string, bool) {
	path, isURI := strings.CutPrefix(uri, "file://")
	if unescaped, err := url.PathUnescape(path); isURI && err == nil {
		path = strings.TrimPrefix(unescaped, "localhost")
	}
	if drive := strings.TrimPrefix(path, "/"); filepath.VolumeName(drive) != "" {
		path = drive
	}
	return filepath.FromSlash(path), filepath.IsAbs(path)
}
