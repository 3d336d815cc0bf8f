package tools

import (
	"encoding/json"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/server/markdown"
	"github.com/lockstep/lockstep/session"
	"github.com/lockstep/lockstep/session/view"
	"github.com/lockstep/lockstep/trace"
)

// result returns the call's MCP result: a request for the client's input if there is one, and otherwise the reply.
func (c *call) result(reply session.Reply) (*mcp.CallToolResult, error) {
	if c.inputRequest != nil {
		return c.inputRequest.ToolResult(), nil
	}
	reply.Result = forClient(reply.Result, c.clientName)
	return resultOf(reply)
}

// forClient shortens a view for Claude Code, which shows the model a reply's JSON in place of its shorter text.
func forClient(result any, clientName string) any {
	if shown, isView := result.(*view.View); isView && clientName == claudeCode {
		return shown.Shortened()
	}
	return result
}

// validation is the member of a result's _meta that says whether the call followed the workflow.
type validation struct {
	Status   string          `json:"status"`
	Warnings []trace.Warning `json:"warnings"`
}

func validationOf(reply session.Reply) *validation {
	v := &validation{Status: "valid", Warnings: append([]trace.Warning{}, reply.Warnings...)}
	if reply.Refusal != nil {
		v.Status = "error"
	} else if len(reply.Warnings) > 0 {
		v.Status = "warning"
	}
	return v
}

// resultOf renders a reply both as text and as JSON, since clients differ in which of the two they show the model.
func resultOf(reply session.Reply) (*mcp.CallToolResult, error) {
	meta := map[string]any{"validation": validationOf(reply)}
	if reply.Token != "" {
		meta["trace_token"] = reply.Token
	}
	var text string
	var structured any
	if reply.Refusal != nil {
		meta["error"] = reply.Refusal
		text = markdown.Refusal(reply.Refusal, reply.Warnings)
		structured = map[string]*enforcement.Refusal{"error": reply.Refusal}
	} else {
		text = textOf(reply.Result)
		structured = reply.Result
	}
	raw, err := json.Marshal(structured)
	if err != nil {
		return nil, err
	}
	return &mcp.CallToolResult{
		Result:               mcp.Result{Meta: &mcp.Meta{AdditionalFields: meta}},
		Content:              []mcp.Content{mcp.NewTextContent(text)},
		RawStructuredContent: raw,
		IsError:              reply.Refusal != nil,
	}, nil
}
