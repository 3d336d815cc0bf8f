package view

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/trace/verdict"
	"github.com/lockstep/lockstep/workflows/engine"
)

// nextCall returns the one sentence that tells the agent what to call now.
func nextCall(c *enforcement.Session, view *View) string {
	if active := c.ActiveCheckpoint(); active != nil {
		return nextAtCheckpoint(c, active)
	}
	switch {
	case view.Refused != nil:
		return "Fix what was refused, then call next_activity again with the same activity_handle."
	case len(view.Activities) > 0:
		return nextAtActivities(view)
	case view.Status == AtIncident:
		return fmt.Sprintf("Tell the person of the incident: they can run `lockstep resolve %s`, or you can call end_session.", view.Session)
	case view.Status == Waiting && c.LeftToAgents():
		return "The workflow's own agent is choosing from available. Call get_activity with wait: true."
	case len(view.Available) > 0 && view.Available[0].Many:
		return "Choose all that apply from available, and call next_activity with their ids, comma-separated, as activity_id."
	case len(view.Available) > 0 && len(view.Awaiting) > 0:
		return "Choose from available, and call next_activity with that activity_id and no handle; or wait for what is under awaiting, and report an event with send_event."
	case len(view.Available) > 0:
		return "Choose from available, and call next_activity with that activity_id and no handle."
	case c.State.Waits().Count(engine.WaitActivity) > 0:
		return "There are no more activities past this cursor: call get_activity without it."
	case slices.ContainsFunc(view.Awaiting, func(a Awaited) bool { return a.Kind != engine.WaitTimer && a.Kind != engine.WaitConnector }):
		return "When an awaited event has happened, call send_event with its name; to wait, call get_activity with wait: true."
	case c.State.Waits().Count(engine.WaitConnector) > 0:
		return "The server is running a connector. Call get_activity with wait: true."
	}
	return "Call get_activity with wait: true, now or once the timer is due."
}

func nextAtActivities(view *View) string {
	var mustFetch, hasSteps, hasOutputs bool
	for _, activity := range view.Activities {
		hasSteps = hasSteps || len(activity.Steps) > 0
		hasOutputs = hasOutputs || len(activity.Outputs) > 0
		mustFetch = mustFetch || slices.ContainsFunc(activity.Techniques, func(t Technique) bool { return t.Fetch != "" && !t.Sent })
	}
	var text strings.Builder
	if mustFetch {
		text.WriteString("Read each unsent technique with get_technique, do ")
	} else {
		text.WriteString("Do ")
	}
	switch {
	case len(view.Activities) > 1:
		text.WriteString("any one of the activities")
	case mustFetch:
		text.WriteString("the activity")
	default:
		text.WriteString("it")
	}
	text.WriteString(", then call next_activity with its activity_handle")
	switch {
	case hasSteps && hasOutputs:
		text.WriteString(", outputs and step_manifest")
	case hasSteps:
		text.WriteString(" and step_manifest")
	case hasOutputs:
		text.WriteString(" and outputs")
	}
	if len(view.Available) > 0 {
		text.WriteString("; or start one from available")
	}
	return text.String() + "."
}

func nextAtCheckpoint(c *enforcement.Session, active *enforcement.Checkpoint) string {
	if active.Presented == nil {
		return "Call present_checkpoint before you ask the person: it asks them in a dialog, or else tells you how to get their answer. You can relay none until then."
	}
	timer := ""
	if ms := active.Rules.AutoAdvanceMs; ms > 0 {
		timer = fmt.Sprintf(" If %g s pass with no answer, call respond_checkpoint with auto_advance: true.", float64(ms)/1000)
	}
	switch {
	case active.Relayable() && active.IsUnattended():
		return "The client closed the dialog at once, so nobody may be there. Do not choose yourself: end your turn with the question. " +
			"If you relay an answer with respond_checkpoint, the verdict is review until a person confirms it. Better: " + c.HowToAnswer(active) + timer
	case active.Relayable():
		return "Show the person the question and options, wait for their answer, then call respond_checkpoint with the checkpoint_handle and their option_id." +
			relayedWaiverWarning(c, active) + timer
	case active.InDialog():
		return "The person has not answered the dialog, and you cannot answer for them. Stop, and call present_checkpoint again when they are ready. Or: " + c.HowToAnswer(active) + timer
	}
	return c.HowToAnswer(active) + " Then call get_activity with wait: true."
}

// relayedWaiverWarning returns sentences that save the person from approving twice, or "" if none of the
// checkpoint's options waives a finding.
func relayedWaiverWarning(c *enforcement.Session, active *enforcement.Checkpoint) string {
	var waiving []string
	if active.ElementID == verdict.FindingsCheckpoint {
		waiving = append(waiving, verdict.Accept)
	}
	for _, option := range active.Rules.Options {
		if option.Waives != "" {
			waiving = append(waiving, option.ID)
		}
	}
	if len(waiving) == 0 {
		return ""
	}
	option := "OPTION"
	if len(waiving) == 1 {
		option = waiving[0]
	}
	return fmt.Sprintf(" Tell them first: if you relay %s, findings stay open and they must approve again later. "+
		"They can settle it in one step with `lockstep approve %s %s` in their own terminal, or in the console; then call get_activity instead.",
		strings.Join(waiving, " or "), c.Start.Session, option)
}

// UnansweredNotice passes on what a person wrote in a dialog in which they chose no option. It returns "" if they wrote nothing.
func UnansweredNotice(typed, comment string) string {
	if typed == NoAnswer {
		typed = ""
	}
	written := strings.TrimSpace(typed + " " + comment)
	if written == "" {
		return ""
	}
	return fmt.Sprintf("The person chose no option, and wrote: %q", written)
}
