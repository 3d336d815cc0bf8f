package loop

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/lockstep/lockstep/internal/near"
	"github.com/lockstep/lockstep/workflows/agent"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
)

// leastRetries is how often a model call is tried again where the task asks for no more: providers expect it.
const leastRetries = 3

// What the loop says to a model. A provider may sign its reasoning over these words, so a
// change to them disturbs the loops that are under way at an upgrade.
const (
	noInput       = "Begin."
	malformedNote = "Your last reply could not be read. If it called a tool, call it again with valid JSON arguments."
	emptyNote     = "Your last reply was empty. Go on: call a tool, or give your final answer."
)

func specID(task *engine.Wait) string {
	return engine.AttrsOf(task.Call.Arguments.Value).Get("spec").Text()
}

func (l *loop) input() string {
	input := engine.AttrsOf(l.task.Call.Arguments.Value).Get("input")
	if text := textOf(input); input.Kind() != feel.KindNull && strings.TrimSpace(text) != "" {
		return text
	}
	return noInput
}

// textOf is a value as a model reads it: a string as it is, and anything else as JSON.
func textOf(value feel.Value) string {
	if text, ok := value.AsString(); ok {
		return text
	}
	data, err := value.MarshalJSON()
	if err != nil {
		return value.Text()
	}
	return string(data)
}

func (r *run) begin(task *engine.Wait) {
	l := &loop{Task: task.Key, task: task, spec: r.Specs[specID(task)]}
	r.adopt(l)
	r.ready = append(r.ready, l)
	if l.spec != nil && l.spec.Limits.Deadline > 0 {
		due := r.event.Time.Add(l.spec.Limits.Deadline).UTC().Truncate(time.Millisecond)
		l.Timer = r.await(l, &engine.Wait{Kind: engine.WaitTimer, Text: "Deadline of " + l.spec.ID, Due: due, Optional: true})
	}
}

// proceed takes a loop that waits for nothing one step on.
func (r *run) proceed(l *loop) error {
	if l.spec == nil {
		id := specID(l.task)
		failure := engine.Failure{Code: agent.UnknownSpec, Message: fmt.Sprintf("There is no agent spec %.100q.%s", id, near.Hint(id, slices.Sorted(maps.Keys(r.Specs))))}
		return r.end(l, engine.Stall(l.task, failure), engine.Attrs{}.WithString("code", failure.Code))
	}
	if call, pending := l.pending(); pending {
		return r.call(l, call)
	}
	turn := l.Used.Turns + 1
	l.Step = r.await(l, &engine.Wait{Kind: engine.WaitConnector, Text: l.task.Text, Catches: l.task.Catches, Call: &engine.Call{
		Operation: agent.Run, Arguments: engine.Stored{Value: engine.Attrs{}.WithString("spec", l.spec.ID).WithInt("turn", turn).Value()},
		Retries: max(l.task.Call.Retries, leastRetries), Timeout: l.task.Call.Timeout, Visit: l.visit(turn, 0),
	}})
	return nil
}

// visit is the same for a call that is made again, and for no other.
func (l *loop) visit(turn int64, call int) string {
	return fmt.Sprintf("agent/%d/%d/%d", l.Task, turn, call)
}

func (l *loop) asking() bool {
	return l.Step.Kind == engine.WaitConnector && l.Step.Call.Operation == agent.Run
}

// resume applies the event that the loop's step waited for.
func (r *run) resume(l *loop) error {
	step := l.Step
	asking := l.asking()
	failure, failed := r.event.Failure()
	l.Step = nil
	switch {
	case asking && r.event.Type == agent.TurnTaken:
		return r.replied(l, agent.ReplyOf(r.event.Attrs))
	case step.Kind == engine.WaitCheckpoint && r.event.Type == engine.HumanGate:
		return r.answered(l, step)
	case step.Kind == engine.WaitIncident && r.event.Type == engine.IncidentResolved:
		if len(r.event.Variables()) > 0 {
			return fmt.Errorf("%w: the agent at %s has its input already, so resolve this with no variables", engine.ErrRejected, step.ElementID)
		}
	case step.Kind != engine.WaitConnector || r.event.Type != engine.CommandResult:
		return engine.Misfit(r.event, step)
	case r.event.Stalled() || asking && failed && !l.caught(failure.Code):
		r.raise(l, failure)
	case asking && failed:
		return r.fail(l, failure.Code, "%s", failure.Message)
	case asking: // a simulation stands in for the whole loop
		return r.finish(l, r.event.Result())
	case failed:
		l.tell(failure.Code+": "+failure.Message, true)
	default:
		l.tell(textOf(r.event.Result()), false)
	}
	return nil
}

func (l *loop) caught(code string) bool {
	return slices.Contains(l.task.Catches, code) || slices.Contains(l.task.Catches, engine.AnyError)
}

// raise stops the loop where it is. An incident of the task's own would start it over, and repeat its calls.
func (r *run) raise(l *loop, failure engine.Failure) {
	l.Step = r.await(l, &engine.Wait{Kind: engine.WaitIncident, Text: fmt.Sprintf("The agent %s stopped at %s with %s: %s. Resolving this goes on from there.",
		l.spec.ID, l.task.ElementID, failure.Code, strings.TrimSuffix(failure.Message, "."))})
	r.record(l, engine.StateTransition, engine.Attrs{}.WithString("state", engine.StateIncident).WithString("code", failure.Code).WithInt("key", int64(l.Step.Key)))
}

func (r *run) finish(l *loop, result feel.Value) error {
	return r.end(l, engine.Return(l.task, result), engine.Attrs{}.With("result", result))
}

func (r *run) replied(l *loop, reply agent.Reply) error {
	l.Used.add(reply, l.spec.Prices)
	turn := reply.Turn
	blank := strings.TrimSpace(reply.Text) == ""
	switch {
	case reply.Stop == agent.Refused:
		return r.fail(l, agent.Declined, "The model refused: %.300s", reply.Text)
	case reply.Stop == agent.ContextFull:
		return r.fail(l, agent.Truncated, "The conversation has filled the model's context window. Give the agent less to read.")
	case reply.Stop == agent.CutOff:
	case reply.Stop == agent.Malformed:
		turn = agent.Turn{Offer: turn.Offer, Note: malformedNote}
	case len(turn.Calls) > 0 || turn.Note != "" || reply.Stop == agent.Paused && turn.Message != "":
	case blank:
		turn = agent.Turn{Offer: turn.Offer, Note: emptyNote}
	default:
		answer, err := l.spec.Answer(reply.Text)
		if err != nil {
			return fmt.Errorf("%w: the answer at %s is not JSON, and the turn names no fault", engine.ErrRejected, l.task.ElementID)
		}
		return r.finish(l, answer)
	}
	// No turn would read what the calls return, so a limit comes before them.
	if code, reason := l.Used.reached(l.spec.Limits); code != "" {
		return r.fail(l, code, "The agent %s %s, and gave no answer.", l.spec.ID, reason)
	}
	switch {
	case reply.Stop != agent.CutOff:
		l.Turns = append(slices.Clip(l.Turns), turn)
		l.Done = 0
	case l.Roomy:
		return r.fail(l, agent.Truncated, "A reply was cut off at %d tokens. Raise limits.reply in the spec %s.", 2*l.spec.Limits.Reply, l.spec.ID)
	default: // half a call must not run, so the reply is dropped and asked for again
		l.Roomy = true
	}
	return nil
}
