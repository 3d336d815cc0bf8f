package findings

import (
	"strings"
	"testing"

	"github.com/lockstep/lockstep/enforcement/source"
	"github.com/lockstep/lockstep/enforcement/testresults"
	"github.com/lockstep/lockstep/trace/verdict"
	"github.com/lockstep/lockstep/workflows/engine"
)

func listOf[T any](items ...T) List[T] { return List[T]{Items: items} }

// changed is an observation of a change to code, on which nothing else was seen.
func changed(claim engine.Claim) Observation {
	return Observation{Version: Version, Claim: claim, Change: verdict.Change{Files: 1, Paths: []string{"a.go"}}, CodeChanged: true, CodeDigest: "c1", Digest: "d1"}
}

func codesOf(judgement verdict.Judgement) string {
	var codes []string
	for _, finding := range judgement.Findings {
		codes = append(codes, string(finding.Level)+":"+finding.Code)
	}
	return strings.Join(codes, " ")
}

func TestEachObservationHasItsFindings(t *testing.T) {
	test := Test{ID: "TestA", Path: "a_test.go", Line: 3}
	failing := func(f FailingTest) func(*Observation) {
		f.Test = test
		return func(o *Observation) { o.Failing = listOf(f) }
	}
	failure := func(f Failure) func(*Observation) {
		return func(o *Observation) { o.Commands = []Command{{Check: "lint", Label: "The check lint", Failure: &f}} }
	}
	proof := func(p Proof) func(*Observation) { return func(o *Observation) { o.Proof = &p } }
	faults := func(outcomes ...string) func(*Observation) {
		p := Proof{Unbuilt: listOf("TestA")}
		for _, outcome := range outcomes {
			p.Faults = append(p.Faults, PlantedFault{Path: "a.go", Line: 1, Outcome: outcome})
		}
		return proof(p)
	}
	complaint := listOf(testresults.Diagnostic{Path: "a.go", Line: 2, Text: "unused", Key: "k"})
	for _, c := range []struct {
		name    string
		claim   engine.Claim
		observe func(*Observation)
		want    string
	}{
		{"a new failure", engine.ClaimChange, failing(FailingTest{BasePasses: 2}), "block:TEST_BROKEN"},
		{"an old failure", engine.ClaimChange, failing(FailingTest{FailsOnBase: true}), "note:OLD_FAILURE"},
		{"a failure with no base", engine.ClaimChange, failing(FailingTest{Inconclusive: "no copy"}), "ask:UNPROVEN"},
		{"a newly flaky test", engine.ClaimChange, failing(FailingTest{PassedRetry: true, BasePasses: 6}), "ask:FLAKY"},
		{"a test that was flaky before", engine.ClaimChange, failing(FailingTest{PassedRetry: true, BasePasses: 1, BaseFailures: 1}), "note:FLAKY"},
		{"failures beyond the list", engine.ClaimChange, func(o *Observation) { o.Failing.More = 3 }, "block:TEST_BROKEN"},
		{"a linter that newly fails", engine.ClaimChange, failure(Failure{}), "block:TEST_BROKEN"},
		{"a linter's old failure", engine.ClaimChange, failure(Failure{FailsOnBase: true}), "note:OLD_FAILURE"},
		{"a new complaint beside old ones", engine.ClaimChange, failure(Failure{FailsOnBase: true, New: complaint}), "block:TEST_BROKEN"},
		{"a complaint that new settings hide", engine.ClaimChange, func(o *Observation) { o.Commands = []Command{{Hidden: complaint}} }, "ask:HARNESS_CHANGED"},
		{"a test that the harness drops", engine.ClaimChange, func(o *Observation) {
			o.Lost = listOf(LostTest{Test: test, How: NotRun, Harness: "Makefile"}, LostTest{Test: Test{ID: "TestB"}, How: NotRun, Harness: "Makefile"})
		}, "ask:TEST_LOST ask:HARNESS_CHANGED ask:TEST_LOST"},
		{"a rewritten test", engine.ClaimRefactor, func(o *Observation) { o.Rewritten = listOf(EditedTest{Test: test, Message: "no"}) }, "ask:TEST_REWRITTEN"},
		{"a stub that the config blocks", engine.ClaimChange, func(o *Observation) {
			o.Marks = listOf(source.Mark{Kind: source.Suppression}, source.Mark{Kind: source.Stub})
			o.Levels = map[string]string{verdict.Stub: "block"}
		}, "block:STUB ask:SUPPRESSION"},
		{"no code for a fix", engine.ClaimFix, func(o *Observation) { o.CodeChanged = false }, "ask:NO_CHANGE"},
		{"no code and no claim", engine.ClaimChange, func(o *Observation) { o.CodeChanged = false }, ""},
		{"a proven fix", engine.ClaimFix, proof(Proof{Failing: listOf("TestA")}), ""},
		{"tests that pass without the change", engine.ClaimFeature, proof(Proof{Passing: listOf("TestA")}), "ask:NO_FAILING_TEST"},
		{"a flaky test as the proof", engine.ClaimFix, proof(Proof{Flaky: listOf(test)}), "ask:FLAKY ask:NO_FAILING_TEST"},
		{"a compile error as the proof of a fix", engine.ClaimFix, proof(Proof{Unbuilt: listOf("TestA")}), "ask:NO_FAILING_TEST"},
		{"runs that show nothing", engine.ClaimFix, proof(Proof{Passing: listOf("TestA"), Inconclusive: "no copy"}), "ask:UNPROVEN"},
		{"all faults noticed", engine.ClaimFeature, faults(Noticed, Unusable), ""},
		{"some faults noticed", engine.ClaimFeature, faults(Survived, Noticed), "note:WEAK_TEST"},
		{"no fault noticed", engine.ClaimFeature, faults(Survived, Unusable), "ask:WEAK_TEST"},
		{"no fault that builds", engine.ClaimFeature, faults(Unusable), "note:UNPROVEN"},
		{"gaps", engine.ClaimChange, func(o *Observation) { o.Gaps = []Gap{{Why: "A."}, {Why: "B.", Risky: true}} }, "ask:UNPROVEN note:UNPROVEN"},
	} {
		observation := changed(c.claim)
		c.observe(&observation)
		if got := codesOf(Judge(observation)); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestAnIDFollowsWhatAFindingIsAboutAndNotItsLine(t *testing.T) {
	idsFor := func(marks ...source.Mark) (ids []string) {
		observation := changed(engine.ClaimChange)
		observation.Marks = listOf(marks...)
		for _, finding := range Judge(observation).Findings {
			ids = append(ids, finding.ID)
		}
		return ids
	}
	mark := source.Mark{Kind: source.Stub, Path: "a.go", Line: 3, Text: `panic("todo")`}
	moved := mark
	moved.Line = 30
	edited := mark
	edited.Text = `panic("later")`
	first := idsFor(mark)[0]
	if idsFor(moved)[0] != first || idsFor(edited)[0] == first {
		t.Errorf("%s became %s when its line moved, and %s when it was edited", first, idsFor(moved)[0], idsFor(edited)[0])
	}
	if both := idsFor(mark, moved); both[0] == both[1] {
		t.Error("two lines share one id, so that waiving one would waive the other")
	}
}

func TestAMessageCountsTheTestsThatItDoesNotName(t *testing.T) {
	o := changed(engine.ClaimFix)
	o.Lost = listOf(LostTest{Test: Test{ID: "TestA"}, How: Narrowed, Cases: []string{"TestA/one"}, MoreCases: 2})
	o.Proof = &Proof{NotRun: List[string]{Items: []string{"TestB"}, More: 3}}
	found := Judge(o).Findings
	for i, want := range []string{"TestA/one and 2 more.", "TestB and 3 more."} {
		if !strings.Contains(found[i].Message, want) {
			t.Errorf("%q lacks %q", found[i].Message, want)
		}
	}
}
