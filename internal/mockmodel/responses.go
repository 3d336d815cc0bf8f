package mockmodel

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// responses is OpenAI's Responses API, with a model that reasons before each reply. It stores nothing, so a request
// must carry the whole conversation, with the encrypted content of each reasoning item.
type responses struct{}

const responsesPath = "/v1/responses"

// responsesContent is a string, or a list of parts.
type responsesContent struct {
	text      string
	partTypes []string
	present   bool
}

func (c *responsesContent) UnmarshalJSON(data []byte) error {
	c.present = string(data) != "null"
	if json.Unmarshal(data, &c.text) == nil {
		return nil
	}
	var parts []struct {
		Type        string `json:"type"`
		Text        string `json:"text"`
		Refusal     string `json:"refusal"`
		Annotations []any  `json:"annotations"`
		Logprobs    []any  `json:"logprobs"`
	}
	err := decodeStrict(data, &parts)
	for _, part := range parts {
		c.text += part.Text
		c.partTypes = append(c.partTypes, part.Type)
	}
	return err
}

type responsesItem struct {
	Type             string           `json:"type"`
	ID               string           `json:"id"`
	Status           string           `json:"status"`
	Role             string           `json:"role"`
	Phase            string           `json:"phase"`
	Content          responsesContent `json:"content"`
	Summary          []object         `json:"summary"`
	EncryptedContent string           `json:"encrypted_content"`
	CallID           string           `json:"call_id"`
	Name             string           `json:"name"`
	Arguments        *string          `json:"arguments"`
	Output           responsesContent `json:"output"`
}

func (item responsesItem) fromModel() bool {
	return item.Type == "reasoning" || item.Type == "function_call" || item.Role == "assistant"
}

type responsesRequest struct {
	Model             string          `json:"model"`
	Instructions      string          `json:"instructions"`
	Input             json.RawMessage `json:"input"`
	MaxOutputTokens   *int            `json:"max_output_tokens"`
	Stream            bool            `json:"stream"`
	Store             bool            `json:"store"`
	Include           []string        `json:"include"`
	Reasoning         object          `json:"reasoning"`
	ParallelToolCalls bool            `json:"parallel_tool_calls"`
	Tools             []struct {
		Type        string `json:"type"`
		Name        string `json:"name"`
		Description string `json:"description"`
		Parameters  object `json:"parameters"`
		Strict      bool   `json:"strict"`
	} `json:"tools"`
}

func (responses) authorized(r *http.Request) bool { return openAI{}.authorized(r) }

func (responses) read(r *http.Request, body []byte) (request Request, err error) {
	var wire responsesRequest
	err = decodeStrict(body, &wire)
	switch {
	case r.URL.Path != responsesPath:
		return request, errors.New("unknown path")
	case err != nil:
		return request, err
	case wire.Model == "" || wire.Input == nil:
		return request, errors.New("model and input are required")
	case wire.MaxOutputTokens != nil && *wire.MaxOutputTokens < 16:
		return request, errors.New("max_output_tokens must be at least 16")
	case wire.MaxOutputTokens != nil:
		request.MaxTokens = *wire.MaxOutputTokens
	}
	request.Model = wire.Model
	request.System = wire.Instructions
	request.Stream = wire.Stream
	// A client does not ask this of GPT-4, which does not reason. The mock gives it the same replies as any other model.
	request.encryptedReasoning = slices.Contains(wire.Include, "reasoning.encrypted_content") || strings.HasPrefix(wire.Model, "gpt-4")
	for _, tool := range wire.Tools {
		if tool.Type != "function" {
			return request, errors.New("a tool's type is function")
		}
		if tool.Strict && tool.Parameters["additionalProperties"] != false {
			return request, fmt.Errorf("the schema of the strict tool %s must set additionalProperties to false", tool.Name)
		}
		if err := request.addTool(tool.Name, tool.Parameters); err != nil {
			return request, err
		}
	}
	if json.Unmarshal(wire.Input, &request.Input) == nil {
		return request, nil
	}
	var items []responsesItem
	if err := decodeStrict(wire.Input, &items); err != nil {
		return request, err
	}
	err = readResponsesItems(&request, items)
	return request, err
}

// readResponsesItems records the conversation, in which every function call must have an output.
func readResponsesItems(request *Request, items []responsesItem) error {
	var unanswered []string
	hasReasoning := false // whether the model's current turn began with its reasoning item
	for i, item := range items {
		if item.fromModel() && (i == 0 || !items[i-1].fromModel()) {
			request.ModelTurns++
			request.LatestInputs = nil
			hasReasoning = item.Type == "reasoning"
		}
		var err error
		callIndex := slices.Index(unanswered, item.CallID)
		switch {
		case item.Type == "reasoning":
			err = checkReasoningItem(item, items[i+1:])
		case item.fromModel() && item.ID != "" && !hasReasoning:
			err = fmt.Errorf("the item %s was provided without its required reasoning item", item.ID)
		case item.Type == "function_call" && (item.CallID == "" || callIndex >= 0 || item.Arguments == nil || !toolName.MatchString(item.Name)):
			err = errors.New("a function_call needs a call_id of its own, a valid name and arguments")
		case item.Type == "function_call":
			unanswered = append(unanswered, item.CallID)
		case item.Type == "function_call_output" && (callIndex < 0 || !item.Output.present):
			err = errors.New("a function_call_output needs an output, and the call_id of a function_call")
		case item.Type == "function_call_output":
			request.LatestInputs = append(request.LatestInputs, item.Output.text)
			unanswered = slices.Delete(unanswered, callIndex, callIndex+1)
		default:
			err = readResponsesMessage(request, item)
		}
		if err != nil {
			return fmt.Errorf("input[%d]: %w", i, err)
		}
	}
	if len(unanswered) > 0 {
		return fmt.Errorf("no tool output found for the function calls %v", unanswered)
	}
	return nil
}

func checkReasoningItem(item responsesItem, following []responsesItem) error {
	switch {
	case item.Summary == nil:
		return errors.New("a reasoning item needs a summary, which may be empty")
	case item.EncryptedContent == "":
		return fmt.Errorf("the item %q was not found: items are not stored, so include reasoning.encrypted_content", item.ID)
	case item.EncryptedContent != sign(item.ID):
		return fmt.Errorf("the encrypted content of the item %q could not be verified", item.ID)
	case len(following) == 0 || !following[0].fromModel():
		return fmt.Errorf("the reasoning item %s was provided without its required following item", item.ID)
	}
	return nil
}

func readResponsesMessage(request *Request, item responsesItem) error {
	switch {
	case item.Type != "" && item.Type != "message" || !item.Content.present:
		return errors.New("unknown type, or a message with no content")
	case slices.ContainsFunc(item.Content.partTypes, func(kind string) bool { return (kind == "input_text") == (item.Role == "assistant") }):
		return errors.New("an assistant's parts are output_text or refusal, and all others input_text")
	case item.Role == "system" || item.Role == "developer":
		request.System += item.Content.text
	case item.Role == "user" && request.Input == "":
		request.Input = item.Content.text
	case item.Role == "user":
		request.LatestInputs = append(request.LatestInputs, item.Content.text)
	case item.Role != "assistant":
		return errors.New("unknown role")
	}
	return nil
}

func (responses) reply(request Request, reply Reply) any {
	turn := request.ModelTurns
	reasoning := object{"type": "reasoning", "id": fmt.Sprint("rs_", turn), "summary": []any{}}
	if request.encryptedReasoning {
		reasoning["encrypted_content"] = sign(reasoning["id"])
	}
	output := []any{reasoning}
	part := object{"type": "output_text", "text": reply.Text, "annotations": []any{}}
	if reply.Stop == Refusal {
		part = object{"type": "refusal", "refusal": reply.Text}
	}
	if reply.Text != "" || len(reply.Calls) == 0 {
		output = append(output, object{"type": "message", "id": fmt.Sprint("msg_", turn), "role": "assistant", "status": "completed", "content": []any{part}})
	}
	for i, call := range reply.Calls {
		fields := object{"type": "function_call", "id": fmt.Sprintf("fc_%d_%d", turn, i), "arguments": call.Arguments}
		if call.Freeform {
			fields = object{"type": "custom_tool_call", "id": fmt.Sprintf("ctc_%d_%d", turn, i), "input": call.Arguments}
		}
		if call.Namespace != "" {
			fields["namespace"] = call.Namespace
		}
		output = append(output, with(fields, object{"call_id": fmt.Sprintf("call_%d_%d", turn, i), "name": call.Name, "status": "completed"}))
	}
	usage := object{"input_tokens": reply.InputTokens, "input_tokens_details": object{"cached_tokens": 0},
		"output_tokens": reply.OutputTokens, "output_tokens_details": object{"reasoning_tokens": 1}, "total_tokens": reply.InputTokens + reply.OutputTokens}
	response := object{"id": fmt.Sprint("resp_", turn), "object": "response", "created_at": 1, "model": request.Model, "status": "completed",
		"error": nil, "incomplete_details": nil, "output": output, "usage": usage}
	switch reply.Stop {
	case CutOff:
		return with(response, object{"status": "incomplete", "incomplete_details": object{"reason": "max_output_tokens"}})
	case Filtered:
		return with(response, object{"status": "incomplete", "incomplete_details": object{"reason": "content_filter"}, "output": []any{}})
	}
	return response
}

func (responses) events(_ Request, response object) (events []event) {
	add := func(name string, data object) {
		events = append(events, typedEvent("response."+name, with(data, object{"sequence_number": len(events)})))
	}
	add("created", object{"response": with(response, object{"status": "in_progress", "output": []any{}, "usage": nil, "incomplete_details": nil})})
	for index, item := range asObjects(response["output"]) {
		position := object{"item_id": item["id"], "output_index": index}
		switch item["type"] {
		case "message":
			add("output_item.added", object{"output_index": index, "item": with(item, object{"status": "in_progress", "content": []any{}})})
			for partIndex, part := range asObjects(item["content"]) {
				kind := asString(part["type"])
				field := strings.TrimPrefix(kind, "output_")
				position["content_index"] = partIndex
				add("content_part.added", with(position, object{"part": with(part, object{field: ""})}))
				for _, piece := range pieces(asString(part[field])) {
					add(kind+".delta", with(position, object{"delta": piece}))
				}
				add(kind+".done", with(position, object{field: part[field]}))
				add("content_part.done", with(position, object{"part": part}))
			}
		case "function_call":
			add("output_item.added", object{"output_index": index, "item": with(item, object{"status": "in_progress", "arguments": ""})})
			for _, piece := range pieces(asString(item["arguments"])) {
				add("function_call_arguments.delta", with(position, object{"delta": piece}))
			}
			add("function_call_arguments.done", with(position, object{"arguments": item["arguments"]}))
		default:
			add("output_item.added", object{"output_index": index, "item": item})
		}
		add("output_item.done", object{"output_index": index, "item": item})
	}
	add(asString(response["status"]), object{"response": response})
	return events
}

func (responses) errorEvent(body object) event {
	return typedEvent("response.failed", object{"response": object{"object": "response", "status": "failed", "error": body["error"], "output": []any{}}})
}

func (responses) failure(reply *Reply, header http.Header) any {
	return openAI{}.failure(reply, header)
}
