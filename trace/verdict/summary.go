package verdict

import (
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/workflows/engine"
)

// Verdict sums up the findings in a change in one word.
type Verdict string

// The verdicts.
const (
	// Clean means that no finding blocks, and that a person waived each one that asks.
	Clean Verdict = "clean"
	// Review means that a finding waits for a person.
	Review Verdict = "review"
	// Failed means that a finding blocks.
	Failed Verdict = "failed"
)

// Summary is a change's verdict with the evidence for it.
type Summary struct {
	// Verdict is empty if the change was not examined, or was clean and may have changed since.
	Verdict  Verdict      `json:"verdict,omitempty"`
	Claim    engine.Claim `json:"claim,omitempty"`
	Change   *Change      `json:"change,omitempty"`
	Tests    *Tests       `json:"tests,omitempty"`
	Findings []Status     `json:"findings,omitempty"`
}

// Status is a finding with what became of it.
type Status struct {
	Finding
	Outcome
}

// IsOpen reports whether the finding keeps the verdict from being clean.
func (s Status) IsOpen() bool { return s.Level == Block || s.Level == Ask && s.Waiver == nil }

// Summary returns the verdict after the rows read so far.
func (l Ledger) Summary() Summary {
	var summary Summary
	findings := l.Extra
	if l.Latest != nil {
		summary = Summary{Verdict: Clean, Claim: l.Latest.Claim, Change: &l.Latest.Change, Tests: &l.Latest.Tests}
		findings = slices.Concat(l.Latest.Findings, l.Carried, l.Extra)
	}
	for _, finding := range findings {
		status := Status{Finding: finding, Outcome: l.outcomeOf(finding)}
		summary.Findings = append(summary.Findings, status)
		if finding.Level == Block {
			summary.Verdict = Failed
		} else if status.IsOpen() && summary.Verdict != Failed {
			summary.Verdict = Review
		}
	}
	if l.Stale && summary.Verdict == Clean {
		summary.Verdict = ""
	}
	return summary
}

// Open returns the findings that keep the verdict from being clean.
func (s Summary) Open() []Status {
	return slices.DeleteFunc(slices.Clone(s.Findings), func(status Status) bool { return !status.IsOpen() })
}

// Sentence states the verdict for a person, in the same words everywhere.
func (s Summary) Sentence() string {
	open := len(s.Open())
	waived := 0
	for _, status := range s.Findings {
		if status.Waiver != nil {
			waived++
		}
	}
	switch {
	case s.Verdict == "" && s.Change != nil:
		return "The change was not examined as it now is."
	case s.Verdict == "":
		return "The change was not examined."
	case s.Verdict == Failed:
		return "The verdict is failed: the change has " + countFindings(open) + " open."
	case s.Verdict == Review:
		return "The verdict is review: a person has yet to decide on " + countFindings(open) + "."
	case waived > 0:
		return "The verdict is clean, with " + countFindings(waived) + " waived."
	}
	return "The verdict is clean."
}

func countFindings(n int) string {
	if n == 1 {
		return "1 finding"
	}
	return fmt.Sprintf("%d findings", n)
}

// State says in a few words what became of the finding.
func (s Status) State() string {
	switch {
	case s.Level == Note:
		return "note"
	case s.Level == Block:
		return "blocks"
	case s.Waiver != nil && s.Waiver.By != "":
		return fmt.Sprintf("waived by %s (%s)", s.Waiver.By, s.Waiver.Assurance)
	case s.Waiver != nil:
		return fmt.Sprintf("waived (%s)", s.Waiver.Assurance)
	case s.Relayed:
		return "open: only the agent says that it was accepted"
	}
	return "open"
}
