// Package modelcall makes one attempt at one turn of an agent's loop.
//
// It decides nothing about the loop, which is the engine's. It is the only
// code that holds a provider's key, and nothing that it returns contains one.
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

// defaultTimeout bounds an attempt whose task states none. A long reply takes minutes.
const defaultTimeout = 10 * time.Minute

// The codes of a call that cannot be prepared, beside those of package connector.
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

// Check finds what keeps a program from running a spec at all: a provider or a tool that it lacks.
func Check(providers []model.Provider, spec *agent.Spec, operations []*connector.Operation) error {
	_, err := find(providers, spec)
	return cmp.Or(err, CheckTools(spec, operations))
}

func find(providers []model.Provider, spec *agent.Spec) (model.Provider, error) {
	for _, provider := range providers {
		if provider.Name == spec.Provider {
			return provider, nil
		}
	}
	return model.Provider{}, connector.Errorf(noProvider,
		"The agent %s calls a model of %s, and this program links no model SDK for that. Use lockstepd, which has the same commands.", spec.ID, spec.Provider)
}

// Prepare builds a turn's request. Its error is a [*connector.Error] about the setup, which a person must mend.
func Prepare(providers []model.Provider, asked *agent.Conversation, cfg *config.Config, operations []*connector.Operation) (c *Call, err error) {
	c = &Call{spec: asked.Spec, secrets: Secrets(providers, cfg.Secrets...),
		request: model.Request{Model: asked.Spec.Model, System: systemPrompt(asked.Spec), Input: asked.Input, Turns: asked.Turns, MaxTokens: asked.MaxTokens}}
	c.provider, err = find(providers, asked.Spec)
	if err != nil {
		return nil, err
	}
	c.endpoint, err = endpointOf(c.provider, asked.Spec, cfg)
	if err != nil {
		return nil, err
	}
	c.request.BaseURL = c.endpoint.base
	c.request.Key = c.endpoint.key
	c.offered, err = offer(asked, operations)
	if err != nil {
		return nil, err
	}
	c.servers, err = serversOf(asked.Spec, cfg, operations)
	return c, err
}

// Send makes one attempt, within the timeout if that is not 0. Its error is a [*connector.Error].
func (c *Call) Send(ctx context.Context, call connector.Call, timeout time.Duration) (agent.Reply, error) {
	offered, err := c.servers.addTo(ctx, call, c.offered, c.secrets)
	if err != nil {
		return agent.Reply{}, err
	}
	timeout = cmp.Or(timeout, defaultTimeout)
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	request := c.request
	wire := &transport{endpoint: c.endpoint, idempotencyKey: call.IdempotencyKey, secrets: c.secrets}
	request.Client, request.Tools, request.Offer = wire.client(), offered.tools, offered.digest()
	reply, err := survive(ctx, c.provider, request)
	switch refusal, _ := errors.AsType[*model.Error](err); {
	case refusal != nil && refusal.TooLong:
		return agent.Reply{Stop: agent.ContextFull, Text: fmt.Sprintf("%.400s", refusal.Message)}, nil
	case wire.tooLong():
		return agent.Reply{Stop: agent.ContextFull, Text: fmt.Sprintf("%.400s", wire.complaint)}, nil
	case err != nil && ctx.Err() != nil:
		return agent.Reply{}, connector.Retryablef(agent.ProviderError, "%s did not answer within %s.", c.provider.Name, timeout)
	case err != nil:
		return agent.Reply{}, failureOf(c.provider, wire, err)
	}
	reply.Offer = request.Offer
	for i, made := range reply.Calls {
		reply.Calls[i].Tool = offered.toolNamed(made.Name)
	}
	if reply.InputTokens == 0 && reply.OutputTokens == 0 { // or a server that counts nothing would have no budget
		reply.InputTokens = wire.sent/4 + 1
		reply.OutputTokens = int64(len(reply.Message))/4 + 1
		reply.Estimated = true
	}
	if len(reply.Calls) == 0 && reply.Message != "" {
		reply.Note = answerFault(c.spec, reply.Text)
	}
	return reply, nil
}

func survive(ctx context.Context, provider model.Provider, request model.Request) (reply agent.Reply, err error) {
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("its SDK could not read the reply (%v)", fault)
		}
	}()
	return provider.Call(ctx, request)
}

// failureOf words a failure, and tells whether it is worth another attempt.
func failureOf(provider model.Provider, wire *transport, err error) *connector.Error {
	failure := &connector.Error{Code: agent.ProviderError, Retryable: true, RetryAfter: retryAfter(wire.header)}
	refusal, _ := errors.AsType[*model.Error](err)
	// An SDK may stumble over the body of an error, such as a proxy's page.
	if refusal == nil && wire.status >= http.StatusMultipleChoices {
		refusal = &model.Error{Status: wire.status}
	}
	if refusal == nil {
		if inner, ok := errors.AsType[*url.Error](err); ok {
			err = inner.Err
		}
		failure.Message = fmt.Sprintf("The call to %s failed: %.400s.", provider.Name, wire.secrets.Hide(err.Error()))
		failure.Retryable = !errors.Is(err, errTooLarge)
		return failure
	}
	status := cmp.Or(refusal.Status, wire.status)
	failure.Message = fmt.Sprintf("%s answered %d: %.400s", provider.Name, status, cmp.Or(strings.TrimSpace(refusal.Message), strings.TrimSpace(wire.complaint), http.StatusText(status)))
	if status == http.StatusUnauthorized || refusal.WrongKey { // its message may quote a part of the key
		failure.Message = fmt.Sprintf("%s answered %d: it does not take the key, or got none. %s", provider.Name, status, wire.endpoint.advice)
	}
	failure.RetryAfter = max(failure.RetryAfter, refusal.RetryAfter)
	failure.Retryable = !refusal.Exhausted && worthRetrying(status, wire.header)
	return failure
}

// systemPrompt asks for the schema in words. No provider's own way of asking works with tools on every model.
func systemPrompt(spec *agent.Spec) string {
	if spec.Output == nil {
		return spec.Prompt
	}
	return fmt.Sprintf("%s\n\nGive your final answer as JSON and nothing else. It must fit this JSON Schema:\n%s", spec.Prompt, spec.Output)
}

// answerFault returns what to tell a model whose answer does not fit the spec's schema, or "".
func answerFault(spec *agent.Spec, text string) string {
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
	var schema jsonschema.Schema
	var instance any
	data, err := answer.MarshalJSON()
	err = cmp.Or(err, json.Unmarshal(data, &instance), json.Unmarshal(spec.Output, &schema))
	if err != nil {
		return err
	}
	resolved, err := schema.Resolve(nil)
	if err != nil {
		return err
	}
	return resolved.Validate(instance)
}
