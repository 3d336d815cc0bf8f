package session

import (
	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/session/evidence"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows/engine"
)

// Submission is what a [Workbench] sends beside a call. It never comes from a tool's arguments.
type Submission struct {
	evidence.Submission
	// Folder is the workspace there, for a call that settles one.
	Folder string `json:"folder,omitempty"`
	// Key stays the same when a call is made Again, after its reply may have been lost.
	Key   string `json:"key,omitempty"`
	Again bool   `json:"again,omitempty"`

	// Unattended means that no call of the agent's waits for the reply.
	Unattended bool `json:"unattended,omitempty"`
	// Running lists the handles whose checks still run.
	Running []string `json:"running,omitempty"`
	// Unheard is what came of completions that ended while no call waited.
	Unheard []Relayed `json:"unheard,omitempty"`

	need *evidence.Request
}

// Need is the evidence that a person's command lacked, or nil. The command has then done nothing, and is to be sent again with it.
func (s *Submission) Need() *evidence.Request { return s.need }

// Whereabouts tell a [Workbench] which folder a session belongs to.
type Whereabouts struct {
	Session string `json:"session"`
	Folder  string `json:"folder"`
	Ended   bool   `json:"ended,omitempty"`
}

// Relayed is a [Reply] on its way to a [Workbench], with its result already rendered.
type Relayed struct {
	Text       string               `json:"text,omitempty"`
	Structured []byte               `json:"structured,omitempty"`
	Refusal    *enforcement.Refusal `json:"refusal,omitempty"`
	Warnings   []trace.Warning      `json:"warnings,omitempty"`
	Token      string               `json:"token,omitempty"`
	Dialog     *Dialog              `json:"dialog,omitempty"`
	Checked    map[string]string    `json:"checked,omitempty"`
	Need       *evidence.Request    `json:"need,omitempty"`
	Where      *Whereabouts         `json:"where,omitempty"`
	// Activity is that of a completion which went unheard.
	Activity engine.Key `json:"activity,omitempty"`
}

// Check refuses a submission that no [Workbench] would make, since its words go into the record.
func (s *Submission) Check() error { return s.Submission.Check(s.Key, s.Folder) }
