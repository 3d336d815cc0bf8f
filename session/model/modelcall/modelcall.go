// Package modelcall makes one attempt at one turn of an agent's loop.
//
// Start with [Prepare] and [Call.Send]. The engine makes every decision about the loop. This is the only code that
// holds a provider's key, and it must never return anything that contains one.
//
// This package is not part of the promised API.
package modelcall

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/lockstep/lockstep/enforcement/workspace/config"
	"github.com/lockstep/lockstep/session/connector"
	"github.com/lockstep/lockstep/session/model"
	"github.com/lockstep/lockstep/workflows/agent"
)

const (
	// defaultTimeout limits an attempt if its task sets no timeout. A long reply takes minutes.
	defaultTimeout = 10 * time.Minute
	// tokensPerHour is the slowest writing that the default timeout allows for. It is the estimate of Anthropic's SDK.
	tokensPerHour = 128_000
)

// A call that cannot be prepared fails with these codes, or with those of package connector.
const (
	noProvider = "AGENT_PROVIDER_MISSING"
	noKey      = "AGENT_KEY_MISSING"
)

// Call is a turn that is ready to be sent.
type Call struct {
	provider model.Provider
	spec     *agent.Spec
	request  model.Request
	endpoint endpoint
	offered  offered
	servers  servers
	secrets  Keys
}

// Check returns an error if this program lacks the provider or a tool that a spec needs.
func Check(providers []model.Provider, spec *agent.Spec, operations []*connector.Operation) error {
	if _, err := findProvider(providers, spec); err != nil {
		return err
	}
	return CheckTools(spec, operations)
}

func findProvider(providers []model.Provider, spec *agent.Spec) (model.Provider, error) {
	for _, provider := range providers {
		if provider.Name == spec.Provider {
			return provider, nil
		}
	}
	return model.Provider{}, connector.Errorf(noProvider,
		"The agent %s calls a model of %s, and this program links no model SDK for that. Use lockstepd, which has the same commands.", spec.ID, spec.Provider)
}

// Prepare builds a turn's request. Its error is a [*connector.Error] about the setup, which a person must fix.
func Prepare(providers []model.Provider, conversation *agent.Conversation, cfg *config.Config, operations []*connector.Operation) (c *Call, err error) {
	c = &Call{spec: conversation.Spec, secrets: Secrets(providers, cfg.Secrets...),
		request: model.Request{Model: conversation.Spec.Model, System: systemPrompt(conversation.Spec), Input: conversation.Input, Turns: conversation.Turns, MaxTokens: conversation.MaxTokens}}
	c.provider, err = findProvider(providers, conversation.Spec)
	if err != nil {
		return nil, err
	}
	c.endpoint, err = endpointOf(c.provider, conversation.Spec, cfg)
	if err != nil {
		return nil, err
	}
	c.request.BaseURL = c.endpoint.base
	c.request.Key = c.endpoint.key
	c.offered, err = offerTools(conversation, operations)
	if err != nil {
		return nil, err
	}
	c.servers, err = serversOf(conversation.Spec, cfg, operations)
	return c, err
}

// Send makes one attempt, within the timeout if that is not 0. Its error is a [*connector.Error].
func (c *Call) Send(ctx context.Context, call connector.Call, timeout time.Duration) (agent.Reply, error) {
	offered, err := c.servers.addTo(ctx, call, c.offered, c.secrets)
	if err != nil {
		return agent.Reply{}, err
	}
	timeout = cmp.Or(timeout, timeoutFor(c.request.MaxTokens))
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	request := c.request
	recorder := &transport{endpoint: c.endpoint, idempotencyKey: call.IdempotencyKey, secrets: c.secrets}
	request.Client = recorder.client()
	request.Tools = offered.tools
	request.Offer = offered.digest()
	reply, err := callProvider(ctx, c.provider, request)
	refusal, _ := errors.AsType[*model.Error](err)
	if refusal != nil {
		refusal.Message = c.secrets.Redact(refusal.Message) // It may have come inside a stream.
	}
	switch {
	case refusal != nil && refusal.TooLong:
		return agent.Reply{Stop: agent.ContextFull, Text: fmt.Sprintf("%.400s", refusal.Message)}, nil
	case recorder.tooLong():
		return agent.Reply{Stop: agent.ContextFull, Text: fmt.Sprintf("%.400s", recorder.errorBody)}, nil
	case err != nil && ctx.Err() != nil:
		return agent.Reply{}, connector.Retryablef(agent.ProviderError, "%s did not answer within %s.", c.provider.Name, timeout)
	case err != nil:
		return agent.Reply{}, failureOf(c.provider, recorder, err)
	}
	// The transport does not redact a stream.
	reply.Text = c.secrets.Redact(reply.Text)
	reply.Message = c.secrets.Redact(reply.Message)
	reply.Offer = request.Offer
	for i, toolCall := range reply.Calls {
		tool := offered.toolNamed(toolCall.Name)
		reply.Calls[i].Tool = tool
		reply.Calls[i].Arguments = offered.renamed[tool].restore(c.secrets.Redact(toolCall.Arguments))
	}
	if reply.InputTokens == 0 && reply.OutputTokens == 0 { // Estimate, or the budget would not apply to a server that reports no usage.
		reply.InputTokens = recorder.sent/4 + 1
		reply.OutputTokens = int64(len(reply.Message))/4 + 1
		reply.Estimated = true
	}
	if len(reply.Calls) == 0 && reply.Message != "" {
		reply.Note = answerFeedback(c.spec, reply.Text)
	}
	return reply, nil
}

// timeoutFor returns the default timeout of a call whose reply may have maxTokens.
func timeoutFor(maxTokens int64) time.Duration {
	const longest = 24 * tokensPerHour // keeps the duration from overflowing
	return max(defaultTimeout, time.Duration(min(maxTokens, longest))*(time.Hour/tokensPerHour))
}

// callProvider calls the provider, and turns a panic in its SDK, or an oversized reply, into an error.
func callProvider(ctx context.Context, provider model.Provider, request model.Request) (reply agent.Reply, err error) {
	defer func() {
		if panicked := recover(); panicked != nil {
			err = fmt.Errorf("its SDK could not read the reply (%v)", panicked)
		}
	}()
	reply, err = provider.Call(ctx, request)
	if len(reply.Message) > maxReplyBytes { // It came as a stream.
		return agent.Reply{}, errTooLarge
	}
	return reply, err
}

// failureOf converts a provider's error to a connector error, and decides whether it is retryable.
func failureOf(provider model.Provider, recorder *transport, err error) *connector.Error {
	failure := &connector.Error{Code: agent.ProviderError, Retryable: true, RetryAfter: retryAfter(recorder.header)}
	refusal, _ := errors.AsType[*model.Error](err)
	// An SDK may fail to parse the body of an error, such as a proxy's page.
	if refusal == nil && recorder.status >= http.StatusMultipleChoices {
		refusal = &model.Error{Status: recorder.status}
	}
	if refusal == nil {
		if inner, ok := errors.AsType[*url.Error](err); ok {
			err = inner.Err
		}
		failure.Message = fmt.Sprintf("The call to %s failed: %.400s.", provider.Name, recorder.secrets.Redact(err.Error()))
		failure.Retryable = !errors.Is(err, errTooLarge)
		return failure
	}
	status := cmp.Or(refusal.Status, recorder.status)
	failure.Message = fmt.Sprintf("%s answered %d: %.400s", provider.Name, status, cmp.Or(strings.TrimSpace(refusal.Message), strings.TrimSpace(recorder.errorBody), http.StatusText(status)))
	if status == http.StatusUnauthorized || refusal.WrongKey { // The provider's message may quote part of the key.
		failure.Message = fmt.Sprintf("%s answered %d: it rejects the key, or got none. %s", provider.Name, status, recorder.endpoint.keyHint)
	}
	failure.RetryAfter = max(failure.RetryAfter, refusal.RetryAfter)
	failure.Retryable = !refusal.Exhausted && isRetryable(status, recorder.header)
	return failure
}

// systemPrompt returns the spec's prompt, followed by its output schema. The providers' structured output features do
// not work with tools on every model.
func systemPrompt(spec *agent.Spec) string {
	if spec.Output == nil {
		return spec.Prompt
	}
	return fmt.Sprintf("%s\n\nGive your final answer as JSON and nothing else. It must fit this JSON Schema:\n%s", spec.Prompt, spec.Output)
}

// answerFeedback returns what to tell a model whose answer does not match the spec's schema, or "" if it matches.
func answerFeedback(spec *agent.Spec, text string) string {
	if spec.Output == nil {
		return ""
	}
	if err := checkAnswer(spec, text); err != nil {
		return fmt.Sprintf("Your answer does not fit the JSON Schema: %.500s. Answer again, with the JSON alone.", strings.TrimPrefix(err.Error(), "validating root: "))
	}
	return ""
}

func checkAnswer(spec *agent.Spec, text string) error {
	answer, err := spec.Answer(text)
	if err != nil {
		return errors.New("it is not JSON")
	}
	data, err := answer.MarshalJSON()
	if err != nil {
		return err
	}
	var instance any
	if err := json.Unmarshal(data, &instance); err != nil {
		return err
	}
	var schema jsonschema.Schema
	if err := json.Unmarshal(spec.Output, &schema); err != nil {
		return err
	}
	resolved, err := schema.Resolve(nil)
	if err != nil {
		return err
	}
	return resolved.Validate(instance)
}
