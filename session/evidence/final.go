package evidence

import (
	"cmp"
	"slices"
	"time"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/engine"
)

// This file keeps a session from completing on checks that ran on other files.

// maxLookahead limits the events that [CanCompleteWithoutAgent] tries.
const maxLookahead = 64

// ReliesOnChecks reports whether a session that completes after these events vouches for its checks. It does
// not if the last activity ended with an error, by which the agent admits that they may not pass.
func ReliesOnChecks(session *enforcement.Session, events []engine.Event) bool {
	gaveUp := session.GaveUp
	for _, event := range events {
		if event.Type == engine.CommandResult {
			_, gaveUp = event.Failure()
		}
	}
	workflow := session.Workflow
	return workflow.NeedsEvidence() && !gaveUp && (workflow.JudgesChange() || len(session.RequiredChecksAfter(events)) > 0)
}

// CanCompleteWithoutAgent reports whether answers, events, timers and connectors' results alone can complete a case.
// It tries them without variables, so it may miss a route.
func CanCompleteWithoutAgent(workflow *workflows.Workflow, state engine.State, now time.Time) bool {
	queue := []engine.State{state}
	for tried := 0; len(queue) > 0 && tried < maxLookahead; queue = queue[1:] {
		for _, event := range eventsWithoutAgent(queue[0].Waits()) {
			tried++
			if event.Time.Before(now) {
				event.Time = now
			}
			step, err := workflow.Advance(queue[0], event)
			if err != nil {
				continue
			}
			if step.State.Status() == engine.Completed {
				return true
			}
			queue = append(queue, step.State)
		}
	}
	return false
}

// eventsWithoutAgent returns what could happen next, or nothing while the agent has an activity to end.
func eventsWithoutAgent(waits engine.Waits) (events []engine.Event) {
	if waits.Count(engine.WaitActivity) > 0 {
		return nil
	}
	for wait := range waits.Of(engine.WaitCheckpoint) {
		for _, option := range wait.Options {
			events = append(events, engine.Answer(wait, option.ID, ""))
		}
	}
	for wait := range waits.Events() {
		events = append(events, engine.Deliver(wait, nil))
	}
	for wait := range waits.Of(engine.WaitConnector) {
		events = append(events, engine.Return(wait, engine.Attrs{}.Value()))
	}
	if timer := waits.NextTimer(); timer != nil {
		events = append(events, engine.Fire(timer))
	}
	return events[:min(len(events), maxLookahead)]
}

// HasStaleChecks reports whether [Collector.CheckFinal] would run a check.
func (c *Collector) HasStaleChecks(inspection *Inspection) bool {
	return len(c.staleChecks(inspection, c.Session.RequiredChecksAfter(nil)).Checks) > 0
}

// CheckLastSeen stands in for [Collector.CheckFinal] where the workspace cannot be seen. It refuses if the record
// itself shows that files changed after a check ran.
func (c *Collector) CheckLastSeen(events []engine.Event) error {
	lastSeen := &Snapshot{Tree: c.Session.Baseline, Base: c.Session.Base.Tree}
	for _, event := range events {
		lastSeen.Tree = cmp.Or(engine.WorkspaceStateOf(event.Attrs).Tree, lastSeen.Tree)
	}
	relied := c.Session.RequiredChecksAfter(events)
	for i := range relied {
		relied[i].Outside = "" // Only a check's own row has it, so there is no later one to compare it with.
	}
	stale := c.staleChecks(&Inspection{Snapshot: lastSeen}, relied).Checks
	if len(stale) == 0 {
		return nil
	}
	return enforcement.CheckFailed.Refuse("Files changed after the check %s ran, and it cannot be run again from here. "+
		"Make this call where the workspace is, in %s.", stale[0].Name, FolderOf(c.Session.Start))
}

// isStale reports whether a check last passed on other files than those inspected.
func isStale(earlier enforcement.RequiredCheck, inspection *Inspection) bool {
	return earlier.Tree != inspection.Tree || earlier.Outside != inspection.Outside
}

// CheckFinal runs checks again for a session that is about to complete, if they have not seen the inspected files.
// Relied are the checks that the session's outcome rests on. Completion is nil for a call that ends no activity.
// IsEarly means that the session completes only in a later call, which may not be able to run checks.
func (c *Collector) CheckFinal(inspection *Inspection, relied []enforcement.RequiredCheck, completion *Completion, isEarly bool) error {
	run := c.staleChecks(inspection, relied)
	if len(run.Checks) == 0 {
		return nil
	}
	var wait *engine.Wait
	if completion != nil {
		wait = completion.Wait
		run.Activity = wait.Key
	}
	round := c.newRound(inspection, run, wait)
	if err := round.refuseFailedRun(); err != nil {
		return err
	}
	finished, err := round.finish()
	if finished == nil {
		return err
	}
	// With no activity to rework, new findings stay open for a person to waive.
	if completion != nil && c.Question == nil {
		err := c.requireAnswers(finished.judgement, completion.Reasons)
		if err != nil || c.Question != nil && !isEarly {
			return err
		}
	}
	c.Rows = append(c.Rows, enforcement.FinalChecksRow(finished.Proof, slices.Concat(c.Provenance(inspection), inspection.Manifest.Attrs()).WithFlag("early", isEarly)))
	return nil
}

// staleChecks returns a run of the checks that last passed on another tree. It examines the change too, unless that was done on this tree.
func (c *Collector) staleChecks(inspection *Inspection, relied []enforcement.RequiredCheck) Run {
	run := c.staleExamination(inspection, relied)
	run.Checks = slices.Clone(run.Checks)
	for _, earlier := range relied {
		isListed := slices.ContainsFunc(run.Checks, func(check engine.Check) bool { return check.Name == earlier.Check.Name })
		if isStale(earlier, inspection) && !isListed {
			run.Checks = append(run.Checks, earlier.Check)
		}
	}
	return run
}

// staleExamination returns the run that examines the change again, or an empty run if there is no need.
func (c *Collector) staleExamination(inspection *Inspection, relied []enforcement.RequiredCheck) Run {
	activity := firstWithClaim(c.Session.Workflow.Definition)
	if activity == nil {
		return Run{}
	}
	examinedTree := inspection.Base
	run := Run{Claim: engine.ClaimChange, Checks: activity.Checks}
	if latest := c.Session.Ledger.Latest; latest != nil && c.Session.Proof != nil {
		examinedTree = latest.Tree
		run = Run{Claim: latest.Claim, Checks: c.Session.Proof.Asked}
	}
	isStaleClaim := func(earlier enforcement.RequiredCheck) bool {
		return isStale(earlier, inspection) && earlier.UnderClaim
	}
	if cmp.Or(c.judgedTree, examinedTree) == inspection.Tree && !slices.ContainsFunc(relied, isStaleClaim) {
		return Run{}
	}
	return run
}
