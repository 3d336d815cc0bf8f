package mockmodel

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// anthropic is the Messages API of version 2026-10-21, with a model that thinks before each reply.
type anthropic struct{}

type anthropicBlock struct {
	Type      string           `json:"type"`
	Text      string           `json:"text"`
	Thinking  *string          `json:"thinking"`
	Signature string           `json:"signature"`
	ID        string           `json:"id"`
	Name      string           `json:"name"`
	Input     object           `json:"input"`
	Caller    object           `json:"caller"`
	ToolUseID string           `json:"tool_use_id"`
	Content   []anthropicBlock `json:"content"`
	IsError   bool             `json:"is_error"`
}

type anthropicRequest struct {
	Model     string           `json:"model"`
	MaxTokens int              `json:"max_tokens"`
	Stream    bool             `json:"stream"`
	System    []anthropicBlock `json:"system"`
	Tools     []struct {
		Name        string `json:"name"`
		Description string `json:"description"`
		InputSchema object `json:"input_schema"`
	} `json:"tools"`
	Messages []struct {
		Role    string           `json:"role"`
		Content []anthropicBlock `json:"content"`
	} `json:"messages"`
}

// anthropicSignatures are digests of a request. The reply embeds them, so that the next request can be checked against this one.
type anthropicSignatures struct {
	setup        string // of the system prompt and the tools
	conversation string // of those and all messages
}

const anthropicThought = "Let me see <what> is \"next\"…"

func (anthropic) authorized(r *http.Request) bool {
	return r.Header.Get("X-Api-Key") == Key || r.Header.Get("Authorization") == "Bearer "+Key
}

func (anthropic) read(r *http.Request, body []byte) (request Request, err error) {
	var wire anthropicRequest
	err = decodeStrict(body, &wire)
	switch {
	case r.URL.Path != "/v1/messages" || r.Header.Get("Anthropic-Version") != "2026-10-21":
		return request, errors.New("unknown path or anthropic-version")
	case err != nil:
		return request, err
	case wire.Model == "" || wire.MaxTokens < 1 || len(wire.Messages) == 0:
		return request, errors.New("model, max_tokens and messages are required")
	case wire.Messages[0].Role != "user" || wire.Messages[len(wire.Messages)-1].Role != "user":
		return request, errors.New("the conversation must begin and end with a user message")
	}
	request.Model = wire.Model
	request.MaxTokens = wire.MaxTokens
	request.Stream = wire.Stream
	request.System, err = anthropicText(wire.System)
	if err != nil {
		return request, err
	}
	for _, tool := range wire.Tools {
		if err := request.addTool(tool.Name, tool.InputSchema); err != nil {
			return request, err
		}
	}
	setupSignature := sign(wire.System, wire.Tools)
	conversationSignature := setupSignature
	var unanswered []string
	for i, message := range wire.Messages {
		switch {
		case len(message.Content) == 0:
			err = errors.New("all messages must have non-empty content")
		case message.Role == "assistant" && len(unanswered) == 0:
			request.ModelTurns++
			request.LatestInputs = nil
			unanswered, err = checkAnthropicAssistantMessage(message.Content, setupSignature, conversationSignature, i == len(wire.Messages)-2)
		case message.Role == "user":
			err = readAnthropicUserMessage(&request, message.Content, unanswered)
			unanswered = nil
		default:
			err = errors.New("unexpected role")
		}
		if err != nil {
			return request, fmt.Errorf("messages.%d: %w", i, err)
		}
		if i == 0 {
			request.Input = strings.Join(request.LatestInputs, "")
			request.LatestInputs = nil
		}
		conversationSignature = sign(conversationSignature, message.Role, slices.DeleteFunc(message.Content, func(b anthropicBlock) bool { return b.Type == "thinking" }))
	}
	request.signatures = anthropicSignatures{setup: setupSignature, conversation: conversationSignature}
	return request, nil
}

// checkAnthropicAssistantMessage checks that a thinking block is signed for the conversation before it, and returns
// the ids of the tool calls. The last message may omit its thinking block only if the system prompt or the tools
// have changed, which the id of a call shows.
func checkAnthropicAssistantMessage(blocks []anthropicBlock, setupSignature, conversationSignature string, isLast bool) (ids []string, err error) {
	for i, block := range blocks {
		switch block.Type {
		case "thinking":
			if i != 0 || block.Thinking == nil || *block.Thinking != anthropicThought || block.Signature != conversationSignature {
				return nil, errors.New("invalid signature in thinking block: it was modified, or is bound to a different conversation")
			}
		case "tool_use":
			if block.Input == nil || block.Name == "" {
				return nil, errors.New("a tool_use needs a name, and an object as its input")
			}
			if isLast && blocks[0].Type != "thinking" && strings.HasPrefix(block.ID, anthropicCallID(setupSignature)) {
				return nil, errors.New("a thinking block must be passed back with its tool_use")
			}
			ids = append(ids, block.ID)
		default:
			if _, err := anthropicText(blocks[i : i+1]); err != nil {
				return nil, err
			}
		}
	}
	return ids, nil
}

// anthropicCallID returns the prefix of the ids of tool calls.
func anthropicCallID(setupSignature string) string {
	return fmt.Sprintf("toolu_%x", setupSignature[:6])
}

// readAnthropicUserMessage records the texts of a user message, which must first answer every unanswered tool call.
func readAnthropicUserMessage(request *Request, blocks []anthropicBlock, unanswered []string) error {
	for _, block := range blocks {
		content := []anthropicBlock{block}
		if i := slices.Index(unanswered, block.ToolUseID); block.Type == "tool_result" && i >= 0 {
			content = block.Content
			unanswered = slices.Delete(unanswered, i, i+1)
		} else if len(unanswered) > 0 {
			break
		}
		text, err := anthropicText(content)
		if err != nil {
			return err
		}
		request.LatestInputs = append(request.LatestInputs, text)
	}
	if len(unanswered) > 0 {
		return fmt.Errorf("tool_use ids were found without tool_result blocks immediately after: %v", unanswered)
	}
	return nil
}

// anthropicText joins blocks that must all be text.
func anthropicText(blocks []anthropicBlock) (text string, err error) {
	for _, block := range blocks {
		if block.Type != "text" || strings.TrimSpace(block.Text) == "" {
			return "", fmt.Errorf("expected a text block that is not blank, and got this %s", block.Type)
		}
		text += block.Text
	}
	return text, nil
}

func (anthropic) reply(request Request, reply Reply) any {
	signatures := request.signatures
	content := []any{object{"type": "thinking", "thinking": anthropicThought, "signature": signatures.conversation}, object{"type": "text", "text": reply.Text, "citations": nil}}
	stop := "end_turn"
	details := any(nil)
	for i, call := range reply.Calls {
		input := json.RawMessage(call.Arguments)
		if !isObject(call.Arguments) {
			input = []byte("{}")
		}
		stop = "tool_use"
		content = append(content, object{"type": "tool_use", "id": fmt.Sprintf("%s_%d_%d", anthropicCallID(signatures.setup), request.ModelTurns, i),
			"name": call.Name, "input": input, "caller": object{"type": "direct"}})
	}
	switch reply.Stop {
	case CutOff:
		stop = "max_tokens"
	case Refusal, Filtered:
		content = []any{}
		stop = "refusal"
		details = object{"type": "refusal", "category": nil, "explanation": reply.Text}
	}
	return object{"id": fmt.Sprint("msg_", request.ModelTurns), "type": "message", "role": "assistant", "model": request.Model, "content": content,
		"stop_reason": stop, "stop_sequence": nil, "stop_details": details,
		"usage": object{"input_tokens": reply.InputTokens - 1, "cache_read_input_tokens": 1, "cache_creation_input_tokens": 0, "output_tokens": reply.OutputTokens}}
}

func (anthropic) events(_ Request, message object) []event {
	usage := asObject(message["usage"])
	start := with(message, object{"content": []any{}, "stop_reason": nil, "stop_details": nil, "usage": with(usage, object{"output_tokens": 1})})
	events := []event{typedEvent("message_start", object{"message": start}), typedEvent("ping", nil)}
	for index, block := range asObjects(message["content"]) {
		var empty object
		var deltas []object
		switch block["type"] {
		case "thinking":
			empty = object{"thinking": "", "signature": ""}
			deltas = append(anthropicDeltas("thinking_delta", "thinking", asString(block["thinking"])), object{"type": "signature_delta", "signature": block["signature"]})
		case "tool_use":
			empty = object{"input": object{}}
			deltas = anthropicDeltas("input_json_delta", "partial_json", encode(block["input"]))
		default:
			empty = object{"text": ""}
			deltas = anthropicDeltas("text_delta", "text", asString(block["text"]))
		}
		events = append(events, typedEvent("content_block_start", object{"index": index, "content_block": with(block, empty)}))
		for _, delta := range deltas {
			events = append(events, typedEvent("content_block_delta", object{"index": index, "delta": delta}))
		}
		events = append(events, typedEvent("content_block_stop", object{"index": index}))
	}
	stop := object{"stop_reason": message["stop_reason"], "stop_sequence": nil, "stop_details": message["stop_details"]}
	return append(events, typedEvent("message_delta", object{"delta": stop, "usage": usage}), typedEvent("message_stop", nil))
}

func anthropicDeltas(kind, field, text string) (deltas []object) {
	for _, piece := range pieces(text) {
		deltas = append(deltas, object{"type": kind, field: piece})
	}
	return deltas
}

func (anthropic) errorEvent(body object) event { return typedEvent("error", body) }

func (anthropic) failure(reply *Reply, header http.Header) any {
	kinds := map[int]string{400: "invalid_request_error", 401: "authentication_error", 429: "rate_limit_error", 529: "overloaded_error"}
	failure := object{"type": "api_error", "message": reply.Text}
	if kind, known := kinds[reply.Status]; known {
		failure["type"] = kind
	}
	if reply.TooLong {
		failure["message"] = "prompt is too long: 200001 tokens > 200000 maximum"
	}
	if reply.QuotaExhausted {
		failure["details"] = object{"error_code": "enforced_spend_limit_reached"}
	}
	if reply.RetryAfter != "" {
		header.Set("Retry-After", reply.RetryAfter)
	}
	return object{"type": "error", "error": failure, "request_id": "req_1"}
}
