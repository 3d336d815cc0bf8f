package narrative

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/workflows/agent"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
)

// describeAgentCall describes a call that an agent:run task makes to its model or to a tool.
func describeAgentCall(task string, dispatch engine.DispatchPayload) Description {
	d := Description{Subject: "The agent at " + task}
	if dispatch.Operation == agent.Run { // The row of the model's reply says more.
		d.Predicate = "called its model"
		d.Minor = true
		return d
	}
	d.Predicate = "called " + dispatch.Operation
	d.Data = engine.AttrsOf(dispatch.Arguments)
	return d
}

func (r Describer) describeTurn(task string, turn agent.TurnPayload) Description {
	reply := turn.Reply
	d := Description{
		Subject:   "The agent at " + task,
		Predicate: "took turn " + strconv.FormatInt(turn.Number, 10),
		Notes:     nonEmpty(turn.Model, Number(reply.InputTokens)+" tokens in, "+Number(reply.OutputTokens)+" out"),
		Text:      reply.Text,
		Tone:      Busy,
	}
	var tools []string
	for _, call := range reply.Calls {
		tool := cmp.Or(call.Tool, call.Name)
		tools = append(tools, tool)
		d.Data = d.Data.With(tool, feel.String(call.Arguments))
	}
	if len(tools) > 0 {
		d.Predicate += " and asked for " + strings.Join(tools, ", ")
	}
	if spend := r.Spend(turn); spend > 0 {
		d.Notes = append(d.Notes, "spent "+Money(spend))
	}
	if reply.Estimated {
		d.Notes = append(d.Notes, "estimated")
	}
	if reply.Stop != agent.Finished {
		d.Notes = append(d.Notes, "stopped: "+strings.ReplaceAll(string(reply.Stop), "_", " "))
		d.Tone = Warn
	}
	return d
}

// Spend returns what a turn cost, or zero if its agent's prices are not known.
func (r Describer) Spend(turn agent.TurnPayload) float64 {
	spec := r.Agents[turn.SpecID]
	if spec == nil {
		return 0
	}
	input := float64(turn.Reply.InputTokens) * float64(spec.Prices.Input)
	output := float64(turn.Reply.OutputTokens) * float64(spec.Prices.Output)
	return (input + output) / 1e12 // A price is in millionths, and is for a million tokens.
}

func describeToolDecision(tool agent.ToolPayload) Description {
	d := Description{Subject: "The call to " + tool.Tool, Predicate: "was " + tool.Outcome, Notes: nonEmpty(tool.Code)}
	if tool.Outcome != "chosen" {
		d.Tone = Warn
	}
	return d
}

func describeAgentEnd(task string, end agent.EndPayload) Description {
	d := Description{Subject: "The agent at " + task, Notes: []string{Count(end.Turns, "turn"), Count(end.Tokens, "token")}}
	switch {
	case end.Code != "":
		d.Predicate = "failed with " + end.Code
		d.Tone = Bad
	case end.Interrupted:
		d.Predicate = "was interrupted"
	default:
		d.Predicate = "finished"
		d.Tone = Good
	}
	return d
}
