package enforcement

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/lockstep/lockstep/enforcement/findings"
	"github.com/lockstep/lockstep/internal/clip"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/trace/verdict"
	"github.com/lockstep/lockstep/workflows/engine"
)

// maxReasonBytes limits the agent's reason for one finding.
const maxReasonBytes = 1000

// Base is the tree that a session's whole change is measured from. It is zero for a session that
// stores no file contents.
type Base struct {
	Tree string `json:"tree,omitempty"`
	// Commit was checked out when Tree was last brought up to date. Commits that arrive after it move Tree.
	Commit string `json:"commit,omitempty"`
	// Adopted holds the edits that a person has since declared to be their own. They move Tree too.
	Adopted []Adoption `json:"adopted,omitempty"`
}

// Adoption describes the edits that were made to some paths between two trees.
type Adoption struct {
	From   string   `json:"from"`
	To     string   `json:"to"`
	Edited []string `json:"edited,omitempty"`
}

// BaseAttrs returns the attributes with which a row moves the base.
func BaseAttrs(tree, commit string) engine.Attrs {
	return engine.Attrs{}.WithString("base", tree).WithString("commit", commit)
}

// ObservationRows judges an observation. It returns the observation's input row and the judgement's
// audit row, and the judgement itself. The provenance attributes say where the evidence came from.
func ObservationRows(activityID string, proof trace.Proof, observation findings.Observation, provenance engine.Attrs) ([]engine.Row, verdict.Judgement) {
	proof.Checks = slices.Clone(proof.Checks)
	for i := range proof.Checks {
		proof.Checks[i].Output = "" // The output is already in the call's row or the check's row.
	}
	recorded := verdict.ValueOf(observation)
	observed := engine.Row{Kind: engine.Input, Type: engine.ChangeObserved, ElementID: activityID,
		Attrs: provenance.With("proof", verdict.ValueOf(proof)).With("observation", recorded)}
	// Judge the observation as the record stores it, since that is what a replay will judge.
	observation, _ = verdict.Decode[findings.Observation](recorded)
	judgement := findings.Judge(observation)
	return []engine.Row{observed, judgement.Row(activityID)}, judgement
}

// FinalChecksRow returns the row for the checks that were repeated as the session completed. They
// belong to no activity.
func FinalChecksRow(proof trace.Proof, provenance engine.Attrs) engine.Row {
	return engine.Row{Kind: engine.Input, Type: engine.ChangeObserved, Attrs: provenance.With("proof", verdict.ValueOf(proof)).WithFlag("final", true)}
}

func (s *Session) applyObservation(observed trace.ObservationPayload) {
	if observed.Examined {
		s.Proof = &observed.Proof
	}
	if observed.Final {
		s.applyRepeatedChecks(observed.Proof.Checks)
	}
	if observed.Claim == engine.ClaimChange {
		s.Pinned = observed.ObservedTree
	}
}

// ReusableProof returns the last examination and its judgement if it has this key and no finding blocks, so
// that it need not be repeated. Otherwise the proof is nil.
func (s *Session) ReusableProof(key string) (*trace.Proof, verdict.Judgement) {
	latest := s.Ledger.Latest
	if s.Proof == nil || s.Proof.Key != key || latest == nil || len(latest.At(verdict.Block)) > 0 {
		return nil, verdict.Judgement{}
	}
	// An examination that met a full disk is repeated, since there may be room by now.
	if slices.ContainsFunc(s.Ledger.Unanswered(*latest), func(f verdict.Finding) bool { return strings.Contains(f.Message, findings.DiskFull) }) {
		return nil, verdict.Judgement{}
	}
	return s.Proof, *latest
}

// refusalFindings converts findings to the form that a refusal carries. Only the first few keep their
// excerpts.
func refusalFindings(all []verdict.Finding) []Finding {
	shown := make([]Finding, len(all))
	for i, f := range all {
		shown[i] = Finding{ID: f.ID, Code: f.Code, Level: string(f.Level), Message: f.Message, Path: f.Path, Line: f.Line, Test: f.Test}
		if i >= maxExcerpts {
			shown[i].Message, _, _ = strings.Cut(f.Message, "\n")
		}
	}
	return shown
}

// maxExcerpts limits the findings that a reply or a question shows with their excerpts.
const maxExcerpts = 5

// RefuseBlocking refuses a change that has a blocking finding, and returns nil for any other. The
// argument check names the first check that the change breaks.
func RefuseBlocking(judgement verdict.Judgement, check, retry string) error {
	blocking := judgement.At(verdict.Block)
	if len(blocking) == 0 {
		return nil
	}
	refusal := FindingsOpen.Refuse("This project does not accept a reason for these findings. Fix them, %s", retry)
	if slices.ContainsFunc(blocking, func(f verdict.Finding) bool { return f.Code == verdict.TestBroken }) {
		refusal = CheckFailed.Refuse("The change makes the check %s fail. Fix the cause without weakening a test, %s", check, retry)
		refusal.Check = check
	}
	refusal.Findings = refusalFindings(blocking)
	return refusal
}

// AskAboutFindings returns the row that asks a person to accept the open findings.
// It returns a refusal instead unless the agent has supplied a reason for each.
func AskAboutFindings(open []verdict.Finding, supplied []verdict.Reason) (engine.Row, error) {
	var reasons []verdict.Reason
	var unexplained []string
	message := "The agent asks you to accept what Lockstep found in its change."
	for i, finding := range open {
		reason, found := reasonFor(finding.ID, supplied)
		if !found {
			unexplained = append(unexplained, finding.ID)
			continue
		}
		reasons = append(reasons, verdict.Reason{FindingID: finding.ID, Reason: reason})
		if i >= maxExcerpts {
			finding.Message, _, _ = strings.Cut(finding.Message, "\n")
		}
		message += fmt.Sprintf("\n\n%s\nThe agent's reason: %s", finding, reason)
	}
	if len(unexplained) > 0 {
		refusal := FindingsOpen.Refuse("Each of these findings needs a fix or, if it is intended, a reason. Call again with the same handle, " +
			"and with reasons: [{finding_id, reason}] for those that remain; the person then decides. One entry may list several ids, with commas.")
		if len(supplied) > 0 {
			refusal.Message += " There is no reason for: " + strings.Join(unexplained, ", ") + "."
		}
		refusal.Findings = refusalFindings(open)
		return engine.Row{}, refusal
	}
	row := QuestionRow(message, []engine.Option{
		{ID: verdict.Accept, Label: "Accept the change as it is"},
		{ID: verdict.Rework, Label: "Have the agent rework it"},
	})
	row.ElementID = verdict.FindingsCheckpoint
	row.Attrs = row.Attrs.With("reasons", verdict.ValueOf(reasons))
	return row, nil
}

// reasonFor returns the first reason for a finding that is not blank. One entry may list several ids, with commas.
func reasonFor(findingID string, reasons []verdict.Reason) (reason string, found bool) {
	for _, entry := range reasons {
		ids := strings.Split(strings.ReplaceAll(entry.FindingID, " ", ""), ",")
		if slices.Contains(ids, findingID) && strings.TrimSpace(entry.Reason) != "" {
			return oneLine(entry.Reason), true
		}
	}
	return "", false
}

// oneLine puts the agent's text on one line, so that it cannot pose as another line of the server's
// question.
func oneLine(text string) string {
	words := strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
	return clip.Text(strings.Join(words, " "), maxReasonBytes)
}

// WithHeldEvents stores, in a question about findings, the events that will end the activity if the person
// accepts them.
func WithHeldEvents(question engine.Row, events []engine.Event) engine.Row {
	held := make([]engine.Attrs, len(events))
	for i, event := range events {
		held[i] = engine.Attrs{}.WithString("type", event.Type).WithString("element", event.ElementID).WithAttrs("attrs", event.Attrs)
	}
	question.Attrs = question.Attrs.WithEach("held", held)
	return question
}

// ReleasedEvents returns the events that [WithHeldEvents] stored, if this answer accepts the findings. It returns none
// if the activity has been interrupted in the meantime.
func (s *Session) ReleasedEvents(checkpoint *Checkpoint, option string) []engine.Event {
	if !checkpoint.Visit.isQuestion() || s.Question.ID != verdict.FindingsCheckpoint || option != verdict.Accept {
		return nil
	}
	events := trace.HeldEvents(s.Question.Held.Value)
	for _, event := range events {
		if s.State.Waits().Get(event.Key()) == nil {
			return nil
		}
	}
	return events
}
