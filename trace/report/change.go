package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/trace/narrative"
	"github.com/lockstep/lockstep/trace/verdict"
)

// ChangeView is a verdict as the report and the console show it.
type ChangeView struct {
	verdict.Summary
	// Tone is "good", "warn", "bad" or "plain".
	Tone string
	// Unsettled reports that the verdict is not clean, so nothing on the page may look like a pass.
	Unsettled bool
	// Doubted reports that the record failed verification, so its verdict cannot be relied on.
	Doubted bool
	// Rows lists the findings in order: those that block, those that are open, those that were waived, and then the notes.
	Rows []FindingView
}

// FindingView is a finding with the colour of its state.
type FindingView struct {
	verdict.Status
	Tone string
}

// ViewOf prepares a verdict for a page. A clean verdict is green only if the record is sound. See [Report.Sound].
func ViewOf(summary verdict.Summary, sound bool) ChangeView {
	view := ChangeView{Summary: summary, Tone: "plain", Doubted: !sound && summary.Change != nil}
	switch {
	case summary.Verdict == verdict.Failed:
		view.Tone = "bad"
	case summary.Verdict == verdict.Review, summary.Verdict == "" && summary.Change != nil:
		view.Tone = "warn"
	case summary.Verdict == verdict.Clean && sound:
		view.Tone = "good"
	}
	view.Unsettled = view.Tone == "bad" || view.Tone == "warn"
	for _, status := range summary.Findings {
		view.Rows = append(view.Rows, FindingView{status, toneOfFinding(status)})
	}
	slices.SortStableFunc(view.Rows, func(a, b FindingView) int { return cmp.Compare(a.rank(), b.rank()) })
	return view
}

func toneOfFinding(status verdict.Status) string {
	switch {
	case status.Level == verdict.Block:
		return "bad"
	case status.IsOpen():
		return "warn"
	}
	return "plain"
}

// rank is the finding's place in the order of [ChangeView.Rows].
func (f FindingView) rank() int {
	switch {
	case f.Level == verdict.Block:
		return 0
	case f.IsOpen():
		return 1
	case f.Level == verdict.Ask:
		return 2
	}
	return 3
}

// Size says how large the change is, and how much of that is code.
func (v ChangeView) Size() string {
	return fmt.Sprintf("%s, of which %s of code", narrative.ChangeSize(*v.Change), narrative.Count(v.Change.CodeLines, "line"))
}

// Paths returns at most limit of the changed files.
func (v ChangeView) Paths(limit int) []string {
	return v.Change.Paths[:min(len(v.Change.Paths), limit)]
}

// MorePaths counts the changed files that Paths leaves out.
func (v ChangeView) MorePaths(limit int) int { return max(0, v.Change.Files-len(v.Paths(limit))) }

// TestCounts says how the tests ended. It is empty if the runner gave no result for each test.
func (v ChangeView) TestCounts() string {
	if v.Tests == nil || v.Tests.Passed+v.Tests.Failed+v.Tests.Skipped == 0 {
		return ""
	}
	return fmt.Sprintf("%d passed, %d failed, %d skipped", v.Tests.Passed, v.Tests.Failed, v.Tests.Skipped)
}
