package findings

import (
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/trace/verdict"
	"github.com/lockstep/lockstep/workflows/engine"
)

func (p Proof) faultsWithOutcome(outcome string) []PlantedFault {
	return slices.DeleteFunc(slices.Clone(p.Faults), func(f PlantedFault) bool { return f.Outcome != outcome })
}

// provingTests names the first tests that show the change to do something, and counts the others.
func (p Proof) provingTests(claim engine.Claim) (names []string, more int) {
	var tests List[string]
	switch {
	case p.Failing.Len() > 0:
		tests = p.Failing
		tests.More += p.Unconfirmed
	case claim == engine.ClaimFeature && len(p.faultsWithOutcome(Noticed)) > 0:
		tests = p.Unbuilt
	}
	names = tests.Items[:min(len(tests.Items), maxNamed)]
	return names, tests.Len() - len(names)
}

// DescribeNotRun returns a sentence that explains that a check's command did not run some tests.
// The names are the first of total.
func DescribeNotRun(names []string, total int) string {
	return "The check's command did not run " + listNames(names, total) + "." + adviceNotRun
}

// judgeProof checks that some test fails without the change.
func (j *judge) judgeProof(p Proof) {
	for _, test := range p.Flaky.Items {
		j.add(verdict.Flaky, findingAt(test, test.ID+" passes and fails on one tree, so it proves nothing."+adviceFlaky), j.Digest)
	}
	advice := adviceAddTest
	if p.NotRun.Len() > 0 {
		advice = " " + DescribeNotRun(p.NotRun.Items, p.NotRun.Len())
	}
	switch {
	case p.Failing.Len() > 0:
		// The change is proven.
	case p.Unbuilt.Len() > 0 && j.Claim == engine.ClaimFix:
		message := "No test shows the bug. Without the fix, these fail only because they use a name that is new: " +
			listNames(p.Unbuilt.Items, p.Unbuilt.Len()) + "." + adviceUseOldNames
		j.add(verdict.NoFailingTest, verdict.Finding{Message: message}, j.CodeDigest)
	case p.Unbuilt.Len() > 0:
		j.judgePlantedFaults(p)
	case p.Inconclusive != "":
		j.addUnproven(verdict.Finding{Message: "Whether a test fails without the change could not be determined: " + p.Inconclusive + "."}, true)
	case p.Passing.Len() > 0:
		message := "No test fails without the change. These pass on the base's code too: " + listNames(p.Passing.Items, p.Passing.Len()) + "." + advice
		j.add(verdict.NoFailingTest, verdict.Finding{Message: message}, j.CodeDigest)
	default:
		j.add(verdict.NoFailingTest, verdict.Finding{Message: "No test fails without the change and passes with it." + advice}, j.CodeDigest)
	}
}

// judgePlantedFaults judges tests that fail on the base only because they use the change's new names.
func (j *judge) judgePlantedFaults(p Proof) {
	survived := p.faultsWithOutcome(Survived)
	noticed := p.faultsWithOutcome(Noticed)
	if len(survived)+len(noticed) == 0 || p.Inconclusive != "" {
		why := p.Inconclusive
		if why == "" {
			why = "no fault that builds and ends could be planted in the changed lines"
		}
		j.addUnproven(verdict.Finding{Message: "The new tests fail on the base only because they use new names, and how much they check is not known: " + why + "."}, false)
		return
	}
	if len(survived) == 0 {
		return
	}
	var lines []string
	for _, fault := range survived {
		lines = append(lines, fmt.Sprintf("%s:%d: %s", fault.Path, fault.Line, fault.Description))
	}
	finding := verdict.Finding{Path: survived[0].Path, Line: survived[0].Line}
	if len(noticed) > 0 {
		finding.Message = withExcerpt(fmt.Sprintf("The new tests noticed %d of the faults planted in the changed code, but not these.", len(noticed)), lines...)
		j.addNote(verdict.WeakTest, finding, j.CodeDigest)
		return
	}
	finding.Message = withExcerpt("The new tests still pass with each of these faults planted in the changed code."+adviceAssert, lines...)
	j.add(verdict.WeakTest, finding, j.CodeDigest)
}
