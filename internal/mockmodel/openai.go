package mockmodel

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
)

// openAI is the Chat Completions API, as OpenAI serves it for a reasoning model or, if local is set, as Ollama does.
type openAI struct{ local bool }

type openAIMessage struct {
	Role       string  `json:"role"`
	Content    *string `json:"content"`
	Reasoning  string  `json:"reasoning"`
	ToolCallID string  `json:"tool_call_id"`
	ToolCalls  []struct {
		ID       string `json:"id"`
		Type     string `json:"type"`
		Function struct {
			Name      string `json:"name"`
			Arguments string `json:"arguments"`
		} `json:"function"`
	} `json:"tool_calls"`
}

type openAIRequest struct {
	Model               string          `json:"model"`
	MaxTokens           int             `json:"max_tokens"`
	MaxCompletionTokens int             `json:"max_completion_tokens"`
	Messages            []openAIMessage `json:"messages"`
	Stream              bool            `json:"stream"`
	StreamOptions       struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`
	Tools []struct {
		Type     string `json:"type"`
		Function struct {
			Name        string `json:"name"`
			Description string `json:"description"`
			Parameters  object `json:"parameters"`
		} `json:"function"`
	} `json:"tools"`
}

func (o openAI) authorized(r *http.Request) bool {
	return o.local || r.Header.Get("Authorization") == "Bearer "+Key
}

func (o openAI) read(r *http.Request, body []byte) (request Request, err error) {
	var wire openAIRequest
	err = decodeStrict(body, &wire)
	switch {
	case r.URL.Path != "/v1/chat/completions":
		return request, errors.New("unknown path")
	case err != nil:
		return request, err
	case wire.Model == "" || len(wire.Messages) == 0:
		return request, errors.New("model and messages are required")
	case wire.Tools != nil && len(wire.Tools) == 0 || len(wire.Tools) > 128:
		return request, errors.New("tools must have from 1 to 128 items")
	case wire.MaxTokens != 0 && !o.local && o.authorized(r):
		return request, errors.New("max_tokens is not supported with this model; use max_completion_tokens")
	}
	request.Model = wire.Model
	request.Stream = wire.Stream
	request.omitUsage = !wire.StreamOptions.IncludeUsage
	request.MaxTokens = wire.MaxCompletionTokens
	if o.local {
		request.MaxTokens = wire.MaxTokens
	}
	for _, tool := range wire.Tools {
		if tool.Type != "function" {
			return request, errors.New("a tool's type is function")
		}
		if err := request.addTool(tool.Function.Name, tool.Function.Parameters); err != nil {
			return request, err
		}
	}
	var unanswered []string
	for i, message := range wire.Messages {
		unanswered, err = o.readMessage(&request, message, unanswered)
		if err != nil {
			return request, fmt.Errorf("messages[%d]: %w", i, err)
		}
	}
	if len(unanswered) > 0 {
		return request, errUnanswered
	}
	return request, nil
}

var errUnanswered = errors.New("an assistant message with tool_calls must be followed by a tool message for each tool_call_id")

// readMessage records one message, and returns the ids of the tool calls that are unanswered after it.
func (o openAI) readMessage(request *Request, message openAIMessage, unanswered []string) ([]string, error) {
	switch callIndex := slices.Index(unanswered, message.ToolCallID); {
	case message.Content == nil && message.ToolCalls == nil:
		return nil, errors.New("content is required")
	case message.Role == "tool" && callIndex >= 0:
		request.LatestInputs = append(request.LatestInputs, *message.Content)
		return slices.Delete(unanswered, callIndex, callIndex+1), nil
	case len(unanswered) > 0:
		return nil, errUnanswered
	case message.Role == "system" || message.Role == "developer":
		request.System += *message.Content
	case message.Role == "user" && request.Input == "":
		request.Input = *message.Content
	case message.Role == "user":
		request.LatestInputs = append(request.LatestInputs, *message.Content)
	case message.Role != "assistant":
		return nil, errors.New("unknown role, or a tool message that answers no call")
	case message.ToolCalls != nil && len(message.ToolCalls) == 0:
		return nil, errors.New("tool_calls is an empty array")
	case o.local != (message.Reasoning != ""):
		return nil, errors.New("reasoning is passed back where it was given, and nowhere else")
	default:
		request.ModelTurns++
		request.LatestInputs = nil
	}
	for _, call := range message.ToolCalls {
		if call.ID == "" || slices.Contains(unanswered, call.ID) || call.Type != "function" || !toolName.MatchString(call.Function.Name) {
			return nil, errors.New("a call needs an id of its own, the type function and a valid name")
		}
		if o.local && !isObject(call.Function.Arguments) {
			return nil, errors.New("invalid tool call arguments")
		}
		unanswered = append(unanswered, call.ID)
	}
	return unanswered, nil
}

func (o openAI) reply(request Request, reply Reply) any {
	message := object{"role": "assistant", "content": nil, "refusal": nil, "annotations": []any{}}
	finish := "stop"
	if reply.Text != "" {
		message["content"] = reply.Text
	}
	var calls []any
	for i, call := range reply.Calls {
		id := fmt.Sprintf("call_%d%d", request.ModelTurns, i)
		arguments := any(call.Arguments)
		if o.local {
			id = ""
		}
		if o.local && i > 0 && isObject(call.Arguments) { // local servers differ in this
			arguments = json.RawMessage(call.Arguments)
		}
		calls = append(calls, object{"id": id, "type": "function", "function": object{"name": call.Name, "arguments": arguments}})
		message["tool_calls"] = calls
		finish = "tool_calls"
	}
	switch reply.Stop {
	case CutOff:
		finish = "length"
	case Refusal:
		message["content"] = nil
		message["refusal"] = reply.Text
	case Filtered:
		message["content"] = nil
		finish = "content_filter"
	}
	completion := object{"id": fmt.Sprint("chatcmpl-", request.ModelTurns), "object": "chat.completion", "created": 1, "model": request.Model,
		"choices": []any{object{"index": 0, "message": message, "finish_reason": finish, "logprobs": nil}}}
	if o.local {
		message["reasoning"] = "Let me see."
	} else {
		completion["usage"] = object{"prompt_tokens": reply.InputTokens, "completion_tokens": reply.OutputTokens, "total_tokens": reply.InputTokens + reply.OutputTokens}
	}
	return completion
}

func (openAI) events(request Request, completion object) (events []event) {
	choice := asObjects(completion["choices"])[0]
	message := asObject(choice["message"])
	deltas := []object{{"role": "assistant"}}
	for _, field := range []string{"reasoning", "content", "refusal"} {
		for _, piece := range pieces(asString(message[field])) {
			deltas = append(deltas, object{field: piece})
		}
	}
	for index, call := range asObjects(message["tool_calls"]) {
		function := asObject(call["function"])
		arguments, isText := function["arguments"].(string)
		if !isText {
			arguments = encode(function["arguments"])
		}
		start := with(call, object{"index": index, "function": with(function, object{"arguments": ""})})
		deltas = append(deltas, object{"tool_calls": []any{start}})
		for _, piece := range pieces(arguments) {
			deltas = append(deltas, object{"tool_calls": []any{object{"index": index, "function": object{"arguments": piece}}}})
		}
	}
	chunk := with(completion, object{"object": "chat.completion.chunk", "usage": nil})
	for _, delta := range deltas {
		events = append(events, dataEvent(with(chunk, object{"choices": []any{object{"index": 0, "delta": delta, "finish_reason": nil}}})))
	}
	events = append(events, dataEvent(with(chunk, object{"choices": []any{object{"index": 0, "delta": object{}, "finish_reason": choice["finish_reason"]}}})))
	if !request.omitUsage {
		events = append(events, dataEvent(with(chunk, object{"choices": []any{}, "usage": completion["usage"]})))
	}
	return append(events, event{data: "[DONE]"})
}

func (openAI) errorEvent(body object) event { return dataEvent(body) }

func (openAI) failure(reply *Reply, header http.Header) any {
	code := map[int]string{400: "invalid_request_error", 401: "invalid_api_key", 429: "rate_limit_exceeded"}[reply.Status]
	if reply.TooLong {
		code = "context_length_exceeded"
		reply.Text = "This model's maximum context length is 128000 tokens."
	}
	if reply.QuotaExhausted {
		code = "insufficient_quota"
	}
	if reply.RetryAfter != "" {
		header.Set("Retry-After", reply.RetryAfter)
	}
	return object{"error": object{"message": reply.Text, "type": cmp.Or(code, "server_error"), "param": nil, "code": code}}
}
