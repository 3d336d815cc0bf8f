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
	mostCalls = 32 // of one turn
	// mostResultBytes bounds what a model is shown of one result. The record has all of it.
	mostResultBytes = 32 << 10

	approve = "approve"
	deny    = "deny"
)

// Why a call is refused.
const (
	notAllowed   = "TOOL_NOT_ALLOWED"
	notGranted   = "NOT_AVAILABLE"
	badArguments = "INVALID_ARGUMENT"
	tooManyCalls = "LIMIT_EXCEEDED"
)

// pending returns the call that is next to be made.
func (l *loop) pending() (agent.Call, bool) {
	if last := len(l.Turns) - 1; last >= 0 && l.Done < len(l.Turns[last].Calls) {
		return l.Turns[last].Calls[l.Done], true
	}
	return agent.Call{}, false
}

// call checks a call, again after its approval, and makes it.
func (r *run) call(l *loop, call agent.Call) error {
	arguments, readable := argumentsOf(call)
	operation, given := commandOf(call.Tool, arguments)
	id, ofCase := strings.CutPrefix(call.Tool, agent.CaseTools+":")
	switch {
	case l.Done >= mostCalls:
		r.refuse(l, call, tooManyCalls, "A turn may make %d calls, and this one was not made.", mostCalls)
	case !l.spec.Tools.Has(call.Tool) || call.Tool == agent.Run:
		r.refuse(l, call, notAllowed, "%.100q is not one of your tools now, and was not called. Use those that you were given.", call.Name)
	case ofCase && l.offerOf(r.State, id) == nil:
		r.refuse(l, call, notGranted, "The case no longer grants %s, so it was not started.", id)
	case !readable:
		r.refuse(l, call, badArguments, "The arguments must be a JSON object, and the call was not made. You wrote: %.300s", call.Arguments)
	case l.needsApproval(operation, given) && !l.Approved:
		l.Step = r.await(l, &engine.Wait{Kind: engine.WaitCheckpoint, Activity: l.approval(),
			Text:    fmt.Sprintf("The agent %s asks to call %s with %s", l.spec.ID, call.Tool, textOf(arguments)),
			Options: []engine.Option{{ID: approve, Label: "Approve"}, {ID: deny, Label: "Deny"}}})
	case ofCase:
		r.decided(l, call, "chosen", "")
		offer := l.offerOf(r.State, id)
		l.Item = &item{ID: id, Awaits: []engine.Key{offer.Key}}
		r.following = r.following.Set(l.Task, struct{}{})
		return r.forward(engine.Pick(offer, id))
	default:
		l.Step = r.await(l, &engine.Wait{Kind: engine.WaitConnector, Text: l.task.Text,
			Call: &engine.Call{Operation: operation, Arguments: engine.Stored{Value: given}, Visit: l.visit(l.Used.Turns, l.Done+1)}})
	}
	return nil
}

// commandOf turns a call to an MCP server's tool into the operation that makes it.
func commandOf(name string, arguments feel.Value) (operation string, given feel.Value) {
	if server, tool, ok := agent.MCPTool(name); ok {
		return agent.MCPCall, engine.Attrs{}.WithString("server", server).WithString("tool", tool).With("arguments", arguments).Value()
	}
	return name, arguments
}

// needsApproval knows an MCP server's tool by both of its names, whichever the model used.
func (l *loop) needsApproval(operation string, given feel.Value) bool {
	arguments := engine.AttrsOf(given)
	return l.spec.Approval.Has(operation) ||
		operation == agent.MCPCall && l.spec.Approval.Has("mcp:"+arguments.String("server")+":"+arguments.String("tool"))
}

func argumentsOf(call agent.Call) (arguments feel.Value, readable bool) {
	arguments, err := feel.FromJSON([]byte(cmp.Or(strings.TrimSpace(call.Arguments), "null")))
	if err == nil && arguments.Kind() == feel.KindNull {
		arguments = feel.Context()
	}
	return arguments, err == nil && arguments.Kind() == feel.KindContext
}

func (r *run) refuse(l *loop, call agent.Call, code, format string, args ...any) {
	r.decided(l, call, "refused", code)
	l.tell(code+": "+fmt.Sprintf(format, args...), true)
}

func (r *run) decided(l *loop, call agent.Call, outcome, code string) {
	r.record(l, agent.ToolDecided, engine.Attrs{}.WithInt("turn", l.Used.Turns).WithString("tool", cmp.Or(call.Tool, call.Name)).
		WithString("outcome", outcome).WithString("code", code))
}

func (l *loop) approval() *engine.Activity {
	return &engine.Activity{ID: l.task.ElementID, Name: l.task.Text, Checkpoint: &engine.Checkpoint{
		Assurance: l.spec.Assurance, Approver: l.spec.Approver, Options: []engine.OptionDefinition{{ID: approve}, {ID: deny}}}}
}

func (r *run) answered(l *loop, checkpoint *engine.Wait) error {
	switch option := r.event.Attrs.String("option"); option {
	case approve:
		l.Approved = true
	case deny:
		call, _ := l.pending()
		r.decided(l, call, "denied", "")
		l.tell(strings.TrimSpace("DENIED: A person denied this call, and it was not made. "+r.event.Attrs.String("comment")), true)
	default:
		return fmt.Errorf("%w: %s has no option %q", engine.ErrRejected, checkpoint.ElementID, option)
	}
	return nil
}

// tell gives the pending call its result, which no provider lets be blank.
func (l *loop) tell(result string, failed bool) {
	if size := len(result); size > mostResultBytes {
		result = strings.ToValidUTF8(result[:mostResultBytes], "") + fmt.Sprintf("\n[Cut off: this is the first %d of %d bytes. Ask for less at a time.]", mostResultBytes, size)
	} else if strings.TrimSpace(result) == "" {
		result = "(empty)"
	}
	l.Turns = slices.Clone(l.Turns)
	last := &l.Turns[len(l.Turns)-1]
	last.Calls = slices.Clone(last.Calls)
	last.Calls[l.Done].Result = result
	last.Calls[l.Done].Failed = failed
	l.Done = l.Done + 1
	l.Approved = false
}
