package session

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"slices"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/trace/verdict"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
)

// Report is what the agent says when it moves on. All but Handle, Outputs, Error and Reasons are claims, which are compared and recorded.
type Report struct {
	Handle     string
	Outputs    engine.Attrs
	Error      *engine.Failure
	Reasons    []verdict.Reason
	Steps      []enforcement.StepReport
	Activities []enforcement.ActivityReport
	WorkflowID string
	ActivityID string
	Condition  string
}

// NextActivity ends the activity whose handle the report has or, with no handle, starts an available one.
func (s *Service) NextActivity(ctx context.Context, req Request, report Report) Reply {
	if report.Handle == "" {
		return s.call(ctx, req, choosing(report))
	}
	if slices.Contains(req.runningElsewhere(), report.Handle) {
		return s.call(ctx, req, operation{tool: "next_activity", access: drives, gate: func(t *turn) error {
			t.view.checking = true
			return t.c.RequireOpen()
		}})
	}
	return s.call(ctx, req, (&completion{Report: report}).operation())
}

func choosing(report Report) operation {
	return operation{tool: "next_activity", access: drives,
		gate: func(t *turn) error {
			if err := t.mayMove(); err != nil {
				return err
			}
			waits := t.state.Waits()
			open := waits.First(engine.WaitActivity)
			if report.ActivityID == "" || len(report.Outputs) > 0 || report.Error != nil ||
				waits.Count(engine.WaitChoice) == 0 && open != nil && open.ElementID == report.ActivityID {
				return enforcement.InvalidArgument.Refuse("activity_handle is missing. Pass the handle of the activity that you finished " +
					"(get_activity shows it), or only an activity_id from available to start that one.")
			}
			event, err := engine.Choose(t.state, report.ActivityID)
			if err != nil && open != nil {
				return enforcement.NotAvailable.Refuse("%v To finish %s, pass its activity_handle.", err, open.ElementID)
			} else if err != nil {
				return enforcement.NotAvailable.Refuse("%v", err)
			}
			t.entry.ActivityID = report.ActivityID
			if warning, repeated := t.c.RepeatedChoice(event); repeated {
				t.repeat = true
				t.view.resend = true
				t.warn(warning)
				return nil
			}
			t.move(event)
			return nil
		},
		evidence: (*turn).examineLastChoice,
		validate: func(t *turn) {
			t.checkWorkflow(report.WorkflowID)
			t.warn(t.c.CheckActivities("", report.Activities)...)
		},
	}
}

// mayMove is layer 2 for a call that would move the workflow on.
func (t *turn) mayMove() error {
	if err := t.c.RequireOpen(); err != nil {
		return err
	}
	return t.c.Gate()
}

// completion is one attempt to end an activity. One that needs checks is made twice: before they run, and after.
type completion struct {
	Report
	wait    *engine.Wait
	claims  engine.Attrs
	request string
}

func (c *completion) operation() operation {
	return operation{tool: "next_activity", access: drives, gate: c.gate, evidence: c.evidence, validate: c.validate}
}

func (c *completion) gate(t *turn) error {
	t.completing = c
	visit, err := t.c.OpenHandle(t.keys, enforcement.ActivityHandle, c.Handle)
	if err != nil {
		return err
	}
	c.claims = c.claimed()
	asked := engine.Attrs{}.WithAttrs("claims", c.claims).WithAttrs("outputs", c.Outputs)
	if c.Error != nil {
		asked = asked.WithStrings("error", []string{c.Error.Code, c.Error.Message})
	}
	c.request = digestOf(asked)
	c.wait = t.state.Waits().Get(engine.Key(visit))
	if c.wait == nil {
		return t.spent(visit, c.Handle, c.request)
	}
	t.entry.ActivityID = c.wait.ElementID
	return t.mayMove()
}

func (c *completion) evidence(t *turn) error {
	var event engine.Event
	var err error
	if c.Error != nil {
		event = engine.Fail(c.wait, *c.Error)
		err = enforcement.CheckFailure(c.wait, *c.Error)
	} else {
		outputs := enforcement.Unquote(c.wait.Activity.Outputs, c.Outputs)
		event = engine.Complete(c.wait, outputs)
		err = t.c.CheckOutputs(c.wait.Activity, outputs)
	}
	if err != nil {
		return err
	}
	if t.c.Workflow.NeedsEvidence() {
		tree, err := c.examine(t)
		if err != nil || t.isWaiting() {
			return err
		}
		event.Attrs = append(event.Attrs, tree...)
	}
	event.Attrs = append(event.Attrs, c.claims...).WithString("request", c.request)
	t.move(event)
	return nil
}

func (c *completion) validate(t *turn) {
	move := enforcement.Move{From: c.wait, To: t.state, Rows: t.derived}
	t.checkWorkflow(c.WorkflowID)                                   // layer 3
	t.warn(move.CheckTransition(c.ActivityID)...)                   // layer 3
	t.warn(move.CheckCondition(c.ActivityID, c.Condition, t.at)...) // layer 4
	if c.Error == nil {                                             // an activity that failed owes no steps
		t.warn(t.c.CheckSteps(c.wait, c.Steps)...) // layer 5
	}
	t.warn(t.c.CheckActivities(c.wait.ElementID, c.Activities)...) // layer 6
}

// claimed is the agent's word, as the record keeps it.
func (r Report) claimed() engine.Attrs {
	steps := make([]engine.Attrs, len(r.Steps))
	for i, step := range r.Steps {
		steps[i] = engine.Attrs{}.WithString("step_id", step.StepID).WithString("output", step.Output)
	}
	activities := make([]engine.Attrs, len(r.Activities))
	for i, activity := range r.Activities {
		activities[i] = engine.Attrs{}.WithString("activity_id", activity.ActivityID).WithString("outcome", activity.Outcome).
			WithString("transition_condition", activity.Condition)
	}
	return engine.Attrs{}.WithEach("steps", steps).WithAttrs("claims", engine.Attrs{}.WithString("workflow_id", r.WorkflowID).
		WithString("activity_id", r.ActivityID).WithString("transition_condition", r.Condition).WithEach("activities", activities))
}

// digestOf tells a retry from another call: the order of keys and the spelling of numbers make no difference.
func digestOf(request engine.Attrs) string {
	sum := sha256.Sum256(feel.Context(request...).AppendRecord(nil, true))
	return hex.EncodeToString(sum[:16])
}

// spent deals with a genuine handle whose visit is over.
func (t *turn) spent(visit enforcement.Visit, handle, request string) error {
	spent, found := t.c.RecentlySpent(visit)
	if !found {
		for row, err := range t.locked.Rows(1) {
			if err != nil {
				return err
			}
			spent, found = enforcement.SpentBy(row)
			if found && spent.Visit == visit {
				break
			}
			found = false
		}
	}
	if !found {
		return t.c.Withdrawn()
	}
	warning, err := spent.Repeat(request)
	if err != nil {
		return err
	}
	// The first reply may have been lost, so this one has all that it had.
	t.repeat = true
	t.view.resend = true
	if spent.Token > 0 && spent.Token == t.c.Tokens.Issued {
		t.echo.Token = t.c.Tokens.Token(t.keys)
	}
	if !t.catchUp(handle) { // else the agent was told to call again
		t.warn(warning)
	}
	return nil
}

// DeliverEvent delivers a message, a signal or a user event that the session waits for.
func (s *Service) DeliverEvent(ctx context.Context, req Request, name string, variables engine.Attrs) Reply {
	return s.call(ctx, req, operation{tool: "send_event", access: drives,
		gate: func(t *turn) (err error) {
			t.repeat, err = t.sentBefore()
			if t.repeat {
				t.view.resend = true
				t.resendToken()
				t.warn(enforcement.RepeatedCall.Warn("The event had been delivered already. Nothing changed."))
			} else if err == nil {
				err = t.mayMove()
			}
			return err
		},
		evidence: func(t *turn) error {
			var evidence engine.Attrs
			t.entry.Token = true
			if req.From != nil {
				evidence = evidence.WithString("request", req.From.Key)
			}
			return t.send(name, variables, evidence)
		},
		validate: func(t *turn) { t.checkWorkflow("") },
	})
}

func (t *turn) send(name string, variables, evidence engine.Attrs) error {
	if name == "" {
		return enforcement.InvalidArgument.Refuse("name is missing. Pass the name of an event that the view lists under awaiting.")
	}
	event, err := engine.Send(t.state, name, variables)
	if errors.Is(err, engine.ErrUnavailable) {
		return enforcement.NotAvailable.Refuse("%v get_activity shows what the session waits for.", err)
	}
	event.Attrs = append(event.Attrs, evidence...)
	t.entry.ActivityID = event.ElementID
	t.events = append(t.events, event)
	return t.c.CheckFree(event.Variables())
}
