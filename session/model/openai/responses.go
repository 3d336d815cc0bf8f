package openai

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	sdk "github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/packages/param"
	"github.com/openai/openai-go/v3/responses"

	"github.com/lockstep/lockstep/session/model"
)

// minOutputTokens is the lowest limit on a reply that the API accepts.
const minOutputTokens = 16

// nonReasoningModel matches the models that are known to reject a request for encrypted reasoning.
var nonReasoningModel = regexp.MustCompile(`^(ft:)?(gpt-[34]|chatgpt-4)`)

// item is one entry of a conversation in the Responses API.
type item = map[string]any

// isFromResponses reports whether a turn's message is a list of output items. In Chat Completions it is an object.
func isFromResponses(turn model.Turn) bool {
	return strings.HasPrefix(turn.Message, "[")
}

func callResponses(ctx context.Context, request model.Request) (model.Reply, error) {
	params, err := responsesParams(request)
	if err != nil {
		return model.Reply{}, err
	}
	service := responses.NewResponseService(optionsOf(request)...)
	response, err := service.New(ctx, params)
	// Not every model that does no reasoning can be told by its name.
	if rejection, ok := errors.AsType[*sdk.Error](err); ok && rejection.Param == "include" && params.Include != nil {
		params.Include = nil
		response, err = service.New(ctx, params)
	}
	if err != nil {
		return model.Reply{}, errorOf(err)
	}
	return responsesReply(response)
}

func responsesParams(request model.Request) (responses.ResponseNewParams, error) {
	// The record holds the conversation, so OpenAI is asked not to keep a copy.
	params := responses.ResponseNewParams{Model: request.Model, Instructions: sdk.String(request.System),
		MaxOutputTokens: sdk.Int(max(request.MaxTokens, minOutputTokens)), Store: sdk.Bool(false)}
	if !nonReasoningModel.MatchString(request.Model) {
		params.Include = []responses.ResponseIncludable{responses.ResponseIncludableReasoningEncryptedContent}
	}
	for _, tool := range request.Tools {
		parameters, err := parametersOf(tool)
		if err != nil {
			return params, err
		}
		// Strict mode, the API's default, would make every optional argument required.
		function := responses.FunctionToolParam{Name: tool.Name, Description: sdk.String(tool.Description), Parameters: parameters, Strict: sdk.Bool(false)}
		params.Tools = append(params.Tools, responses.ToolUnionParam{OfFunction: &function})
	}
	items := []item{{"role": "user", "content": request.Input}}
	for _, turn := range request.Turns {
		written, err := previousItems(turn)
		if err != nil {
			return params, fmt.Errorf("an earlier turn cannot be read: %w", err)
		}
		items = append(items, written...)
		for _, call := range turn.Calls {
			items = append(items, item{"type": "function_call_output", "call_id": call.ID, "output": call.Result})
		}
		if turn.Note != "" {
			items = append(items, item{"role": "user", "content": turn.Note})
		}
	}
	for _, entry := range items {
		params.Input.OfInputItemList = append(params.Input.OfInputItemList, param.Override[responses.ResponseInputItemUnionParam](entry))
	}
	return params, nil
}

// previousItems returns what the model wrote in an earlier turn, with its encrypted reasoning, which it continues from.
func previousItems(turn model.Turn) ([]item, error) {
	if !isFromResponses(turn) {
		return itemsOfChatMessage(turn)
	}
	var items []item
	if err := json.Unmarshal([]byte(turn.Message), &items); err != nil {
		return nil, err
	}
	for _, entry := range items {
		if entry["type"] == "function_call" {
			name, _ := entry["name"].(string)
			arguments, _ := entry["arguments"].(string)
			call := sanitizeCall(model.Call{Name: name, Arguments: arguments})
			entry["name"] = call.Name
			entry["arguments"] = call.Arguments
		}
	}
	return items, nil
}

// itemsOfChatMessage converts a turn that was taken through Chat Completions, so that its conversation can continue.
func itemsOfChatMessage(turn model.Turn) ([]item, error) {
	var message sdk.ChatCompletionMessage
	if err := json.Unmarshal([]byte(cmp.Or(turn.Message, "{}")), &message); err != nil {
		return nil, err
	}
	var items []item
	if message.Content != "" {
		items = append(items, item{"role": "assistant", "content": message.Content})
	}
	for _, call := range turn.Calls {
		call = sanitizeCall(call)
		items = append(items, item{"type": "function_call", "call_id": call.ID, "name": call.Name, "arguments": call.Arguments})
	}
	return items, nil
}

func responsesReply(response *responses.Response) (model.Reply, error) {
	switch {
	case response == nil || response.Status == "":
		return model.Reply{}, errors.New("the reply is not a response")
	case response.Status != responses.ResponseStatusCompleted && response.Status != responses.ResponseStatusIncomplete:
		return model.Reply{}, failureOf(response)
	}
	reply := model.Reply{Stop: model.Finished, ID: response.ID, Model: response.Model,
		FinishReason: cmp.Or(response.IncompleteDetails.Reason, string(response.Status)),
		InputTokens:  response.Usage.InputTokens, OutputTokens: response.Usage.OutputTokens}
	var commentary, refusal string
	for _, output := range response.Output {
		switch output.Type {
		case "function_call":
			reply.Calls = append(reply.Calls, model.Call{ID: output.CallID, Name: output.Name, Arguments: output.Arguments.OfString})
		case "message":
			for _, part := range output.Content {
				refusal += part.Refusal
				if output.Phase == responses.ResponseOutputMessagePhaseCommentary {
					commentary += part.Text
				} else {
					reply.Text += part.Text
				}
			}
		}
	}
	// Commentary says what the model is about to do. It is never the answer.
	if reply.Text == "" && commentary != "" {
		reply.Text = commentary
		if len(reply.Calls) == 0 {
			reply.Stop = model.Paused
		}
	}
	if reply.Text != "" || len(reply.Calls) > 0 {
		reply.Message = response.JSON.Output.Raw()
	}
	switch {
	case refusal != "" || reply.FinishReason == "content_filter":
		reply.Stop = model.Refused
		reply.Text = cmp.Or(refusal, reply.FinishReason)
	case response.Status == responses.ResponseStatusIncomplete:
		reply.Stop = model.CutOff
	}
	return reply, nil
}

// failureOf returns the error of a response that failed although its HTTP status was 200.
func failureOf(response *responses.Response) error {
	failure := &model.Error{Status: http.StatusBadRequest, Message: cmp.Or(response.Error.Message, string(response.Status))}
	switch response.Error.Code {
	case "", responses.ResponseErrorCodeServerError:
		failure.Status = http.StatusInternalServerError
	case responses.ResponseErrorCodeRateLimitExceeded:
		failure.Status = http.StatusTooManyRequests
	case "context_length_exceeded":
		failure.TooLong = true
	}
	return failure
}
