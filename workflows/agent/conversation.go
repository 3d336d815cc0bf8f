package agent

import "github.com/lockstep/lockstep/workflows/engine"

// Conversation is all that the next model call needs.
type Conversation struct {
	Spec *Spec
	// Input is the first message.
	Input string
	// Turns are those that the model is shown again. The slice must not be changed.
	Turns []Turn
	// Number is that of the turn to come, from 1.
	Number int64
	// MaxTokens bounds the reply.
	MaxTokens int64
	// Grants are the items of the case that the agent may start now.
	Grants []engine.Option
}

// Asker is the state of a case that can run agents.
type Asker interface {
	// Conversation returns what a wait for a model call is to send, or nil for any other wait.
	Conversation(key engine.Key) *Conversation
	// LeftToAgents tells whether there is work to choose, and all of it is granted to agents that are at work.
	LeftToAgents() bool
}

// Turn is one message of the model's, and what it was told in return.
type Turn struct {
	// Message is the model's, as JSON in its provider's own form. It is empty where there is nothing to show again.
	Message string `json:"message,omitempty"`
	// Offer identifies the tools that the model had then. A provider may bind its reasoning to them.
	Offer string `json:"offer,omitempty"`
	Calls []Call `json:"calls,omitempty"`
	// Note follows the message, in place of results, when the model is to try again.
	Note string `json:"note,omitempty"`
}

// Call is a model's use of a tool.
type Call struct {
	ID string `json:"id,omitempty"`
	// Name is as the model wrote it. Tool is what that stands for, or "" if nothing of the name was on offer.
	Name string `json:"name,omitempty"`
	Tool string `json:"tool,omitempty"`
	// Arguments are as the model wrote them: JSON, if all is well.
	Arguments string `json:"arguments,omitempty"`

	Result string `json:"result,omitempty"`
	Failed bool   `json:"failed,omitempty"`
}

// Stop says why a model stopped, in the same words for every provider.
type Stop string

// The reasons to stop.
const (
	Finished    Stop = "finished"     // with an answer, or with calls
	Paused      Stop = "paused"       // it goes on when it is sent its own message
	CutOff      Stop = "cut_off"      // at the bound on one reply
	ContextFull Stop = "context_full" // at the end of the model's context window
	Refused     Stop = "refused"
	Malformed   Stop = "malformed" // the provider could not make sense of what the model wrote
)

// Reply is what one model call gave.
type Reply struct {
	Turn
	Stop Stop
	// Text is the answer, or the reason for a refusal.
	Text string
	// ID, Model and FinishReason are in the provider's words.
	ID, Model, FinishReason   string
	InputTokens, OutputTokens int64
	// Estimated means that the provider counted no tokens, so the host guessed.
	Estimated bool
}

// The OpenTelemetry GenAI attributes that a machine reads back.
const (
	inputTokens  = "gen_ai.usage.input_tokens"
	outputTokens = "gen_ai.usage.output_tokens"
)

// Answered is the event of a reply to a conversation, which the wait asked for.
func Answered(wait *engine.Wait, asked *Conversation, reply Reply) engine.Event {
	calls := make([]engine.Attrs, len(reply.Calls))
	for i, call := range reply.Calls {
		calls[i] = engine.Attrs{}.WithString("id", call.ID).WithString("name", call.Name).
			WithString("tool", call.Tool).WithString("arguments", call.Arguments)
	}
	response := engine.Attrs{}.WithString("stop", string(reply.Stop)).WithString("text", reply.Text).WithEach("calls", calls).
		WithString("message", reply.Message).WithString("offer", reply.Offer).WithString("fault", reply.Note)
	attrs := engine.Attrs{}.WithInt("key", int64(wait.Key)).WithInt("turn", asked.Number).WithAttrs("response", response)
	return engine.Event{Type: TurnTaken, ElementID: wait.ElementID, Attrs: append(attrs, GenAI(asked, reply)...).WithFlag("estimated", reply.Estimated)}
}

// GenAI returns a model call's attributes in OpenTelemetry's conventions. None holds content.
func GenAI(asked *Conversation, reply Reply) engine.Attrs {
	provider := asked.Spec.Provider
	operation := "chat"
	if provider == "gemini" {
		provider = "gcp.gemini"
		operation = "generate_content"
	}
	attrs := engine.Attrs{}.WithString("gen_ai.operation.name", operation).WithString("gen_ai.provider.name", provider).
		WithString("gen_ai.agent.name", asked.Spec.ID).WithString("gen_ai.agent.version", asked.Spec.Version).
		WithString("gen_ai.request.model", asked.Spec.Model).WithInt("gen_ai.request.max_tokens", asked.MaxTokens).
		WithString("gen_ai.response.id", reply.ID).WithString("gen_ai.response.model", reply.Model).
		WithInt(inputTokens, reply.InputTokens).WithInt(outputTokens, reply.OutputTokens)
	if reply.FinishReason != "" {
		attrs = attrs.WithStrings("gen_ai.response.finish_reasons", []string{reply.FinishReason})
	}
	return attrs
}

// ReplyOf reads what a machine needs of a [TurnTaken] row.
func ReplyOf(attrs engine.Attrs) Reply {
	response := attrs.Attrs("response")
	reply := Reply{
		Turn: Turn{Message: response.String("message"), Offer: response.String("offer"), Note: response.String("fault")},
		Stop: Stop(response.String("stop")), Text: response.String("text"),
		InputTokens: attrs.Int(inputTokens), OutputTokens: attrs.Int(outputTokens),
	}
	for _, call := range response.Each("calls") {
		reply.Calls = append(reply.Calls, Call{ID: call.String("id"), Name: call.String("name"), Tool: call.String("tool"), Arguments: call.String("arguments")})
	}
	return reply
}
