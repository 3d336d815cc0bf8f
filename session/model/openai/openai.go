// Package openai calls OpenAI's models, and servers that speak its Chat
// Completions API, such as Ollama. Importing it links OpenAI's SDK.
package openai

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	sdk "github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/packages/param"
	"github.com/openai/openai-go/v3/shared"

	"github.com/lockstep/lockstep/session/model"
)

// Provider returns the provider for specs that say "provider: openai".
func Provider() model.Provider {
	return model.Provider{Name: "openai", BaseURL: "https://api.openai.com/v1", BaseURLVariable: "OPENAI_BASE_URL",
		KeyVariables: []string{"OPENAI_API_KEY"}, Keyless: true, Call: call}
}

func call(ctx context.Context, request model.Request) (model.Reply, error) {
	params, err := paramsOf(request)
	if err != nil {
		return model.Reply{}, err
	}
	options := []option.RequestOption{option.WithHTTPClient(request.Client), option.WithBaseURL(request.BaseURL), option.WithMaxRetries(0)}
	if request.Key != "" {
		options = append(options, option.WithAPIKey(request.Key))
	}
	// NewClient would link every service.
	service := sdk.NewChatCompletionService(options...)
	completion, err := service.New(ctx, params)
	if refusal, ok := errors.AsType[*sdk.Error](err); ok {
		return model.Reply{}, &model.Error{Status: refusal.StatusCode, Message: cmp.Or(refusal.Message, refusal.RawJSON()),
			Exhausted: quotaExhausted.MatchString(refusal.Code) || quotaExhausted.MatchString(refusal.Type)}
	} else if err != nil {
		return model.Reply{}, err
	}
	return replyOf(completion, len(request.Turns))
}

var (
	quotaExhausted = regexp.MustCompile(`^(insufficient_quota|billing_not_active|credit_balance_exhausted|\w*(spend|usage)_limit_exceeded)$`)
	openAIHost     = regexp.MustCompile(`(?i)^https://[^/]*\.(openai|azure)\.com(:443)?(/|$)`)
	openAIModel    = regexp.MustCompile(`^(openai/|ft:)?(gpt-\d|o\d|chatgpt-)`)
)

func paramsOf(request model.Request) (sdk.ChatCompletionNewParams, error) {
	params := sdk.ChatCompletionNewParams{Model: request.Model,
		Messages: []sdk.ChatCompletionMessageParamUnion{sdk.SystemMessage(request.System), sdk.UserMessage(request.Input)}}
	// OpenAI's reasoning models reject the old name, and Ollama and its like ignore the new.
	if openAIHost.MatchString(request.BaseURL) || openAIModel.MatchString(request.Model) {
		params.MaxCompletionTokens = sdk.Int(request.MaxTokens)
	} else {
		params.MaxTokens = sdk.Int(request.MaxTokens)
	}
	for _, tool := range request.Tools {
		var schema map[string]json.RawMessage
		if err := json.Unmarshal(tool.Schema, &schema); err != nil {
			return params, fmt.Errorf("the schema of %s: %w", tool.Name, err)
		}
		function := shared.FunctionDefinitionParam{Name: tool.Name, Description: sdk.String(tool.Description), Parameters: shared.FunctionParameters{}}
		for keyword, value := range schema {
			function.Parameters[keyword] = value
		}
		params.Tools = append(params.Tools, sdk.ChatCompletionFunctionTool(function))
	}
	for _, turn := range request.Turns {
		if turn.Message != "" {
			assistant, err := previousMessage(turn)
			if err != nil {
				return params, fmt.Errorf("an earlier turn cannot be read: %w", err)
			}
			params.Messages = append(params.Messages, sdk.ChatCompletionMessageParamUnion{OfAssistant: &assistant})
		}
		for _, call := range turn.Calls {
			params.Messages = append(params.Messages, sdk.ToolMessage(call.Result, call.ID))
		}
		if turn.Note != "" {
			params.Messages = append(params.Messages, sdk.UserMessage(turn.Note))
		}
	}
	return params, nil
}

var notInName = regexp.MustCompile(`[^a-zA-Z0-9_-]`)

// previousMessage returns an earlier message, with the reasoning and signatures that compatible servers add and expect
// back. It sanitizes tool calls that a model may write but a server would reject.
func previousMessage(turn model.Turn) (assistant sdk.ChatCompletionAssistantMessageParam, err error) {
	var got struct {
		Content          json.RawMessage  `json:"content"`
		Reasoning        json.RawMessage  `json:"reasoning"`
		ReasoningContent json.RawMessage  `json:"reasoning_content"`
		ReasoningDetails json.RawMessage  `json:"reasoning_details"`
		ToolCalls        []map[string]any `json:"tool_calls"`
	}
	if err := json.Unmarshal([]byte(turn.Message), &got); err != nil {
		return assistant, err
	}
	message := map[string]any{"role": "assistant", "content": ""}
	if got.Content != nil && string(got.Content) != "null" {
		message["content"] = got.Content
	}
	for name, value := range map[string]json.RawMessage{"reasoning": got.Reasoning, "reasoning_content": got.ReasoningContent, "reasoning_details": got.ReasoningDetails} {
		if value != nil {
			message[name] = value
		}
	}
	var calls []any
	for i, call := range turn.Calls {
		var object map[string]json.RawMessage
		if json.Unmarshal([]byte(call.Arguments), &object) != nil || object == nil {
			call.Arguments = "{}"
		}
		name := cmp.Or(notInName.ReplaceAllString(call.Name, "_"), "_")
		sanitized := map[string]any{"id": call.ID, "type": "function", "function": map[string]any{"name": name[:min(len(name), 64)], "arguments": call.Arguments}}
		if i < len(got.ToolCalls) && got.ToolCalls[i]["extra_content"] != nil {
			sanitized["extra_content"] = got.ToolCalls[i]["extra_content"]
		}
		calls = append(calls, sanitized)
	}
	if calls != nil {
		message["tool_calls"] = calls
	}
	data, err := json.Marshal(message)
	return param.Override[sdk.ChatCompletionAssistantMessageParam](json.RawMessage(data)), err
}

func replyOf(completion *sdk.ChatCompletion, turn int) (model.Reply, error) {
	if completion == nil || len(completion.Choices) == 0 {
		return model.Reply{}, errors.New("the reply has no choices")
	}
	choice := completion.Choices[0]
	usage := completion.Usage
	// OpenRouter and DeepSeek report these errors with status 200, after a part of the reply.
	if slices.Contains([]string{"error", "aborted", "insufficient_system_resource"}, choice.FinishReason) {
		return model.Reply{}, fmt.Errorf("its reply broke off (%s)", choice.FinishReason)
	}
	// Some compatible servers count reasoning in the total alone.
	output := max(usage.CompletionTokens, usage.TotalTokens-usage.PromptTokens)
	reply := model.Reply{Stop: model.Finished, Text: choice.Message.Content, ID: completion.ID, Model: completion.Model,
		FinishReason: choice.FinishReason, InputTokens: usage.PromptTokens, OutputTokens: output}
	taken := map[string]bool{"": true}
	for i, call := range choice.Message.ToolCalls {
		// Some local servers give no ids, or the same one twice.
		if taken[call.ID] {
			call.ID = fmt.Sprintf("call_%d_%d", turn+1, i+1)
		}
		taken[call.ID] = true
		// Some servers send the arguments as an object, and not as its text.
		if raw := call.Function.JSON.Arguments.Raw(); strings.HasPrefix(raw, "{") {
			call.Function.Arguments = raw
		}
		reply.Calls = append(reply.Calls, model.Call{ID: call.ID, Name: call.Function.Name, Arguments: call.Function.Arguments})
	}
	if reply.Text != "" || len(reply.Calls) > 0 {
		reply.Message = choice.Message.RawJSON()
	}
	switch {
	case choice.Message.Refusal != "":
		reply.Stop = model.Refused
		reply.Text = choice.Message.Refusal
	case choice.FinishReason == "content_filter":
		reply.Stop = model.Refused
		reply.Text = "content_filter"
	case choice.FinishReason == "length":
		reply.Stop = model.CutOff
	case choice.FinishReason == "model_length": // Mistral's
		reply.Stop = model.ContextFull
	}
	return reply, nil
}
