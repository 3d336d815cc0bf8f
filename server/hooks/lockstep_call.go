package hooks

import (
	"encoding/json"
	"strings"

	"github.com/lockstep/lockstep/internal/lazyregexp"
)

// Call is a call of one of Lockstep's own tools.
type Call struct {
	// Tool is the tool's name without the client's prefix, and Session its session_index.
	Tool, Session string
	// Started is the index in the reply to start_session.
	Started string
}

// ownTools are the tools that choose a workspace, or take a session up.
var ownTools = []string{"discover", "start_session", "get_workflow", "get_activity", "next_activity", "present_checkpoint", "respond_checkpoint",
	"yield_checkpoint", "get_technique", "get_resource", "get_trace", "send_event", "end_session"}

// startedIndex finds a session's index in a reply, as JSON or as text, however often the client has quoted it.
var startedIndex = lazyregexp.New(`session_index(?:\\*"\s*:\s*\\*"|:? )([a-z0-9]{6})\b`)

// isMCPTool reports whether a tool comes from an MCP server, and so may write anything. Copilot names one SERVER-TOOL.
func isMCPTool(name string) bool {
	return strings.HasPrefix(strings.ToLower(name), "mcp") || strings.Contains(name, "-")
}

// startsSessionInPlanMode reports whether Claude Code is about to refuse start_session, as it does every tool in plan
// mode that is not read-only, whatever a hook answers.
func (r Request) startsSessionInPlanMode() bool {
	return r.Call.Tool == "start_session" && r.IsPlanning && r.Client == ClaudeCode
}

// readCall fills in Call, if the tool is one of Lockstep's. Each client puts its own prefix before a tool's name, and
// not all name the server, so the arguments count too.
func (r *Request) readCall(input json.RawMessage, replies ...json.RawMessage) {
	var text string
	if json.Unmarshal(input, &text) == nil {
		input = []byte(text)
	}
	for _, tool := range ownTools {
		if !strings.HasSuffix(r.Tool, tool) {
			continue
		}
		var arguments struct {
			Session    string `json:"session_index"`
			WorkflowID string `json:"workflow_id"`
		}
		_ = json.Unmarshal(input, &arguments) // Keep the fields that have the expected type.
		if strings.Contains(strings.ToLower(r.Tool), "lockstep") || arguments.Session+arguments.WorkflowID != "" {
			r.Call = Call{Tool: tool, Session: strings.TrimSpace(arguments.Session)}
		}
	}
	for _, reply := range replies {
		if match := startedIndex().FindSubmatch(reply); match != nil && r.Call.Tool == "start_session" {
			r.Call.Started = string(match[1])
			return
		}
	}
}
