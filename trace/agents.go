package trace

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/lockstep/lockstep/workflows/agent"
	"github.com/lockstep/lockstep/workflows/engine"
)

// TellAgent says what a row of an agent:run loop means, with any text of the model's as the detail. For another row it gives "".
func TellAgent(row StoredRow) (sentence, detail string) {
	a := row.Attrs
	switch row.Type {
	case agent.TurnTaken:
		reply := agent.ReplyOf(a)
		var tools []string
		for _, call := range reply.Calls {
			tools = append(tools, cmp.Or(call.Tool, call.Name))
		}
		did := "replied"
		if reply.Stop != agent.Finished {
			did = "stopped (" + strings.ReplaceAll(string(reply.Stop), "_", " ") + ")"
		} else if tools != nil {
			did = "asked for " + strings.Join(tools, ", ")
		}
		return fmt.Sprintf("Turn %d of %s: the model %s, with %d tokens", a.Int("turn"), row.ElementID, did, reply.InputTokens+reply.OutputTokens), reply.Text
	case agent.ToolDecided:
		return fmt.Sprintf("The model's call to %s was %s", a.String("tool"), a.String("outcome")), a.String("code")
	case agent.Ended:
		how := "answered"
		if code := a.String("code"); code != "" {
			how = "stopped with " + code
		} else if a.Flag(engine.StateInterrupted) {
			how = "was interrupted"
		}
		return fmt.Sprintf("The agent at %s %s. Turns: %d, tokens: %d", row.ElementID, how, a.Int("turns"), a.Int("tokens")), ""
	}
	return "", ""
}

// loopStep tells the waits of a loop under its task's heading, and not as if each were the task. It reports whether the row was one.
func (n *narrative) loopStep(row StoredRow) bool {
	a := row.Attrs
	if engine.Key(a.Int("key")) <= agent.FirstKey {
		return false
	}
	failure, failed := row.Event().Failure()
	switch dispatched, operation := row.Type == engine.CommandDispatched, a.String("operation"); {
	case dispatched && engine.WaitKind(a.String("command")) == engine.WaitCheckpoint:
		n.line("%s", a.String("text"))
	case dispatched && operation != "" && operation != agent.Run:
		n.line("The agent at %s called %s.", row.ElementID, operation)
	case dispatched: // a turn and the deadline are told when they come
	case row.Type != engine.CommandResult:
		return false
	case failed:
		n.line("The agent's call failed with %s: %s", failure.Code, failure.Message)
	default:
		n.line("The agent's call returned.")
	}
	return true
}
