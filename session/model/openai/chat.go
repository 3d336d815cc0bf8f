package openai

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	sdk "github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/packages/param"
	"github.com/openai/openai-go/v3/shared"

	"github.com/lockstep/lockstep/session/model"
)

var (
	azureHost   = regexp.MustCompile(`(?i)^https://[^/]*\.azure\.com(:443)?(/|$)`)
	openAIModel = regexp.MustCompile(`^(openai/|ft:)?(gpt-\d|o\d|chatgpt-)`)
)

func callChat(ctx context.Context, request model.Request) (model.Reply, error) {
	params, err := chatParams(request)
	if err != nil {
		return model.Reply{}, err
	}
	service := sdk.NewChatCompletionService(optionsOf(request)...)
	completion, err := service.New(ctx, params)
	if err != nil {
		return model.Reply{}, errorOf(err)
	}
	return chatReply(completion, len(request.Turns))
}

func chatParams(request model.Request) (sdk.ChatCompletionNewParams, error) {
	params := sdk.ChatCompletionNewParams{Model: request.Model,
		Messages: []sdk.ChatCompletionMessageParamUnion{sdk.SystemMessage(request.System), sdk.UserMessage(request.Input)}}
	// OpenAI's reasoning models reject the old name, and Ollama and its like ignore the new.
	if azureHost.MatchString(request.BaseURL) || openAIModel.MatchString(request.Model) {
		params.MaxCompletionTokens = sdk.Int(request.MaxTokens)
	} else {
		params.MaxTokens = sdk.Int(request.MaxTokens)
	}
	for _, tool := range request.Tools {
		parameters, err := parametersOf(tool)
		if err != nil {
			return params, err
		}
		function := shared.FunctionDefinitionParam{Name: tool.Name, Description: sdk.String(tool.Description), Parameters: parameters}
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

// previousMessage returns an earlier message, with the reasoning and signatures that compatible servers add and expect
// back.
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
		call = sanitizeCall(call)
		sanitized := map[string]any{"id": call.ID, "type": "function", "function": map[string]any{"name": call.Name, "arguments": call.Arguments}}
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

func chatReply(completion *sdk.ChatCompletion, turn int) (model.Reply, error) {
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
