package session

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/session/auth"
	"github.com/lockstep/lockstep/session/evidence"
	"github.com/lockstep/lockstep/session/hoststate"
	"github.com/lockstep/lockstep/session/jobs"
	"github.com/lockstep/lockstep/session/refusals"
	"github.com/lockstep/lockstep/session/remoterunner"
	"github.com/lockstep/lockstep/session/store"
)

// This file runs checks on the server's own disk, with no lock held, and then makes the call again with their results.

// finalChecksHandle takes the place of a handle in the job that repeats checks for an answer or a choice that completes the session.
const finalChecksHandle = "completing"

type job = jobs.Job[joinedCall, Reply]

// joinedCall is a call that waits for a job.
type joinedCall struct {
	req Request
	op  operation
}

// rerun is what a job adds to the call that it makes again.
type rerun struct {
	job *job
	// began is when the first call began.
	began   time.Time
	results []evidence.Results
}

// jobHandle identifies the job that a call belongs to: that of its activity or, if it ends none, the session's final checks.
func (c *call) jobHandle() string {
	if c.completion != nil {
		return c.completion.Handle
	}
	return finalChecksHandle
}

// otherRunningJob returns the session's running job for a handle, unless that is the one which makes this call.
func (c *call) otherRunningJob(handle string) *job {
	for _, j := range c.service.jobs.Running(c.session.Start.Session, handle) {
		if c.rerun == nil || c.rerun.job != j {
			return j
		}
	}
	return nil
}

// joinRunningJob makes the call wait for the checks that an earlier call started, if they still run.
func (c *call) joinRunningJob() {
	c.awaited = c.otherRunningJob(c.jobHandle())
	if c.awaited != nil {
		c.awaited.Join(joinedCall{req: c.req, op: c.op})
	}
}

// dropFinishedJobs drops the replies that the agent has missed for this handle, since this call's reply says all that they would.
func (c *call) dropFinishedJobs() {
	if c.rerun == nil {
		c.service.jobs.Collect(c.req.Session, c.jobHandle())
	}
}

// needsLocalChecks reports whether the call waits for checks that this server has to start.
func (c *call) needsLocalChecks() bool {
	need := c.collector.Need
	return need != nil && need.Run != nil && c.rerun == nil && !c.session.Start.Remote()
}

// startJob starts the checks that the call needs, and makes the call wait for them.
func (c *call) startJob() error {
	s := c.service
	request := *c.collector.Need
	c.collector.Need = nil
	tree := c.collector.Inspected.Version()
	for _, earlier := range s.jobs.Collect(c.req.Session, c.jobHandle()) {
		refusal := earlier.Reply().Refusal
		if earlier.Tree == tree && refusal != nil && refusal.Code == enforcement.CheckFailed.Name {
			return refusal // it failed in the background on these files, and the agent does not know yet
		}
	}
	j := &job{Session: c.req.Session, Handle: c.jobHandle(), Activity: request.Run.Activity, Tree: tree}
	j.IsWithdrawn = func(ctx context.Context) bool { return s.isWithdrawn(ctx, j) }
	j.Join(joinedCall{req: c.req, op: c.op})
	c.awaited = j
	again := &rerun{job: j, began: c.began}
	s.jobs.Start(c.ctx, j, func(ctx context.Context) Reply { return s.runJob(ctx, again, request) })
	return nil
}

// runJob runs checks and makes the call again, until that needs no more.
func (s *Service) runJob(ctx context.Context, again *rerun, request evidence.Request) (reply Reply) {
	defer s.newCall(ctx, Request{Session: again.job.Session}, operation{tool: "next_activity"}).recoverPanic(&reply)
	for {
		again.results = append(again.results, again.job.RunChecks(ctx, s.checker, request))
		latest, _ := again.job.LatestCall()
		latest.req.rerun = again
		reply = s.handle(ctx, latest.req, latest.op)
		if reply.Need == nil {
			return reply
		}
		request = *reply.Need
	}
}

// takeOverJob gives a rerun the arguments of the last call to have joined its job. Calls join under the session's lock, so none can come later.
func (c *call) takeOverJob() {
	if c.rerun == nil {
		return
	}
	latest, isAwaited := c.rerun.job.LatestCall()
	c.req = latest.req
	c.op = latest.op
	c.isUnattended = !isAwaited
	c.entry.AgentID = c.req.AgentID
}

// settleJob marks a rerun's job as finished, before the session's lock is released, unless the call will be made once more.
func (c *call) settleJob(reply Reply) {
	if c.rerun != nil && reply.Need == nil && reply.Refusal != refusals.ErrConflict {
		c.rerun.job.Settle()
	}
}

// isWithdrawn reports whether a job's activity is known to be no longer open.
func (s *Service) isWithdrawn(ctx context.Context, j *job) bool {
	locked, err := s.store.Lock(ctx, auth.Caller{}, j.Session)
	if err != nil {
		return refusals.From(err).Code == enforcement.NotFound.Name // The session was deleted.
	}
	defer locked.Release()
	return !store.IsOpen(hoststate.Session(locked), j.Activity)
}

// awaitJob returns the job's reply if it comes in time, and otherwise the view, which then says "checking".
func (s *Service) awaitJob(ctx context.Context, req Request, op operation, j *job) Reply {
	waitCtx := ctx
	if !op.waitsForChecks {
		var cancel context.CancelFunc
		waitCtx, cancel = context.WithTimeout(ctx, s.options.MaxWait)
		defer cancel()
	}
	finished := j.Wait(waitCtx, req.Progress)
	if finished {
		return s.jobs.Deliver(ctx, j)
	}
	if op.kind == inBackground {
		j.Leave()
		return Reply{err: ctx.Err()}
	}
	return s.handle(ctx, req, operation{tool: op.tool, gate: func(c *call) error {
		if j.IsFinished() { // it finished while this call waited for the lock
			c.awaited = j
			return nil
		}
		j.Leave()
		c.view.Checking = true
		return nil
	}})
}

// addMissedReplies adds to the reply the outcome of the calls that finished in the background, here or on a
// remote runner: that of one handle or, for "", all. It reports whether any of them succeeded.
func (c *call) addMissedReplies(handle string) (succeeded bool) {
	var missed []remoterunner.Reply
	if c.req.Submission != nil {
		missed = slices.Clone(c.req.Submission.Missed)
	}
	for _, j := range c.service.jobs.Collect(c.req.Session, handle) {
		reply := j.Reply()
		outcome := remoterunner.Reply{Refusal: reply.Refusal, Warnings: reply.Warnings, Token: reply.Token, Activity: j.Activity}
		if result, _ := reply.view(); result != nil {
			outcome.Checked = result.Checked
		}
		missed = append(missed, outcome)
	}
	for _, outcome := range missed {
		switch {
		case outcome.Refusal == nil:
			succeeded = true
			c.view.Checked = outcome.Checked
			c.missedWarnings = append(c.missedWarnings, outcome.Warnings...)
			c.missedToken = cmp.Or(outcome.Token, c.missedToken)
		case store.IsOpen(c.session, outcome.Activity):
			c.view.Refused = outcome.Refusal
		}
	}
	c.entry.Token = succeeded && c.missedToken == "" && !c.session.Tokens.Closed
	return succeeded
}
