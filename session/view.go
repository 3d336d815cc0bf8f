package session

import (
	"time"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/trace/verdict"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
)

// Status is where a session stands. An ended one is "completed", "failed" or "terminated".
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

// AgentView is all that the agent needs for its next move, and nothing else.
type AgentView struct {
	Session     string             `json:"session_index"`
	Status      Status             `json:"status"`
	WorkflowID  string             `json:"workflow_id,omitempty"`
	Goal        string             `json:"goal,omitempty"`
	Parent      string             `json:"parent_session,omitempty"`
	Rules       []string           `json:"rules,omitempty"`
	NotesFolder string             `json:"notes_folder,omitempty"`
	Recap       []enforcement.Done `json:"recap,omitempty"`
	// Commands holds what each of the workflow's checks runs, by its name, as lines for a shell.
	Commands map[string][]string `json:"commands,omitempty"`
	// Checked is how each check of the activity that just ended went.
	Checked map[string]string `json:"checked,omitempty"`
	// Summary is the verdict on the change. The agent gets only the verdict, the notes, and ProvenBy.
	verdict.Summary
	ProvenBy []string `json:"proven_by,omitempty"`
	// Examined states the verdict in a sentence, for a person.
	Examined string `json:"examined,omitempty"`
	// Answer is one that the agent did not relay, and so has yet to hear.
	Answer     *AnswerView         `json:"answer,omitempty"`
	Activities []ActivityView      `json:"activities,omitempty"`
	More       int                 `json:"more,omitempty"`
	NextCursor string              `json:"next_cursor,omitempty"`
	PathSets   map[string][]string `json:"path_sets,omitempty"`
	Available  []Item              `json:"available,omitempty"`
	// MoreAvailable counts the items that Available has no room for. They can be chosen all the same.
	MoreAvailable int             `json:"more_available,omitempty"`
	Checkpoint    *CheckpointView `json:"checkpoint,omitempty"`
	Pending       []PendingView   `json:"pending,omitempty"`
	Awaiting      []AwaitedView   `json:"awaiting,omitempty"`
	Incidents     []IncidentView  `json:"incidents,omitempty"`
	// Interrupted names activities that the workflow took away since the agent last heard.
	Interrupted []string   `json:"interrupted,omitempty"`
	Variables   feel.Value `json:"variables,omitzero"`
	// Refused is why a completion whose checks ran in the background did not go through.
	Refused *enforcement.Refusal `json:"refused,omitempty"`
	warned
	Notice string `json:"notice,omitempty"`
	Next   string `json:"next,omitempty"`

	// Brief is set in a reply that moves an agent on. Its text leaves out the routes, and has only Results of the variables.
	Brief bool `json:"-"`
	// Results holds the variables that the workflow worked out itself, and that the agent has therefore not seen.
	Results feel.Value `json:"-"`
}

// ActivityView is an open activity.
type ActivityView struct {
	ActivityID   string            `json:"activity_id"`
	Handle       string            `json:"activity_handle,omitempty"`
	Name         string            `json:"name"`
	Lane         string            `json:"lane,omitempty"`
	Instructions string            `json:"instructions,omitempty"`
	Rules        []string          `json:"rules,omitempty"`
	Steps        []engine.OpenStep `json:"steps,omitempty"`
	Inputs       feel.Value        `json:"inputs,omitzero"`
	Outputs      []VariableView    `json:"outputs,omitempty"`
	Checks       []CheckView       `json:"checks,omitempty"`
	// Prove is what the work claims, if the change is examined when the activity ends.
	Prove engine.Claim `json:"prove,omitempty"`
	Scope *ScopeView   `json:"scope,omitempty"`
	// Errors are the codes that the activity may be ended with; "*" stands for any.
	Errors      []string         `json:"errors,omitempty"`
	Transitions []TransitionView `json:"transitions,omitempty"`
	Techniques  []TechniqueView  `json:"techniques,omitempty"`
	Resources   []string         `json:"resources,omitempty"`
}

// VariableView is a declared input, which is optional unless Required, or an output, which is required unless Optional.
type VariableView struct {
	Name        string   `json:"name"`
	Type        string   `json:"type,omitempty"`
	Values      []string `json:"values,omitempty"`
	Required    bool     `json:"required,omitempty"`
	Optional    bool     `json:"optional,omitempty"`
	Description string   `json:"description,omitempty"`
}

// CheckView is a check that the server will run.
type CheckView struct {
	Name string `json:"name"`
	// Expect is left out where the check sets Result and is expected to pass, since it then need not.
	Expect string `json:"expect,omitempty"`
	Match  string `json:"match,omitempty"`
	Result string `json:"result,omitempty"`
	// Optional means that it runs only if the workspace has such a command.
	Optional bool `json:"optional,omitempty"`
}

// ScopeView is an edit scope. An Allow that is there and empty means read-only.
type ScopeView struct {
	Allow []string `json:"allow,omitzero"`
	Deny  []string `json:"deny,omitempty"`
}

// TransitionView is a way on from an activity.
type TransitionView struct {
	To        string `json:"to"`
	Condition string `json:"condition,omitempty"`
	Default   bool   `json:"default,omitempty"`
}

// TechniqueView is a technique whole, or a reference that names the call to fetch it with.
type TechniqueView struct {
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

// CheckpointView is the active checkpoint.
type CheckpointView struct {
	CheckpointID  string           `json:"checkpoint_id"`
	Handle        string           `json:"checkpoint_handle,omitempty"`
	Message       string           `json:"message"`
	Options       []engine.Option  `json:"options"`
	Assurance     engine.Assurance `json:"assurance"`
	Approver      string           `json:"approver,omitempty"`
	Default       string           `json:"default,omitempty"`
	AutoAdvanceMs int64            `json:"auto_advance_ms,omitempty"`
}

// PendingView is a checkpoint that is open and not yet active.
type PendingView struct {
	CheckpointID string `json:"checkpoint_id"`
	Name         string `json:"name"`
}

// AnswerView is a checkpoint's answer.
type AnswerView struct {
	CheckpointID string           `json:"checkpoint_id"`
	OptionID     string           `json:"option_id"`
	Comment      string           `json:"comment,omitempty"`
	Assurance    engine.Assurance `json:"assurance"`
}

// AwaitedView is a timer, with its due time, or an event, with the name that send_event takes.
type AwaitedView struct {
	Kind        engine.WaitKind `json:"kind"`
	ElementID   string          `json:"element_id"`
	Name        string          `json:"name,omitempty"`
	Correlation feel.Value      `json:"correlation_key,omitzero"`
	Due         time.Time       `json:"due,omitzero"`    // of a timer, or of a connector's next attempt
	Error       string          `json:"error,omitempty"` // the code of a connector's last attempt
}

// IncidentView is a token that cannot go on.
type IncidentView struct {
	ElementID string `json:"element_id"`
	Reason    string `json:"reason"`
}
