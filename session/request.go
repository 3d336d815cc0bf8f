package session

import (
	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/session/evidence"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows/engine"
)

// Request is what every call has, beside its own arguments.
type Request struct {
	Caller  Caller
	Session string
	AgentID string
	// Roots are the client's folders.
	Roots []string
	// Dialog means that the client can put a question to the person itself.
	Dialog bool
	// Progress, if set, is told what a slow call waits for.
	Progress func(message string)
	// From is set for a call that a [Workbench] forwards.
	From *Submission
}

// Reply is what comes of a call: a result, or else a refusal.
type Reply struct {
	// Result is a *[AgentView], unless the method says otherwise.
	Result   any
	Refusal  *enforcement.Refusal
	Warnings []trace.Warning
	Token    string
	// Dialog is for the client to show, and to bring back to [Service.AnswerDialog].
	Dialog *Dialog
	// Need, in place of all else, and Where are for a [Workbench]. The call has not been recorded, and is to be made again with that evidence.
	Need  *evidence.Request
	Where *Whereabouts

	pending *job // the call waits for checks, and has not been recorded yet
}

// warned is part of each result, since most clients hide a reply's _meta from the model.
type warned struct {
	Warnings []trace.Warning `json:"warnings,omitempty"`
}

func (w *warned) setWarnings(warnings []trace.Warning) { w.Warnings = warnings }

// withWarnings adds warnings to the reply, and to its result.
func (r Reply) withWarnings(warnings ...trace.Warning) Reply {
	r.Warnings = append(r.Warnings, warnings...)
	if result, ok := r.Result.(interface{ setWarnings([]trace.Warning) }); ok {
		result.setWarnings(r.Warnings)
	}
	return r
}

// Err returns the refusal as an error, or nil.
func (r Reply) Err() error {
	if r.Refusal == nil {
		return nil
	}
	return r.Refusal
}

// Dialog is a checkpoint as the client is to ask it.
type Dialog struct {
	State   string          `json:"state"`
	Message string          `json:"message"`
	Options []engine.Option `json:"options"`
	// AutoAdvanceMs is when the timer may answer in the person's stead; 0 for never.
	AutoAdvanceMs int64 `json:"auto_advance_ms,omitempty"`
}
