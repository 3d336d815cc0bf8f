package verdict

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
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

// Ledger holds a record's latest judgement and what became of its findings. The zero value is the ledger of an empty record.
type Ledger struct {
	Latest *Judgement `json:"latest,omitempty"`
	// Stale reports that the files may have changed since Latest. Final reports that Latest was made as the session completed.
	Stale bool `json:"stale,omitempty"`
	Final bool `json:"final,omitempty"`
	// Extra holds the findings that come from answers, and so remain when a new judgement is made.
	Extra []Finding `json:"extra,omitempty"`
	// Carried holds findings about an earlier claim that only the agent says were accepted. They are kept
	// because a later judgement under a weaker claim does not look for them, and would drop them.
	Carried []Finding `json:"carried,omitempty"`
	// Outcomes is keyed by finding id. The id depends only on the finding's subject, so an outcome applies to later judgements too.
	Outcomes map[string]Outcome `json:"outcomes,omitempty"`
	// Advance is set while an answer to one of the workflow's checkpoints accepts a finding before it is found.
	Advance *Advance `json:"advance,omitempty"`
	// Asked holds the ids of the findings, or the paths, that the open checkpoint is about.
	Asked []string `json:"asked,omitempty"`
	// Head is the hash of the last row that could add a finding. A signed waiver covers it.
	Head string `json:"head,omitempty"`
}

// Outcome is what became of a finding of the level [Ask].
type Outcome struct {
	// Reason is the agent's reason for leaving the finding as it is.
	Reason string `json:"reason,omitempty"`
	// Relayed reports that the agent says a person accepted it. The session may go on, but the finding stays open.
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

// Read returns the ledger of a whole record.
func Read(rows []trace.StoredRow) Ledger {
	var ledger Ledger
	for _, row := range rows {
		ledger.Follow(row)
	}
	return ledger
}

// Follow updates the ledger with the record's next row.
func (l *Ledger) Follow(row trace.StoredRow) {
	switch row.Type {
	case trace.ChangeJudged:
		judgement := JudgementOf(row.Attrs)
		l.updateCarried(judgement)
		l.Latest = &judgement
		l.Head = row.Hash.String()
		l.Stale = false
	case engine.ChangeObserved:
		observed := trace.ObservationOf(row.Attrs)
		l.Final = observed.Final && !observed.Early
		l.Stale = l.Stale && !l.Final
	case engine.CommandResult:
		if tree := engine.WorkspaceStateOf(row.Attrs).Tree; l.Latest != nil && tree != "" && !l.Final {
			l.Stale = tree != l.Latest.Tree
		}
	case engine.CaseCompleted:
		completion := engine.CompletionOf(row.Attrs)
		endedEarly := completion.Workflow == "" && completion.Status != engine.Completed
		if endedEarly && l.Latest != nil {
			l.Stale = true
		}
	case engine.CaseReactivated:
		l.Final = false
	case trace.CheckpointYielded:
		l.followQuestion(trace.QuestionOf(row.Attrs))
	case engine.HumanGate:
		if answer := engine.AnswerOf(row.Attrs); answer.Question != 0 {
			l.followAnswer(row, answer)
		} else {
			l.followWorkflowAnswer(row.ElementID, answer)
			l.followUnattended(row, answer)
		}
	case engine.CheckResult:
		// The person agreed to do without a test because none could be made to fail. Now one has failed.
		if check := trace.CheckOf(row.Attrs); check.ExpectFail && check.Holds() {
			l.Advance = nil
		}
	case trace.OperatorAction:
		if action := trace.ActionOf(row.Attrs); action.Action == WaiveAction {
			l.waive(action.Findings, &Waiver{By: cmp.Or(action.Approver, action.User), Assurance: action.Assurance, Reason: action.Reason})
		}
	}
}

// updateCarried updates [Ledger.Carried] before the next judgement replaces the latest.
func (l *Ledger) updateCarried(next Judgement) {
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

func (l *Ledger) followQuestion(question trace.QuestionPayload) {
	l.Asked = question.Paths
	for _, reason := range question.Reasons {
		l.Asked = append(l.Asked, reason.FindingID)
		l.updateOutcome(reason.FindingID, func(o *Outcome) { o.Reason = reason.Reason })
	}
}

// followAnswer applies the answer to a question that the agent or the server asked.
func (l *Ledger) followAnswer(row trace.StoredRow, answer engine.AnswerPayload) {
	subjects := l.Asked
	l.Asked = nil
	acceptsFindings := row.ElementID == FindingsCheckpoint && answer.Option == Accept
	allowsEdits := row.ElementID == ScopeCheckpoint && answer.Option != Refuse
	isRelayed := answer.Assurance == engine.Relayed
	switch {
	case acceptsFindings && isRelayed:
		for _, id := range subjects {
			l.updateOutcome(id, func(o *Outcome) { o.Relayed = true })
		}
	case acceptsFindings:
		l.waive(subjects, &Waiver{By: answer.Approver, Assurance: answer.Assurance, Reason: answer.Comment})
	case allowsEdits && isRelayed:
		for _, path := range subjects {
			l.addOutOfScope(path)
		}
		l.Head = row.Hash.String()
	}
}

// followWorkflowAnswer notes what an option of the workflow's checkpoint waives in advance.
// A later answer to the same checkpoint replaces it.
func (l *Ledger) followWorkflowAnswer(checkpointID string, answer engine.AnswerPayload) {
	if l.Advance != nil && l.Advance.Checkpoint == checkpointID {
		l.Advance = nil
	}
	if answer.Waives == "" {
		return
	}
	l.Advance = &Advance{Checkpoint: checkpointID, Code: answer.Waives}
	if answer.Assurance != engine.Elicited && answer.Assurance != engine.Identified {
		l.Advance.Outcome.Relayed = true
		return
	}
	reason := fmt.Sprintf("The answer to %s was %s. %s", checkpointID, answer.Option, answer.Comment)
	l.Advance.Outcome.Waiver = &Waiver{By: answer.Approver, Assurance: answer.Assurance, Reason: strings.TrimSpace(reason)}
}

// followUnattended adds a finding for an answer that the agent gave with nobody at the dialog. Each such answer needs its
// own waiver. A person's later answer to the same checkpoint does not cover what was done under the earlier one.
func (l *Ledger) followUnattended(row trace.StoredRow, answer engine.AnswerPayload) {
	if !answer.Unattended {
		return
	}
	id := NewID(UnattendedAnswer, row.ElementID, strconv.FormatInt(row.Seq, 10))
	l.Extra = append(l.Extra, Finding{ID: id, Code: UnattendedAnswer, Level: Ask,
		Message: fmt.Sprintf("The agent answered %q to the checkpoint %s after the client had closed its dialog at once, so nobody may have been there.", answer.Option, row.ElementID)})
	l.updateOutcome(id, func(o *Outcome) { o.Relayed = true })
	l.Head = row.Hash.String()
}

// outcomeOf returns what became of a finding, by an answer about it or by one given in advance.
func (l Ledger) outcomeOf(finding Finding) Outcome {
	outcome := l.Outcomes[finding.ID]
	if l.Advance != nil && l.Advance.Code == finding.Code && finding.Level == Ask {
		outcome.Relayed = outcome.Relayed || l.Advance.Outcome.Relayed
		outcome.Waiver = cmp.Or(outcome.Waiver, l.Advance.Outcome.Waiver)
	}
	return outcome
}

func (l *Ledger) waive(findingIDs []string, waiver *Waiver) {
	for _, id := range findingIDs {
		l.updateOutcome(id, func(o *Outcome) { o.Waiver = waiver })
	}
}

// addOutOfScope adds an [OutOfScope] finding for a path, unless the path has one.
func (l *Ledger) addOutOfScope(path string) {
	id := NewID(OutOfScope, path)
	if _, known := l.Outcomes[id]; known {
		return
	}
	l.Extra = append(l.Extra, Finding{ID: id, Code: OutOfScope, Level: Ask, Path: path,
		Message: "This file is outside the activity's edit scope, and only the agent says that a person allowed the edit."})
	l.updateOutcome(id, func(o *Outcome) { o.Relayed = true })
}

func (l *Ledger) updateOutcome(id string, change func(*Outcome)) {
	if l.Outcomes == nil {
		l.Outcomes = map[string]Outcome{}
	}
	outcome := l.Outcomes[id]
	change(&outcome)
	l.Outcomes[id] = outcome
}

// Unanswered returns a judgement's findings of the level [Ask] that nobody has accepted, not even by a relayed answer.
func (l Ledger) Unanswered(judgement Judgement) []Finding {
	return slices.DeleteFunc(judgement.At(Ask), func(f Finding) bool {
		outcome := l.outcomeOf(f)
		return outcome.Relayed || outcome.Waiver != nil
	})
}
