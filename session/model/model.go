// Package model is the interface between agent:run and a provider of language models.
//
// Start with [Provider], which translates one request and one reply. A provider must never keep state between
// calls, retry, or send through any client but the one that it is given. This package links no SDK; the packages
// anthropic, gemini and openai each link one.
package model

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/lockstep/lockstep/workflows/agent"
)

// Provider is an adapter for one vendor's API.
type Provider struct {
	// Name is the value of "provider:" in a spec: anthropic, openai or gemini. A program's own provider replaces one of
	// these.
	Name string
	// BaseURL is used unless the spec, or the environment variable named by BaseURLVariable, sets another.
	BaseURL         string
	BaseURLVariable string
	// KeyVariables are the environment variables that may hold the key. The first that is set is used.
	KeyVariables []string
	// Keyless means that a server other than BaseURL may need no key.
	Keyless bool
	// Call makes one request. It fills in the whole reply except Offer, Note and each call's Tool. If the provider rejects
	// the request, it returns an [*Error]. Any other error is treated as transient.
	Call func(ctx context.Context, request Request) (Reply, error)
}

// Request is one model call.
type Request struct {
	Client  *http.Client
	BaseURL string
	Key     string

	Model     string
	System    string
	Input     string
	Turns     []Turn
	Tools     []Tool
	MaxTokens int64
	// Offer is a digest of Tools. Each earlier turn has the digest of the tools that it was offered.
	Offer string
}

type (
	// Reply is the result of one model call. Its fields are a Turn, the Stop, the Text (the answer, or the reason for a
	// refusal), the provider's own ID, Model and FinishReason, InputTokens and OutputTokens, and Estimated, which the host
	// sets.
	Reply = agent.Reply
	// Turn is one message from the model, with the responses to it. Its fields are the Message, as JSON in the provider's
	// own format, the Offer of tools that it had, its Calls, and a Note that follows it if the model must try again.
	Turn = agent.Turn
	// Call is a model's use of a tool. Its fields are the ID, Name and Arguments as the model
	// wrote them, and the host's Tool, Result and Failed.
	Call = agent.Call
	// Stop says why a model stopped, in the same words for every provider.
	Stop = agent.Stop
)

// The reasons to stop.
const (
	Finished    = agent.Finished    // with an answer, or with calls
	Paused      = agent.Paused      // It continues when it is sent its own message.
	CutOff      = agent.CutOff      // at the token limit for one reply
	ContextFull = agent.ContextFull // at the end of the model's context window
	Refused     = agent.Refused
	Malformed   = agent.Malformed // The provider could not parse what the model wrote.
)

// Tool is what a model may call.
type Tool struct {
	// Name has at most 64 letters, digits, hyphens and underscores, which every provider takes.
	Name        string
	Description string
	// Schema is the JSON Schema of an object.
	Schema json.RawMessage
}

// Error is a provider's answer with a status other than success.
type Error struct {
	Status  int
	Message string
	// Exhausted marks a 429 that waiting will not fix, such as a used-up quota.
	Exhausted bool
	// TooLong marks a conversation that does not fit the model's context window.
	// The host knows the usual wordings of that itself.
	TooLong bool
	// WrongKey marks a key that was turned down with a status other than 401.
	WrongKey bool
	// RetryAfter is a delay that the body asks for. The host reads the headers itself.
	RetryAfter time.Duration
}

func (e *Error) Error() string { return fmt.Sprintf("status %d: %s", e.Status, e.Message) }
