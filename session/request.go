package session

import (
	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/session/auth"
	"github.com/lockstep/lockstep/session/evidence"
	"github.com/lockstep/lockstep/session/remoterunner"
	"github.com/lockstep/lockstep/session/view"
	"github.com/lockstep/lockstep/trace"
)

// Request is what every call has, apart from its own arguments.
type Request struct {
	Caller  auth.Caller
	Session string
	AgentID string
	// Roots are the client's folders.
	Roots []string
	// Dialog means that the client can put a question to the person itself.
	Dialog bool
	// Progress, if set, is told what a slow call waits for.
	Progress func(message string)
	// Submission is set for a call that a remote runner forwards.
	Submission *remoterunner.Submission

	// rerun is set when a job makes the call again, with the results of its checks.
	rerun *rerun
}

// Reply is the outcome of a call: a result, or else a refusal.
type Reply struct {
	// Result is a *[view.View], unless the method says otherwise.
	Result   any
	Refusal  *enforcement.Refusal
	Warnings []trace.Warning
	// Token is a trace token, if the call ended one.
	Token string
	// Dialog is for the client to show, and to bring back to [Service.AnswerDialog].
	Dialog *view.Dialog
	// Need, if set, is all that the reply holds. The call has not been recorded, and a remote runner is to send it again with that evidence.
	Need *evidence.Request
	// Where tells a remote runner which folder the session belongs to.
	Where *remoterunner.Location

	// awaited is the job whose checks the call waits for. The call has not been recorded yet.
	awaited *job
	// err is an error that this package handles itself, and that no caller sees.
	err error
}

// Err returns the refusal as an error, or nil.
func (r Reply) Err() error {
	if r.Refusal == nil {
		return r.err
	}
	return r.Refusal
}

// view returns the result of a call whose result is a view, or else the refusal.
func (r Reply) view() (*view.View, error) {
	result, _ := r.Result.(*view.View)
	return result, r.Err()
}

// withWarnings adds warnings to the reply, and to its result.
func (r Reply) withWarnings(warnings ...trace.Warning) Reply {
	r.Warnings = append(r.Warnings, warnings...)
	if result, ok := r.Result.(interface{ SetWarnings([]trace.Warning) }); ok {
		result.SetWarnings(r.Warnings)
	}
	return r
}

// remoteChecks lists the handles whose checks run on the caller's machine.
func (r Request) remoteChecks() []string {
	if r.Submission == nil {
		return nil
	}
	return r.Submission.Running
}

// isRemoteRetry reports whether a remote runner sends the call again, since the first reply may have been lost.
func (r Request) isRemoteRetry() bool { return r.Submission != nil && r.Submission.IsRetry }
