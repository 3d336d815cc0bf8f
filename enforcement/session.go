package enforcement

import (
	"cmp"
	"encoding/json"
	"fmt"
	"time"

	"github.com/lockstep/lockstep/internal/clip"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/trace/verdict"
	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/engine"
)

// Session is the state of a session, as the layers see it. It is derived from the
// record alone: applying the same rows always yields the same state. Its size does
// not grow with the number of calls. It is not safe for concurrent use, so a host
// holds a lock on it during a call.
type Session struct {
	Workflow *workflows.Workflow `json:"-"`
	State    engine.State        `json:"-"`
	// UserHome is the directory that "~" stands for in the first row's paths.
	UserHome string `json:"-"`

	Start   trace.Start `json:"start"`
	Head    trace.Head  `json:"head"`
	Updated time.Time   `json:"updated"`
	// LastInputSeq is the sequence number of the last input row.
	LastInputSeq int64        `json:"progress"`
	Calls        int64        `json:"calls"`
	Tokens       trace.Issuer `json:"tokens"`

	// Epoch changes when a repair drops rows, which invalidates every handle issued before.
	Epoch int64 `json:"epoch,omitempty"`
	// EndedVisits holds the most recent visits that have ended. The record has all of them.
	EndedVisits []EndedVisit `json:"spent,omitempty"`

	// LastChoice is the last choice. It is cleared when the agent looks at the session or advances it.
	LastChoice Choice `json:"chosen,omitzero"`

	// Question is the open checkpoint that is not part of the workflow, if there is one.
	Question *Question `json:"question,omitempty"`
	// Presented describes the checkpoint that was last shown to the person and is not yet answered.
	Presented *Presentation `json:"presented,omitempty"`

	// Ran holds the element id of each activity and checkpoint that has ended.
	Ran map[string]bool `json:"ran,omitempty"`
	// Delivered maps a technique to the agents that have been sent its text.
	Delivered map[string][]string `json:"delivered,omitempty"`
	// Recap holds the outcomes of the most recent activities and checkpoints.
	Recap []RecapEntry `json:"recap,omitempty"`
	// Interrupted holds the interrupted activities that no reply has reported to any agent yet.
	Interrupted []string `json:"interrupted,omitempty"`
	// Listeners holds the same for each recent agent, since a reply informs only one of them.
	Listeners []Listener `json:"listeners,omitempty"`

	// Retries holds the failed attempts of each open connector command.
	Retries map[engine.Key]Retry `json:"retries,omitempty"`

	// Baseline is the tree that the open activities' edits are measured from.
	Baseline string `json:"baseline,omitempty"`
	// Rules is the digest of the git rules under which Baseline was hashed.
	Rules string `json:"rules,omitempty"`
	// Passed maps a check's name to its last run that passed.
	Passed map[string]trace.Check `json:"passed,omitempty"`
	// RequiredChecks holds, by name, the checks that an activity had to pass, each with the tree it last passed on.
	RequiredChecks map[string]RequiredCheck `json:"relied,omitempty"`
	// GaveUp is true if the last activity ended with an error.
	GaveUp bool `json:"gave_up,omitempty"`
	// WarnedOfCommit is true once a call has been refused with [CommitDiffers].
	WarnedOfCommit bool `json:"warned_of_commit,omitempty"`
	// Granted holds the paths outside the edit scope that may be edited until an activity ends.
	Granted []string `json:"granted,omitempty"`

	// Reproduced is the last tree on which a check that was expected to fail did fail.
	Reproduced string `json:"reproduced,omitempty"`
	// Pinned is the last tree that was examined under "prove: change", which claims nothing.
	Pinned string `json:"pinned,omitempty"`

	Base   Base           `json:"base,omitzero"`
	Proof  *trace.Proof   `json:"proof,omitempty"`
	Ledger verdict.Ledger `json:"ledger,omitzero"`
	// Config is the text of the last config that a remote workspace submitted.
	Config string `json:"config,omitempty"`
}

// RecapEntry is one line of the recap: an activity or checkpoint that has ended, and its outcome.
type RecapEntry struct {
	ActivityID string `json:"activity_id"`
	Outcome    string `json:"outcome"`
}

const (
	maxSpent        = 32
	maxRecap        = 8
	maxOutcomeBytes = 240
)

// Ended reports whether the session is over.
func (s *Session) Ended() bool { return s.State.Status() != engine.Running }

// ApplyRow applies a row that was read back from the record. For an input row, it also advances the
// engine.
func (s *Session) ApplyRow(row trace.StoredRow) error {
	if row.Kind == engine.Input {
		step, err := s.Workflow.Advance(s.State, row.Event())
		if err != nil {
			return fmt.Errorf("row %d: %w", row.Seq, err)
		}
		s.ApplyStep(step)
	}
	s.apply(row)
	return nil
}

// ApplyStep adopts the state that an engine step produced, and notes the activities that the step
// interrupted.
func (s *Session) ApplyStep(step engine.Step) {
	for _, command := range step.Commands {
		wait := command.Wait
		// An activity that opened and was withdrawn within this step was never shown to the agent.
		if command.Withdrawn && wait.Kind == engine.WaitActivity && s.State != nil && s.State.Waits().Get(wait.Key) != nil {
			s.addInterruption(wait.ElementID)
		}
	}
	s.State = step.State
	s.dropClosedRetries()
}

// Append adds a new row to the hash chain, applies it and returns it. For an input row, the caller
// must also call [Session.ApplyStep].
func (s *Session) Append(row engine.Row, at time.Time) trace.StoredRow {
	chained := s.Head.Append(row, at)
	s.apply(chained)
	return chained
}

// apply updates everything but the engine's state from one row.
func (s *Session) apply(row trace.StoredRow) {
	s.Head = row.Head()
	s.Updated = row.Time
	if row.Kind == engine.Input {
		s.LastInputSeq = row.Seq
	}
	s.Ledger.Follow(row)
	switch row.Type {
	case engine.CaseStarted:
		s.Start = trace.StartOf(row).Under(s.UserHome)
		s.applyWorkspace(engine.WorkspaceStateOf(row.Attrs))
	case engine.CommandResult:
		result := engine.ResultOf(row.Attrs)
		s.applyWorkspace(result.WorkspaceState)
		s.applyActivityEnd(result)
		s.applyCompletion(row)
	case engine.HumanGate:
		s.applyAnswer(engine.AnswerOf(row.Attrs))
		s.applyCompletion(row)
	case engine.ChoiceMade:
		s.LastChoice = choiceOf(row.Event())
	case engine.CaseReactivated:
		s.applyReactivation()
	case engine.CheckResult:
		s.applyCheck(trace.CheckOf(row.Attrs))
		s.RequiredChecks = s.updateRelied(s.RequiredChecks, row.Event())
	case engine.ChangeObserved:
		s.applyObservation(trace.ObservationOf(row.Attrs))
	case trace.CommandRetried:
		s.applyRetry(row)
	case trace.CheckpointYielded:
		s.applyQuestion(row)
	case trace.CheckpointPresented:
		s.applyPresentation(row)
	case trace.OperatorAction:
		action := trace.ActionOf(row.Attrs)
		s.applyWorkspace(action.WorkspaceState)
		if action.RowsLost {
			s.Epoch = row.Time.UnixMilli()
		}
	case trace.ToolCall:
		s.applyCall(row)
	}
}

// applyReactivation clears what belonged to the session's previous end, so that its next end issues a
// final token again.
func (s *Session) applyReactivation() {
	s.Tokens.Closed = false
	s.Question = nil
	s.Presented = nil
	s.Interrupted = nil
	s.Listeners = nil
}

// applyCompletion applies a row that ends an activity, a connector command or a checkpoint.
func (s *Session) applyCompletion(row trace.StoredRow) {
	s.LastChoice = Choice{}
	if spent, ok := VisitEndedBy(row); ok {
		s.EndedVisits = keepLast(append(s.EndedVisits, spent), maxSpent)
	}
	if s.Ran == nil {
		s.Ran = map[string]bool{}
	}
	s.Ran[row.ElementID] = true
	line := RecapEntry{ActivityID: row.ElementID, Outcome: clip.Text(outcomeOf(row), maxOutcomeBytes)}
	s.Recap = keepLast(append(s.Recap, line), maxRecap)
}

// outcomeOf describes, for the recap, how an activity or a checkpoint ended.
func outcomeOf(row trace.StoredRow) string {
	if row.Type == engine.HumanGate {
		answer := engine.AnswerOf(row.Attrs)
		if answer.Comment != "" {
			return answer.Option + ": " + answer.Comment
		}
		return cmp.Or(answer.Option, "done")
	}
	result := engine.ResultOf(row.Attrs)
	switch {
	case result.Failed:
		return "error " + result.Failure.Code + ": " + result.Failure.Message
	case len(result.Variables) > 0:
		return result.Variables.Value().Literal()
	}
	return "done"
}

// keepLast returns at most count items from the end of a slice.
func keepLast[T any](items []T, count int) []T { return items[max(0, len(items)-count):] }

// snapshotJSON is the stored form of a session: its own fields, and the engine's state.
type snapshotJSON struct {
	*Session
	State json.RawMessage `json:"state"`
}

// Snapshot encodes the session as JSON.
func (s *Session) Snapshot() ([]byte, error) {
	state, err := s.State.MarshalJSON()
	if err != nil {
		return nil, err
	}
	return json.Marshal(snapshotJSON{s, state})
}

// Restore rebuilds a session of the given workflow from the result of [Session.Snapshot].
func Restore(workflow *workflows.Workflow, snapshot []byte) (*Session, error) {
	session := &Session{Workflow: workflow}
	decoded := snapshotJSON{Session: session}
	if err := json.Unmarshal(snapshot, &decoded); err != nil {
		return nil, err
	}
	var err error
	session.State, err = workflow.Machine.Restore(decoded.State)
	return session, err
}
