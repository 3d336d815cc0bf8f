package session

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/session/evidence"
	"github.com/lockstep/lockstep/session/hoststate"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows/engine"
)

// This file runs checks on the server's own disk, with no lock held, and then makes the call again with their results.

// watchEvery is how often a job looks whether another process, or a timer, has taken its activity away.
const watchEvery = 500 * time.Millisecond

var errStopped = enforcement.Unavailable.Refuse("The check was stopped, since the activity ended or the server is closing. Call get_activity.")

// completingKey stands in for a handle in the job that repeats checks for an answer or a choice that completes the session.
const completingKey = "completing"

// jobKey tells which job a call belongs to: that of its activity or, for one that ends none, the session's last.
func (t *turn) jobKey() string {
	if t.completing != nil {
		return t.completing.Handle
	}
	return completingKey
}

// joinRunningJob makes the call wait for the checks that an earlier one started, if they still run.
func (t *turn) joinRunningJob() bool {
	for _, j := range t.jobs.running(t.req.Session) {
		if j.handle == t.jobKey() && j != t.job {
			j.join(t.req, t.op)
			t.pending = j
			return true
		}
	}
	return false
}

// startJob starts the run that the turn needs, and makes the call wait for it.
func (t *turn) startJob() error {
	request := *t.need
	t.need = nil
	for _, last := range t.jobs.collect(t.req.Session, t.jobKey()) {
		if refusal := last.reply.Refusal; last.tree == t.inspected.Tree && refusal != nil && refusal.Code == enforcement.CheckFailed.Name {
			return refusal // it failed in the background, and the agent has yet to hear
		}
	}
	ctx, cancel := context.WithCancel(t.ctx)
	j := &job{session: t.req.Session, handle: t.jobKey(), activity: request.Run.Activity, tree: t.inspected.Tree, began: t.began, cancel: cancel, done: make(chan struct{})}
	service := t.Service
	j.withdrawn = func(ctx context.Context) bool { return service.withdrawn(ctx, j) }
	j.join(t.req, t.op)
	t.jobs.add(j)
	t.pending = j
	go func() {
		defer close(j.done)
		defer cancel()
		j.reply = service.runJob(ctx, j, request)
	}()
	return nil
}

func (s *Service) runJob(ctx context.Context, j *job, request evidence.Request) (reply Reply) {
	defer s.newTurn(ctx, Request{Session: j.session}, operation{tool: "next_activity"}).survive(&reply)
	var finished []evidence.Results
	for {
		finished = append(finished, s.runWatched(ctx, j, request))
		// The results are worth a whole test run, so they must outlive a commit that another server won.
		_ = untilFirst(func() error {
			req, op, _ := j.latest()
			t := s.newTurn(ctx, req, op)
			t.began = j.began
			t.job = j
			t.finished = finished
			reply = t.run()
			return reply.Err()
		})
		if reply.Need == nil {
			return reply
		}
		request = *reply.Need
	}
}

// takeOverJob makes the turn that of the latest call to have joined its job. Calls join under the session's lock, so none can come later.
func (t *turn) takeOverJob() {
	if t.job == nil {
		return
	}
	var attended bool
	t.req, t.op, attended = t.job.latest()
	t.unattended = !attended
	t.entry.AgentID = t.req.AgentID
}

// settleJob runs under the session's lock, once the job's call has its answer.
func (t *turn) settleJob(reply *Reply) {
	if t.job != nil && reply.Need == nil && reply.Refusal != errMoved {
		t.job.settled.Store(true)
	}
}

// runWatched runs a request's checks, and stops them if their activity is no longer open.
func (s *Service) runWatched(ctx context.Context, j *job, request evidence.Request) evidence.Results {
	watching, stop := context.WithCancel(ctx)
	var watcher sync.WaitGroup
	defer watcher.Wait()
	defer stop()
	watcher.Go(func() {
		defer s.newTurn(ctx, Request{Session: j.session}, operation{tool: "next_activity"}).survive(new(Reply))
		for {
			select {
			case <-watching.Done():
				return
			case <-time.After(watchEvery):
				if j.withdrawn(watching) {
					j.cancel()
				}
			}
		}
	})
	results := s.machine.Run(ctx, request, jobProgress{s, ctx, j})
	if ctx.Err() != nil {
		return evidence.Results{Key: results.Key, Fault: errStopped}
	}
	return results
}

// jobProgress passes a run's progress on to the calls that wait, and to telemetry.
type jobProgress struct {
	service *Service
	ctx     context.Context
	job     *job
}

func (p jobProgress) Step(message string) { p.job.step.Store(&message) }

func (p jobProgress) Check(name string) func(trace.Check) {
	_, span := p.service.startSpan(p.ctx, "check "+name)
	return func(check trace.Check) {
		if check.Ended != "" {
			p.service.meters.Load().check(name, check.Passed)
			span.SetAttributes(attribute.Bool("lockstep.check.passed", check.Passed))
		}
		span.End()
	}
}

func (s *Service) withdrawn(ctx context.Context, j *job) bool {
	locked, err := s.lock(ctx, Caller{}, j.session)
	if err != nil {
		return false
	}
	defer locked.Release()
	return !isOpen(hoststate.Case(locked), j.activity)
}

// isOpen tells whether a visit of an activity or, for 0, the session still waits.
func isOpen(c *enforcement.Case, activity engine.Key) bool {
	return !c.Ended() && (activity == 0 || c.State.Waits().Get(activity) != nil)
}

// awaitJob gives the job's reply if it comes in time, and otherwise the view, which then says "checking".
func (s *Service) awaitJob(ctx context.Context, req Request, op operation, j *job) Reply {
	patience := ctx
	if !op.waitsForChecks {
		var stop func()
		patience, stop = context.WithTimeout(ctx, s.options.Patience)
		defer stop()
	}
	if !j.wait(patience, req.Progress) {
		reply := s.attempt(ctx, req, operation{tool: op.tool, gate: func(t *turn) error {
			if j.settled.Load() {
				t.pending = j
				return nil
			}
			j.leave()
			t.view.checking = true
			return nil
		}})
		if reply.pending == nil {
			return reply
		}
		<-j.done
	}
	if ctx.Err() == nil { // else the client has given up, and its next call will collect this
		s.jobs.forget(j)
	}
	return j.reply
}

// catchUp adds to a reply what came of the calls that ended in the background: that of one
// handle or, for "", all. It reports whether any went through.
func (t *turn) catchUp(handle string) (completed bool) {
	unheard := t.req.unheard()
	for _, j := range t.jobs.collect(t.req.Session, handle) {
		ended := Relayed{Refusal: j.reply.Refusal, Warnings: j.reply.Warnings, Token: j.reply.Token, Activity: j.activity}
		if view, ok := j.reply.Result.(*AgentView); ok {
			ended.Checked = view.Checked
		}
		unheard = append(unheard, ended)
	}
	for _, ended := range unheard {
		switch {
		case ended.Refusal == nil:
			completed = true
			t.view.checked = ended.Checked
			t.echo.Warnings = slices.Concat(t.echo.Warnings, ended.Warnings)
			t.echo.Token = cmp.Or(ended.Token, t.echo.Token)
		case isOpen(t.c, ended.Activity):
			t.view.refused = ended.Refusal
		}
	}
	t.entry.Token = completed && t.echo.Token == "" && !t.c.Tokens.Closed
	return completed
}
