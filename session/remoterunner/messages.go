package remoterunner

import (
	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/session/evidence"
	"github.com/lockstep/lockstep/session/refusals"
	"github.com/lockstep/lockstep/session/view"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows/engine"
)

// Submission is what a [Runner] sends along with a call. It never comes from a tool's arguments.
type Submission struct {
	evidence.Submission
	// Folder is the workspace on the runner's machine, for a call that names or assumes one.
	Folder string `json:"folder,omitempty"`
	// UserHome is the user's home directory on that machine. The server keeps it out of the record.
	UserHome string `json:"user_home,omitempty"`
	// Key stays the same when a call is sent again because its reply may have been lost. IsRetry is then set.
	Key     string `json:"key,omitempty"`
	IsRetry bool   `json:"again,omitempty"`

	// Unattended means that no call of the agent's waits for the reply.
	Unattended bool `json:"unattended,omitempty"`
	// Running lists the handles whose checks still run.
	Running []string `json:"running,omitempty"`
	// Missed holds the replies to completions that finished while no call waited.
	Missed []Reply `json:"unheard,omitempty"`

	// Need is not sent. The server sets it when a person's command lacks evidence.
	// The command has then done nothing, and is to be sent again with that evidence.
	Need *evidence.Request `json:"-"`
}

// Check refuses a submission that no [Runner] would make, since its text goes into the record.
func (s *Submission) Check() error { return s.Submission.Check(s.Key, s.Folder) }

// Location tells a [Runner] which folder a session belongs to, and whether it has ended.
type Location struct {
	Session string `json:"session"`
	Folder  string `json:"folder"`
	Ended   bool   `json:"ended,omitempty"`
}

// Reply is the server's reply to a [Runner], with its result already rendered.
type Reply struct {
	Text       string               `json:"text,omitempty"`
	Structured []byte               `json:"structured,omitempty"`
	Refusal    *enforcement.Refusal `json:"refusal,omitempty"`
	Warnings   []trace.Warning      `json:"warnings,omitempty"`
	Token      string               `json:"token,omitempty"`
	Dialog     *view.Dialog         `json:"dialog,omitempty"`
	Checked    map[string]string    `json:"checked,omitempty"`
	// Need, if set, means that the call was not recorded, and is to be sent again with that evidence.
	Need  *evidence.Request `json:"need,omitempty"`
	Where *Location         `json:"where,omitempty"`
	// Activity is set in [Submission.Missed], to the activity that the call was to complete.
	Activity engine.Key `json:"activity,omitempty"`
}

// isInDoubt reports whether the server may or may not have recorded the call.
func (r Reply) isInDoubt() bool { return refusals.IsTransient(r.Refusal) }
