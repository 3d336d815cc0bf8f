package remoterunner

import (
	"context"
	"slices"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/session/evidence"
	"github.com/lockstep/lockstep/session/jobs"
	"github.com/lockstep/lockstep/session/refusals"
)

// Complete forwards next_activity, and runs the checks that the server asks for. They outlast the call, as a server's own do.
// A call that ends its activity with an error waits for no check.
func (r *Runner) Complete(ctx context.Context, call Call, handle string, endsWithError bool, send Send) Reply {
	if handle == "" || call.Session == "" || endsWithError {
		return r.sendIdempotent(ctx, r.NewSubmission(), "", send)
	}
	var failed *job
	for _, j := range r.jobs.List(call.Session, handle) {
		if !j.IsFinished() {
			j.Join(send)
			return r.awaitJob(ctx, call, j, send)
		}
		refusal := j.Reply().Refusal
		r.jobs.Remove(j)
		if refusal == nil {
			return r.sendWithMissed(ctx, r.NewSubmission(), []*job{j}, send)
		}
		if refusal.Code == enforcement.CheckFailed.Name {
			failed = j
		}
	}
	submission := r.NewSubmission()
	reply := r.sendWithUndelivered(ctx, &submission, handle, send)
	switch {
	case reply.Need == nil:
		return reply
	case submission.Workspace == nil:
		return Reply{Refusal: refusals.ErrConflict}
	case failed != nil && failed.Tree == submission.Workspace.Version(): // it failed in the background on these files, and the agent does not know yet
		return failed.Reply()
	}
	submission.Finished = nil
	j := r.startJob(ctx, handle, *reply.Need, submission, send)
	return r.awaitJob(ctx, call, j, send)
}

// sendWithUndelivered sends a call with the results that an earlier one may have failed to deliver. It runs no checks.
func (r *Runner) sendWithUndelivered(ctx context.Context, submission *Submission, handle string, send Send) Reply {
	r.mu.Lock()
	submission.Finished = r.undelivered[handle]
	r.mu.Unlock()
	reply := r.exchange(ctx, submission, send, false)
	if !reply.isInDoubt() {
		r.mu.Lock()
		delete(r.undelivered, handle)
		r.mu.Unlock()
	}
	return reply
}

// startJob starts the checks that a request asks for, with this call as the first to wait for them.
func (r *Runner) startJob(ctx context.Context, handle string, request evidence.Request, submission Submission, send Send) *job {
	r.mu.Lock()
	defer r.mu.Unlock()
	if existing := r.jobs.List(request.Session, handle); len(existing) > 0 {
		existing[0].Join(send) // the same call was made twice at once
		return existing[0]
	}
	j := &job{Session: request.Session, Handle: handle, Activity: request.Run.Activity, Tree: submission.Workspace.Version()}
	j.IsWithdrawn = func(ctx context.Context) bool {
		isOpen, err := r.config.Server.IsOpen(ctx, j.Session, j.Activity)
		return err == nil && !isOpen
	}
	j.Join(send)
	r.jobs.Start(ctx, j, func(ctx context.Context) Reply { return r.runJob(ctx, j, request, submission) })
	return j
}

// runJob runs checks and submits their results, until the server asks for no more.
func (r *Runner) runJob(ctx context.Context, j *job, request evidence.Request, submission Submission) (reply Reply) {
	defer func() {
		if value := recover(); value != nil {
			reply = Reply{Refusal: r.config.Checker.Log.Panic(value, "next_activity", j.Session, "")}
		}
	}()
	for range maxExchanges {
		r.fulfil(ctx, j, request, &submission)
		if ctx.Err() != nil {
			return Reply{Refusal: jobs.ErrStopped}
		}
		reply = r.submitResults(context.WithoutCancel(ctx), j, submission)
		if reply.Need == nil {
			return reply
		}
		request = *reply.Need
	}
	return Reply{Refusal: evidence.ErrChangedMeanwhile}
}

// submitResults makes the job's call, with the arguments of the last call to have joined it.
func (r *Runner) submitResults(ctx context.Context, j *job, submission Submission) Reply {
	j.Submitting.Lock()
	defer j.Submitting.Unlock()
	send, isAwaited := j.LatestCall()
	submission.Unattended = !isAwaited
	reply := send(ctx, submission)
	if reply.Need != nil {
		return reply
	}
	j.Settle()
	r.updateMarker(reply.Where, "")
	// Results that did not pass are not kept: the agent may have fixed the cause by the next call.
	if reply.isInDoubt() && !slices.ContainsFunc(submission.Finished, evidence.Results.HasFailure) {
		remember(&r.mu, r.undelivered, j.Handle, submission.Finished)
	}
	return reply
}

// awaitJob returns the job's reply if it comes in time, and otherwise the view, which then says "checking".
func (r *Runner) awaitJob(ctx context.Context, call Call, j *job, send Send) Reply {
	waitCtx, cancel := context.WithTimeout(ctx, r.config.MaxWait)
	defer cancel()
	j.Wait(waitCtx, call.Progress)
	j.Submitting.Lock()
	defer j.Submitting.Unlock()
	if j.IsFinished() {
		return r.jobs.Deliver(ctx, j)
	}
	j.Leave()
	submission := r.NewSubmission()
	submission.Running = []string{j.Handle}
	return send(ctx, submission)
}
