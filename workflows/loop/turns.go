package loop

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/lockstep/lockstep/internal/suggest"
	"github.com/lockstep/lockstep/workflows/agent"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
)

// minRetries is the least number of retries of a model call, because providers expect clients to
// retry transient errors.
const minRetries = 3

// The texts that the loop sends to a model. A provider may sign its reasoning together with these
// words, so changing them can break the loops that are running during an upgrade.
const (
	noInput       = "Begin."
	malformedNote = "Your last reply could not be read. If it called a tool, call it again with valid JSON arguments."
	emptyNote     = "Your last reply was empty. Go on: call a tool, or give your final answer."
)

// specID returns the id of the agent spec that a task names.
func specID(task *engine.Wait) string {
	return engine.AttrsOf(task.Call.Arguments.Value).Get("spec").Text()
}

// input returns the first message to the model.
func (l *loop) input() string {
	input := engine.AttrsOf(l.task.Call.Arguments.Value).Get("input")
	if text := textForLLM(input); input.Kind() != feel.KindNull && strings.TrimSpace(text) != "" {
		return text
	}
	return noInput
}

// textForLLM formats a value for a model: a string as it is, and anything else as JSON.
func textForLLM(value feel.Value) string {
	if text, ok := value.AsString(); ok {
		return text
	}
	data, err := value.MarshalJSON()
	if err != nil {
		return value.Text()
	}
	return string(data)
}

// startLoop creates the loop for a task's wait, with the timer of its deadline.
func (r *run) startLoop(task *engine.Wait) {
	l := &loop{Task: task.Key, task: task, spec: r.Specs[specID(task)]}
	r.track(l)
	r.ready = append(r.ready, l)
	if l.spec != nil && l.spec.Limits.Deadline > 0 {
		due := r.event.Time.Add(l.spec.Limits.Deadline).UTC().Truncate(time.Millisecond)
		l.Timer = r.await(l, &engine.Wait{Kind: engine.WaitTimer, Text: "Deadline of " + l.spec.ID, Due: due, Optional: true})
	}
}

// proceed takes the next step of a loop that waits for nothing: its next tool call, or else a model
// call.
func (r *run) proceed(l *loop) error {
	if l.spec == nil {
		id := specID(l.task)
		failure := engine.Failure{Code: agent.UnknownSpec, Message: fmt.Sprintf("There is no agent spec %.100q.%s", id, suggest.Hint(id, slices.Sorted(maps.Keys(r.Specs))))}
		return r.endLoop(l, engine.Stall(l.task, failure), engine.Attrs{}.WithString("code", failure.Code))
	}
	if call, pending := l.nextCall(); pending {
		return r.startCall(l, call)
	}
	turn := l.Used.Turns + 1
	l.Step = r.await(l, &engine.Wait{Kind: engine.WaitConnector, Text: l.task.Text, Catches: l.task.Catches, Call: &engine.Call{
		Operation: agent.Run, Arguments: engine.Stored{Value: engine.Attrs{}.WithString("spec", l.spec.ID).WithInt("turn", turn).Value()},
		Retries: max(l.task.Call.Retries, minRetries), Timeout: l.task.Call.Timeout, Visit: l.visitID(turn, 0),
	}})
	return nil
}

// visitID returns the [engine.Call.Visit] of a model call (call 0) or a tool call. It is the same
// when a call is repeated, and differs for all others.
func (l *loop) visitID(turn int64, call int) string {
	return fmt.Sprintf("agent/%d/%d/%d", l.Task, turn, call)
}

// awaitsModel reports whether the loop's current step, which must exist, is a model call.
func (l *loop) awaitsModel() bool {
	return l.Step.Kind == engine.WaitConnector && l.Step.Call.Operation == agent.Run
}

// resume applies the event that the loop's step waited for.
func (r *run) resume(l *loop) error {
	step := l.Step
	isModelCall := l.awaitsModel()
	failure, failed := r.event.Failure()
	l.Step = nil
	switch {
	case isModelCall && r.event.Type == agent.TurnTaken:
		return r.applyReply(l, agent.ReplyOf(r.event.Attrs))
	case step.Kind == engine.WaitCheckpoint && r.event.Type == engine.HumanGate:
		return r.applyApproval(l, step)
	case step.Kind == engine.WaitIncident && r.event.Type == engine.IncidentResolved:
		if len(r.event.Variables()) > 0 {
			return fmt.Errorf("%w: the agent at %s has its input already, so resolve this with no variables", engine.ErrRejected, step.ElementID)
		}
	case step.Kind != engine.WaitConnector || r.event.Type != engine.CommandResult:
		return engine.RejectWrongType(r.event, step)
	case r.event.IsStalled() || isModelCall && failed && !l.isCaught(failure.Code):
		r.raise(l, failure)
	case isModelCall && failed:
		return r.fail(l, failure.Code, "%s", failure.Message)
	case isModelCall: // a plain result, as in a simulation, replaces the entire loop
		return r.finish(l, r.event.Result())
	case failed:
		l.setResult(failure.Code+": "+failure.Message, true)
	default:
		l.setResult(textForLLM(r.event.Result()), false)
	}
	return nil
}

// isCaught reports whether the workflow catches an error code at the loop's task.
func (l *loop) isCaught(code string) bool {
	return slices.Contains(l.task.Catches, code) || slices.Contains(l.task.Catches, engine.AnyError)
}

// raise stops the loop with an incident, from which it continues at the same step. An incident on
// the task itself would restart the loop and repeat its calls.
func (r *run) raise(l *loop, failure engine.Failure) {
	l.Step = r.await(l, &engine.Wait{Kind: engine.WaitIncident, Text: fmt.Sprintf("The agent %s stopped at %s with %s: %s. Resolving this goes on from there.",
		l.spec.ID, l.task.ElementID, failure.Code, strings.TrimSuffix(failure.Message, "."))})
	r.record(l, engine.StateTransition, engine.Attrs{}.WithString("state", engine.StateIncident).WithString("code", failure.Code).WithInt("key", int64(l.Step.Key)))
}

// finish ends a loop, and completes its task with the result.
func (r *run) finish(l *loop, result feel.Value) error {
	return r.endLoop(l, engine.Return(l.task, result), engine.Attrs{}.With("result", result))
}

// applyReply handles a model's reply. A final answer, a refusal or a limit ends the loop. Otherwise
// the turn is added to the conversation or, if it was cut off, asked for again with a higher limit.
func (r *run) applyReply(l *loop, reply agent.Reply) error {
	l.Used.add(reply, l.spec.Prices)
	turn := reply.Turn
	blank := strings.TrimSpace(reply.Text) == ""
	switch {
	case reply.Stop == agent.Refused:
		return r.fail(l, agent.Declined, "The model refused: %.300s", reply.Text)
	case reply.Stop == agent.ContextFull:
		return r.fail(l, agent.Truncated, "The conversation has filled the model's context window. Give the agent less to read.")
	case reply.Stop == agent.CutOff: // handled below, after the limits
	case reply.Stop == agent.Malformed:
		turn = agent.Turn{Offer: turn.Offer, Note: malformedNote}
	case len(turn.Calls) > 0 || turn.Note != "" || reply.Stop == agent.Paused && turn.Message != "": // the turn is kept as it is
	case blank:
		turn = agent.Turn{Offer: turn.Offer, Note: emptyNote}
	default:
		answer, err := l.spec.Answer(reply.Text)
		if err != nil {
			return fmt.Errorf("%w: the answer at %s is not JSON, and the turn names no fault", engine.ErrRejected, l.task.ElementID)
		}
		return r.finish(l, answer)
	}
	// Check the limits before making the calls, because no further turn would read their results.
	if code, reason := l.Used.limitReached(l.spec.Limits); code != "" {
		return r.fail(l, code, "The agent %s %s, and gave no answer.", l.spec.ID, reason)
	}
	switch {
	case reply.Stop != agent.CutOff:
		l.Turns = append(slices.Clip(l.Turns), turn)
		l.Done = 0
	case l.ReplyLimitDoubled:
		return r.fail(l, agent.Truncated, "A reply was cut off at %d tokens. Raise limits.reply in the spec %s.", 2*l.spec.Limits.Reply, l.spec.ID)
	default: // half a call must not run, so the reply is dropped and asked for again
		l.ReplyLimitDoubled = true
	}
	return nil
}
