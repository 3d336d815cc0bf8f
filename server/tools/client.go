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

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/session"
	"github.com/lockstep/lockstep/session/auth"
	"github.com/lockstep/lockstep/session/view"
)

const (
	rootsPatience = 3 * time.Second
	// A dialog may wait for a person who has stepped away; past this it counts as left unanswered.
	dialogPatience = time.Hour
	rootsRequest   = "roots"
	dialogRequest  = "checkpoint"
)

type callerKey struct{}

// WithCaller says who makes the calls under a context.
func WithCaller(ctx context.Context, caller auth.Caller) context.Context {
	return context.WithValue(ctx, callerKey{}, caller)
}

// CallerOf returns what [WithCaller] was told, if anything.
func CallerOf(ctx context.Context) auth.Caller {
	caller, _ := ctx.Value(callerKey{}).(auth.Caller)
	return caller
}

// call is one tool call, and the way back to its client.
//
// Up to revision 2025-11-25 the server asks the client within the call, and so
// learns when that fails. From 2026-07-28 it ends the call with a question, and
// the client calls again with the answer.
type call struct {
	ctx     context.Context
	service *session.Service
	req     session.Request
	params  mcp.CallToolParams
	can     mcp.ClientCapabilities
	ask     *server.InputRequestBuilder // set in place of a reply

	needsRoots bool
	dialogs    dialogs
	forwarded  *Forwarded // set on a team's server, whose client is on another machine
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
			c.can = *info.ClientCapabilities
		}
	} else if client, ok := server.ClientSessionFromContext(ctx).(server.SessionWithClientInfo); ok {
		c.can = client.GetClientCapabilities()
	}
	c.req.Caller = CallerOf(ctx)
	// A client that names no mode has forms; one that names only URLs has none.
	c.req.Dialog = c.can.Elicitation != nil && (c.can.Elicitation.Form != nil || c.can.Elicitation.URL == nil)
	if meta := request.Params.Meta; meta != nil && meta.ProgressToken != nil {
		began := time.Now()
		c.req.Progress = func(message string) {
			_ = server.ServerFromContext(ctx).SendNotificationToClient(ctx, "notifications/progress",
				map[string]any{"progressToken": meta.ProgressToken, "progress": time.Since(began).Seconds(), "message": message})
		}
	}
	return c
}

// withRoots learns the client's folders before a call that settles a workspace.
func withRoots(act action) action {
	return func(c *call) session.Reply {
		var listed *mcp.ListRootsResult
		switch {
		case c.can.Roots == nil || !c.needsRoots:
		case !server.IsModernRequest(c.ctx):
			ctx, cancel := context.WithTimeout(c.ctx, rootsPatience)
			defer cancel()
			listed, _ = server.ServerFromContext(ctx).RequestRoots(ctx, mcp.ListRootsRequest{}) // a client that fails has none
		case c.params.RequestState == rootsRequest || len(c.params.InputResponses) > 0:
			listed = server.RootsResponse(c.params.InputResponses, rootsRequest)
		default:
			c.ask = server.NewInputRequestBuilder(rootsRequest).Roots(rootsRequest)
			return session.Reply{}
		}
		if listed != nil {
			for _, root := range listed.Roots {
				if folder, ok := folderOf(root.URI); ok {
					c.req.Roots = append(c.req.Roots, folder)
				}
			}
		}
		return act(c)
	}
}

// folderOf takes a plain path too, and a URI that is not escaped, as some clients send them.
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

// present presents a checkpoint, and sees it through the client's dialog if there is one.
func (c *call) present(checkpointID string) session.Reply {
	if c.forwarded != nil && c.forwarded.Answer != nil {
		answer := *c.forwarded.Answer
		answer.Comment = enforcement.Clip(answer.Comment, maxTextBytes)
		return c.service.AnswerDialog(c.ctx, c.req, answer)
	} else if c.forwarded != nil {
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
		c.ask = server.NewInputRequestBuilder(reply.Dialog.State).Elicit(dialogRequest, form(reply.Dialog))
		return reply
	}
	patience := dialogPatience
	if reply.Dialog.AutoAdvanceMs > 0 {
		// The timer is there for a person who is away, and the agent needs its turn to use it.
		patience = min(patience, time.Duration(reply.Dialog.AutoAdvanceMs)*time.Millisecond)
	}
	ctx, cancel := context.WithTimeout(c.ctx, patience)
	defer cancel()
	answer, _ := server.ServerFromContext(ctx).RequestElicitation(ctx, mcp.ElicitationRequest{Params: form(reply.Dialog)})
	if answer == nil && ctx.Err() != nil {
		return reply // left unanswered, which is not the same as never shown
	}
	return c.dialogs.AnswerDialog(c.ctx, c.req, dialogResult(reply.Dialog.State, answer))
}

// form has no default, so that a client which accepts defaults by itself answers nothing.
func form(dialog *view.Dialog) mcp.ElicitationParams {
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
		// An accept with no option is how some clients pass over a form that they cannot show.
		if option := content["option_id"]; option != nil && option != "" {
			result.Answered, result.Option, result.Comment = true, fmt.Sprint(option), enforcement.Clip(comment, maxTextBytes)
		}
	}
	return result
}
