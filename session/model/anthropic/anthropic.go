// Package anthropic calls Claude through the Messages API. Importing it links Anthropic's SDK.
package anthropic

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/anthropics/anthropic-sdk-go/v2/packages/param"

	"github.com/lockstep/lockstep/session/model"
)

// Provider returns the provider for specs that say "provider: anthropic".
func Provider() model.Provider {
	return model.Provider{Name: "anthropic", BaseURL: "https://api.anthropic.com", BaseURLVariable: "ANTHROPIC_BASE_URL",
		KeyVariables: []string{"ANTHROPIC_API_KEY"}, Keyless: true, Call: call}
}

func call(ctx context.Context, request model.Request) (model.Reply, error) {
	params, err := paramsOf(request)
	if err != nil {
		return model.Reply{}, err
	}
	// The SDK appends the API version. People often include it too, because OpenAI's base URL does.
	base := strings.TrimSuffix(strings.TrimSuffix(request.BaseURL, "/"), "/v1")
	options := []option.RequestOption{option.WithHTTPClient(request.Client), option.WithBaseURL(base), option.WithMaxRetries(0)}
	if request.Key != "" {
		options = append(options, option.WithAPIKey(request.Key))
	}
	// NewClient would link every service.
	service := sdk.NewMessageService(options...)
	// The SDK returns an error if the reply could take so long that an idle connection would be dropped.
	if _, err := sdk.CalculateNonStreamingTimeout(int(params.MaxTokens), params.Model, nil); err != nil {
		return callStreaming(ctx, service, params)
	}
	// The context ends a call, also when a task allows more time than the SDK's default.
	message, err := service.New(ctx, params, option.WithRequestTimeout(time.Hour))
	if err != nil {
		return model.Reply{}, errorOf(err)
	}
	return replyOf(message)
}

// callStreaming receives a reply as a stream of events, and returns it once it is complete.
func callStreaming(ctx context.Context, service sdk.MessageService, params sdk.MessageNewParams) (model.Reply, error) {
	stream := service.NewStreaming(ctx, params)
	defer stream.Close()
	var message sdk.Message
	complete := false
	malformed := false
	for stream.Next() {
		event := stream.Current()
		// Accumulate replaces a tool's invalid input with {}, and the tool must not be called with that.
		if event.Type == "content_block_stop" && event.Index < int64(len(message.Content)) {
			block := message.Content[event.Index]
			malformed = malformed || block.Type == "tool_use" && !json.Valid(block.Input)
		}
		if err := message.Accumulate(event); err != nil {
			return model.Reply{}, err
		}
		complete = complete || event.Type == "message_stop"
	}
	if err := stream.Err(); err != nil {
		return model.Reply{}, errorOf(err)
	}
	if !complete {
		return model.Reply{}, errors.New("its reply broke off")
	}
	// The accumulated message has the JSON of its content only as a part of the whole.
	var parsed sdk.Message
	if err := parsed.UnmarshalJSON([]byte(message.RawJSON())); err != nil {
		return model.Reply{}, err
	}
	reply, err := replyOf(&parsed)
	if malformed && reply.Stop == model.Finished {
		reply.Stop = model.Malformed
	}
	return reply, err
}

// streamErrorStatus is the status that each transient error has when it does not arrive inside a stream.
var streamErrorStatus = map[string]int{"rate_limit_error": http.StatusTooManyRequests, "api_error": http.StatusInternalServerError,
	"timeout_error": http.StatusGatewayTimeout, "overloaded_error": 529}

// errorOf converts the SDK's error for a rejected request. It returns any other error unchanged.
func errorOf(err error) error {
	rejection, ok := errors.AsType[*sdk.Error](err)
	if !ok {
		return err
	}
	status := rejection.StatusCode
	if status == http.StatusOK {
		status = cmp.Or(streamErrorStatus[string(rejection.Type())], http.StatusBadRequest)
	}
	return &model.Error{Status: status, Message: cmp.Or(rejection.Message, rejection.RawJSON()),
		Exhausted: strings.HasSuffix(rejection.Details.ErrorCode, "spend_limit_reached"), TooLong: rejection.Type() == "request_too_large"}
}

func paramsOf(request model.Request) (sdk.MessageNewParams, error) {
	params := sdk.MessageNewParams{Model: request.Model, MaxTokens: request.MaxTokens,
		System:   []sdk.TextBlockParam{{Text: request.System}},
		Messages: []sdk.MessageParam{sdk.NewUserMessage(sdk.NewTextBlock(request.Input))}}
	for _, tool := range request.Tools {
		params.Tools = append(params.Tools, sdk.ToolUnionParam{OfTool: &sdk.ToolParam{Name: tool.Name,
			Description: sdk.String(tool.Description), InputSchema: param.Override[sdk.ToolInputSchemaParam](tool.Schema)}})
	}
	// A thinking block is signed together with the tools that were offered, and is rejected
	// with any others. So omit the thinking blocks from before the tools last changed.
	firstWithSameTools := len(request.Turns)
	for firstWithSameTools > 0 && request.Turns[firstWithSameTools-1].Offer == request.Offer {
		firstWithSameTools--
	}
	for i, turn := range request.Turns {
		assistantBlocks, err := previousBlocks(turn.Message, i >= firstWithSameTools)
		if err != nil {
			return params, err
		}
		if len(assistantBlocks) > 0 {
			params.Messages = append(params.Messages, sdk.NewAssistantMessage(assistantBlocks...))
		}
		// The results of parallel calls go in one message.
		var userBlocks []sdk.ContentBlockParamUnion
		for _, call := range turn.Calls {
			userBlocks = append(userBlocks, sdk.NewToolResultBlock(call.ID, call.Result, call.Failed))
		}
		if turn.Note != "" {
			userBlocks = append(userBlocks, sdk.NewTextBlock(turn.Note))
		}
		if len(userBlocks) > 0 {
			params.Messages = append(params.Messages, sdk.NewUserMessage(userBlocks...))
		}
	}
	return params, nil
}

// previousBlocks returns an earlier message's blocks unchanged, except for blank text, which the API returns but does
// not accept.
func previousBlocks(message string, thinking bool) (assistantBlocks []sdk.ContentBlockParamUnion, err error) {
	var blocks []sdk.ContentBlockUnion
	if err := json.Unmarshal([]byte(cmp.Or(message, "[]")), &blocks); err != nil {
		return nil, fmt.Errorf("an earlier turn cannot be read: %w", err)
	}
	for _, block := range blocks {
		blank := block.Type == "text" && strings.TrimSpace(block.Text) == ""
		if !blank && (thinking || block.Type != "thinking" && block.Type != "redacted_thinking") {
			assistantBlocks = append(assistantBlocks, block.ToParam())
		}
	}
	return assistantBlocks, nil
}

func replyOf(message *sdk.Message) (model.Reply, error) {
	if message == nil || message.StopReason == "" {
		return model.Reply{}, errors.New("the reply is not a message")
	}
	usage := message.Usage
	reply := model.Reply{Stop: model.Finished, ID: message.ID, Model: message.Model, FinishReason: string(message.StopReason),
		InputTokens: usage.InputTokens + usage.CacheCreationInputTokens + usage.CacheReadInputTokens, OutputTokens: usage.OutputTokens}
	for _, block := range message.Content {
		switch block.Type {
		case "text":
			reply.Text += block.Text
		case "tool_use":
			reply.Calls = append(reply.Calls, model.Call{ID: block.ID, Name: block.Name, Arguments: string(block.Input)})
		}
	}
	if reply.Text != "" || len(reply.Calls) > 0 {
		reply.Message = message.JSON.Content.Raw()
	}
	switch message.StopReason {
	case sdk.StopReasonMaxTokens:
		reply.Stop = model.CutOff
	case sdk.StopReasonModelContextWindowExceeded:
		reply.Stop = model.ContextFull
	case sdk.StopReasonPauseTurn:
		reply.Stop = model.Paused
	case sdk.StopReasonSchemaEnforcementFailed:
		reply.Stop = model.Malformed
	case sdk.StopReasonRefusal:
		reply.Stop = model.Refused
		reply.Text = cmp.Or(message.StopDetails.Explanation, reply.Text)
	}
	return reply, nil
}
