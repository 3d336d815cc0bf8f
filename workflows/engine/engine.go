package engine

import (
	"errors"

	"github.com/lockstep/lockstep/workflows/feel"
)

// Semantics is the version of the engines' behaviour. A change to the rows that a machine derives
// must raise it, and must keep the old behaviour for records that name an older version.
const Semantics = 1

// StepLimit is the most elements that one event may run before the case waits again. A loop that
// never waits ends at this limit with an incident.
const StepLimit = 100_000

// IsStepLimit reports whether a row shows that a case ran into [StepLimit] or a similar limit.
func IsStepLimit(row Row) bool {
	return row.Type == StateTransition && TransitionOf(row.Attrs).Code == "STEP_LIMIT"
}

// WorkLimit is the most FEEL evaluation steps that one event may take in total, so that a loop of
// costly expressions also ends soon.
const WorkLimit = 20_000_000

// ErrRejected marks an event that does not apply to the state it was given.
var ErrRejected = errors.New("the event does not apply")

// Machine runs one compiled workflow. It is safe for concurrent use.
type Machine interface {
	// Advance applies an event. The state is nil for [CaseStarted].
	Advance(state State, event Event) (Step, error)
	// Restore reads what [State.MarshalJSON] wrote.
	Restore(data []byte) (State, error)
}

// State is a case (one run of a workflow) at one moment. It is immutable.
type State interface {
	// Status returns whether the case has ended, and how.
	Status() Status
	// Waits returns everything that the case waits for.
	Waits() Waits
	// Variables returns the case's top-level variables as a context, sorted by name.
	Variables() feel.Value
	// MarshalJSON returns a snapshot that [Machine.Restore] can read.
	MarshalJSON() ([]byte, error)
}

// Explainer is a [State] that can say why an item cannot be chosen now.
type Explainer interface {
	// WhyUnavailable returns the reason as a sentence, or "" if the id is unknown.
	WhyUnavailable(id string) string
}

// Status says whether a case has ended, and how.
type Status string

// The statuses of a case.
const (
	Running    Status = "running"
	Completed  Status = "completed"
	Failed     Status = "failed"
	Terminated Status = "terminated"
)

// Step is the result of applying one event.
type Step struct {
	State    State
	Commands []Command
	Rows     []Row
}

// Command tells the host that a wait has begun, or has been withdrawn unanswered.
type Command struct {
	Wait      *Wait
	Withdrawn bool
}

// Problem is an error or a warning about a model, found before it runs.
type Problem struct {
	File     string   `json:"file"`
	Line     int      `json:"line"`
	Column   int      `json:"column,omitempty"`
	Element  string   `json:"element"`
	Severity Severity `json:"severity"`
	Code     string   `json:"code"`
	Message  string   `json:"message"`
}

// Severity says whether a problem prevents the model from running.
type Severity string

// The severities of a problem.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
)
