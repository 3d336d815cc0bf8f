package enforcement

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/lockstep/lockstep/enforcement/findings"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/trace/verdict"
	"github.com/lockstep/lockstep/workflows/engine"
)

// maxReasonBytes bounds the agent's reason for one finding.
const maxReasonBytes = 1000

// Base is the tree that a session's change is measured from. It is zero for a session that keeps no contents.
type Base struct {
	Tree string `json:"tree,omitempty"`
	// Commit was checked out when Tree was last brought up to date. Commits that arrive after it move Tree.
	Commit string `json:"commit,omitempty"`
	// Adopted holds the edits that a person has since called their own. They move Tree too.
	Adopted []Adoption `json:"adopted,omitempty"`
}

// Adoption is the edits to some paths between two trees.
type Adoption struct {
	From   string   `json:"from"`
	To     string   `json:"to"`
	Edited []string `json:"edited,omitempty"`
}

// BaseAttrs returns the attributes with which a row moves the base.
func BaseAttrs(tree, commit string) engine.Attrs {
	return engine.Attrs{}.WithString("base", tree).WithString("commit", commit)
}

func (c *Case) moveBase(row trace.StoredRow) {
	c.Base = Base{Tree: row.Attrs.String("base"), Commit: row.Attrs.String("commit")}
}

// Proof is the last examination of the change. The ledger has its findings.
type Proof struct {
	// Key identifies what was asked, on which base and tree and under which config.
	Key    string         `json:"key"`
	Asked  []engine.Check `json:"asked"`
	Checks []trace.Check  `json:"checks"`
}

// ObservationRows returns the input row of an observation, and the row of the judgement that follows from it.
func ObservationRows(activityID string, proof Proof, observation findings.Observation, provenance engine.Attrs) ([]engine.Row, verdict.Judgement) {
	proof.Checks = slices.Clone(proof.Checks)
	for i := range proof.Checks {
		proof.Checks[i].Output = "" // the call's row or the check's own has it
	}
	recorded := verdict.ValueOf(observation)
	observed := engine.Row{Kind: engine.Input, Type: engine.ChangeObserved, ElementID: activityID,
		Attrs: provenance.With("proof", verdict.ValueOf(proof)).With("observation", recorded)}
	// A replay judges what the record has, so that is what is judged now.
	observation, _ = verdict.Decode[findings.Observation](recorded)
	judgement := findings.Judge(observation)
	return []engine.Row{observed, judgement.Row(activityID)}, judgement
}

// FinalChecksRow holds the checks that were repeated as the session completed, and so belong to no activity.
func FinalChecksRow(proof Proof, provenance engine.Attrs) engine.Row {
	return engine.Row{Kind: engine.Input, Type: engine.ChangeObserved, Attrs: provenance.With("proof", verdict.ValueOf(proof)).WithFlag("final", true)}
}

// ProofOf reads a change.observed row.
func ProofOf(row trace.StoredRow) Proof {
	proof, _ := verdict.Decode[Proof](row.Attrs.Get("proof"))
	return proof
}

func (c *Case) noteObservation(row trace.StoredRow) {
	if _, examined := row.Attrs.Lookup("observation"); examined {
		c.Proof = new(ProofOf(row))
	}
	if observed := row.Attrs.Attrs("observation"); observed.String("claim") == string(engine.ClaimChange) {
		c.Pinned = observed.String("tree")
	}
}

// Proven returns the last examination if it has that key and nothing in it blocks. It need not be made again.
func (c *Case) Proven(key string) (*Proof, verdict.Judgement) {
	latest := c.Ledger.Latest
	if c.Proof == nil || c.Proof.Key != key || latest == nil || len(latest.At(verdict.Block)) > 0 {
		return nil, verdict.Judgement{}
	}
	// There may be room by now.
	if slices.ContainsFunc(c.Ledger.Unanswered(*latest), func(f verdict.Finding) bool { return strings.Contains(f.Message, findings.DiskFull) }) {
		return nil, verdict.Judgement{}
	}
	return c.Proof, *latest
}

func forRefusal(all []verdict.Finding) []Finding {
	shown := make([]Finding, len(all))
	for i, f := range all {
		shown[i] = Finding{ID: f.ID, Code: f.Code, Level: string(f.Level), Message: f.Message, Path: f.Path, Line: f.Line, Test: f.Test}
		if i >= maxExcerpts {
			shown[i].Message, _, _ = strings.Cut(f.Message, "\n")
		}
	}
	return shown
}

// maxExcerpts bounds the findings that a reply or a question shows with their excerpts.
const maxExcerpts = 5

// RefuseBlocking refuses a change that has a finding which blocks. Check names the first check that the change breaks.
func RefuseBlocking(judgement verdict.Judgement, check, retry string) error {
	blocking := judgement.At(verdict.Block)
	if len(blocking) == 0 {
		return nil
	}
	refusal := FindingsOpen.Refuse("This project lets no reason stand for these findings. Fix them, %s", retry)
	if slices.ContainsFunc(blocking, func(f verdict.Finding) bool { return f.Code == verdict.TestBroken }) {
		refusal = CheckFailed.Refuse("The change makes the check %s fail. Fix the cause without weakening a test, %s", check, retry)
		refusal.Check = check
	}
	refusal.Findings = forRefusal(blocking)
	return refusal
}

// AskAboutFindings returns the row that puts open findings to a person, or the refusal if the agent has not given a reason for each.
func AskAboutFindings(open []verdict.Finding, given []verdict.Reason) (engine.Row, error) {
	var reasons []verdict.Reason
	var unexplained []string
	message := "The agent asks you to accept what Lockstep found in its change."
	for n, finding := range open {
		i := slices.IndexFunc(given, func(r verdict.Reason) bool {
			return slices.Contains(strings.Split(strings.ReplaceAll(r.FindingID, " ", ""), ","), finding.ID) && strings.TrimSpace(r.Reason) != ""
		})
		if i < 0 {
			unexplained = append(unexplained, finding.ID)
			continue
		}
		reason := oneLine(given[i].Reason)
		reasons = append(reasons, verdict.Reason{FindingID: finding.ID, Reason: reason})
		if n >= maxExcerpts {
			finding.Message, _, _ = strings.Cut(finding.Message, "\n")
		}
		message += fmt.Sprintf("\n\n%s\nThe agent's reason: %s", finding, reason)
	}
	if len(unexplained) > 0 {
		refusal := FindingsOpen.Refuse("Each of these findings needs a fix or, if it is intended, a reason. Call again with the same handle, " +
			"and with reasons: [{finding_id, reason}] for those that remain; the person then decides. One entry may list several ids, with commas.")
		if len(given) > 0 {
			refusal.Message += " There is no reason for: " + strings.Join(unexplained, ", ") + "."
		}
		refusal.Findings = forRefusal(open)
		return engine.Row{}, refusal
	}
	row := Yield(message, []engine.Option{{ID: verdict.Accept, Label: "Accept the change as it is"}, {ID: verdict.Rework, Label: "Have the agent rework it"}})
	row.ElementID = verdict.FindingsCheckpoint
	row.Attrs = row.Attrs.With("reasons", verdict.ValueOf(reasons))
	return row, nil
}

// oneLine keeps the agent's words from posing as another line of the server's question.
func oneLine(text string) string {
	words := strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
	return Clip(strings.Join(words, " "), maxReasonBytes)
}

// Hold adds to a question on findings the events that end the activity once they are accepted.
func Hold(question engine.Row, events []engine.Event) engine.Row {
	held := make([]engine.Attrs, len(events))
	for i, event := range events {
		held[i] = engine.Attrs{}.WithString("type", event.Type).WithString("element", event.ElementID).WithAttrs("attrs", event.Attrs)
	}
	question.Attrs = question.Attrs.WithEach("held", held)
	return question
}

// Released returns the events that an answer lets through. There are none if the activity was withdrawn meanwhile.
func (c *Case) Released(checkpoint *Checkpoint, option string) (events []engine.Event) {
	if checkpoint.Visit >= 0 || c.Question.ID != verdict.FindingsCheckpoint || option != verdict.Accept {
		return nil
	}
	for _, item := range c.Question.Held.Value.Items() {
		held := engine.AttrsOf(item)
		event := engine.Event{Type: held.String("type"), ElementID: held.String("element"), Attrs: held.Attrs("attrs")}
		if c.State.Waits().Get(event.Key()) == nil {
			return nil
		}
		events = append(events, event)
	}
	return events
}
