package session

import (
	"context"
	"time"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/internal/homepath"
	"github.com/lockstep/lockstep/session/auth"
	"github.com/lockstep/lockstep/session/evidence"
	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/session/hoststate"
	"github.com/lockstep/lockstep/session/refusals"
	"github.com/lockstep/lockstep/session/secrets"
	"github.com/lockstep/lockstep/session/store"
	"github.com/lockstep/lockstep/session/telemetry"
	"github.com/lockstep/lockstep/session/view"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows/engine"
)

// This file is the one path by which a session changes:
//
//	lock and load (1) → gate (2) → evidence → engine → validate (3 to 6) → append and seal (7) → reply
//
// The numbers are the layers of package enforcement. Each tool or command is an [operation] that fills in some of the stages.

// handle is the entry to the path. It makes a call, again if another server commits first, and waits for the checks that it starts.
func (s *Service) handle(ctx context.Context, req Request, op operation) (reply Reply) {
	_ = refusals.RetryOnConflict(func() error { // the last error is in the reply
		reply = s.newCall(ctx, req, op).run()
		return reply.Err()
	})
	if reply.awaited != nil && req.rerun == nil {
		return s.awaitJob(ctx, req, op, reply.awaited)
	}
	return reply
}

// run takes the call through the stages, once. Only appendAndSeal changes the session.
func (c *call) run() (reply Reply) {
	defer c.recoverPanic(&reply)
	defer c.unlock(&reply)
	if err := c.lockAndLoad(); err != nil {
		return c.replyUnrecorded(nil, err)
	}
	err := c.runStages(
		stage{run: c.ifOnSession((*call).requireTimersFired)},
		stage{span: "layer 2: gate", run: c.op.gate},
		stage{span: "evidence", run: c.op.evidence},
		stage{span: "engine", run: (*call).advance},
		stage{span: "layers 3-6: validate", run: c.ifOnSession((*call).validate)},
		stage{run: (*call).checkBeforeCompleting},
		stage{run: (*call).holdForAnswer},
	)
	if err == nil && c.needsLocalChecks() {
		err = c.startJob()
	}
	if err == nil && c.isPending() {
		if need := c.collector.Need; need != nil {
			need.Folder = homepath.Expand(need.Folder, c.req.remoteHome())
		}
		return Reply{Need: c.collector.Need, awaited: c.awaited}
	}
	return c.appendAndSeal(err)
}

// operation is what one tool or command adds to the path. Any of its functions may be nil.
type operation struct {
	tool string
	// permission is what the caller's role must allow. The zero value is [auth.Read], so an operation that changes the session must set it.
	permission auth.Permission
	kind       operationKind
	// terminates means that the operation ends the session early.
	terminates bool
	// waitsForChecks means that the caller cannot come back for the result, as a command at a terminal cannot.
	waitsForChecks bool

	// gate checks the handle (layer 1) and the checkpoints (layer 2).
	gate func(*call) error
	// evidence checks what can be proved: outputs, scopes, checks and signatures. When it returns, the call has its events.
	evidence func(*call) error
	// validate compares the agent's claims with what the engine did (layers 3 to 6).
	validate func(*call)
	// result builds the result from the session as it is after the call. By default, the result is the view.
	result func(*call) any
}

type operationKind int

const (
	// onSession is a caller's call on a session that exists.
	onSession operationKind = iota
	// startsSession has nothing to lock, and no claim to validate. If it is refused, it leaves no record.
	startsSession
	// inBackground is a change that no caller waits for, such as a connector's result. It has no claim to validate, and records no call.
	inBackground
)

// call is one attempt at a call, on its way through the stages.
type call struct {
	service *Service
	ctx     context.Context
	req     Request
	op      operation
	began   time.Time
	// time is that of the call's events and rows.
	time    time.Time
	locked  host.Locked
	session *enforcement.Session
	// filter removes secrets from the call's events and rows.
	filter secrets.Filter

	// The stages gather these, and appendAndSeal applies them.
	events      []engine.Event
	state       engine.State // after the events
	steps       []engine.Step
	rows        []engine.Row
	derivedRows []engine.Row // those of rows that the engine derived
	entry       enforcement.CallEntry
	collector   evidence.Collector
	completion  *completion // nil for a call that ends no activity

	// These shape the reply.
	view        view.Options
	opensDialog bool
	// isRepeat marks a retry of a call that has been made: only the reply is sent again.
	isRepeat bool
	// missedToken and missedWarnings are from an earlier call, whose reply was lost or which finished in the background.
	missedToken    string
	missedWarnings []trace.Warning

	// newIndex is the index of the session that the call starts. Setting claimsSession makes this process run its connectors.
	newIndex      string
	claimsSession bool

	// awaited is the job that runs the checks which the call needs.
	awaited *job
	// rerun is set if a job makes this call. If so, isUnattended means that nobody waits for the reply.
	rerun        *rerun
	isUnattended bool
}

func (s *Service) newCall(ctx context.Context, req Request, op operation) *call {
	// A client that gives up must not leave a call half made. Only the wait for checks ends with its context.
	c := &call{service: s, ctx: context.WithoutCancel(ctx), req: req, op: op, began: s.options.Now(), rerun: req.rerun}
	c.time = trace.Instant(c.began)
	if c.rerun != nil {
		c.began = c.rerun.began
	}
	c.entry.Tool = op.tool
	c.entry.AgentID = req.AgentID
	return c
}

// stage is one step of the path. If span is set, the stage gets a span of that name.
type stage struct {
	span string
	run  func(*call) error
}

// runStages stops at the first refusal, and once the call turns out to be a repeat or has to wait for evidence.
func (c *call) runStages(stages ...stage) error {
	for _, stage := range stages {
		if stage.run == nil || c.isRepeat || c.isPending() {
			continue
		}
		var span telemetry.Stage
		if stage.span != "" {
			span = c.service.telemetry.StartStage(c.ctx, stage.span)
		}
		warningsBefore := len(c.entry.Warnings)
		err := stage.run(c)
		span.End(c.entry.Warnings[warningsBefore:], err)
		if err != nil {
			return err
		}
	}
	return nil
}

// ifOnSession leaves a stage out for the kinds of operation that it does not apply to.
func (c *call) ifOnSession(run func(*call) error) func(*call) error {
	if c.op.kind != onSession {
		return nil
	}
	return run
}

// isPending reports whether the call cannot go on until it has more evidence.
func (c *call) isPending() bool { return c.collector.Need != nil || c.awaited != nil }

// lockAndLoad is layer 1: the host verifies the session's seals as it loads it.
func (c *call) lockAndLoad() error {
	if c.op.kind == startsSession {
		return nil
	}
	return c.runStages(stage{span: "layer 1: lock and load", run: (*call).lock})
}

func (c *call) lock() (err error) {
	if err := c.req.Caller.Require(c.op.permission, c.op.tool); err != nil {
		return err
	}
	c.locked, err = c.service.store.Lock(c.ctx, c.req.Caller, c.req.Session)
	if err != nil {
		return err
	}
	c.time = trace.Instant(c.service.options.Now())
	c.takeOverJob()
	c.setSession(hoststate.Session(c.locked))
	return nil
}

func (c *call) setSession(session *enforcement.Session) {
	c.session = session
	c.state = session.State
	c.filter = c.newFilter(session.Start)
	c.collector = evidence.Collector{Session: session, Entry: &c.entry, Submitter: c.req.Caller.Label(), OnProofReused: c.dropFinishedJobs}
}

func (c *call) unlock(reply *Reply) {
	if c.locked != nil {
		defer c.locked.Release()
		c.settleJob(*reply)
	}
}

// requireTimersFired keeps a call from moving a session past timers that are long due. The session may still be
// read and ended, since a timer that sets itself again at once would otherwise leave no way out.
func (c *call) requireTimersFired() error {
	timer := c.session.State.Waits().NextTimer()
	if c.op.permission == auth.Read || c.op.terminates || timer == nil || timer.Due.After(c.began) {
		return nil
	}
	return enforcement.Unavailable.Refuse("Session %s is still catching up on timers that fell due. Call again or, if they never end, end the session.", c.session.Start.Session)
}

// requireMovable is layer 2 for a call that would move the workflow on.
func (c *call) requireMovable() error {
	if err := c.session.RequireOpen(); err != nil {
		return err
	}
	return c.session.CheckGate()
}

// addAgentEvent adds an event of the agent's, so that the reply carries a trace token.
func (c *call) addAgentEvent(event engine.Event) {
	c.events = append(c.events, event)
	c.entry.Token = true
}

// advance gives the events to the engine. That is pure, so after a refusal its result is simply dropped.
func (c *call) advance() error {
	for i, event := range c.events {
		event.Attrs = c.filter.Attrs(event.Attrs)
		c.events[i] = event // A checkpoint may hold the events in its row.
		event.Time = c.time
		event.Attrs = event.Attrs.WithString("agent_id", c.req.AgentID)
		step, input, err := store.Advance(c.session.Workflow, c.state, event)
		if err != nil {
			return err
		}
		c.state = step.State
		c.steps = append(c.steps, step)
		c.derivedRows = append(c.derivedRows, step.Rows...)
		c.rows = append(c.rows, input)
		c.rows = append(c.rows, step.Rows...)
	}
	return nil
}

// validate is layers 3 to 6. They warn, and in strict mode a warning refuses the call.
func (c *call) validate() error {
	if c.op.validate != nil {
		c.op.validate(c)
	}
	if c.service.options.Strict || c.session.Start.Strict || c.session.Workflow.Strict {
		return enforcement.ApplyStrictMode(c.entry.Warnings)
	}
	return nil
}

// validateWorkflow is layer 3's check of the workflow as a whole. ClaimedID is "" if the agent named none.
func (c *call) validateWorkflow(claimedID string) {
	c.warn(c.session.CheckWorkflow(claimedID)...)
	c.warn(c.service.catalog.CheckSource(c.session)...)
}

func (c *call) warn(warnings ...trace.Warning) {
	c.entry.Warnings = append(c.entry.Warnings, warnings...)
}

// recoverPanic turns a bug in Lockstep into a refusal. What the call had not committed is dropped with its lock.
func (c *call) recoverPanic(reply *Reply) {
	if value := recover(); value != nil {
		*reply = Reply{Refusal: c.service.log.Panic(value, c.op.tool, c.req.Session, c.req.Caller.ID)}
	}
}
