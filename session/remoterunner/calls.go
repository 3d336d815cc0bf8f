package remoterunner

import (
	"context"
	"crypto/rand"
	"sync"

	"github.com/lockstep/lockstep/session/auth"
	"github.com/lockstep/lockstep/session/refusals"
)

const (
	// maxExchanges limits how often one call is sent. It needs more than three only if the files or the session change meanwhile.
	maxExchanges = 8
	// maxRemembered limits the keys and the results that are kept for retries that never come.
	maxRemembered = 256
)

// Send makes an agent's call on the team's server. If the server cannot be reached, the reply is a refusal.
type Send func(ctx context.Context, submission Submission) Reply

// Call is what the runner needs to know of an agent's call.
type Call struct {
	Session string
	// Roots are the client's folders.
	Roots []string
	// Progress, if set, is told what a slow call waits for.
	Progress func(message string)
	// Identity, if set, is the same for calls with the same tool and arguments.
	// Such calls count as one for as long as the server has answered none of them.
	Identity string
}

// ForwardInWorkspace forwards a call that names a workspace or assumes one. If it names none, a parent session's is used.
func (r *Runner) ForwardInWorkspace(ctx context.Context, call Call, requested, parent string, send Send) Reply {
	folder, err := r.config.Workspaces.Resolve(auth.Caller{}, call.Roots, requested)
	if err != nil {
		return Reply{Refusal: refusals.From(err)}
	}
	if inherited := r.workspaceOf(parent); requested == "" && inherited != "" {
		folder = inherited
	}
	submission := r.NewSubmission()
	submission.Folder = folder
	return r.sendIdempotent(ctx, submission, call.Identity, send)
}

// Forward forwards a call on a session.
func (r *Runner) Forward(ctx context.Context, call Call, send Send) Reply {
	return r.sendIdempotent(ctx, r.submissionFor(call.Session), call.Identity, send)
}

// submissionFor returns a submission that lists a session's running checks.
func (r *Runner) submissionFor(index string) Submission {
	submission := r.NewSubmission()
	if index != "" {
		for _, j := range r.jobs.Running(index, "") {
			submission.Running = append(submission.Running, j.Handle)
		}
	}
	return submission
}

// sendIdempotent sends a call with a key, and uses the same key again if the last call of that identity got no sure answer.
func (r *Runner) sendIdempotent(ctx context.Context, submission Submission, identity string, send Send) Reply {
	if identity == "" {
		return r.exchange(ctx, &submission, send, true)
	}
	r.mu.Lock()
	submission.Key, submission.IsRetry = r.keysInDoubt[identity]
	delete(r.keysInDoubt, identity)
	r.mu.Unlock()
	if !submission.IsRetry {
		submission.Key = rand.Text()
	}
	reply := r.exchange(ctx, &submission, send, true)
	if reply.isInDoubt() {
		remember(&r.mu, r.keysInDoubt, identity, submission.Key)
	}
	return reply
}

// remember adds a value to a map that mu guards, and empties the map first if it is full.
func remember[T any](mu *sync.Mutex, values map[string]T, key string, value T) {
	mu.Lock()
	defer mu.Unlock()
	if len(values) >= maxRemembered {
		clear(values)
	}
	values[key] = value
}

// exchange sends a call, and fulfils the server's requests for evidence until it answers.
// Unless runChecks is set, it returns at a request for checks.
func (r *Runner) exchange(ctx context.Context, submission *Submission, send Send, runChecks bool) Reply {
	for range maxExchanges {
		reply := send(ctx, *submission)
		if reply.Need != nil && (reply.Need.Run == nil || runChecks) {
			r.fulfil(ctx, nil, *reply.Need, submission)
			continue
		}
		r.updateMarker(reply.Where, submission.Folder)
		if submission.Folder != "" && submission.Workspace != nil && reply.Refusal != nil && !reply.isInDoubt() {
			r.forget(submission.Workspace.Session) // a start that was refused after its workspace was hashed
		}
		return reply
	}
	return Reply{Refusal: refusals.ErrConflict}
}

// GetActivity forwards get_activity, with the replies that the agent has missed. With wait, it first waits for running checks.
// The function send is told whether the server should still wait.
func (r *Runner) GetActivity(ctx context.Context, call Call, wait bool, send func(wait bool) Send) Reply {
	if call.Session == "" {
		return r.Forward(ctx, call, send(wait))
	}
	if running := r.jobs.Running(call.Session, ""); wait && len(running) > 0 {
		waitCtx, cancel := context.WithTimeout(ctx, r.config.MaxWait)
		running[0].Wait(waitCtx, call.Progress)
		cancel()
		wait = false
	}
	for _, j := range r.jobs.List(call.Session, "") {
		j.Submitting.Lock() // so that no completion lands between the listing of the jobs and the view
		defer j.Submitting.Unlock()
	}
	submission := r.submissionFor(call.Session)
	finished := r.jobs.Collect(call.Session, "")
	hasJobs := len(finished)+len(submission.Running) > 0
	return r.sendWithMissed(ctx, submission, finished, send(wait && !hasJobs))
}

// sendWithMissed sends a call with the replies of finished jobs. It keeps the jobs if the answer does not reach the agent.
func (r *Runner) sendWithMissed(ctx context.Context, submission Submission, finished []*job, send Send) Reply {
	for _, j := range finished {
		missed := j.Reply()
		missed.Text = ""
		missed.Structured = nil
		missed.Activity = j.Activity
		submission.Missed = append(submission.Missed, missed)
	}
	reply := r.exchange(ctx, &submission, send, true)
	if reply.Refusal != nil || ctx.Err() != nil {
		for _, j := range finished {
			r.jobs.Add(j)
		}
	}
	return reply
}
