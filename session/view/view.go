// Package view builds what an agent or a person is shown of a session.
//
// Start at [View] for what is shown, and at [Builder.Build] for how it is put together. The package never changes
// a session. Every byte of a view competes with the agent's work, so a view holds only what the next move needs.
//
// This package is not part of the promised API.
package view

import (
	"slices"
	"time"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/trace/verdict"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
)

// Status is where a session stands.
type Status string

// The statuses of a session that has not ended.
const (
	Active       Status = enforcement.StatusActive
	AtCheckpoint Status = enforcement.StatusCheckpoint
	Checking     Status = "checking"
	Waiting      Status = enforcement.StatusWaiting
	AtIncident   Status = enforcement.StatusIncident
)

// The statuses of a session that has ended.
const (
	Completed  = Status(engine.Completed)
	Failed     = Status(engine.Failed)
	Terminated = Status(engine.Terminated)
)

// Damaged is the status in a [Summary] of a session that cannot be loaded.
const Damaged Status = "damaged"

// StatusOf returns a session's status. It is never [Checking], which depends on this process's jobs and not on the record.
func StatusOf(c *enforcement.Session) Status { return Status(c.Status()) }

// NotesFolder returns the folder in the workspace where the agent may keep notes on a session.
func NotesFolder(index string) string { return ".lockstep/notes/" + index }

// WarningList is embedded in each result, since most clients hide a reply's _meta from the model.
type WarningList struct {
	Warnings []trace.Warning `json:"warnings,omitempty"`
}

// SetWarnings replaces the warnings.
func (w *WarningList) SetWarnings(warnings []trace.Warning) { w.Warnings = warnings }

// View is all that the agent needs for its next move, and nothing else.
type View struct {
	Session     string                   `json:"session_index"`
	Status      Status                   `json:"status"`
	WorkflowID  string                   `json:"workflow_id,omitempty"`
	Goal        string                   `json:"goal,omitempty"`
	Parent      string                   `json:"parent_session,omitempty"`
	Rules       []string                 `json:"rules,omitempty"`
	NotesFolder string                   `json:"notes_folder,omitempty"`
	Recap       []enforcement.RecapEntry `json:"recap,omitempty"`
	// HidesBundled means that the workflow has the id of a bundled one, and is not that one.
	HidesBundled bool `json:"hides_bundled,omitempty"`
	// Commands holds what each of the workflow's checks runs, by its name, as lines for a shell.
	Commands map[string][]string `json:"commands,omitempty"`
	// Checked holds the outcome of each check of the activity that just ended.
	Checked map[string]string `json:"checked,omitempty"`
	// Summary is the verdict on the change. The agent gets only the verdict, the notes, and ProvenBy.
	verdict.Summary
	ProvenBy []string `json:"proven_by,omitempty"`
	// Examined states the verdict in a sentence, for a person.
	Examined string `json:"examined,omitempty"`
	// Answer is one that the agent did not relay, and so does not know yet.
	Answer     *Answer             `json:"answer,omitempty"`
	Activities []Activity          `json:"activities,omitempty"`
	More       int                 `json:"more,omitempty"`
	NextCursor string              `json:"next_cursor,omitempty"`
	PathSets   map[string][]string `json:"path_sets,omitempty"`
	Available  []Item              `json:"available,omitempty"`
	// MoreAvailable counts the items that Available has no room for. They can be chosen all the same.
	MoreAvailable int                 `json:"more_available,omitempty"`
	Checkpoint    *Checkpoint         `json:"checkpoint,omitempty"`
	Pending       []PendingCheckpoint `json:"pending,omitempty"`
	Awaiting      []Awaited           `json:"awaiting,omitempty"`
	Incidents     []Incident          `json:"incidents,omitempty"`
	// Interrupted names the activities that the workflow has withdrawn since the agent was last told.
	Interrupted []string   `json:"interrupted,omitempty"`
	Variables   feel.Value `json:"variables,omitzero"`
	// Refused is why a completion whose checks ran in the background was refused.
	Refused *enforcement.Refusal `json:"refused,omitempty"`
	WarningList
	Notice string `json:"notice,omitempty"`
	Next   string `json:"next,omitempty"`

	// Brief is set in a reply that moves an agent on. Its text leaves out the routes, and has only Results of the variables.
	Brief bool `json:"-"`
	// Results holds the variables that the workflow worked out itself, and that the agent has therefore not seen.
	Results feel.Value `json:"-"`
}

// Shortened returns a copy of a brief view without what its text leaves out. It returns any other view as it is.
func (v *View) Shortened() *View {
	if !v.Brief {
		return v
	}
	short := *v
	short.Variables = v.Results
	short.Activities = slices.Clone(v.Activities)
	for i := range short.Activities {
		short.Activities[i].Transitions = nil
	}
	return &short
}

// Activity is an open activity.
type Activity struct {
	ActivityID   string            `json:"activity_id"`
	Handle       string            `json:"activity_handle,omitempty"`
	Name         string            `json:"name"`
	Lane         string            `json:"lane,omitempty"`
	Instructions string            `json:"instructions,omitempty"`
	Rules        []string          `json:"rules,omitempty"`
	Steps        []engine.OpenStep `json:"steps,omitempty"`
	Inputs       feel.Value        `json:"inputs,omitzero"`
	Outputs      []Variable        `json:"outputs,omitempty"`
	Checks       []Check           `json:"checks,omitempty"`
	// Prove is what the work claims, if the change is examined when the activity ends.
	Prove engine.Claim `json:"prove,omitempty"`
	Scope *Scope       `json:"scope,omitempty"`
	// Errors are the codes that the activity may be ended with; "*" stands for any.
	Errors      []string     `json:"errors,omitempty"`
	Transitions []Transition `json:"transitions,omitempty"`
	Techniques  []Technique  `json:"techniques,omitempty"`
	Resources   []string     `json:"resources,omitempty"`
}

// Variable is a declared input, which is optional unless Required, or an output, which is required unless Optional.
type Variable struct {
	Name        string   `json:"name"`
	Type        string   `json:"type,omitempty"`
	Values      []string `json:"values,omitempty"`
	Required    bool     `json:"required,omitempty"`
	Optional    bool     `json:"optional,omitempty"`
	Description string   `json:"description,omitempty"`
}

// Check is a check that the server will run.
type Check struct {
	Name string `json:"name"`
	// Expect is left out where the check sets Result and is expected to pass, since it then need not.
	Expect string `json:"expect,omitempty"`
	Match  string `json:"match,omitempty"`
	Result string `json:"result,omitempty"`
	// Optional means that it runs only if the workspace has such a command.
	Optional bool `json:"optional,omitempty"`
}

// Scope is an edit scope. An Allow that is present and empty means read-only.
type Scope struct {
	Allow []string `json:"allow,omitzero"`
	Deny  []string `json:"deny,omitempty"`
}

// Transition is a route that leads on from an activity.
type Transition struct {
	To        string `json:"to"`
	Condition string `json:"condition,omitempty"`
	Default   bool   `json:"default,omitempty"`
}

// Technique is the text of a technique, or a reference that names the call to fetch it with.
type Technique struct {
	ID    string `json:"id"`
	Text  string `json:"text,omitempty"`
	Fetch string `json:"fetch,omitempty"`
	// Sent means that this agent has had the text, and need not fetch it.
	Sent bool `json:"sent,omitempty"`
}

// Item names an activity.
type Item struct {
	ActivityID string `json:"activity_id"`
	Name       string `json:"name"`
	Checkpoint bool   `json:"checkpoint,omitempty"`
	// Many means that it may be chosen together with others, with commas between their ids.
	Many bool `json:"many,omitempty"`
}

// Checkpoint is the active checkpoint.
type Checkpoint struct {
	CheckpointID  string           `json:"checkpoint_id"`
	Handle        string           `json:"checkpoint_handle,omitempty"`
	Message       string           `json:"message"`
	Options       []engine.Option  `json:"options"`
	Assurance     engine.Assurance `json:"assurance"`
	Approver      string           `json:"approver,omitempty"`
	Default       string           `json:"default,omitempty"`
	AutoAdvanceMs int64            `json:"auto_advance_ms,omitempty"`
}

// PendingCheckpoint is a checkpoint that is open and not yet active.
type PendingCheckpoint struct {
	CheckpointID string `json:"checkpoint_id"`
	Name         string `json:"name"`
}

// Answer is a checkpoint's answer.
type Answer struct {
	CheckpointID string           `json:"checkpoint_id"`
	OptionID     string           `json:"option_id"`
	Comment      string           `json:"comment,omitempty"`
	Assurance    engine.Assurance `json:"assurance"`
}

// Awaited is a timer, with its due time, or an event, with the name that send_event takes.
type Awaited struct {
	Kind        engine.WaitKind `json:"kind"`
	ElementID   string          `json:"element_id"`
	Name        string          `json:"name,omitempty"`
	Correlation feel.Value      `json:"correlation_key,omitzero"`
	Due         time.Time       `json:"due,omitzero"`    // of a timer, or of a connector's next attempt
	Error       string          `json:"error,omitempty"` // the code of a connector's last attempt
}

// Incident is an element that cannot go on.
type Incident struct {
	ElementID string `json:"element_id"`
	Reason    string `json:"reason"`
}

// NoAnswer is the value of a dialog's first entry, which leaves the checkpoint open. Some clients select the first
// entry in advance, so a slip of the Enter key must not choose an option.
const NoAnswer = "(no answer)"

// Dialog is a checkpoint that the client is to put to the person itself.
type Dialog struct {
	// State comes back with the answer, and proves that the server opened this dialog.
	State   string          `json:"state"`
	Message string          `json:"message"`
	Options []engine.Option `json:"options"`
	// AutoAdvanceMs is the time after which the timer may answer instead of the person; 0 for never.
	AutoAdvanceMs int64 `json:"auto_advance_ms,omitempty"`
}
