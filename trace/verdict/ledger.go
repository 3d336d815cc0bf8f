package verdict

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows/engine"
)

// The checkpoints that the server opens itself, with their options.
const (
	// FindingsCheckpoint asks a person about the findings that the agent gave reasons for.
	FindingsCheckpoint = "findings"
	Accept             = "accept"
	Rework             = "rework"

	// ScopeCheckpoint asks a person about edits outside the activity's scope.
	ScopeCheckpoint = "scope"
	Mine            = "mine"
	Allow           = "allow"
	Refuse          = "refuse"
)

// WaiveAction is the action of the operator.action row by which a person waives findings.
const WaiveAction = "waive"

// Ledger follows a record, and knows the latest judgement and what became of its findings. The zero value is an empty record's.
type Ledger struct {
	Latest *Judgement `json:"latest,omitempty"`
	// Stale means that the files may have changed since Latest. Final means that Latest was made as the session completed.
	Stale bool `json:"stale,omitempty"`
	Final bool `json:"final,omitempty"`
	// Extra holds the findings that come from answers, and so outlast each judgement.
	Extra []Finding `json:"extra,omitempty"`
	// Carried holds the findings against an earlier claim that the agent went on from. A weaker claim does not look for them again.
	Carried []Finding `json:"carried,omitempty"`
	// Outcomes is by finding id. An id stands for what the finding is about, so its outcome holds for later judgements too.
	Outcomes map[string]Outcome `json:"outcomes,omitempty"`
	// Advance is set while an answer to one of the workflow's checkpoints accepts a finding before it is found.
	Advance *Advance `json:"advance,omitempty"`
	// Asked holds the ids of the findings, or the paths, that the open checkpoint is about.
	Asked []string `json:"asked,omitempty"`
	// Head is the chain up to the last row that added a finding. A signed waiver covers it.
	Head string `json:"head,omitempty"`
}

// Outcome is what became of a finding that asks.
type Outcome struct {
	// Reason is the agent's.
	Reason string `json:"reason,omitempty"`
	// Relayed means that the agent says a person accepted it. The session may go on, but the finding stays open.
	Relayed bool    `json:"relayed,omitempty"`
	Waiver  *Waiver `json:"waiver,omitempty"`
}

// Advance is an answer that accepts the findings of one code in advance.
type Advance struct {
	Checkpoint string  `json:"checkpoint"`
	Code       string  `json:"code"`
	Outcome    Outcome `json:"outcome"`
}

// Waiver is a person's acceptance of a finding.
type Waiver struct {
	By        string           `json:"by,omitempty"`
	Assurance engine.Assurance `json:"assurance"`
	Reason    string           `json:"reason,omitempty"`
}

// Read follows a whole record.
func Read(rows []trace.StoredRow) Ledger {
	var ledger Ledger
	for _, row := range rows {
		ledger.Follow(row)
	}
	return ledger
}

// Follow takes the record's next row.
func (l *Ledger) Follow(row trace.StoredRow) {
	switch row.Type {
	case trace.ChangeJudged:
		if judgement, ok := Decode[Judgement](row.Attrs.Value()); ok {
			l.carry(judgement)
			l.Latest = &judgement
			l.Head = row.Hash.String()
			l.Stale = false
		}
	case engine.ChangeObserved:
		l.Final = row.Attrs.Flag("final")
		l.Stale = l.Stale && !l.Final
	case engine.CommandResult:
		if tree := row.Attrs.String("tree"); l.Latest != nil && tree != "" && !l.Final {
			l.Stale = tree != l.Latest.Tree
		}
	case engine.CaseCompleted:
		endedEarly := row.Attrs.String(engine.InWorkflow) == "" && row.Attrs.String("status") != string(engine.Completed)
		l.Stale = l.Stale || endedEarly && l.Latest != nil
	case engine.CaseReactivated:
		l.Final = false
	case trace.CheckpointYielded:
		l.followQuestion(row)
	case engine.HumanGate:
		if row.Attrs.Int("question") != 0 {
			l.followAnswer(row)
		} else {
			l.followWorkflowAnswer(row)
		}
	case engine.CheckResult:
		// The person went without a test because none could be made to fail. Now one has.
		if check := trace.CheckOf(row.Attrs); check.ExpectFail && check.Holds() {
			l.Advance = nil
		}
	case trace.OperatorAction:
		if row.Attrs.String("action") == WaiveAction {
			waiver := &Waiver{By: cmp.Or(row.Attrs.String("approver"), row.Attrs.String("user")),
				Assurance: engine.Assurance(row.Attrs.String("assurance")), Reason: row.Attrs.String("reason")}
			for _, id := range row.Attrs.Strings("findings") {
				l.update(id, func(o *Outcome) { o.Waiver = waiver })
			}
		}
	}
}

func (l *Ledger) carry(next Judgement) {
	if next.Claim == engine.ClaimFix || next.Claim == engine.ClaimFeature {
		l.Carried = nil
		return
	}
	if l.Latest == nil || l.Latest.Claim == next.Claim {
		return
	}
	for _, finding := range l.Latest.At(Ask) {
		isAboutClaim := slices.Contains([]string{NoFailingTest, WeakTest, NoChange, Unproven}, finding.Code)
		isFoundAgain := slices.ContainsFunc(next.Findings, func(other Finding) bool { return other.ID == finding.ID })
		if isAboutClaim && !isFoundAgain && l.outcomeOf(finding).Relayed {
			l.Carried = append(l.Carried, finding)
		}
	}
}

func (l *Ledger) followQuestion(row trace.StoredRow) {
	l.Asked = row.Attrs.Strings("paths")
	reasons, _ := Decode[[]Reason](row.Attrs.Get("reasons"))
	for _, given := range reasons {
		l.Asked = append(l.Asked, given.FindingID)
		l.update(given.FindingID, func(o *Outcome) { o.Reason = given.Reason })
	}
}

func (l *Ledger) followAnswer(row trace.StoredRow) {
	asked := l.Asked
	l.Asked = nil
	option := row.Attrs.String("option")
	assurance := engine.Assurance(row.Attrs.String("assurance"))
	switch {
	case row.ElementID == FindingsCheckpoint && option == Accept && assurance == engine.Relayed:
		for _, id := range asked {
			l.update(id, func(o *Outcome) { o.Relayed = true })
		}
	case row.ElementID == FindingsCheckpoint && option == Accept:
		waiver := &Waiver{By: row.Attrs.String("approver"), Assurance: assurance, Reason: row.Attrs.String("comment")}
		for _, id := range asked {
			l.update(id, func(o *Outcome) { o.Waiver = waiver })
		}
	case row.ElementID == ScopeCheckpoint && option != Refuse && assurance == engine.Relayed:
		for _, path := range asked {
			l.addOutOfScope(path)
		}
		l.Head = row.Hash.String()
	}
}

// followWorkflowAnswer notes what an option waives in advance. A later answer to the same checkpoint replaces it.
func (l *Ledger) followWorkflowAnswer(row trace.StoredRow) {
	if l.Advance != nil && l.Advance.Checkpoint == row.ElementID {
		l.Advance = nil
	}
	code := row.Attrs.String("waives")
	if code == "" {
		return
	}
	l.Advance = &Advance{Checkpoint: row.ElementID, Code: code}
	assurance := engine.Assurance(row.Attrs.String("assurance"))
	if assurance != engine.Elicited && assurance != engine.Identified {
		l.Advance.Outcome.Relayed = true
		return
	}
	reason := fmt.Sprintf("The answer to %s was %s. %s", row.ElementID, row.Attrs.String("option"), row.Attrs.String("comment"))
	l.Advance.Outcome.Waiver = &Waiver{By: row.Attrs.String("approver"), Assurance: assurance, Reason: strings.TrimSpace(reason)}
}

// outcomeOf is what became of a finding, by an answer about it or by one given in advance.
func (l Ledger) outcomeOf(finding Finding) Outcome {
	outcome := l.Outcomes[finding.ID]
	if l.Advance != nil && l.Advance.Code == finding.Code && finding.Level == Ask {
		outcome.Relayed = outcome.Relayed || l.Advance.Outcome.Relayed
		outcome.Waiver = cmp.Or(outcome.Waiver, l.Advance.Outcome.Waiver)
	}
	return outcome
}

func (l *Ledger) addOutOfScope(path string) {
	id := NewID(OutOfScope, path)
	if _, known := l.Outcomes[id]; known {
		return
	}
	l.Extra = append(l.Extra, Finding{ID: id, Code: OutOfScope, Level: Ask, Path: path,
		Message: "This file is outside the activity's edit scope, and only the agent says that a person allowed the edit."})
	l.update(id, func(o *Outcome) { o.Relayed = true })
}

func (l *Ledger) update(id string, change func(*Outcome)) {
	if l.Outcomes == nil {
		l.Outcomes = map[string]Outcome{}
	}
	outcome := l.Outcomes[id]
	change(&outcome)
	l.Outcomes[id] = outcome
}

// Unanswered returns those of a judgement's asking findings that nobody has accepted, not even through the agent.
func (l Ledger) Unanswered(judgement Judgement) []Finding {
	return slices.DeleteFunc(judgement.At(Ask), func(f Finding) bool {
		outcome := l.outcomeOf(f)
		return outcome.Relayed || outcome.Waiver != nil
	})
}

// Verdict is the one word for a change.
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

// Summary is a change's verdict with its grounds.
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

// IsOpen tells whether the finding keeps the verdict from being clean.
func (s Status) IsOpen() bool { return s.Level == Block || s.Level == Ask && s.Waiver == nil }

// Summary gives the verdict as the record stands.
func (l Ledger) Summary() Summary {
	var summary Summary
	findings := l.Extra
	if l.Latest != nil {
		summary = Summary{Verdict: Clean, Claim: l.Latest.Claim, Change: &l.Latest.Change, Tests: &l.Latest.Tests}
		findings = slices.Concat(l.Latest.Findings, l.Carried, l.Extra)
	}
	for _, finding := range findings {
		status := Status{finding, l.outcomeOf(finding)}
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
