package tools

import (
	"context"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/lockstep/lockstep/internal/clip"
	"github.com/lockstep/lockstep/session"
	"github.com/lockstep/lockstep/session/auth"
	"github.com/lockstep/lockstep/session/view"
)

const (
	rootsTimeout = 3 * time.Second
	// dialogTimeout is long because a person may have stepped away. After it, a dialog counts as unanswered.
	dialogTimeout = time.Hour
	rootsRequest  = "roots"
	dialogRequest = "checkpoint"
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
	} else if client, ok := server.ClientSessionFromContext(ctx).(server.SessionWithClientInfo); ok {
		c.capabilities = client.GetClientCapabilities()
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

// present presents a checkpoint. If the client has a dialog, it asks the person there and passes the answer on.
func (c *call) present(checkpointID string) session.Reply {
	if c.forwarded != nil && c.forwarded.Answer != nil {
		answer := *c.forwarded.Answer
		answer.Comment = clip.Text(answer.Comment, maxTextBytes)
		return c.service.AnswerDialog(c.ctx, c.req, answer)
	}
	if c.forwarded != nil {
		return c.service.PresentCheckpoint(c.ctx, c.req, checkpointID)
	}
	if state := c.params.RequestState; state != "" {
		return c.dialogs.AnswerDialog(c.ctx, c.req, dialogResult(state, server.ElicitationResponse(c.params.InputResponses, dialogRequest)))
	}
	reply := c.dialogs.PresentCheckpoint(c.ctx, c.req, checkpointID)
	if reply.Dialog == nil {
		return reply
	}
	if server.IsModernRequest(c.ctx) {
		c.inputRequest = server.NewInputRequestBuilder(reply.Dialog.State).Elicit(dialogRequest, dialogForm(reply.Dialog))
		return reply
	}
	timeout := dialogTimeout
	if reply.Dialog.AutoAdvanceMs > 0 {
		// The timer is there for a person who is away, and the agent can use it only after this call has returned.
		timeout = min(timeout, time.Duration(reply.Dialog.AutoAdvanceMs)*time.Millisecond)
	}
	ctx, cancel := context.WithTimeout(c.ctx, timeout)
	defer cancel()
	answer, _ := server.ServerFromContext(ctx).RequestElicitation(ctx, mcp.ElicitationRequest{Params: dialogForm(reply.Dialog)})
	if answer == nil && ctx.Err() != nil {
		return reply // The dialog was shown and left unanswered, which is not a failure.
	}
	return c.dialogs.AnswerDialog(c.ctx, c.req, dialogResult(reply.Dialog.State, answer))
}

// dialogForm returns the form for a dialog. It has no default, so that a client which accepts defaults automatically answers
// nothing.
func dialogForm(dialog *view.Dialog) mcp.ElicitationParams {
	var ids, labels []string
	for _, option := range dialog.Options {
		ids = append(ids, option.ID)
		labels = append(labels, option.Label)
	}
	return mcp.ElicitationParams{Message: dialog.Message, RequestedSchema: map[string]any{
		"type": "object",
		"properties": struct {
			Option  any `json:"option_id"`
			Comment any `json:"comment"`
		}{
			map[string]any{"type": "string", "title": "Answer", "enum": ids, "enumNames": labels},
			map[string]any{"type": "string", "title": "Comment"},
		},
		"required": []string{"option_id"},
	}}
}

func dialogResult(state string, answer *mcp.ElicitationResult) session.DialogResult {
	result := session.DialogResult{State: state, Failed: answer == nil}
	if answer != nil && answer.Action == mcp.ElicitationResponseActionAccept {
		content, _ := answer.Content.(map[string]any)
		comment, _ := content["comment"].(string)
		// Some clients accept a form that they cannot show, with no option. That is not an answer.
		if option := content["option_id"]; option != nil && option != "" {
			result.Answered = true
			result.Option = fmt.Sprint(option)
			result.Comment = clip.Text(comment, maxTextBytes)
		}
	}
	return result
}
