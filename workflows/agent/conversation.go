package agent

import "github.com/lockstep/lockstep/workflows/engine"

// Conversation is all that the next model call needs.
type Conversation struct {
	Spec *Spec
	// Input is the first message.
	Input string
	// Turns holds the earlier turns to send to the model again. The caller must not modify it.
	Turns []Turn
	// Number is the number of the coming turn, from 1.
	Number int64
	// MaxTokens bounds the reply.
	MaxTokens int64
	// Grants are the items of the case that the agent may start now.
	Grants []engine.Option
}

// CaseState is implemented by the state of a case that can run agents.
type CaseState interface {
	// Conversation returns what to send for the model call with that key, or nil if the wait is not
	// a model call.
	Conversation(key engine.Key) *Conversation
	// LeftToAgents reports whether there is work to choose, and running agents may start all of it.
	LeftToAgents() bool
}

// Turn is one message from the model, and the response to it.
type Turn struct {
	// Message is the model's message as JSON in its provider's format. It is empty if there is
	// nothing to send again.
	Message string `json:"message,omitempty"`
	// Offer identifies the set of tools that the model had in this turn. A provider may tie its
	// reasoning to them.
	Offer string `json:"offer,omitempty"`
	Calls []Call `json:"calls,omitempty"`
	// Note is sent in place of tool results when the model must try again.
	Note string `json:"note,omitempty"`
}

// Call is a model's use of a tool.
type Call struct {
	ID string `json:"id,omitempty"`
	// Name is the name as the model wrote it.
	Name string `json:"name,omitempty"`
	// Tool is the tool that Name stands for, or "" if no tool of that name was offered.
	Tool string `json:"tool,omitempty"`
	// Arguments is the text that the model wrote, which may not be valid JSON.
	Arguments string `json:"arguments,omitempty"`

	Result string `json:"result,omitempty"`
	Failed bool   `json:"failed,omitempty"`
}

// Stop says why a model stopped, in the same words for every provider.
type Stop string

// The reasons to stop.
const (
	Finished    Stop = "finished"     // with an answer, or with calls
	Paused      Stop = "paused"       // it continues when its message is sent back
	CutOff      Stop = "cut_off"      // at the token limit of one reply
	ContextFull Stop = "context_full" // at the end of the model's context window
	Refused     Stop = "refused"
	Malformed   Stop = "malformed" // the provider could not make sense of what the model wrote
)

// Reply is the result of one model call.
type Reply struct {
	Turn
	Stop Stop
	// Text is the answer, or the reason for a refusal.
	Text string
	// ID, Model and FinishReason are in the provider's words.
	ID, Model, FinishReason   string
	InputTokens, OutputTokens int64
	// Estimated is true if the provider reported no token counts, so the host estimated them.
	Estimated bool
}

// The OpenTelemetry GenAI attributes that a machine reads back.
const (
	inputTokens  = "gen_ai.usage.input_tokens"
	outputTokens = "gen_ai.usage.output_tokens"
)

// ReplyEvent returns the [TurnTaken] event that ends the wait for a model call with its reply.
func ReplyEvent(wait *engine.Wait, conversation *Conversation, reply Reply) engine.Event {
	calls := make([]engine.Attrs, len(reply.Calls))
	for i, call := range reply.Calls {
		calls[i] = engine.Attrs{}.WithString("id", call.ID).WithString("name", call.Name).
			WithString("tool", call.Tool).WithString("arguments", call.Arguments)
	}
	response := engine.Attrs{}.WithString("stop", string(reply.Stop)).WithString("text", reply.Text).WithEach("calls", calls).
		WithString("message", reply.Message).WithString("offer", reply.Offer).WithString("fault", reply.Note)
	attrs := engine.Attrs{}.WithInt("key", int64(wait.Key)).WithInt("turn", conversation.Number).WithAttrs("response", response)
	return engine.Event{Type: TurnTaken, ElementID: wait.ElementID, Attrs: append(attrs, GenAIAttrs(conversation, reply)...).WithFlag("estimated", reply.Estimated)}
}

// GenAIAttrs returns a model call's attributes in OpenTelemetry's GenAI conventions. None of them holds
// message content.
func GenAIAttrs(conversation *Conversation, reply Reply) engine.Attrs {
	provider := conversation.Spec.Provider
	operation := "chat"
	if provider == "gemini" {
		provider = "gcp.gemini"
		operation = "generate_content"
	}
	attrs := engine.Attrs{}.WithString("gen_ai.operation.name", operation).WithString("gen_ai.provider.name", provider).
		WithString("gen_ai.agent.name", conversation.Spec.ID).WithString("gen_ai.agent.version", conversation.Spec.Version).
		WithString("gen_ai.request.model", conversation.Spec.Model).WithInt("gen_ai.request.max_tokens", conversation.MaxTokens).
		WithString("gen_ai.response.id", reply.ID).WithString("gen_ai.response.model", reply.Model).
		WithInt(inputTokens, reply.InputTokens).WithInt(outputTokens, reply.OutputTokens)
	if reply.FinishReason != "" {
		attrs = attrs.WithStrings("gen_ai.response.finish_reasons", []string{reply.FinishReason})
	}
	return attrs
}

// ReplyOf returns the parts of a reply that a machine needs, from the attributes of a [TurnTaken]
// row.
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
