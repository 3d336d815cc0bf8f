package enforcement

import (
	"strings"

	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/trace/verdict"
	"github.com/lockstep/lockstep/workflows/engine"
)

// ActivityReport is an entry of an activity manifest: what the agent says has happened so far.
type ActivityReport struct {
	ActivityID string
	Outcome    string
	Condition  string
}

// CheckActivities holds the agent's account of the session against the record. The activity that it now ends counts as run.
func (c *Case) CheckActivities(ending string, manifest []ActivityReport) []trace.Warning {
	if len(manifest) == 0 {
		return nil
	}
	activities := make(map[string]*engine.Activity, len(c.Workflow.Activities)+1)
	for _, id := range []string{QuestionID, verdict.FindingsCheckpoint, verdict.ScopeCheckpoint} {
		activities[id] = &engine.Activity{}
	}
	for _, activity := range c.Workflow.Activities {
		activities[activity.ID] = activity
	}
	var unknown, notRun, empty, mismatched []string
	for _, report := range manifest {
		id := report.ActivityID
		activity := activities[id]
		if activity == nil {
			unknown = append(unknown, quote(id))
			continue
		}
		if !c.Ran[id] && id != ending {
			notRun = append(notRun, id)
		}
		if strings.TrimSpace(report.Outcome) == "" {
			empty = append(empty, id)
		}
		if strings.TrimSpace(report.Condition) != "" && len(transitionsOn(activity, "", report.Condition)) == 0 {
			mismatched = append(mismatched, id+" on "+quote(report.Condition))
		}
	}

	var found warningList
	found.list(ActivityUnknown, unknown, "The activity_manifest names what %s does not have: %s.", c.Workflow.ID())
	found.list(ActivityNotRun, notRun, "The activity_manifest names what this session has not run: %s.")
	found.list(OutcomeEmpty, empty, "The activity_manifest has no outcome for: %s.")
	found.list(PastConditionMismatch, mismatched, "The activity_manifest gives a condition that no transition has: %s.")
	return found
}
