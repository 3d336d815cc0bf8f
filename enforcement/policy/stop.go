package policy

import "fmt"

// maxBlockedStops limits how often an agent is kept from stopping at one place in a workflow.
const maxBlockedStops = 3

// BlockedStops counts how often an agent has been kept from stopping since its session last advanced.
type BlockedStops struct {
	// Progress is the [Session.Progress] that the count belongs to.
	Progress int64
	Count    int
}

// WhyNotStop returns why an agent should go on with a session, or "" if it may stop. With a reason it returns the new
// count, which the caller must store before it blocks the agent, so that no agent is blocked without end.
func WhyNotStop(session Session, blocked BlockedStops) (string, BlockedStops) {
	if blocked.Progress != session.Progress {
		blocked = BlockedStops{Progress: session.Progress}
	}
	if !session.WaitsForAgent || blocked.Count >= maxBlockedStops {
		return "", blocked
	}
	blocked.Count++
	task := "has a choice to make"
	if session.ActivityID != "" {
		task = fmt.Sprintf("has the activity %s (%s) open", session.ActivityID, session.ActivityName)
	}
	return fmt.Sprintf("Lockstep session %s %s. Finish it and call next_activity; get_activity shows it again. "+
		"To ask the person something, call yield_checkpoint. To give up, call end_session.", session.Index, task), blocked
}
