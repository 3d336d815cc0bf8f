// Package openai calls OpenAI's models through the Responses API, and other servers, such as Ollama, through the Chat
// Completions API. Importing it links OpenAI's SDK.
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

	"github.com/lockstep/lockstep/session/model"
)

// maxNameLength is the limit on a function's name in both APIs.
const maxNameLength = 64

var (
	openAIHost     = regexp.MustCompile(`(?i)^https?://[^/]*\.openai\.com(:\d+)?(/|$)`)
	quotaExhausted = regexp.MustCompile(`^(insufficient_quota|billing_not_active|credit_balance_exhausted|\w*(spend|usage)_limit_exceeded)$`)
	notInName      = regexp.MustCompile(`[^a-zA-Z0-9_-]`)
)

// Provider returns the provider for specs that say "provider: openai".
func Provider() model.Provider {
	return model.Provider{Name: "openai", BaseURL: "https://api.openai.com/v1", BaseURLVariable: "OPENAI_BASE_URL",
		KeyVariables: []string{"OPENAI_API_KEY"}, Keyless: true, Call: call}
}

// call chooses the API. OpenAI's current models take tools only through Responses, which most other servers lack.
func call(ctx context.Context, request model.Request) (model.Reply, error) {
	if openAIHost.MatchString(request.BaseURL) || slices.ContainsFunc(request.Turns, isFromResponses) {
		return callResponses(ctx, request)
	}
	reply, err := callChat(ctx, request)
	// Azure and proxies serve OpenAI's models beside others, so only the rejection shows which API a model needs.
	if rejection, ok := errors.AsType[*model.Error](err); ok && strings.Contains(rejection.Message, "v1/responses") {
		return callResponses(ctx, request)
	}
	return reply, err
}

// optionsOf returns the options for one of the SDK's services. NewClient would link all of them.
func optionsOf(request model.Request) []option.RequestOption {
	options := []option.RequestOption{option.WithHTTPClient(request.Client), option.WithBaseURL(request.BaseURL), option.WithMaxRetries(0)}
	if request.Key != "" {
		options = append(options, option.WithAPIKey(request.Key))
	}
	return options
}

// errorOf converts the SDK's error for a rejected request. It returns any other error unchanged.
func errorOf(err error) error {
	rejection, ok := errors.AsType[*sdk.Error](err)
	if !ok {
		return err
	}
	return &model.Error{Status: rejection.StatusCode, Message: cmp.Or(rejection.Message, rejection.RawJSON()),
		Exhausted: quotaExhausted.MatchString(rejection.Code) || quotaExhausted.MatchString(rejection.Type)}
}

// parametersOf returns a tool's schema as the map that the SDK takes. The values stay JSON, which keeps their order.
func parametersOf(tool model.Tool) (map[string]any, error) {
	var schema map[string]json.RawMessage
	if err := json.Unmarshal(tool.Schema, &schema); err != nil {
		return nil, fmt.Errorf("the schema of %s: %w", tool.Name, err)
	}
	parameters := map[string]any{}
	for keyword, value := range schema {
		parameters[keyword] = value
	}
	return parameters, nil
}

// sanitizeCall replaces a name or arguments that a model may write, but that a server rejects when they are sent back.
func sanitizeCall(call model.Call) model.Call {
	var object map[string]json.RawMessage
	if json.Unmarshal([]byte(call.Arguments), &object) != nil || object == nil {
		call.Arguments = "{}"
	}
	name := cmp.Or(notInName.ReplaceAllString(call.Name, "_"), "_")
	call.Name = name[:min(len(name), maxNameLength)]
	return call
}
