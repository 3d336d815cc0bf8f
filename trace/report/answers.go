package report

import (
	"cmp"
	"slices"

	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/trace/narrative"
	"github.com/lockstep/lockstep/trace/verdict"
	"github.com/lockstep/lockstep/workflows/engine"
)

// answer is the answer to a checkpoint or a question. Role is empty for one that came by a tool call.
type answer struct {
	engine.AnswerPayload
	// Label is the chosen option's label, or else its id.
	Label string
}

// restsOnAgentsToken reports whether an elicited answer in a remote session came with the token that the agent works with.
func (a *answer) restsOnAgentsToken() bool {
	return a.Assurance == engine.Elicited && (a.Role == "agent" || a.Approver == "")
}

// IsDirect reports whether the answer reached the server without passing through the agent.
func (a *answer) IsDirect() bool {
	return a.Assurance == engine.Elicited || a.Assurance == engine.Identified
}

// Source says who answered, and how the server knows.
func (a *answer) Source() string {
	switch {
	case a.ApproversSubmitted:
		return a.Approver + ", signed with the SSH key that the submitted config lists"
	case a.Assurance == engine.Identified && a.Signature != "":
		return a.Approver + ", signed with their SSH key"
	case a.Assurance == engine.Identified:
		return a.Approver + ", with an approver's token"
	case a.Assurance == engine.Elicited && a.Role == "agent":
		return "a terminal, as reported by the token " + a.Approver
	case a.Assurance == engine.Elicited && a.Role != "":
		return a.Approver + ", as an admin in the console or the gateway"
	case a.Assurance == engine.Elicited && a.Approver != "":
		return a.Approver + ", at a terminal"
	case a.Assurance == engine.Elicited:
		return "the client's own dialog"
	case a.Assurance == engine.Auto:
		return "no one: the timer took the default"
	case a.Unattended:
		return "the agent, after the client had closed the dialog at once: nobody may have been there"
	case a.Assurance == engine.Relayed:
		return "the agent, who says that a person chose it"
	}
	return "no one: the answer is made up"
}

// beginQuestion adds an entry for a question that the agent or the server asked.
func (t *timeline) beginQuestion(row trace.StoredRow) {
	question := trace.QuestionOf(row.Attrs)
	e := t.add(row, kindCheckpoint)
	e.Name = narrative.QuestionName(row.ElementID)
	e.Text = question.Message
	e.Outcome = outcomeOpen
	e.wait = &engine.Wait{Options: question.Options}
	t.openQuestion = e
}

// isFindingsQuestion reports whether the entry is the server's question about findings,
// and not a checkpoint of the workflow that has the same id.
func (e *entry) isFindingsQuestion() bool {
	return e.ID == verdict.FindingsCheckpoint && e.Name == narrative.QuestionName(e.ID)
}

func (t *timeline) readAnswer(row trace.StoredRow) {
	payload := engine.AnswerOf(row.Attrs)
	isQuestion := payload.Question != 0
	var e *entry
	if isQuestion && t.openQuestion != nil {
		e = t.endQuestion(row)
	} else {
		e = t.endVisit(row, kindCheckpoint)
	}
	e.Answer = &answer{AnswerPayload: payload, Label: cmp.Or(e.labelOf(payload.Option), payload.Option)}
	t.Answers = append(t.Answers, e)
	if isQuestion && row.ElementID == verdict.ScopeCheckpoint && payload.Option != verdict.Refuse {
		t.widenOpenScopes(e.Answer)
	}
}

func (t *timeline) endQuestion(row trace.StoredRow) *entry {
	e := t.openQuestion
	e.Ended = row.Time
	e.Outcome = engine.StateCompleted
	t.openQuestion = nil
	t.justEnded = e
	return e
}

// labelOf returns the label of an option that the entry offered, or "" if it is not known.
func (e *entry) labelOf(optionID string) string {
	if e.wait == nil {
		return ""
	}
	i := slices.IndexFunc(e.wait.Options, func(option engine.Option) bool { return option.ID == optionID })
	if i < 0 {
		return ""
	}
	return e.wait.Options[i].Label
}

// widenOpenScopes notes that an answer allowed edits outside the scopes of the open activities.
func (t *timeline) widenOpenScopes(a *answer) {
	for _, s := range t.openScopes() {
		if a.IsDirect() {
			s.AcceptedIn = "approvals"
		} else {
			s.Relayed = true
		}
	}
}
