package hooks

import (
	"encoding/json"
	"fmt"
	"io"
)

// Decision is a hook's answer. The zero value means no objection: the client goes on as if there were no hook.
type Decision struct {
	event Event
	text  string
	// isForPerson marks an answer to Stop that lets the agent stop.
	isForPerson bool
	// isAdvice marks an answer to PreTool that denies nothing.
	isAdvice bool
}

// Deny answers PreTool: the tool is not run, and the agent is told why.
func Deny(reason string) Decision { return Decision{event: PreTool, text: reason} }

// advise answers Claude Code's PreTool with a text for the agent, and no decision on the tool.
func advise(text string) Decision { return Decision{event: PreTool, text: text, isAdvice: true} }

// KeepGoing answers Stop: the agent is sent back to work, with the reason.
func KeepGoing(reason string) Decision { return Decision{event: Stop, text: reason} }

// TellPerson answers Stop: the agent stops, and the person is shown a line.
func TellPerson(line string) Decision { return Decision{event: Stop, text: line, isForPerson: true} }

// AddContext answers SessionStart and Prompt: the text is put before the agent.
func AddContext(text string) Decision { return Decision{event: SessionStart, text: text} }

// NoOpinion returns what to print when there is no decision, or the payload could not be read. Cursor may block a tool whose
// hook prints no JSON, and no client treats an empty object as "allow".
func (e Event) NoOpinion() string {
	if e == PreTool {
		return "{}\n"
	}
	return ""
}

// answer has the fields of every client's answer. Codex refuses a key that it does not know, so each client is sent only its
// own.
type answer struct {
	Decision          string              `json:"decision,omitempty"`
	Reason            string              `json:"reason,omitempty"`
	SystemMessage     string              `json:"systemMessage,omitempty"`
	Specific          *hookSpecificOutput `json:"hookSpecificOutput,omitempty"`
	CopilotPermission string              `json:"permissionDecision,omitempty"`
	CopilotReason     string              `json:"permissionDecisionReason,omitempty"`
	CopilotContext    string              `json:"additionalContext,omitempty"`
	Permission        string              `json:"permission,omitempty"`
	AgentMessage      string              `json:"agent_message,omitempty"`
	UserMessage       string              `json:"user_message,omitempty"`
	FollowupMessage   string              `json:"followup_message,omitempty"`
	AdditionalContext string              `json:"additional_context,omitempty"`
}

type hookSpecificOutput struct {
	EventName         string `json:"hookEventName"`
	Decision          string `json:"decision,omitempty"`
	Reason            string `json:"reason,omitempty"`
	Permission        string `json:"permissionDecision,omitempty"`
	PermissionReason  string `json:"permissionDecisionReason,omitempty"`
	AdditionalContext string `json:"additionalContext,omitempty"`
}

// Answer writes the decision in the form of the request's client. For the zero Decision it writes nothing.
// The process should then exit with 0, whatever the decision.
func (r Request) Answer(out io.Writer, d Decision) error {
	switch {
	case d == Decision{}:
		return nil
	case d.event == SessionStart && r.Event == Prompt:
		d.event = Prompt
	case d.event != r.Event:
		return fmt.Errorf("a decision for the %s hook cannot answer the %s hook", d.event, r.Event)
	case d.text == "":
		return fmt.Errorf("the %s hook's decision needs a text for the agent", d.event)
	}
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(d.answerFor(r.Client))
}

func (d Decision) answerFor(client Client) answer {
	switch {
	case d.isAdvice:
		return answer{Specific: &hookSpecificOutput{EventName: "PreToolUse", AdditionalContext: d.text}}
	case d.isForPerson && client == Cursor:
		return answer{UserMessage: d.text}
	case d.isForPerson:
		return answer{SystemMessage: d.text}
	case d.event == Prompt && client == Gemini:
		return answer{Specific: &hookSpecificOutput{EventName: "BeforeAgent", AdditionalContext: d.text}}
	case d.event == Prompt && client != VSCode:
		return answer{Specific: &hookSpecificOutput{EventName: "UserPromptSubmit", AdditionalContext: d.text}}
	case client == Cursor && d.event == SessionStart:
		return answer{AdditionalContext: d.text}
	case client == Cursor && d.event == PreTool:
		return answer{Permission: "deny", AgentMessage: d.text, UserMessage: d.text}
	case client == Cursor:
		return answer{FollowupMessage: d.text}
	case client == VSCode:
		return d.vsCodeAnswer()
	case d.event == SessionStart:
		return answer{Specific: &hookSpecificOutput{EventName: "SessionStart", AdditionalContext: d.text}}
	case client == Gemini:
		return answer{Decision: "deny", Reason: d.text}
	case d.event == PreTool:
		return answer{Specific: &hookSpecificOutput{EventName: "PreToolUse", Permission: "deny", PermissionReason: d.text}}
	}
	return answer{Decision: "block", Reason: d.text}
}

// vsCodeAnswer answers both of VS Code's runtimes, whose payloads look alike: Local reads hookSpecificOutput, and Copilot
// reads the top level.
func (d Decision) vsCodeAnswer() answer {
	both := d.answerFor(ClaudeCode)
	switch d.event {
	case SessionStart, Prompt:
		both.CopilotContext = d.text
	case PreTool:
		both.CopilotPermission = "deny"
		both.CopilotReason = d.text
	case Stop:
		both.Specific = &hookSpecificOutput{EventName: "Stop", Decision: "block", Reason: d.text}
	}
	return both
}
