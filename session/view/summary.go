package view

import (
	"cmp"
	"slices"
	"time"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/internal/clip"
	"github.com/lockstep/lockstep/session/auth"
	"github.com/lockstep/lockstep/trace/verdict"
	"github.com/lockstep/lockstep/workflows/engine"
)

// maxGoalBytes limits a session's goal in a list.
const maxGoalBytes = 200

// Summary is a session in a list.
type Summary struct {
	Session    string `json:"session_index"`
	WorkflowID string `json:"workflow_id,omitempty"`
	Status     Status `json:"status"`
	// At is the id of the activity or the checkpoint that the session stands at, and AtName is its name, for people.
	At        string `json:"at,omitempty"`
	AtName    string `json:"-"`
	Goal      string `json:"goal,omitempty"`
	Parent    string `json:"parent_session,omitempty"`
	Workspace string `json:"workspace,omitempty"`
	// Machine is the one that holds the workspace, if that is not the server.
	Machine string    `json:"machine,omitempty"`
	Started time.Time `json:"started,omitzero"`
	Updated time.Time `json:"updated,omitzero"`
	Calls   int64     `json:"calls,omitempty"`
	// HidesBundled means that the workflow has the id of a bundled one, and is not that one.
	HidesBundled bool `json:"hides_bundled,omitempty"`
	// Problem says why a [Damaged] session cannot be loaded.
	Problem string `json:"problem,omitempty"`
	Ended   bool   `json:"-"`
}

// SummaryOf returns a session's summary.
func SummaryOf(c *enforcement.Session) Summary {
	summary := Summary{
		Session:    c.Start.Session,
		WorkflowID: c.Start.WorkflowID,
		Status:     StatusOf(c),
		At:         currentElement(c),
		Goal:       clip.Text(c.Start.Goal, maxGoalBytes),
		Parent:     c.Start.Parent,
		Workspace:  c.Start.Workspace,
		Started:    c.Start.Time,
		Updated:    c.Updated,
		Calls:      c.Calls,
		Ended:      c.Ended(),

		HidesBundled: c.Start.HidesBundled,
	}
	if c.Start.Remote() {
		summary.Workspace = c.Start.Folder
		summary.Machine = c.Start.Machine
	}
	if i := slices.IndexFunc(c.Workflow.Elements, func(e engine.Element) bool { return e.ID == summary.At }); i >= 0 {
		summary.AtName = c.Workflow.Elements[i].Name
	}
	return summary
}

// currentElement returns the id of the active checkpoint, or else of the first element that the session waits for.
func currentElement(c *enforcement.Session) string {
	if active := c.ActiveCheckpoint(); active != nil {
		return active.ElementID
	}
	for wait := range c.State.Waits().Of() {
		if !wait.Optional { // such as an item of a CMMN case that is only on offer
			return wait.ElementID
		}
	}
	return ""
}

// OpenCheckpoint is a checkpoint that waits for a person.
type OpenCheckpoint struct {
	Session    string `json:"session_index"`
	WorkflowID string `json:"workflow_id"`
	Goal       string `json:"goal,omitempty"`
	Name       string `json:"name"`
	Checkpoint
	// Visit distinguishes this time that the checkpoint is asked from any other.
	Visit int64 `json:"visit"`
	// Answerable means that this caller's answer would count.
	Answerable bool `json:"answerable"`
}

// OpenCheckpoints returns up to [MaxShown] of a session's open checkpoints, as a caller sees them.
func OpenCheckpoints(c *enforcement.Session, caller auth.Caller) []OpenCheckpoint {
	answer := enforcement.Answer{Assurance: caller.Assurance(), Approver: caller.Label()}
	var open []OpenCheckpoint
	for checkpoint := range c.Checkpoints() {
		open = append(open, OpenCheckpoint{
			Session:    c.Start.Session,
			WorkflowID: c.Start.WorkflowID,
			Goal:       clip.Text(c.Start.Goal, maxGoalBytes),
			Name:       checkpointName(checkpoint),
			Checkpoint: CheckpointOf(checkpoint),
			Visit:      int64(checkpoint.Visit),
			Answerable: caller.MayApprove() && checkpoint.Accepts(answer),
		})
		if len(open) == MaxShown {
			break
		}
	}
	return open
}

func checkpointName(checkpoint *enforcement.Checkpoint) string {
	switch {
	case checkpoint.Activity != nil:
		return cmp.Or(checkpoint.Activity.Name, checkpoint.ElementID)
	case checkpoint.ElementID == verdict.FindingsCheckpoint:
		return "Findings in the change"
	case checkpoint.ElementID == verdict.ScopeCheckpoint:
		return "Edits outside the scope"
	}
	return "The agent's question"
}
