package session

import (
	"context"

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
	if c.rerun == nil && c.op.kind == onSession && !c.session.Start.Remote() {
		if err := c.service.workspaces.RequireAgentIn(c.session.Start.Session, c.session.Start.Workspace, c.req.Roots); err != nil {
			return nil, err
		}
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
	if c.op.kind == startsSession || len(c.events) == 0 {
		return nil
	}
	completes := c.state.Status() == engine.Completed && c.collector.Question == nil
	isEarly := !completes && c.mayCompleteOnServer()
	if c.session.Ended() || !completes && !isEarly || !evidence.ReliesOnChecks(c.session, c.events) {
		return nil
	}
	relied := c.session.RequiredChecksAfter(c.events)
	inspection, err := c.inspectForCompleting()
	if inspection == nil {
		return err
	}
	if c.completion == nil {
		return c.collector.CheckFinal(inspection, relied, nil, false)
	}
	if err := c.collector.RefuseUncommittable(inspection); err != nil {
		return err
	}
	return c.collector.CheckFinal(inspection, relied, new(c.completion.forEvidence()), isEarly)
}

// mayCompleteOnServer reports whether the call ends an activity on another machine, after which the session could
// complete with no further call from there. This is then the last chance to run its checks.
func (c *call) mayCompleteOnServer() bool {
	if c.completion == nil || !c.session.Start.Remote() {
		return false
	}
	return c.state.Status() == engine.Completed || evidence.CanCompleteWithoutAgent(c.session.Workflow, c.state, c.time)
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
	if err == nil {
		return inspection, nil
	}
	// A person, a timer or a connector may complete a session whose workspace is out of reach, but not one whose config has changed.
	isElsewhere := c.session.Start.Remote() && c.req.Submission == nil
	isFromAgent := !c.op.waitsForChecks && c.req.Caller.DoesActivities()
	if isFromAgent && !isElsewhere || refusals.From(err).Code == enforcement.Untrusted.Name {
		return nil, err
	}
	return nil, c.collector.CheckLastSeen(c.events)
}

// hasStaleChecks reports whether a session would complete on checks that may not have seen its files.
func (s *Service) hasStaleChecks(ctx context.Context, session *enforcement.Session) bool {
	if !evidence.ReliesOnChecks(session, nil) {
		return false
	}
	c := s.newCall(ctx, Request{}, operation{})
	c.setSession(session)
	inspection, err := c.inspect(evidence.RequestFor(session))
	if err != nil {
		return refusals.From(err).Code == enforcement.Untrusted.Name || c.collector.CheckLastSeen(nil) != nil
	}
	return c.collector.HasStaleChecks(inspection)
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
