package session

import (
	"context"
	"errors"
	"slices"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/session/auth"
	"github.com/lockstep/lockstep/session/evidence"
	"github.com/lockstep/lockstep/session/store"
	"github.com/lockstep/lockstep/trace/verdict"
	"github.com/lockstep/lockstep/workflows/engine"
)

// Report is what the agent says when it moves on.
type Report struct {
	Handle  string
	Outputs engine.Attrs
	// Error, if set, ends the activity with an error.
	Error *engine.Failure
	// Reasons explain the findings that a person is to decide on.
	Reasons []verdict.Reason

	// The rest are claims, which are compared with what happened, and recorded.
	Steps      []enforcement.StepReport
	Activities []enforcement.ActivityReport
	WorkflowID string
	ActivityID string
	Condition  string
}

// NextActivity ends the activity whose handle the report has or, with no handle, starts an available one.
func (s *Service) NextActivity(ctx context.Context, req Request, report Report) Reply {
	op := operation{tool: "next_activity", permission: auth.Run}
	switch {
	case report.Handle == "":
		op.gate = report.choose
		op.evidence = (*call).checkLastChoice
		op.validate = func(c *call) {
			c.validateWorkflow(report.WorkflowID)
			c.warn(c.session.CheckActivities("", report.Activities)...)
		}
	case slices.Contains(req.remoteChecks(), report.Handle):
		op.gate = func(c *call) error {
			c.view.Checking = true
			return c.session.RequireOpen()
		}
	default:
		completing := &completion{Report: report}
		op.gate = completing.gate
		op.evidence = completing.evidence
		op.validate = completing.validate
	}
	return s.handle(ctx, req, op)
}

// completion is an attempt to end an activity. One that needs checks takes the path twice: before they run, and after.
type completion struct {
	Report
	wait   *engine.Wait
	claims engine.Attrs
	// digest identifies the arguments, so that a retry can be recognised.
	digest string
}

// gate finds the activity that the handle is for.
func (m *completion) gate(c *call) error {
	c.completion = m
	visit, err := c.session.VerifyHandle(c.service.keys, enforcement.ActivityHandle, m.Handle)
	if err != nil {
		return err
	}
	m.claims = m.claimAttrs()
	arguments := engine.Attrs{}.WithAttrs("claims", m.claims).WithAttrs("outputs", m.Outputs)
	if m.Error != nil {
		arguments = arguments.WithStrings("error", []string{m.Error.Code, m.Error.Message})
	}
	m.digest = digestOf(arguments)
	m.wait = c.state.Waits().Get(engine.Key(visit))
	if m.wait == nil {
		return c.handleSpent(visit, m.Handle, m.digest)
	}
	c.entry.ActivityID = m.wait.ElementID
	c.service.workspaces.NoteMove(c.session.Start.Session)
	return c.requireMovable()
}

// evidence checks the outputs and the workspace, and adds the event that ends the activity.
func (m *completion) evidence(c *call) error {
	event, err := m.resultEvent(c.session)
	if err != nil {
		return err
	}
	if c.session.Workflow.NeedsEvidence() {
		found, err := m.checkWorkspace(c)
		if found == nil {
			return err
		}
		c.view.Checked = found.Checked
		c.view.Notice = found.Notice
		c.events = append(c.events, found.Events...)
		event.Attrs = append(event.Attrs, found.Attrs...)
	}
	event.Attrs = append(event.Attrs, m.claims...).WithString("request", m.digest)
	c.addAgentEvent(event)
	return nil
}

// resultEvent returns the event for the reported error or outputs, and a refusal if the activity does not allow them.
func (m *completion) resultEvent(session *enforcement.Session) (engine.Event, error) {
	if m.Error != nil {
		return engine.Fail(m.wait, *m.Error), enforcement.CheckFailure(m.wait, *m.Error)
	}
	outputs := enforcement.DecodeQuotedJSON(m.wait.Activity.Outputs, m.Outputs)
	return engine.Complete(m.wait, outputs), session.CheckOutputs(m.wait.Activity, outputs)
}

// checkWorkspace returns nil with no error if the call has to wait for evidence.
func (m *completion) checkWorkspace(c *call) (*evidence.ActivityEvidence, error) {
	// This comes before any look at the workspace, where a running check may have temporary files.
	if m.Error == nil {
		c.joinRunningJob()
	}
	if c.isPending() {
		return nil, nil
	}
	inspection, err := c.inspect(evidence.RequestFor(c.session))
	if inspection == nil {
		return nil, err
	}
	if c.rerun == nil && len(m.wait.Activity.Checks) > 0 {
		if err := c.service.workspaces.RequireNoEditsElsewhere(c.ctx, c.session.Start, inspection.Tree != inspection.Baseline, c.service.store.Host); err != nil {
			return nil, err
		}
	}
	return c.collector.CheckActivity(inspection, m.forEvidence())
}

func (m *completion) forEvidence() evidence.Completion {
	return evidence.Completion{Wait: m.wait, WithError: m.Error != nil, Reasons: m.Reasons}
}

// validate compares the agent's claims with what the engine did.
func (m *completion) validate(c *call) {
	move := enforcement.ActivityEnd{From: m.wait, To: c.state, Rows: c.derivedRows}
	// Layer 3: the workflow and the transition.
	c.validateWorkflow(m.WorkflowID)
	c.warn(move.CheckTransition(m.ActivityID)...)
	// Layer 4: the condition.
	c.warn(move.CheckCondition(m.ActivityID, m.Condition, c.time)...)
	// Layer 5: the steps, which an activity that failed need not report.
	if m.Error == nil {
		c.warn(c.session.CheckSteps(m.wait, m.Steps)...)
	}
	// Layer 6: the earlier activities.
	c.warn(c.session.CheckActivities(m.wait.ElementID, m.Activities)...)
}

// claimAttrs returns the agent's claims as the record keeps them.
func (r Report) claimAttrs() engine.Attrs {
	steps := make([]engine.Attrs, len(r.Steps))
	for i, step := range r.Steps {
		steps[i] = engine.Attrs{}.WithString("step_id", step.StepID).WithString("output", step.Output)
	}
	activities := make([]engine.Attrs, len(r.Activities))
	for i, activity := range r.Activities {
		activities[i] = engine.Attrs{}.WithString("activity_id", activity.ActivityID).WithString("outcome", activity.Outcome).
			WithString("transition_condition", activity.Condition)
	}
	claims := engine.Attrs{}.WithString("workflow_id", r.WorkflowID).WithString("activity_id", r.ActivityID).
		WithString("transition_condition", r.Condition).WithEach("activities", activities)
	return engine.Attrs{}.WithEach("steps", steps).WithAttrs("claims", claims)
}

// choose is the gate of a call with no handle, which starts one of the available activities.
func (r Report) choose(c *call) error {
	if err := c.requireMovable(); err != nil {
		return err
	}
	waits := c.state.Waits()
	open := waits.First(engine.WaitActivity)
	namesOpenActivity := waits.Count(engine.WaitChoice) == 0 && open != nil && open.ElementID == r.ActivityID
	if r.ActivityID == "" || len(r.Outputs) > 0 || r.Error != nil || namesOpenActivity {
		return enforcement.InvalidArgument.Refuse("activity_handle is missing. Pass the handle of the activity that you finished " +
			"(get_activity shows it), or only an activity_id from available to start that one.")
	}
	event, err := engine.Choose(c.state, r.ActivityID)
	if err != nil && open != nil {
		return enforcement.NotAvailable.Refuse("%v To finish %s, pass its activity_handle.", err, open.ElementID)
	}
	if err != nil {
		return enforcement.NotAvailable.Refuse("%v", err)
	}
	c.entry.ActivityID = r.ActivityID
	if warning, isRepeat := c.session.RepeatedChoice(event); isRepeat {
		c.markRepeat()
		c.warn(warning)
		return nil
	}
	c.addAgentEvent(event)
	return nil
}

// checkLastChoice keeps a choice from completing the session over edits that belong to no activity.
func (c *call) checkLastChoice() error {
	if !c.session.Workflow.NeedsEvidence() {
		return nil
	}
	choice := c.events[0]
	choice.Time = c.time
	step, _, err := store.Advance(c.session.Workflow, c.state, choice)
	if err != nil || step.State.Status() != engine.Completed {
		return err
	}
	inspection, changed, err := c.inspectEdits()
	if inspection == nil {
		return err
	}
	return c.session.CheckFinalEdits(changed)
}

// DeliverEvent is the tool send_event. It delivers a message, a signal or a user event that the session waits for.
func (s *Service) DeliverEvent(ctx context.Context, req Request, name string, variables engine.Attrs) Reply {
	return s.handle(ctx, req, operation{tool: "send_event", permission: auth.Run,
		gate: func(c *call) error {
			wasDelivered, err := c.wasEventDelivered()
			if err != nil {
				return err
			}
			if !wasDelivered {
				return c.requireMovable()
			}
			c.markRepeat()
			c.resendToken()
			c.warn(enforcement.RepeatedCall.Warn("The event had been delivered already. Nothing changed."))
			return nil
		},
		evidence: func(c *call) error {
			c.entry.Token = true
			var attrs engine.Attrs
			if req.Submission != nil {
				attrs = attrs.WithString("request", req.Submission.Key)
			}
			return c.addNamedEvent(name, variables, attrs)
		},
		validate: func(c *call) { c.validateWorkflow("") },
	})
}

// addNamedEvent adds the event of a name that the session waits for, with more attributes for its row.
func (c *call) addNamedEvent(name string, variables, attrs engine.Attrs) error {
	if name == "" {
		return enforcement.InvalidArgument.Refuse("name is missing. Pass the name of an event that the view lists under awaiting.")
	}
	event, err := engine.Send(c.state, name, variables)
	if errors.Is(err, engine.ErrUnavailable) {
		return enforcement.NotAvailable.Refuse("%v get_activity shows what the session waits for.", err)
	}
	event.Attrs = append(event.Attrs, attrs...)
	c.entry.ActivityID = event.ElementID
	c.events = append(c.events, event)
	return c.session.CheckUndeclared(event.Variables())
}
