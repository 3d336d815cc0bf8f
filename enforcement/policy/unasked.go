package policy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/clip"
	"github.com/lockstep/lockstep/trace/verdict"
)

// This file has the rules for a chat that has no session.

const (
	// maxListedFindings and maxFindingBytes limit what an agent that is sent back is shown.
	maxListedFindings = 5
	maxFindingBytes   = 600
	// outsideWorkflow stands among the ids of findings for code that was changed outside a workflow.
	outsideWorkflow = "outside-workflow"
)

// Returns is how often, and for what, an agent has been sent back to its edits.
type Returns struct {
	// Count starts again once the agent has been let go.
	Count int `json:"count,omitempty"`
	// Settled holds the ids of the findings that do not send the agent back again.
	Settled []string `json:"settled,omitempty"`
}

// WhyGoBack returns why an agent should go back to edits that have these open findings, or "" if it may stop.
// The caller must store the new Returns before it blocks the agent, so that no agent is blocked without end.
//
// A finding that blocks sends it back a few times. A lost test does so once, since the person may have asked for that.
// So does code that was changed outside a workflow, if lacksWorkflow says that the policy asks for one.
func WhyGoBack(open []verdict.Finding, lacksWorkflow bool, before Returns) (string, Returns) {
	var lines, all []string
	after := Returns{Count: before.Count + 1}
	for _, finding := range open {
		all = append(all, finding.ID)
		isSettled := slices.Contains(before.Settled, finding.ID)
		if isSettled || finding.Level != verdict.Block {
			after.Settled = append(after.Settled, finding.ID)
		}
		if !isSettled && (finding.Level == verdict.Block || finding.Code == verdict.TestLost) {
			lines = append(lines, "- "+clip.Text(finding.String(), maxFindingBytes))
		}
	}
	if more := len(lines) - maxListedFindings; more > 0 {
		lines = append(lines[:maxListedFindings], fmt.Sprintf("- and %d more", more))
	}
	if len(lines) > 0 {
		lines = slices.Insert(lines, 0, "Lockstep ran the tests on your edits. Fix these without weakening a test. If the person asked for one, tell them so, and stop.")
	}
	if lacksWorkflow {
		after.Settled = append(after.Settled, outsideWorkflow)
		if !slices.Contains(before.Settled, outsideWorkflow) {
			lines = append(lines, "This project lets code be edited only in a Lockstep session, and your edits belong to none that was completed. "+
				"Undo them and make them in a session, or tell the person why they should stay.")
		}
	}
	if len(lines) == 0 || before.Count >= maxBlockedStops {
		return "", Returns{Settled: all}
	}
	return strings.Join(lines, "\n"), after
}

// NeedsSessionReason returns why an agent with no session may not edit a file under the policy "workflow".
func NeedsSessionReason(path string) string {
	return fmt.Sprintf("This project lets code such as %s be edited only in a Lockstep session. Call start_session with a workflow from discover; check is for a small change.", path)
}

// OtherWorktreeReason returns why an agent may not edit a file in another worktree than the one that its session checks.
func OtherWorktreeReason(index, workspace, other string) string {
	return fmt.Sprintf("Lockstep session %s checks %s, and that file is in another worktree, %s. "+
		"Edit the session's own files, or call end_session and then start_session with that worktree as workspace.", index, workspace, other)
}
