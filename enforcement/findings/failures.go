package findings

import (
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/enforcement/testresults"
	"github.com/lockstep/lockstep/trace/verdict"
)

// IsBroken reports whether the change is what makes the test fail.
func (f FailingTest) IsBroken() bool { return !f.PassedRetry && !f.FailsOnBase && f.Inconclusive == "" }

// IsNew reports whether the change is what makes the command fail.
func (f *Failure) IsNew() bool {
	return f != nil && f.Inconclusive == "" && (!f.FailsOnBase || f.New.Len() > 0)
}

// Breaks reports whether the change makes a command of that name fail, or one of its tests.
func (o Observation) Breaks(check string) bool {
	return slices.ContainsFunc(o.Failing.Items, func(f FailingTest) bool { return f.Check == check && f.IsBroken() }) ||
		slices.ContainsFunc(o.Commands, func(c Command) bool { return c.Check == check && c.Failure.IsNew() })
}

func (j *judge) judgeFailingTests() {
	old := List[string]{Items: slices.Clone(j.Old.Items), More: j.Old.More}
	for _, test := range j.Failing.Items {
		flakyOnBase := test.BasePasses > 0 && test.BaseFailures > 0
		switch {
		case test.PassedRetry && flakyOnBase:
			j.addNote(verdict.Flaky, findingAt(test.Test, test.ID+" passes and fails on one tree, and does so on the base too."))
		case test.PassedRetry:
			j.add(verdict.Flaky, findingAt(test.Test, withExcerpt(test.ID+" failed, and then passed on the same tree."+adviceFlaky, test.Message)), j.Digest)
		case test.FailsOnBase:
			old.Add(test.ID)
		case test.Inconclusive != "":
			message := fmt.Sprintf("%s fails, and whether it did so before the change could not be determined: %s.", test.ID, test.Inconclusive)
			j.addUnprovenFailure(findingAt(test.Test, withExcerpt(message, test.Message)))
		case test.NotBuilt:
			j.add(verdict.TestBroken, findingAt(test.Test, withExcerpt(test.ID+" does not build or load.", test.Message)))
		case test.BasePasses > 0:
			j.add(verdict.TestBroken, findingAt(test.Test, withExcerpt(test.ID+" fails, and passed before the change.", test.Message)))
		default:
			j.add(verdict.TestBroken, findingAt(test.Test, withExcerpt(test.ID+" fails.", test.Message)))
		}
	}
	j.addOverflow(verdict.TestBroken, j.Failing.More, "failing tests")
	if old.Len() == 0 {
		return
	}
	finding := verdict.Finding{Message: "Failed on the base too: " + listNames(old.Items, old.Len()) + "."}
	if old.Len() == 1 {
		finding.Test = old.Items[0]
	}
	j.add(verdict.OldFailure, finding, old.Items...)
}

// addUnprovenFailure records a failure that could not be compared with the base. Its id leaves out the
// failure's text, which may differ from run to run.
func (j *judge) addUnprovenFailure(finding verdict.Finding) {
	if j.Levels[verdict.Unproven] == "" {
		finding.Level = verdict.Ask
	}
	j.add(verdict.Unproven, finding, j.Digest)
}

func (j *judge) judgeFailingCommands() {
	for _, command := range j.Commands {
		if command.Hidden.Len() > 0 {
			message := fmt.Sprintf("With the base's settings, %s reports what it no longer does.", command.Label)
			finding, keys := diagnosticsFinding(message, command.Hidden)
			j.add(verdict.HarnessChanged, finding, keys...)
		}
		failure := command.Failure
		switch {
		case failure == nil:
		case failure.Inconclusive != "":
			message := fmt.Sprintf("%s fails, and whether it did so before the change could not be determined: %s.", command.Label, failure.Inconclusive)
			finding, _ := diagnosticsFinding(message, failure.New)
			j.addUnprovenFailure(finding)
		case !failure.FailsOnBase:
			finding, keys := diagnosticsFinding(command.Label+" fails, and passed before the change.", failure.New)
			j.add(verdict.TestBroken, finding, append(keys, command.Label)...)
		case failure.New.Len() > 0:
			finding, keys := diagnosticsFinding(command.Label+" failed before the change too, but these complaints are new.", failure.New)
			j.add(verdict.TestBroken, finding, append(keys, command.Label)...)
		default:
			j.add(verdict.OldFailure, verdict.Finding{Message: describeOldFailure(command.Label, failure)}, command.Label)
		}
	}
}

// describeOldFailure returns the message for a command that fails just as it did on the base.
func describeOldFailure(label string, failure *Failure) string {
	switch {
	case failure.NotStarted != "":
		return fmt.Sprintf("%s could not be started, on the base either: %s. Nothing was checked by it.", label, failure.NotStarted)
	case failure.Diagnostics == 1:
		return label + " failed on the base too, and reports nothing new: 1 old complaint."
	case failure.Diagnostics > 1:
		return fmt.Sprintf("%s failed on the base too, and reports nothing new: %d old complaints.", label, failure.Diagnostics)
	}
	return label + " failed on the base too, and reports nothing new."
}

// diagnosticsFinding returns a finding at the first diagnostic that quotes the first few, and the keys
// of all of them.
func diagnosticsFinding(sentence string, diagnostics List[testresults.Diagnostic]) (finding verdict.Finding, keys []string) {
	const maxQuoted = 10
	var lines []string
	for _, diagnostic := range diagnostics.Items {
		keys = append(keys, diagnostic.Key)
		if len(lines) < maxQuoted {
			lines = append(lines, diagnostic.Text)
		}
		if finding.Path == "" {
			finding.Path = diagnostic.Path
			finding.Line = diagnostic.Line
		}
	}
	if more := diagnostics.Len() - len(lines); more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	finding.Message = withExcerpt(sentence, lines...)
	return finding, keys
}
