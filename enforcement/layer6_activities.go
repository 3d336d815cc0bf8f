package enforcement

import (
	"strings"

	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/trace/verdict"
	"github.com/lockstep/lockstep/workflows/engine"
)

// ActivityReport is one entry of an activity manifest: the agent's account of an activity that it has
// done.
type ActivityReport struct {
	ActivityID string
	Outcome    string
	Condition  string
}

// CheckActivities compares the agent's account of the session with the record. The activity that this
// call is ending counts as run.
func (s *Session) CheckActivities(ending string, manifest []ActivityReport) []trace.Warning {
	if len(manifest) == 0 {
		return nil
	}
	activities := make(map[string]*engine.Activity, len(s.Workflow.Activities)+1)
	for _, id := range []string{QuestionID, verdict.FindingsCheckpoint, verdict.ScopeCheckpoint} {
		activities[id] = &engine.Activity{}
	}
	for _, activity := range s.Workflow.Activities {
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
		if !s.Ran[id] && id != ending {
			notRun = append(notRun, id)
		}
		if strings.TrimSpace(report.Outcome) == "" {
			empty = append(empty, id)
		}
		if strings.TrimSpace(report.Condition) != "" && len(matchingTransitions(activity, "", report.Condition)) == 0 {
			mismatched = append(mismatched, id+" on "+quote(report.Condition))
		}
	}

	var warnings warningList
	warnings.add(ActivityUnknown, unknown, "The activity_manifest names what %s does not have: %s.", s.Workflow.ID())
	warnings.add(ActivityNotRun, notRun, "The activity_manifest names what this session has not run: %s.")
	warnings.add(OutcomeEmpty, empty, "The activity_manifest has no outcome for: %s.")
	warnings.add(PastConditionMismatch, mismatched, "The activity_manifest gives a condition that no transition has: %s.")
	return warnings
}
