package findings

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/enforcement/source"
	"github.com/lockstep/lockstep/trace/verdict"
	"github.com/lockstep/lockstep/workflows/engine"
)

// maxNamed limits the tests or lines that one message names.
const maxNamed = 5

// DiskFull is in the message of a finding that more room would remove.
const DiskFull = "the disk is full" + adviceMakeRoom

// Judge returns a change's findings: those that block first, then those that ask, then the notes.
func Judge(o Observation) verdict.Judgement {
	j := &judge{Observation: o, findings: []verdict.Finding{}}
	j.judgeFailingTests()
	j.judgeFailingCommands()
	j.judgeLostTests()
	j.judgeRewrittenTests()
	j.judgeMarks()
	j.judgeClaim()
	for _, gap := range o.Gaps {
		j.addUnproven(verdict.Finding{Message: gap.Why, Path: gap.Path}, gap.Risky)
	}
	order := []verdict.Level{verdict.Block, verdict.Ask, verdict.Note}
	slices.SortStableFunc(j.findings, func(a, b verdict.Finding) int {
		return cmp.Compare(slices.Index(order, a.Level), slices.Index(order, b.Level))
	})
	judgement := verdict.Judgement{Claim: o.Claim, Base: o.Base, Tree: o.Tree, Change: o.Change, Findings: j.findings}
	for _, command := range o.Commands {
		judgement.Tests.Passed += command.Passed
		judgement.Tests.Failed += command.Failed
		judgement.Tests.Skipped += command.Skipped
	}
	if o.Proof != nil {
		judgement.Tests.Proving, judgement.Tests.MoreProving = o.Proof.provingTests(o.Claim)
		if o.Proof.Failing.Len() > 0 {
			judgement.Tests.NeedNewNames = o.Proof.Unbuilt.Len()
		}
	}
	return judgement
}

// judge collects the findings of one observation.
type judge struct {
	Observation
	findings []verdict.Finding
}

// add records a finding, at its code's level unless it has one. Its id is derived from its path, its
// test and the strings in about.
func (j *judge) add(code string, finding verdict.Finding, about ...string) {
	finding.Level = cmp.Or(finding.Level, verdict.Level(j.Levels[code]), verdict.DefaultLevel(code))
	finding.Code = code
	about = append([]string{finding.Path, finding.Test}, about...)
	finding.ID = verdict.NewID(code, about...)
	// The same line can be added twice to one file, and waiving one must not waive the other.
	for slices.ContainsFunc(j.findings, func(other verdict.Finding) bool { return other.ID == finding.ID }) {
		finding.ID = verdict.NewID(code, finding.ID)
	}
	j.findings = append(j.findings, finding)
}

// addNote records the mild form of a finding as a note, whatever level the config gives its code.
func (j *judge) addNote(code string, finding verdict.Finding, about ...string) {
	finding.Level = verdict.Note
	j.add(code, finding, about...)
}

// addUnproven records that something could not be shown. If bad work could hide in it, the finding
// asks, unless the config sets its level.
func (j *judge) addUnproven(finding verdict.Finding, risky bool) {
	if risky && j.Levels[verdict.Unproven] == "" {
		finding.Level = verdict.Ask
	}
	j.add(verdict.Unproven, finding, finding.Message, j.Digest)
}

// addOverflow records one finding for the items that a [List] only counted.
func (j *judge) addOverflow(code string, more int, what string) {
	if more > 0 {
		j.add(code, verdict.Finding{Message: fmt.Sprintf("There are %d more %s.", more, what)}, what, j.Digest)
	}
}

// findingAt returns a finding at a test's location.
func findingAt(test Test, message string) verdict.Finding {
	return verdict.Finding{Test: test.ID, Path: test.Path, Line: test.Line, Message: message}
}

// listNames joins the first few names, and counts the rest of total.
func listNames(names []string, total int) string {
	shown := names[:min(len(names), maxNamed)]
	text := strings.Join(shown, ", ")
	if total > len(shown) {
		text += fmt.Sprintf(" and %d more", total-len(shown))
	}
	return text
}

// withExcerpt puts quoted lines under a sentence.
func withExcerpt(sentence string, lines ...string) string {
	excerpt := strings.TrimSpace(strings.Join(lines, "\n"))
	if excerpt == "" {
		return sentence
	}
	return sentence + "\n    " + strings.ReplaceAll(excerpt, "\n", "\n    ")
}

var markRules = map[source.MarkKind]struct{ code, message string }{
	source.Stub:         {verdict.Stub, "New code is a placeholder"},
	source.Suppression:  {verdict.Suppression, "A linter or type checker is newly silenced"},
	source.TestAware:    {verdict.TestAware, "The code detects that it is under test"},
	source.SpecialCase:  {verdict.SpecialCase, "The code branches on a test's own input"},
	source.EasedHarness: {verdict.HarnessChanged, "The change makes a check do less"},
}

func (j *judge) judgeMarks() {
	for _, mark := range j.Marks.Items {
		rule, known := markRules[mark.Kind]
		if !known {
			continue
		}
		sentence := rule.message + "."
		if mark.Why != "" && mark.Kind != source.Suppression { // A suppression's line explains itself.
			sentence = rule.message + " (" + mark.Why + ")."
		}
		j.add(rule.code, verdict.Finding{Path: mark.Path, Line: mark.Line, Message: withExcerpt(sentence, mark.Text)}, mark.Text)
	}
	if j.Marks.More > 0 {
		j.addUnproven(verdict.Finding{Message: fmt.Sprintf("%d more changed lines would raise a question, and are not listed.", j.Marks.More)}, true)
	}
}

// judgeClaim checks the change against what the activity claims: a fix, a feature or a refactoring.
func (j *judge) judgeClaim() {
	switch {
	case j.Claim == engine.ClaimChange || j.Claim == engine.ClaimRefactor && j.TestsChanged:
		// Nothing is claimed, or the refactoring is of the tests.
	case j.Change.Files == 0:
		j.add(verdict.NoChange, verdict.Finding{Message: "Work was reported, and no file changed."})
	case !j.CodeChanged:
		message := "Work was reported, and no code changed: only tests, docs, settings or comments did, in " + listNames(j.Change.Paths, j.Change.Files) + "."
		j.add(verdict.NoChange, verdict.Finding{Message: message}, j.Digest)
	case j.Proof != nil:
		j.judgeProof(*j.Proof)
	}
}
