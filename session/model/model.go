// Package model is the interface between agent:run and a provider of language models.
//
// A provider translates one request and one reply. It keeps nothing between
// calls, never retries, and sends only through the client that it is given. This
// package links no SDK: each of its sub-packages links one.
package model

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/lockstep/lockstep/workflows/agent"
)

// Provider is one way of calling models.
type Provider struct {
	// Name is what a spec says after "provider:", and so anthropic, openai or gemini. A program's own provider stands in for one of these.
	Name string
	// BaseURL is used when neither the spec nor BaseURLVariable gives one.
	BaseURL         string
	BaseURLVariable string
	// KeyVariables may hold the key. The first that is set counts.
	KeyVariables []string
	// Keyless means that a server other than BaseURL may need no key.
	Keyless bool
	// Call fills in all of the reply but its Offer, its Note and each call's Tool.
	// A provider's own refusal of the request is an [*Error]. Any other error is taken to be passing.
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
	// Offer identifies Tools, as a turn's Offer does those of an earlier turn.
	Offer string
}

type (
	// Reply is what one model call gave. Its fields are a Turn, the Stop, the Text (the answer, or the reason for a
	// refusal), the provider's own ID, Model and FinishReason, InputTokens and OutputTokens, and Estimated, which is the host's.
	Reply = agent.Reply
	// Turn is one message of the model's, and what it was told in return. Its fields are the Message, as JSON in the
	// provider's own form, the Offer of tools that it had, its Calls, and a Note that follows it when it is to try again.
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
	Paused      = agent.Paused      // it goes on when it is sent its own message
	CutOff      = agent.CutOff      // at the bound on one reply
	ContextFull = agent.ContextFull // at the end of the model's context window
	Refused     = agent.Refused
	Malformed   = agent.Malformed // the provider could not make sense of what the model wrote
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
	// Exhausted marks a 429 that waiting will not cure, such as a spent quota.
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
