package session

import (
	"slices"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/enforcement/workspace/config"
	"github.com/lockstep/lockstep/session/evidence"
	"github.com/lockstep/lockstep/session/refusals"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows/engine"
)

// This file connects the call path to package evidence, which looks at the workspace.
//
// A call that lacks evidence ends unrecorded, with a request for it. For a workspace on this machine a job fulfils
// the request, and for one on a developer's machine a remote runner does. Either then makes the call again.

// resolveWorkspace returns the workspace for a call that names one or, with "", assumes one.
func (s *Service) resolveWorkspace(req Request, requested string) (string, error) {
	if req.Submission != nil {
		return s.workspaces.Root, nil // the folder that the call names is on the caller's machine
	}
	return s.workspaces.Resolve(req.Caller, req.Roots, requested)
}

// evidenceSource returns the session's workspace: on this disk, or as a remote runner saw it.
func (c *call) evidenceSource() (evidence.Source, error) {
	start := c.session.Start
	switch {
	case start.Remote() && c.req.Submission == nil:
		return nil, enforcement.NotAvailable.Refuse("The workspace of session %s is on the machine %s, where the server cannot see it. "+
			"Make this call there, with `--remote URL` given to lockstep.", start.Session, start.Machine)
	case start.Remote():
		return &c.req.Submission.Submission, nil
	case !c.service.workspaces.MayEnter(start):
		return nil, enforcement.Forbidden.Refuse("This server was not given the session's workspace, %s. Its operator can pass --workspace.", start.Workspace)
	}
	source := evidence.Local{LocalMachine: c.service.machine}
	if c.rerun != nil {
		source.Finished = c.rerun.results
	}
	return source, nil
}

// inspect returns the workspace as it now is. It returns nil with no error if a remote runner has to be asked first.
func (c *call) inspect(request evidence.Request) (*evidence.Inspection, error) {
	source, err := c.evidenceSource()
	if err != nil {
		return nil, err
	}
	return c.collector.Inspect(c.ctx, source, request)
}

// inspectEdits is inspect, with the paths that have changed since the baseline.
func (c *call) inspectEdits() (*evidence.Inspection, []string, error) {
	inspection, err := c.inspect(evidence.RequestFor(c.session))
	if inspection == nil {
		return nil, nil, err
	}
	changed, err := inspection.Edits()
	if err != nil {
		return nil, nil, err
	}
	return inspection, changed, nil
}

// sessionConfig returns the config that the session's scopes and approvers come from. For a remote session, that is the last one submitted.
func (c *call) sessionConfig() (*config.Config, error) {
	switch from := c.req.Submission; {
	case !c.session.Start.Remote():
		return c.service.machine.Config(c.session.Start.Workspace)
	case from != nil && from.Workspace != nil:
		return from.Workspace.Config()
	case c.session.Config == "":
		return nil, nil
	}
	return evidence.ParseSubmittedConfig(c.session.Config)
}

// checkBeforeCompleting runs the checks again if the session is about to complete on files that they have not seen.
func (c *call) checkBeforeCompleting() error {
	completes := !c.session.Ended() && c.state.Status() == engine.Completed
	if !completes || c.collector.Question != nil || !c.session.Workflow.NeedsEvidence() || c.givesUp() {
		return nil
	}
	relied := c.session.RequiredChecksAfter(c.events)
	if len(relied) == 0 && !c.session.Workflow.JudgesChange() {
		return nil
	}
	inspection, err := c.inspectForCompleting()
	if inspection == nil {
		return err
	}
	if c.completion == nil {
		return c.collector.CheckFinal(inspection, relied, nil)
	}
	if err := c.collector.RefuseUncommittable(inspection); err != nil {
		return err
	}
	return c.collector.CheckFinal(inspection, relied, new(c.completion.forEvidence()))
}

// inspectForCompleting returns nil with no error if the call has to wait, or may go on without a look at the workspace.
func (c *call) inspectForCompleting() (*evidence.Inspection, error) {
	if c.collector.Inspected != nil {
		return c.collector.Inspected, nil
	}
	c.joinRunningJob()
	if c.isPending() {
		return nil, nil
	}
	inspection, err := c.inspect(evidence.RequestFor(c.session))
	// A person's answer counts even where the workspace cannot be seen. `lockstep verify` then compares the record with the tree.
	isElsewhere := c.session.Start.Remote() && c.req.Submission == nil
	isFromPerson := c.op.waitsForChecks || !c.req.Caller.DoesActivities()
	if isElsewhere || isFromPerson {
		return inspection, nil
	}
	return inspection, err
}

// givesUp reports whether the last activity ended with an error, by which the agent admits that checks may not pass.
func (c *call) givesUp() bool {
	for _, event := range slices.Backward(c.events) {
		if event.Type == engine.CommandResult {
			_, failed := event.Failure()
			return failed
		}
	}
	return c.session.GaveUp
}

// holdForAnswer keeps an activity open while a person decides on its findings. The call's events wait in the question's row.
func (c *call) holdForAnswer() error {
	if c.collector.Question == nil {
		return nil
	}
	row := enforcement.WithHeldEvents(*c.collector.Question, c.events)
	attrs, err := trace.AsRecorded(row.Attrs)
	if err != nil {
		return refusals.FromEngine(err)
	}
	row.Attrs = attrs
	c.state = c.session.State
	c.events = nil
	c.steps = nil
	c.rows = []engine.Row{row}
	return nil
}
