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

// maxNamed bounds the tests or lines that one message names.
const maxNamed = 5

// DiskFull is in the message of a finding that more room would remove.
const DiskFull = "the disk is full (make room for Lockstep's home and for temporary files, and call again)"

// Judge returns a change's findings: those that block first, then those that ask, then the notes.
func Judge(o Observation) verdict.Judgement {
	j := &judge{Observation: o, findings: []verdict.Finding{}}
	j.failingTests()
	j.failingCommands()
	j.lostTests()
	j.rewrittenTests()
	j.marks()
	j.claim()
	for _, gap := range o.Gaps {
		j.unproven(verdict.Finding{Message: gap.Why, Path: gap.Path}, gap.Risky)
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
		judgement.Tests.Proving = o.Proof.proving(o.Claim)
		if o.Proof.Failing.Len() > 0 {
			judgement.Tests.NeedNewNames = o.Proof.Unbuilt.Len()
		}
	}
	return judgement
}

type judge struct {
	Observation
	findings []verdict.Finding
}

// add records a finding at its code's level. About is what it concerns, beside its path and test.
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

// note records the harmless form of a code, which the config's level does not raise.
func (j *judge) note(code string, finding verdict.Finding, about ...string) {
	finding.Level = verdict.Note
	j.add(code, finding, about...)
}

func (j *judge) unproven(finding verdict.Finding, risky bool) {
	if risky && j.Levels[verdict.Unproven] == "" {
		finding.Level = verdict.Ask
	}
	j.add(verdict.Unproven, finding, finding.Message, j.Digest)
}

// addRest stands for the items that a list only counted.
func (j *judge) addRest(code string, more int, what string) {
	if more > 0 {
		j.add(code, verdict.Finding{Message: fmt.Sprintf("There are %d more %s.", more, what)}, what, j.Digest)
	}
}

func at(test Test, message string) verdict.Finding {
	return verdict.Finding{Test: test.ID, Path: test.Path, Line: test.Line, Message: message}
}

// named lists the first few of total names.
func named(names []string, total int) string {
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

func (j *judge) marks() {
	for _, mark := range j.Marks.Items {
		rule, known := markRules[mark.Kind]
		if !known {
			continue
		}
		sentence := rule.message + "."
		if mark.Why != "" && mark.Kind != source.Suppression { // for that, the line says all
			sentence = rule.message + " (" + mark.Why + ")."
		}
		j.add(rule.code, verdict.Finding{Path: mark.Path, Line: mark.Line, Message: withExcerpt(sentence, mark.Text)}, mark.Text)
	}
	if j.Marks.More > 0 {
		j.unproven(verdict.Finding{Message: fmt.Sprintf("%d more changed lines would raise a question, and are not listed.", j.Marks.More)}, true)
	}
}

// claim holds the change to what the work says it is.
func (j *judge) claim() {
	switch {
	case j.Claim == engine.ClaimChange || j.Claim == engine.ClaimRefactor && j.TestsChanged:
	case j.Change.Files == 0:
		j.add(verdict.NoChange, verdict.Finding{Message: "Work was reported, and no file changed."})
	case !j.CodeChanged:
		message := "Work was reported, and no code changed: only tests, docs, settings or comments did, in " + named(j.Change.Paths, j.Change.Files) + "."
		j.add(verdict.NoChange, verdict.Finding{Message: message}, j.Digest)
	case j.Proof != nil:
		j.proof(*j.Proof)
	}
}
