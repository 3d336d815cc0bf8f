package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/trace/verdict"
	"github.com/lockstep/lockstep/workflows/engine"
)

// Size says how large a change is, as in "11 lines in 2 files".
func Size(change verdict.Change) string {
	return count(change.Lines, "line") + " in " + count(change.Files, "file")
}

// Describe says in a few words what a change.judged row holds. It is empty for a row that cannot be read.
func Describe(row trace.StoredRow) string {
	judgement, ok := verdict.Decode[verdict.Judgement](row.Attrs.Value())
	if !ok {
		return ""
	}
	var codes []string
	for _, finding := range judgement.Findings {
		codes = append(codes, finding.Code)
	}
	if len(codes) == 0 {
		return Size(judgement.Change) + ", with no finding"
	}
	return fmt.Sprintf("%s, with %s: %s", Size(judgement.Change), count(len(codes), "finding"), listed(codes))
}

// ServerQuestion names a checkpoint that the server opens itself. It is empty for the id of an agent's own question.
func ServerQuestion(checkpointID string) string {
	switch checkpointID {
	case verdict.FindingsCheckpoint:
		return "Lockstep's question on the findings"
	case verdict.ScopeCheckpoint:
		return "Lockstep's question on edits outside the scope"
	}
	return ""
}

// FinalChecks returns the checks that were repeated as the session completed, if a change.observed row holds those.
// They ran after the last activity's checks, although their row comes first.
func FinalChecks(row trace.StoredRow) []trace.Check {
	if !row.Attrs.Flag("final") {
		return nil
	}
	proof := row.Attrs.Attrs("proof")
	asked, _ := verdict.Decode[[]engine.Check](proof.Get("asked"))
	checks, _ := verdict.Decode[[]trace.Check](proof.Get("checks"))
	// As with an activity's checks, an optional one that the workspace lacks is not told.
	return slices.DeleteFunc(checks, func(c trace.Check) bool {
		return c.Ended == trace.Unconfigured && slices.ContainsFunc(asked, func(a engine.Check) bool { return a.Name == c.Name && a.Optional })
	})
}

// ChangeView is a verdict as the report and the console show it.
type ChangeView struct {
	verdict.Summary
	// Tone is "good", "warn", "bad" or "plain".
	Tone string
	// Unsettled means that nothing on the page may look like a pass.
	Unsettled bool
	// Doubted means that the record is not sound, so that the verdict is only what it claims.
	Doubted bool
	// Rows has the findings: those that block, those that are open, those that were waived, and then the notes.
	Rows []FindingView
}

// FindingView is a finding with the colour of its state.
type FindingView struct {
	verdict.Status
	Tone string
}

// ViewOf prepares a verdict for a page. A clean verdict is green only in a sound record.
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
	return fmt.Sprintf("%s, of which %s of code", Size(*v.Change), count(v.Change.CodeLines, "line"))
}

// Paths returns at most limit of the changed files.
func (v ChangeView) Paths(limit int) []string {
	return v.Change.Paths[:min(len(v.Change.Paths), limit)]
}

// MorePaths counts the changed files that Paths leaves out.
func (v ChangeView) MorePaths(limit int) int { return max(0, v.Change.Files-len(v.Paths(limit))) }

// TestCounts says how the tests ended. It is empty where there are no results by test.
func (v ChangeView) TestCounts() string {
	if v.Tests == nil || v.Tests.Passed+v.Tests.Failed+v.Tests.Skipped == 0 {
		return ""
	}
	return fmt.Sprintf("%d passed, %d failed, %d skipped", v.Tests.Passed, v.Tests.Failed, v.Tests.Skipped)
}

// isOnFindings tells whether the entry is the server's question on findings.
func (e *entry) isOnFindings() bool {
	return e.ID == verdict.FindingsCheckpoint && e.Name == ServerQuestion(e.ID)
}

func (r *Report) countWaived() (waived int) {
	for _, status := range r.Change.Findings {
		if status.Waiver != nil {
			waived++
		}
	}
	return waived
}

// addFinalChecks tells the checks that were repeated as the session completed, after the last activity's.
func (s *story) addFinalChecks(row trace.StoredRow) {
	if len(s.finalChecks) == 0 {
		return
	}
	e := s.add(row, event, "The checks were repeated on the last files, before the session completed")
	e.Name = "the last run"
	for _, repeated := range s.finalChecks {
		c := &check{Check: repeated, at: e}
		e.Checks = append(e.Checks, c)
		s.checks = append(s.checks, c)
		s.lastTree = cmp.Or(c.Tree, s.lastTree)
	}
	s.finalChecks = nil
}

// noteScopeAnswer marks the open scopes as having let edits through.
func (s *story) noteScopeAnswer(given *answer) {
	if given.Option == verdict.Refuse {
		return
	}
	for _, open := range s.open {
		switch {
		case open.Scope == nil:
		case given.Direct():
			open.Scope.Accepted = "approvals"
		default:
			open.Scope.Relayed = true
		}
	}
}
