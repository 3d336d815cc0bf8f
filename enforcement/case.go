package enforcement

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/trace/verdict"
	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/engine"
)

// Case is all that the layers know of a session. It is a function of the record:
// following the same rows gives the same case. Its size does not grow with the
// number of calls. It is not safe for concurrent use; a host locks it.
type Case struct {
	Workflow *workflows.Workflow `json:"-"`
	State    engine.State        `json:"-"`

	Start   trace.Start `json:"start"`
	Head    trace.Head  `json:"head"`
	Updated time.Time   `json:"updated"`
	// Progress is the number of the last input row.
	Progress int64        `json:"progress"`
	Calls    int64        `json:"calls"`
	Tokens   trace.Issuer `json:"tokens"`

	// Epoch changes when a repair drops rows, which voids the handles issued before.
	Epoch int64   `json:"epoch,omitempty"`
	Spent []Spent `json:"spent,omitempty"` // the latest few; the record has all

	// Chosen is the last choice, until the agent has looked at the session or moved it on.
	Chosen Choice `json:"chosen,omitzero"`

	Question  *Question     `json:"question,omitempty"`
	Presented *Presentation `json:"presented,omitempty"`

	Ran       map[string]bool     `json:"ran,omitempty"`       // by element id
	Delivered map[string][]string `json:"delivered,omitempty"` // by technique, the agents that have it
	Recap     []Done              `json:"recap,omitempty"`
	// Interrupted holds the activities that were withdrawn since a reply last told any agent of them.
	Interrupted []string `json:"interrupted,omitempty"`
	// Listeners holds the same for each of the latest agents, since telling one does not tell the others.
	Listeners []Listener `json:"listeners,omitempty"`

	Retries map[engine.Key]Retry `json:"retries,omitempty"` // by open command

	// Baseline is the tree that edits count from, and Rules the digest of git's rules that hashed it.
	Baseline string                 `json:"baseline,omitempty"`
	Rules    string                 `json:"rules,omitempty"`
	Passed   map[string]trace.Check `json:"passed,omitempty"` // by name, the last run that passed
	// Relied holds, by name, the checks that an activity had to pass, with the tree that each last did on.
	Relied map[string]Relied `json:"relied,omitempty"`
	// GaveUp means that the last activity ended with an error.
	GaveUp bool `json:"gave_up,omitempty"`
	// Granted holds the paths that may be edited outside the scope, until an activity ends.
	Granted []string `json:"granted,omitempty"`

	// Reproduced is the last tree on which a check failed as it should, and Pinned the last that was examined with no claim.
	Reproduced string `json:"reproduced,omitempty"`
	Pinned     string `json:"pinned,omitempty"`

	Base   Base           `json:"base,omitzero"`
	Proof  *Proof         `json:"proof,omitempty"`
	Ledger verdict.Ledger `json:"ledger,omitzero"`
	// Config is the text of the last config that a remote workspace submitted.
	Config string `json:"config,omitempty"`
}

// Done is a line of the recap.
type Done struct {
	ActivityID string `json:"activity_id"`
	Outcome    string `json:"outcome"`
}

const (
	spentKept   = 32
	recapKept   = 8
	outcomeSize = 240
)

// Ended tells whether the session is over.
func (c *Case) Ended() bool { return c.State.Status() != engine.Running }

// Follow brings the case up to a row that was read back from the record.
func (c *Case) Follow(row trace.StoredRow) error {
	if row.Kind == engine.Input {
		step, err := c.Workflow.Advance(c.State, row.Event())
		if err != nil {
			return fmt.Errorf("row %d: %w", row.Seq, err)
		}
		c.Move(step)
	}
	c.note(row)
	return nil
}

// Move takes the engine's step.
func (c *Case) Move(step engine.Step) {
	for _, command := range step.Commands {
		wait := command.Wait
		// One that came and went within the step was never the agent's.
		if command.Withdrawn && wait.Kind == engine.WaitActivity && c.State != nil && c.State.Waits().Get(wait.Key) != nil {
			c.noteInterruption(wait.ElementID)
		}
	}
	c.State = step.State
	c.forgetRetries()
}

// Append chains a new row on, and returns it. For an input, the caller makes the [Case.Move].
func (c *Case) Append(row engine.Row, at time.Time) trace.StoredRow {
	chained := c.Head.Append(row, at)
	c.note(chained)
	return chained
}

func (c *Case) note(row trace.StoredRow) {
	c.Head = row.Head()
	c.Updated = row.Time
	if row.Kind == engine.Input {
		c.Progress = row.Seq
	}
	c.Ledger.Follow(row)
	switch row.Type {
	case engine.CaseStarted:
		c.Start = trace.StartOf(row)
		c.noteTree(row)
	case engine.CommandResult:
		c.noteTree(row)
		c.noteActivityEnd(row)
		c.noteDone(row)
	case engine.HumanGate:
		c.noteAnswer(row)
		c.noteDone(row)
	case engine.ChoiceMade:
		c.Chosen = choiceOf(row.Event())
	case engine.CaseReactivated:
		c.noteReactivation()
	case engine.CheckResult:
		c.noteCheck(trace.CheckOf(row.Attrs))
		c.Relied = c.relyOn(c.Relied, row.Event())
	case engine.ChangeObserved:
		c.noteObservation(row)
	case trace.CommandRetried:
		c.noteRetry(row)
	case trace.CheckpointYielded:
		c.noteQuestion(row)
	case trace.CheckpointPresented:
		c.notePresentation(row)
	case trace.OperatorAction:
		c.noteTree(row)
		if row.Attrs.Flag("rows_lost") {
			c.Epoch = row.Time.UnixMilli()
		}
	case trace.ToolCall:
		c.noteCall(row)
	}
}

// noteReactivation owes the session's next end a final token, and drops what the last end made moot.
func (c *Case) noteReactivation() {
	c.Tokens.Closed = false
	c.Question = nil
	c.Presented = nil
	c.Interrupted = nil
	c.Listeners = nil
}

func (c *Case) noteDone(row trace.StoredRow) {
	c.Chosen = Choice{}
	if spent, ok := SpentBy(row); ok {
		c.Spent = keepLast(append(c.Spent, spent), spentKept)
	}
	if c.Ran == nil {
		c.Ran = map[string]bool{}
	}
	c.Ran[row.ElementID] = true
	c.Recap = keepLast(append(c.Recap, Done{row.ElementID, Clip(outcomeOf(row), outcomeSize)}), recapKept)
}

func outcomeOf(row trace.StoredRow) string {
	event := row.Event()
	if failure, failed := event.Failure(); failed {
		return "error " + failure.Code + ": " + failure.Message
	}
	if option, comment := row.Attrs.String("option"), row.Attrs.String("comment"); comment != "" {
		return option + ": " + comment
	} else if option != "" {
		return option
	}
	if outputs := event.Variables(); len(outputs) > 0 {
		return outputs.Value().Literal()
	}
	return "done"
}

func keepLast[T any](items []T, count int) []T { return items[max(0, len(items)-count):] }

// saved adds the engine's state to the case's own fields.
type saved struct {
	*Case
	State json.RawMessage `json:"state"`
}

// Snapshot writes the case as JSON.
func (c *Case) Snapshot() ([]byte, error) {
	state, err := c.State.MarshalJSON()
	if err != nil {
		return nil, err
	}
	return json.Marshal(saved{c, state})
}

// Restore reads a snapshot of a session of that workflow.
func Restore(workflow *workflows.Workflow, snapshot []byte) (c *Case, err error) {
	from := saved{Case: &Case{Workflow: workflow}}
	if err := json.Unmarshal(snapshot, &from); err != nil {
		return nil, err
	}
	from.Case.State, err = workflow.Machine.Restore(from.State)
	return from.Case, err
}
