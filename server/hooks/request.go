// Package hooks translates between Lockstep and the hook systems of Claude Code, Codex, VS Code, Copilot CLI, Cursor,
// Gemini CLI and OpenCode.
// [Read] turns any client's payload into a [Request], [Decider.Decide] passes it on to the open sessions, and [Request.Answer]
// writes the [Decision] in the form that the client expects.
//
// The package must never decide anything itself: the rules are in enforcement/policy. It must never answer "allow" either,
// which would skip the client's own permission prompt. After any error the caller should print [Event.NoOpinion], and must
// not exit with status 2, which blocks the agent in every client.
//
// # Adding a client
//
// In request.go, add a [Client] constant, the fields of its payload, and a case in detectClient. In tool_input.go, add the
// names and arguments of its editing and shell tools. In decision.go, add the form of its answers to answerFor. Put sample
// payloads in testdata/NAME.json, and the expected answers in hooks_test.go. The settings files that register Lockstep with
// the client are written by cmd/internal/setup; start at clients.go there.
//
// This package is not part of the promised API.
package hooks

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Event is the argument of "lockstep hook".
type Event string

// The events.
const (
	Stop         Event = "stop"
	PreTool      Event = "pre-tool"
	SessionStart Event = "session-start"
	PostTool     Event = "post-tool"
	// Compact and Prompt are for a client that fires no SessionStart after it has compacted a chat.
	Compact Event = "compact"
	Prompt  Event = "prompt"
	// SubagentStart and SubagentStop are for a client whose Stop does not say that a sub-agent still runs.
	SubagentStart Event = "subagent-start"
	SubagentStop  Event = "subagent-stop"
)

var events = []Event{Stop, PreTool, PostTool, SessionStart, Compact, Prompt, SubagentStart, SubagentStop}

// Client is the program that called the hook, by its name in "lockstep init".
type Client string

// The clients.
const (
	ClaudeCode Client = "claude-code"
	Codex      Client = "codex"
	VSCode     Client = "vscode" // Also Copilot CLI, which sends the same payloads as VS Code's Copilot sessions.
	OpenCode   Client = "opencode"
	Cursor     Client = "cursor"
	Gemini     Client = "gemini"
)

// Request is what a client sent to a hook, in a form that is the same for all clients. Its paths are absolute.
type Request struct {
	Event        Event
	Client       Client
	Conversation string   // the client's id for the conversation
	Dir          string   // where the agent is working
	Roots        []string // the client's open folders, if it sends them
	Subagent     string   // the id of the conversation's sub-agent that acts, if one does
	IsPlanning   bool     // the client is in plan mode

	// For Stop.
	StopHookActive bool // a hook has already kept the agent from stopping in this turn
	Interrupted    bool // the person or an error ended the turn, not the agent
	SubagentRuns   bool // the agent stops only to wait for a sub-agent

	// For SessionStart: startup, resume, clear, compact and so on, or empty.
	Source string

	// For PreTool. A tool that is not known to write has neither Writes nor Command.
	Tool       string
	Writes     []string // the files that an editing tool would write or delete
	Command    string   // the line that a shell tool would run
	CommandDir string   // the folder that it would run in

	// For PreTool and PostTool, if the tool is one of Lockstep's.
	Call Call
}

// payload has the fields of every client.
type payload struct {
	Client         string           `json:"client"` // Only Lockstep's plugin for OpenCode sends it.
	EventName      string           `json:"hook_event_name"`
	CamelEventName string           `json:"hookEventName"`
	SessionID      string           `json:"session_id"`
	CamelSessionID string           `json:"sessionId"`
	ConversationID string           `json:"conversation_id"`
	TurnID         string           `json:"turn_id"`
	CursorVersion  string           `json:"cursor_version"`
	PermissionMode string           `json:"permission_mode"`
	Timestamp      json.RawMessage  `json:"timestamp"`
	Transcript     string           `json:"transcript_path"`
	Cwd            string           `json:"cwd"`
	Roots          []string         `json:"workspace_roots"`
	StopHookActive bool             `json:"stop_hook_active"`
	LoopCount      int              `json:"loop_count"`
	Status         string           `json:"status"`
	Source         string           `json:"source"`
	Tool           string           `json:"tool_name"`
	ToolInput      json.RawMessage  `json:"tool_input"`
	ToolResponse   json.RawMessage  `json:"tool_response"`
	ToolResult     json.RawMessage  `json:"tool_result"`
	ToolOutput     json.RawMessage  `json:"tool_output"`
	ParentID       string           `json:"parent_agent_id"` // Copilot gives a sub-agent a session_id of its own.
	AgentID        string           `json:"agent_id"`
	Background     []backgroundTask `json:"background_tasks"`
}

// backgroundTask is work that goes on while the agent has stopped.
type backgroundTask struct {
	Type   string `json:"type"`
	Status string `json:"status"`
}

// isRunningAgent is false for a shell command, such as a development server, which need never end.
func (t backgroundTask) isRunningAgent() bool {
	isAgent := strings.Contains(t.Type, "agent") || strings.Contains(t.Type, "workflow")
	return isAgent && (t.Status == "" || t.Status == "running" || t.Status == "pending")
}

// maxPayloadBytes is large because a payload can hold the entire content of a file that is to be written.
const maxPayloadBytes = 64 << 20

// Read reads one payload, and does not wait for the input to close.
func Read(event Event, input io.Reader) (Request, error) {
	if !slices.Contains(events, event) {
		return Request{}, fmt.Errorf("there is no hook %q; the hooks are %s", event, events)
	}
	// PowerShell puts a byte order mark before what it pipes.
	text := transform.NewReader(io.LimitReader(input, maxPayloadBytes), unicode.BOMOverride(transform.Nop))
	var p payload
	if err := json.NewDecoder(text).Decode(&p); err != nil && !isFieldTypeError(err) {
		return Request{}, fmt.Errorf("a hook reads its client's JSON object from standard input: %w", err)
	}
	r := Request{
		Event: event, Client: p.detectClient(), Conversation: cmp.Or(p.ParentID, p.ConversationID, p.SessionID, p.CamelSessionID),
		StopHookActive: p.StopHookActive || p.LoopCount > 0, Interrupted: p.Status == "aborted" || p.Status == "error",
		Source: p.Source, Tool: p.Tool,
		Subagent: p.AgentID, IsPlanning: p.PermissionMode == "plan", SubagentRuns: slices.ContainsFunc(p.Background, backgroundTask.isRunningAgent),
	}
	defaultDir, _ := os.Getwd()
	if project := os.Getenv("CLAUDE_PROJECT_DIR"); r.Client == ClaudeCode && project != "" {
		p.Roots = []string{project}
	}
	for _, root := range p.Roots {
		r.Roots = append(r.Roots, absolutePath(defaultDir, root))
	}
	if len(r.Roots) > 0 {
		defaultDir = r.Roots[0]
	}
	r.Dir = absolutePath(defaultDir, p.Cwd)
	if event == PreTool {
		r.readTool(p.ToolInput)
		r.readCall(p.ToolInput)
	}
	if event == Stop && (r.Client == Codex || r.Client == VSCode) {
		r.IsPlanning = r.IsPlanning || isPlanningIn(p.Transcript)
	}
	if event == PostTool {
		r.readCall(p.ToolInput, p.ToolResponse, p.ToolResult, p.ToolOutput)
	}
	return r, nil
}

// isFieldTypeError reports whether decoding failed only on one field's type. Read ignores that, so that a client which
// changes one field does not disable the hook.
func isFieldTypeError(err error) bool {
	mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err)
	return ok && mismatch.Field != ""
}

// detectClient identifies the client by its payload. The file that registered the hook would not tell, since VS Code and
// Cursor also run the hooks in Claude Code's file. At a session's start Codex may look like Claude Code, which does no harm
// because it accepts the same answer.
func (p *payload) detectClient() Client {
	transcript := strings.ReplaceAll(p.Transcript, `\`, "/")
	switch {
	case p.Client == string(OpenCode):
		return OpenCode
	case p.CursorVersion != "" || p.ConversationID != "" && p.Roots != nil:
		return Cursor
	case slices.Contains([]string{"BeforeTool", "AfterTool", "BeforeAgent", "AfterAgent", "PreCompress"}, p.EventName) || strings.Contains(transcript, "/.gemini/"):
		return Gemini
	case p.TurnID != "" || strings.Contains(transcript, "/.codex/"):
		return Codex
	case p.CamelEventName != "" || p.Timestamp != nil && p.PermissionMode == "":
		return VSCode
	}
	return ClaudeCode
}

// absolutePath resolves a path in any of the forms that editors send: relative to dir, starting with ~, or a file URI.
func absolutePath(dir, path string) string {
	if strings.HasPrefix(path, "file://") {
		if u, err := url.Parse(path); err == nil {
			path = u.Path
		}
	}
	if len(path) > 2 && path[0] == '/' && filepath.VolumeName(path[1:]) != "" {
		path = path[1:] // /c:/src
	}
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}
