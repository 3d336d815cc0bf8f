package agent

import (
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
)

// TurnPayload is the payload of a [TurnTaken] row.
type TurnPayload struct {
	Key engine.Key
	// Number counts the loop's turns from 1.
	Number int64
	// SpecID names the agent's [Spec], and Model is the model that the spec asked for.
	SpecID string
	Model  string
	Reply  Reply
}

// TurnOf decodes the attributes of a [TurnTaken] row.
func TurnOf(a engine.Attrs) TurnPayload {
	reply := ReplyOf(a)
	reply.Estimated = a.Flag("estimated")
	return TurnPayload{
		Key:    engine.Key(a.Int("key")),
		Number: a.Int("turn"),
		SpecID: a.String("gen_ai.agent.name"),
		Model:  a.String("gen_ai.request.model"),
		Reply:  reply,
	}
}

// ToolPayload is the payload of a [ToolDecided] row.
type ToolPayload struct {
	engine.Origin
	// Turn is the number of the turn in which the model made the call.
	Turn int64
	Tool string
	// Outcome is "refused", "denied", or "chosen" for an item of the case.
	Outcome string
	Code    string
}

// ToolOf decodes the attributes of a [ToolDecided] row.
func ToolOf(a engine.Attrs) ToolPayload {
	return ToolPayload{
		Origin:  engine.OriginOf(a),
		Turn:    a.Int("turn"),
		Tool:    a.String("tool"),
		Outcome: a.String("outcome"),
		Code:    a.String("code"),
	}
}

// EndPayload is the payload of an [Ended] row.
type EndPayload struct {
	engine.Origin
	// Result is the agent's answer. If it gave none, either Code says why it failed or Interrupted is set.
	Result      feel.Value
	Code        string
	Interrupted bool
	// Turns, Tokens and Spend are what the loop used. Spend is a number, or null if nothing was spent.
	Turns  int64
	Tokens int64
	Spend  feel.Value
}

// EndOf decodes the attributes of an [Ended] row.
func EndOf(a engine.Attrs) EndPayload {
	return EndPayload{
		Origin:      engine.OriginOf(a),
		Result:      a.Get("result"),
		Code:        a.String("code"),
		Interrupted: a.Flag(engine.StateInterrupted),
		Turns:       a.Int("turns"),
		Tokens:      a.Int("tokens"),
		Spend:       a.Get("spend"),
	}
}
