package session

import (
	"cmp"
	"context"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/trace/verdict"
	"github.com/lockstep/lockstep/workflows/engine"
)

// OpenCheckpoint is a checkpoint that waits for a person.
type OpenCheckpoint struct {
	Session    string `json:"session_index"`
	WorkflowID string `json:"workflow_id"`
	Goal       string `json:"goal,omitempty"`
	Name       string `json:"name"`
	CheckpointView
	// Visit tells this asking from any other of the same checkpoint.
	Visit int64 `json:"visit"`
	// Answerable means that this caller's answer would count.
	Answerable bool `json:"answerable"`
}

func (s Scoped) openCheckpoints(c *enforcement.Case) (open []OpenCheckpoint) {
	for k := range c.Checkpoints() {
		name := "The agent's question"
		if k.ElementID == verdict.FindingsCheckpoint {
			name = "Findings in the change"
		}
		if k.ElementID == verdict.ScopeCheckpoint {
			name = "Edits outside the scope"
		}
		if k.Activity != nil {
			name = cmp.Or(k.Activity.Name, k.ElementID)
		}
		open = append(open, OpenCheckpoint{Session: c.Start.Session, WorkflowID: c.Start.WorkflowID, Goal: enforcement.Clip(c.Start.Goal, 200),
			Name: name, CheckpointView: checkpointView(k), Visit: int64(k.Visit), Answerable: s.caller.MayApprove() && k.Accepts(s.answerOf(AnswerRequest{}))})
		if len(open) == mostShown {
			break
		}
	}
	return open
}

// AnswerRequest is a person's answer to an open checkpoint.
type AnswerRequest struct {
	CheckpointID string
	// Visit, unless 0, keeps an answer to one asking from being taken for the next.
	Visit   int64
	Option  string
	Comment string
}

// answerOf counts an approver's token as identified. Anyone else who may answer counts as a person at a terminal does.
func (s Scoped) answerOf(given AnswerRequest) enforcement.Answer {
	answer := enforcement.Answer{Option: given.Option, Comment: given.Comment, Assurance: engine.Elicited, Approver: s.caller.Label()}
	if s.caller.Role == Approver {
		answer.Assurance = engine.Identified
	}
	return answer
}

// Answer answers a checkpoint, whether or not the agent has presented it.
func (s Scoped) Answer(ctx context.Context, index string, given AnswerRequest) (*AgentView, error) {
	return s.operate(ctx, index, "approve", approves, func(t *turn) error {
		if err := checkLength("comment", given.Comment); err != nil {
			return err
		}
		for k := range t.c.Checkpoints() {
			if k.ElementID == given.CheckpointID && (given.Visit == 0 || given.Visit == int64(k.Visit)) {
				t.entry.ActivityID = k.ElementID
				t.rows = append(t.rows, s.caller.actionRow("approve", k.ElementID+": "+given.Option))
				return t.answer(k, s.answerOf(given), s.caller.attrs())
			}
		}
		return enforcement.NoCheckpoint.Refuse("The checkpoint %.80q is not open, or has been asked anew: it may have been answered meanwhile. Look at the session again.", given.CheckpointID)
	})
}
