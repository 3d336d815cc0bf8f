// Package agent holds the types that the engine and a host exchange about agent:run tasks: the
// agent's [Spec], the [Conversation] to send to a model, and the model's [Reply].
//
// The loop itself is in package loop, and is as pure as the rest of the engine. It keeps the
// conversation in the case's state, and decides each step from that alone. A step is an ordinary
// wait: a model call, a tool call, a checkpoint or a timer. So a host carries out a loop like any
// other commands, a crash loses at most the call in flight, and replay derives every refusal and
// limit again. This package must never call a model or do other I/O.
//
// This package is not part of the promised API.
package agent

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
)

// Run is the connector type of a task that runs an agent.
const Run = "agent:run"

// CaseTools is the namespace of the tools that start items of the case. Each is named "case:" and
// the item's id.
const CaseTools = "case"

// The types of row that a loop adds.
const (
	// TurnTaken is an input, which holds a [Reply].
	TurnTaken = "agent.turn"
	// ToolDecided is derived for a tool call that did not become a command. Its "outcome" is
	// refused, denied or, for an item of the case, chosen.
	ToolDecided = "agent.tool"
	// Ended is derived. It holds what the loop used, and its "result" or its "code".
	Ended = "agent.ended"
)

// InLoop is an attribute of every row that a loop derives. It holds the key of the task's own command.
const InLoop = "agent"

// FirstKey separates the keys of a loop's waits, which are above it, from the workflow's, which
// count up from 1.
const FirstKey engine.Key = 1_000_000_000_000

// The codes that a loop can fail with.
const (
	TurnLimit  = "AGENT_TURN_LIMIT"
	Deadline   = "AGENT_DEADLINE"
	TokenLimit = "AGENT_TOKEN_LIMIT"
	SpendLimit = "AGENT_SPEND_LIMIT"
	// Declined is a model's refusal, or a provider's content filter.
	Declined = "AGENT_REFUSED"
	// Truncated is a reply that was cut off even at twice the limit, or that filled the context
	// window.
	Truncated = "AGENT_CUT_OFF"
	// ProviderError is a model call that failed, after any retries.
	ProviderError = "AGENT_PROVIDER_ERROR"
	// UnknownSpec is a spec argument that names no spec in the bundle.
	UnknownSpec = "AGENT_SPEC_UNKNOWN"
)

// Spec is the content of a file agents/<id>.yaml. It is never modified after it is read.
type Spec struct {
	ID       string
	Version  string
	Provider string
	Model    string
	BaseURL  string
	Prompt   string
	Tools    Names
	// Approval holds the tools whose calls a person must approve. The answer must have at least the
	// given Assurance, and come from Approver if that is set.
	Approval  Names
	Assurance engine.Assurance
	Approver  string
	// Output is the JSON Schema of the final answer. Without one, the answer is text.
	Output json.RawMessage
	Limits Limits
	Prices Prices
}

// Answer converts the text of a final reply to a value: JSON if the spec has an Output, and
// otherwise a string. It does not validate against the schema.
func (s *Spec) Answer(text string) (feel.Value, error) {
	text = strings.TrimSpace(text)
	if s.Output == nil {
		return feel.String(text), nil
	}
	value, err := feel.FromJSON([]byte(text))
	// Models put JSON in a code fence, whatever they are told.
	first := strings.Index(text, "```")
	last := strings.LastIndex(text, "```")
	if err != nil && first+3 <= last {
		return feel.FromJSON([]byte(strings.TrimPrefix(text[first+3:last], "json")))
	}
	return value, err
}

// Limits are the budgets that end a loop. Zero means no limit, except for Turns and Reply.
type Limits struct {
	Turns    int64
	Deadline time.Duration
	Tokens   int64
	Spend    Money
	// Reply is the most tokens in one reply.
	Reply int64
}

// Prices are per million tokens.
type Prices struct{ Input, Output Money }

// Money counts millionths of whatever currency a spec's prices are in.
type Money int64

// Names are exact tools, such as http:get, and namespaces, such as http.
type Names []string

// Has reports whether the list holds a tool or its namespace.
func (n Names) Has(tool string) bool {
	return slices.ContainsFunc(n, func(name string) bool { return tool == name || strings.HasPrefix(tool, name+":") })
}

// The operations through which an MCP server's tools are reached.
const (
	MCPCall = "mcp:call"
	MCPList = "mcp:tools"
)

// MCPTool parses a name of the form mcp:SERVER:TOOL, or mcp:SERVER with an empty tool. ok is false
// for any other name.
func MCPTool(name string) (server, tool string, ok bool) {
	rest, ok := strings.CutPrefix(name, "mcp:")
	server, tool, _ = strings.Cut(rest, ":")
	return server, tool, ok && name != MCPCall && name != MCPList
}
