package session

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/session/evidence"
	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/session/hoststate"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows/engine"
)

// operation is what one tool adds to the common path. Any stage may be nil.
type operation struct {
	tool   string
	access access
	ends   bool // it terminates the session
	// waitsForChecks means that the caller cannot come back for the result, as a command at a terminal cannot.
	waitsForChecks bool
	// gate checks the handle (layer 1) and the checkpoints (layer 2).
	gate func(*turn) error
	// evidence checks what can be proved. By its end the turn has its events.
	evidence func(*turn) error
	// validate compares the agent's claims with what the engine did (layers 3 to 6).
	validate func(*turn)
	// reply builds the result from the case as it now is. Without one, the result is the view.
	reply func(*turn) any
}

// turn is one call on its way through the layers. The case is not touched until all have passed.
type turn struct {
	*Service
	ctx    context.Context
	req    Request
	op     operation
	began  time.Time
	at     time.Time // of its events and rows
	locked host.Locked
	c      *enforcement.Case

	events  []engine.Event
	state   engine.State // after the events
	steps   []engine.Step
	rows    []engine.Row
	derived []engine.Row
	entry   enforcement.Entry
	view    viewOptions
	// repeat marks a retry of a call that has been made: only the reply is given again.
	repeat bool
	// echo is what an earlier call earned and never got, since its reply was lost or it ended in the background.
	echo   Reply
	dialog bool

	// A stage that cannot go on yet sets one of these: the evidence that it needs, or the job that is getting it.
	need    *evidence.Request
	pending *job
	// job is set when the call is made again with what its job has finished. Unattended means that nobody waits for the reply.
	job        *job
	finished   []evidence.Results
	unattended bool

	completing *completion // nil for a call that ends no activity
	inspected  *inspection
	// evidenceRows are recorded even if the call is refused. JudgedTree is the tree that they judge.
	evidenceRows []engine.Row
	judgedTree   string
	// question, if set, is recorded in place of the events, which then wait for its answer.
	question *engine.Row
}

func (t *turn) isWaiting() bool { return t.need != nil || t.pending != nil }

// call takes a call down the one path.
func (s *Service) call(ctx context.Context, req Request, op operation) Reply {
	reply := s.attempt(ctx, req, op)
	if reply.pending != nil {
		return s.awaitJob(ctx, req, op, reply.pending)
	}
	return reply
}

// attempt is call without the wait for checks.
func (s *Service) attempt(ctx context.Context, req Request, op operation) (reply Reply) {
	_ = untilFirst(func() error {
		reply = s.newTurn(ctx, req, op).run()
		return reply.Err()
	})
	return reply
}

func (t *turn) run() (reply Reply) {
	defer t.survive(&reply)
	if err := t.traced("layer 1: lock and load", (*turn).lockAndLoad)(t); err != nil {
		return t.logged(nil, err)
	}
	defer t.locked.Release()
	t.takeOverJob()
	defer t.settleJob(&reply)
	err := t.pass(
		(*turn).caughtUp,                     // timers
		t.traced("layer 2: gate", t.op.gate), // with layer 1's handles
		t.traced("evidence", t.op.evidence),  // outputs, scopes, checks, signatures
		t.traced("engine", (*turn).advance),
		t.traced("layers 3-6: validate", (*turn).validate),
		(*turn).checkBeforeCompleting,
		(*turn).holdForAnswer,
	)
	if err == nil && t.need != nil && t.job == nil && !t.c.Start.Remote() {
		err = t.startJob()
	}
	if err == nil && t.isWaiting() {
		return Reply{Need: t.need, pending: t.pending}
	}
	defer t.sealing().End()
	return t.appendAndSeal(err) // layer 7
}

// background is the same path for what no caller waits for, such as a command's result. There is
// no claim to validate and no reply, so the record gets no call. A gate that adds nothing only looks.
func (s *Service) background(ctx context.Context, index string, gate func(*turn) error) error {
	return untilFirst(func() error { return s.backgroundOnce(ctx, index, gate) })
}

func (s *Service) backgroundOnce(ctx context.Context, index string, gate func(*turn) error) (err error) {
	t := s.newTurn(ctx, Request{Session: index}, operation{tool: "command", access: drives})
	var fault Reply
	defer func() { err = cmp.Or(fault.Err(), err) }()
	defer t.survive(&fault)
	if err := t.lockAndLoad(); err != nil {
		return err
	}
	defer t.locked.Release()
	if err := t.pass(gate, (*turn).advance); err != nil || len(t.rows) == 0 {
		return err
	}
	if err := t.locked.Commit(t.appendRows(), true); err != nil {
		return err
	}
	s.committed(t.c)
	return nil
}

// committed follows each commit that has moved a case.
func (s *Service) committed(c *enforcement.Case) {
	s.moves.announce(c.Start.Session)
	if c.Ended() {
		s.meters.Load().end(c)
		s.tidy(c.Start.Session)
	}
}

func (s *Service) newTurn(ctx context.Context, req Request, op operation) *turn {
	// A client that gives up must not leave a call half made; only waiting heeds its context.
	t := &turn{Service: s, ctx: context.WithoutCancel(ctx), req: req, op: op, began: s.now()}
	t.at = trace.Instant(t.began)
	t.entry.Tool = op.tool
	t.entry.AgentID = req.AgentID
	return t
}

func (t *turn) pass(stages ...func(*turn) error) error {
	for _, stage := range stages {
		if stage == nil || t.repeat || t.isWaiting() {
			continue
		}
		if err := stage(t); err != nil {
			return err
		}
	}
	return nil
}

func (t *turn) lockAndLoad() (err error) {
	if err := t.req.Caller.may(t.op.access, t.op.tool); err != nil {
		return err
	}
	t.locked, err = t.lock(t.ctx, t.req.Caller, t.req.Session)
	if err == nil {
		t.c, t.state, t.at = hoststate.Case(t.locked), hoststate.Case(t.locked).State, trace.Instant(t.now())
	}
	return err
}

// lock returns a session that the caller may see, with its due timers fired.
func (s *Service) lock(ctx context.Context, caller Caller, index string) (locked host.Locked, err error) {
	err = untilFirst(func() error {
		locked, err = s.lockOnce(ctx, caller, index)
		return err
	})
	return locked, err
}

func (s *Service) lockOnce(ctx context.Context, caller Caller, index string) (host.Locked, error) {
	if index == "" {
		return nil, enforcement.InvalidArgument.Refuse("session_index is missing. Pass the one that start_session returned; discover lists the open sessions.")
	}
	locked, err := s.host.Lock(ctx, index)
	if err != nil {
		return nil, s.hostRefusal(ctx, caller, index, err)
	}
	ready := false
	defer func() {
		if !ready {
			locked.Release()
		}
	}()
	if err := caller.maySee(hoststate.Case(locked).Start); err != nil {
		return nil, err
	}
	if err := s.fireTimers(locked); err != nil {
		return nil, err
	}
	ready = true
	return locked, nil
}

// advance is pure: on a refusal its result is simply dropped.
func (t *turn) advance() error {
	for _, event := range t.events {
		event.Time, event.Attrs = t.at, event.Attrs.WithString("agent_id", t.req.AgentID)
		step, input, err := advanceAsRecorded(t.c, t.state, event)
		if err != nil {
			return err
		}
		t.state = step.State
		t.steps = append(t.steps, step)
		t.derived = append(t.derived, step.Rows...)
		t.rows = append(append(t.rows, input), step.Rows...)
	}
	return nil
}

func advanceAsRecorded(c *enforcement.Case, state engine.State, event engine.Event) (step engine.Step, input engine.Row, err error) {
	event.Attrs, err = trace.AsRecorded(event.Attrs)
	if err == nil {
		step, err = c.Workflow.Advance(state, event)
	}
	return step, event.Row(), engineRefusal(err)
}

func (t *turn) validate() error {
	if t.op.validate != nil {
		t.op.validate(t)
	}
	if t.options.Strict || t.c.Start.Strict || t.c.Workflow.Strict {
		return enforcement.Strict(t.entry.Warnings)
	}
	return nil
}

func (t *turn) warn(warnings ...trace.Warning) {
	t.entry.Warnings = append(t.entry.Warnings, warnings...)
}

// appendAndSeal records the call, refused or not, and only then replies.
func (t *turn) appendAndSeal(refused error) Reply {
	hadEnded := t.c.Ended() && !slices.ContainsFunc(t.events, func(e engine.Event) bool { return e.Type == engine.CaseReactivated })
	reply, rows := t.append(refused)
	t.noteSpan()
	changed := len(rows) > 1
	err := t.locked.Commit(rows, changed || reply.Token != "" || refused != nil && t.op.access != reads)
	switch {
	case err == nil:
		if changed && hadEnded { // closing a case or waiving a finding is no second end
			t.moves.announce(t.c.Start.Session)
		} else if changed {
			t.committed(t.c)
		}
	case errors.Is(err, host.ErrMoved):
		return Reply{Refusal: errMoved}
	case changed:
		return t.logged(nil, err)
	default:
		// Nothing depended on the row, so the agent can still see where it stands.
		reply.Token = ""
		reply = reply.withWarnings(enforcement.NotRecorded.Warn("This call is not in the record: %v.", err))
	}
	t.meters.Load().call(t, reply)
	return reply
}

// append moves the case on in memory, and returns the reply with the rows that must be on disk before it is sent.
func (t *turn) append(refused error) (reply Reply, rows []trace.StoredRow) {
	for _, row := range t.evidenceRows {
		rows = append(rows, t.c.Append(row, t.at))
	}
	if t.unattended || t.req.From != nil && t.req.From.Unattended {
		t.entry.Token = false // a token that no call carried would be a gap in the agent's trace
	}
	if refused != nil {
		reply.Refusal = RefusalOf(refused)
		t.entry.Error = reply.Refusal.Code
		t.entry.Message = reply.Refusal.Message
		t.entry.Token = false
		reply.Warnings = t.entry.Warnings
	} else {
		t.entry.Checks = nil
		rows = append(rows, t.appendRows()...)
		reply = t.result()
	}
	t.entry.DurationMs = max(0, t.now().Sub(t.began).Milliseconds())
	reply.Where = t.whereabouts()
	row, cut := t.c.Record(t.entry)
	rows = append(rows, t.c.Append(row, t.at))
	if cut {
		reply.Token = t.c.Tokens.Token(t.keys)
	}
	return reply, rows
}

func (t *turn) appendRows() (rows []trace.StoredRow) {
	for _, step := range t.steps {
		t.c.Move(step)
	}
	for _, row := range t.rows {
		rows = append(rows, t.c.Append(row, t.at))
	}
	return rows
}

func (t *turn) result() Reply {
	reply := Reply{Token: t.echo.Token}
	if t.op.reply != nil {
		reply.Result = t.op.reply(t)
	} else {
		reply.Result = t.buildView()
	}
	if t.dialog {
		active := t.c.Active()
		reply.Dialog = &Dialog{State: t.c.DialogState(t.keys), Message: active.Text, Options: active.Options, AutoAdvanceMs: active.Rules.AutoAdvanceMs}
	}
	return reply.withWarnings(slices.Concat(t.echo.Warnings, t.entry.Warnings)...)
}
