package loop

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/workflows/agent"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
)

const (
	maxCallsPerTurn = 32
	// maxResultBytes bounds how much of one result a model is shown. The record has all of it.
	maxResultBytes = 32 << 10

	approve = "approve"
	deny    = "deny"
)

// Why a call is refused.
const (
	codeNotAllowed   = "TOOL_NOT_ALLOWED"
	codeNotGranted   = "NOT_AVAILABLE"
	codeBadArguments = "INVALID_ARGUMENT"
	codeTooManyCalls = "LIMIT_EXCEEDED"
)

// nextCall returns the first tool call of the last turn that has no result yet, if there is one.
func (l *loop) nextCall() (agent.Call, bool) {
	if last := len(l.Turns) - 1; last >= 0 && l.Done < len(l.Turns[last].Calls) {
		return l.Turns[last].Calls[l.Done], true
	}
	return agent.Call{}, false
}

// startCall refuses a tool call, asks for its approval, or starts it. An approved call passes
// through the same checks again.
func (r *run) startCall(l *loop, call agent.Call) error {
	arguments, isObject := parseArguments(call)
	operation, operationArguments := toOperation(call.Tool, arguments)
	id, isCaseItem := strings.CutPrefix(call.Tool, agent.CaseTools+":")
	switch {
	case l.Done >= maxCallsPerTurn:
		r.refuse(l, call, codeTooManyCalls, "A turn may make %d calls, and this one was not made.", maxCallsPerTurn)
	case !l.spec.Tools.Has(call.Tool) || call.Tool == agent.Run:
		r.refuse(l, call, codeNotAllowed, "%.100q is not one of your tools now, and was not called. Use those that you were given.", call.Name)
	case isCaseItem && l.findOffer(r.State, id) == nil:
		r.refuse(l, call, codeNotGranted, "The case no longer grants %s, so it was not started.", id)
	case !isObject:
		r.refuse(l, call, codeBadArguments, "The arguments must be a JSON object, and the call was not made. You wrote: %.300s", call.Arguments)
	case l.needsApproval(operation, operationArguments) && !l.Approved:
		l.Step = r.await(l, &engine.Wait{Kind: engine.WaitCheckpoint, Activity: l.approvalCheckpoint(),
			Text:    fmt.Sprintf("The agent %s asks to call %s with %s", l.spec.ID, call.Tool, textForLLM(arguments)),
			Options: []engine.Option{{ID: approve, Label: "Approve"}, {ID: deny, Label: "Deny"}}})
	case isCaseItem:
		r.recordDecision(l, call, "chosen", "")
		offer := l.findOffer(r.State, id)
		l.Item = &startedItem{ID: id, Awaits: []engine.Key{offer.Key}}
		r.awaitingItem = r.awaitingItem.Set(l.Task, struct{}{})
		return r.forward(engine.Pick(offer, id))
	default:
		l.Step = r.await(l, &engine.Wait{Kind: engine.WaitConnector, Text: l.task.Text,
			Call: &engine.Call{Operation: operation, Arguments: engine.Stored{Value: operationArguments}, Visit: l.visitID(l.Used.Turns, l.Done+1)}})
	}
	return nil
}

// toOperation returns the connector operation and arguments for a tool call. A tool of an MCP
// server becomes mcp:call, and any other tool is its own operation.
func toOperation(name string, arguments feel.Value) (operation string, operationArguments feel.Value) {
	if server, tool, ok := agent.MCPTool(name); ok {
		return agent.MCPCall, engine.Attrs{}.WithString("server", server).WithString("tool", tool).With("arguments", arguments).Value()
	}
	return name, arguments
}

// needsApproval reports whether a person must approve an operation. It recognises an MCP server's
// tool under both of its names, whichever the model used.
func (l *loop) needsApproval(operation string, operationArguments feel.Value) bool {
	arguments := engine.AttrsOf(operationArguments)
	return l.spec.Approval.Has(operation) ||
		operation == agent.MCPCall && l.spec.Approval.Has("mcp:"+arguments.String("server")+":"+arguments.String("tool"))
}

// parseArguments returns a call's arguments as a context, and false if they are not a JSON object.
// Blank and null arguments count as an empty object.
func parseArguments(call agent.Call) (arguments feel.Value, ok bool) {
	arguments, err := feel.FromJSON([]byte(cmp.Or(strings.TrimSpace(call.Arguments), "null")))
	if err == nil && arguments.Kind() == feel.KindNull {
		arguments = feel.Context()
	}
	return arguments, err == nil && arguments.Kind() == feel.KindContext
}

// refuse records that a call was refused, and gives the model the reason as its result.
func (r *run) refuse(l *loop, call agent.Call, code, format string, args ...any) {
	r.recordDecision(l, call, "refused", code)
	l.setResult(code+": "+fmt.Sprintf(format, args...), true)
}

// recordDecision adds the row for a tool call that did not become a connector's command.
func (r *run) recordDecision(l *loop, call agent.Call, outcome, code string) {
	r.record(l, agent.ToolDecided, engine.Attrs{}.WithInt("turn", l.Used.Turns).WithString("tool", cmp.Or(call.Tool, call.Name)).
		WithString("outcome", outcome).WithString("code", code))
}

// approvalCheckpoint returns the checkpoint at which a person approves or denies a call.
func (l *loop) approvalCheckpoint() *engine.Activity {
	return &engine.Activity{ID: l.task.ElementID, Name: l.task.Text, Checkpoint: &engine.Checkpoint{
		Assurance: l.spec.Assurance, Approver: l.spec.Approver, Options: []engine.OptionDefinition{{ID: approve}, {ID: deny}}}}
}

// applyApproval applies a person's answer to the approval checkpoint.
func (r *run) applyApproval(l *loop, checkpoint *engine.Wait) error {
	answer := engine.AnswerOf(r.event.Attrs)
	switch answer.Option {
	case approve:
		l.Approved = true
	case deny:
		call, _ := l.nextCall()
		r.recordDecision(l, call, "denied", "")
		l.setResult(strings.TrimSpace("DENIED: A person denied this call, and it was not made. "+answer.Comment), true)
	default:
		return fmt.Errorf("%w: %s has no option %q", engine.ErrRejected, checkpoint.ElementID, answer.Option)
	}
	return nil
}

// setResult stores the result of the pending call, and moves on to the next. It truncates a long
// result, and replaces a blank one because providers reject those.
func (l *loop) setResult(result string, failed bool) {
	if size := len(result); size > maxResultBytes {
		result = strings.ToValidUTF8(result[:maxResultBytes], "") + fmt.Sprintf("\n[Cut off: this is the first %d of %d bytes. Ask for less at a time.]", maxResultBytes, size)
	} else if strings.TrimSpace(result) == "" {
		result = "(empty)"
	}
	l.Turns = slices.Clone(l.Turns)
	last := &l.Turns[len(l.Turns)-1]
	last.Calls = slices.Clone(last.Calls)
	last.Calls[l.Done].Result = result
	last.Calls[l.Done].Failed = failed
	l.Done++
	l.Approved = false
}
