// Package gemini calls Google's models through the Gemini API. Importing it links the Google Gen AI SDK.
package gemini

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"google.golang.org/genai"

	"github.com/lockstep/lockstep/session/model"
)

// Provider returns the provider for specs that say "provider: gemini".
func Provider() model.Provider {
	return model.Provider{Name: "gemini", BaseURL: "https://generativelanguage.googleapis.com", BaseURLVariable: "GOOGLE_GEMINI_BASE_URL",
		KeyVariables: []string{"GOOGLE_API_KEY", "GEMINI_API_KEY"}, Call: call}
}

func call(ctx context.Context, request model.Request) (model.Reply, error) {
	contents, err := contentsOf(request)
	if err != nil {
		return model.Reply{}, err
	}
	// The SDK appends the API version. People often include it too, because OpenAI's base URL does.
	base := strings.TrimSuffix(strings.TrimSuffix(strings.TrimSuffix(request.BaseURL, "/"), "/v1beta"), "/v1")
	client, err := genai.NewClient(ctx, &genai.ClientConfig{Backend: genai.BackendGeminiAPI, APIKey: request.Key,
		HTTPClient: request.Client, HTTPOptions: genai.HTTPOptions{BaseURL: base, APIVersion: "v1beta"}})
	if err != nil {
		return model.Reply{}, err
	}
	response, err := client.Models.GenerateContent(ctx, request.Model, contents, configOf(request))
	if refusal, ok := errors.AsType[genai.APIError](err); ok {
		return model.Reply{}, errorOf(refusal)
	} else if err != nil {
		return model.Reply{}, err
	}
	return replyOf(response)
}

func configOf(request model.Request) *genai.GenerateContentConfig {
	config := &genai.GenerateContentConfig{
		SystemInstruction: &genai.Content{Parts: []*genai.Part{{Text: request.System}}},
		MaxOutputTokens:   int32(min(request.MaxTokens, math.MaxInt32)),
		// Left on, the SDK makes further calls that no limit would see.
		AutomaticContinuation: new(false),
	}
	var functions []*genai.FunctionDeclaration
	for _, tool := range request.Tools {
		functions = append(functions, &genai.FunctionDeclaration{Name: tool.Name, Description: tool.Description, ParametersJsonSchema: tool.Schema})
	}
	if functions != nil {
		config.Tools = []*genai.Tool{{FunctionDeclarations: functions}}
	}
	return config
}

// contentsOf sends each earlier message back whole, so that every thought signature is in the part that it came in.
func contentsOf(request model.Request) ([]*genai.Content, error) {
	contents := genai.Text(request.Input)
	for _, turn := range request.Turns {
		if turn.Message != "" {
			modelContent := &genai.Content{Role: genai.RoleModel}
			if err := json.Unmarshal([]byte(turn.Message), &modelContent.Parts); err != nil {
				return nil, fmt.Errorf("an earlier turn cannot be read: %w", err)
			}
			contents = append(contents, modelContent)
		}
		// The results of parallel calls go in one message, in the order of the calls.
		var userParts []*genai.Part
		for _, call := range turn.Calls {
			outcome := "output"
			if call.Failed {
				outcome = "error"
			}
			userParts = append(userParts, &genai.Part{FunctionResponse: &genai.FunctionResponse{ID: call.ID, Name: call.Name, Response: map[string]any{outcome: call.Result}}})
		}
		if turn.Note != "" {
			userParts = append(userParts, &genai.Part{Text: turn.Note})
		}
		if userParts != nil {
			contents = append(contents, &genai.Content{Role: genai.RoleUser, Parts: userParts})
		}
	}
	return contents, nil
}

func errorOf(refusal genai.APIError) *model.Error {
	failure := &model.Error{Status: refusal.Code, Message: cmp.Or(refusal.Message, refusal.Status)}
	for _, detail := range refusal.Details {
		failure.WrongKey = failure.WrongKey || detail["reason"] == "API_KEY_INVALID"
		if delay, ok := detail["retryDelay"].(string); ok {
			failure.RetryAfter, _ = time.ParseDuration(delay)
		}
		failure.Exhausted = failure.Exhausted || strings.Contains(fmt.Sprint(detail["violations"]), "PerDay")
	}
	return failure
}

func replyOf(response *genai.GenerateContentResponse) (model.Reply, error) {
	reply := model.Reply{ID: response.ResponseID, Model: response.ModelVersion}
	if usage := response.UsageMetadata; usage != nil {
		reply.InputTokens = int64(usage.PromptTokenCount) + int64(usage.ToolUsePromptTokenCount)
		reply.OutputTokens = int64(usage.CandidatesTokenCount) + int64(usage.ThoughtsTokenCount)
	}
	if feedback := response.PromptFeedback; feedback != nil && feedback.BlockReason != "" {
		reply.Stop = model.Refused
		reply.FinishReason = string(feedback.BlockReason)
		reply.Text = cmp.Or(feedback.BlockReasonMessage, reply.FinishReason)
		return reply, nil
	}
	if len(response.Candidates) == 0 || response.Candidates[0] == nil {
		return reply, errors.New("the reply has no candidates")
	}
	candidate := response.Candidates[0]
	if candidate.Content != nil {
		if err := readParts(&reply, candidate.Content.Parts); err != nil {
			return reply, err
		}
	}
	reply.FinishReason = string(candidate.FinishReason)
	reply.Stop = stopOf(candidate.FinishReason)
	if reply.Stop == model.Refused {
		reply.Text = cmp.Or(candidate.FinishMessage, reply.FinishReason)
	}
	return reply, nil
}

func readParts(reply *model.Reply, parts []*genai.Part) error {
	var kept []*genai.Part
	for _, part := range parts {
		// Blank text would be sent back as a part with nothing in it, which is rejected.
		if part == nil || part.FunctionCall == nil && part.Text == "" && part.ThoughtSignature == nil {
			continue
		}
		kept = append(kept, part)
		if function := part.FunctionCall; function != nil {
			arguments, err := json.Marshal(function.Args)
			if err != nil {
				return err
			}
			reply.Calls = append(reply.Calls, model.Call{ID: function.ID, Name: function.Name, Arguments: string(arguments)})
		} else if !part.Thought {
			reply.Text += part.Text
		}
	}
	if reply.Text == "" && reply.Calls == nil {
		return nil
	}
	message, err := json.Marshal(kept)
	reply.Message = string(message)
	return err
}

func stopOf(reason genai.FinishReason) model.Stop {
	switch reason {
	case "", genai.FinishReasonStop, genai.FinishReasonUnspecified:
		return model.Finished
	case genai.FinishReasonMaxTokens, genai.FinishReasonContinuation:
		return model.CutOff
	case genai.FinishReasonMalformedFunctionCall, genai.FinishReasonUnexpectedToolCall, genai.FinishReasonTooManyToolCalls,
		genai.FinishReasonMalformedResponse, genai.FinishReasonMissingThoughtSignature, genai.FinishReasonOther:
		return model.Malformed
	}
	// The rest are filters: safety, recitation, blocklists and the like.
	return model.Refused
}
