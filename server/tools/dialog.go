package tools

import (
	"context"
	"fmt"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/lockstep/lockstep/internal/clip"
	"github.com/lockstep/lockstep/session"
)

const (
	// dialogTimeout is long because a person may have stepped away. After it, a dialog counts as unanswered.
	dialogTimeout = time.Hour
	dialogRequest = "checkpoint"
)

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
		c.inputRequest = server.NewInputRequestBuilder(reply.Dialog.State).Elicit(dialogRequest, dialogForm(reply.Dialog, c.clientName))
		return reply
	}
	timeout := dialogTimeout
	if reply.Dialog.AutoAdvanceMs > 0 {
		// The timer is there for a person who is away, and the agent can use it only after this call has returned.
		timeout = min(timeout, time.Duration(reply.Dialog.AutoAdvanceMs)*time.Millisecond)
	}
	ctx, cancel := context.WithTimeout(c.ctx, timeout)
	defer cancel()
	answer, _ := server.ServerFromContext(ctx).RequestElicitation(ctx, mcp.ElicitationRequest{Params: dialogForm(reply.Dialog, c.clientName)})
	if answer == nil && ctx.Err() != nil {
		return reply // The dialog was shown and left unanswered, which is not a failure.
	}
	return c.dialogs.AnswerDialog(c.ctx, c.req, dialogResult(reply.Dialog.State, answer))
}

// dialogResult reads a client's answer to a dialog, which is nil if the client failed.
func dialogResult(state string, answer *mcp.ElicitationResult) session.DialogResult {
	result := session.DialogResult{State: state, Failed: answer == nil}
	if answer != nil && answer.Action == mcp.ElicitationResponseActionAccept {
		content, _ := answer.Content.(map[string]any)
		comment, _ := content["comment"].(string)
		// Some clients accept a form that they cannot show, with no option. That is not an answer.
		if option := content["option_id"]; option != nil && option != "" {
			result.Answered = true
			result.Option = clip.Text(fmt.Sprint(option), maxTextBytes)
			result.Comment = clip.Text(comment, maxTextBytes)
		}
	}
	return result
}
