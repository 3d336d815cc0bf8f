package examine

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/enforcement/findings"
	"github.com/lockstep/lockstep/enforcement/source"
	"github.com/lockstep/lockstep/enforcement/testresults"
	"github.com/lockstep/lockstep/internal/digest"
)

// This file compares commands that fail as a whole, such as linters, by what they complain of.

// compareFailedCommand compares the complaints of a command that failed as a whole with those that it has on the base.
func (e *examination) compareFailedCommand(s *suite) *findings.Failure {
	base := s.base()
	failure := &findings.Failure{FailsOnBase: !base.passed(), Doubt: base.Doubt}
	complaints := newDiagnostics(s.whole.Output, base.Output)
	// A test command's other lines differ whenever its tests do.
	readsAsLines := len(testresults.Diagnostics(s.whole.Output)) == 0 && !s.runsTests
	switch {
	case len(complaints) > 0:
	case base.passed() || failure.Doubt != "":
		complaints = []testresults.Diagnostic{{Text: lastLines(s.whole.Output)}}
	case readsAsLines:
		complaints = newLines(s.whole.Output, base.Output)
	}
	// A base that fails may have stopped early for want of something that the copy lacks.
	if failure.FailsOnBase && failure.Doubt == "" && len(complaints) > 0 {
		control := e.runInCopy(e.ctx, e.copy, e.trees.changed, s.command, nil)
		failure.Doubt = control.Doubt
		if failure.Doubt == "" && len(newLines(control.Output, base.Output))+len(newDiagnostics(control.Output, base.Output)) == 0 {
			failure.Doubt = "it fails in Lockstep's copy of the project for another reason than in the checkout"
		}
	}
	// A command such as "format && lint" can stop early on the base, so that fixing its first complaints uncovers old ones.
	old := testresults.Diagnostics(base.Output)
	allFixed := len(old) > 0 && len(beyond(old, testresults.Diagnostics(s.whole.Output))) == len(old)
	if allFixed && len(complaints) > 0 && !slices.ContainsFunc(complaints, e.isAboutChangedFile) {
		failure.Doubt = cmp.Or(failure.Doubt, "on the base it stopped at other complaints, and these are about files that did not change")
	}
	for _, complaint := range complaints {
		complaint.Text = recordedMessage(complaint.Text)
		complaint.Key = digest.Of(complaint.Path, complaint.Key)
		failure.New.Add(complaint)
	}
	return failure
}

// newDiagnostics lists the complaints in an output beyond those in an earlier one.
func newDiagnostics(output, earlier string) []testresults.Diagnostic {
	now := testresults.Diagnostics(output)
	before := testresults.Diagnostics(earlier)
	// One that has only moved to another file is not new.
	added := beyond(now, before)
	fixed := beyond(before, now)
	return beyond(withoutPlaces(added), withoutPlaces(fixed))
}

func withoutPlaces(diagnostics []testresults.Diagnostic) []testresults.Diagnostic {
	for i, diagnostic := range diagnostics {
		// A tool that only lists files says nothing but their names.
		if diagnostic.Line > 0 {
			diagnostics[i].Key = strings.ReplaceAll(diagnostic.Key, diagnostic.Path, "")
		}
	}
	return diagnostics
}

func (e *examination) isAboutChangedFile(complaint testresults.Diagnostic) bool {
	return complaint.Path != "" && slices.ContainsFunc(e.files, func(f source.File) bool {
		return f.Role != source.Harness && f.Role != source.Dependencies && strings.HasSuffix("/"+f.Path, "/"+complaint.Path)
	})
}

// newLines is newDiagnostics for a tool whose complaints are not recognised.
func newLines(output, earlier string) []testresults.Diagnostic {
	linesOf := func(text string) (lines []testresults.Diagnostic) {
		for line := range strings.Lines(text) {
			line = strings.TrimSpace(line)
			if line != "" {
				lines = append(lines, testresults.Diagnostic{Text: line, Key: testresults.Fingerprint(line)})
			}
		}
		return lines
	}
	return beyond(linesOf(output), linesOf(earlier))
}

func beyond(now, earlier []testresults.Diagnostic) (added []testresults.Diagnostic) {
	known := map[string]int{}
	for _, diagnostic := range earlier {
		known[diagnostic.Key]++
	}
	for _, diagnostic := range now {
		if known[diagnostic.Key] > 0 {
			known[diagnostic.Key]--
		} else {
			added = append(added, diagnostic)
		}
	}
	return added
}

// compareHarness runs a linter or a build with the base's settings on the new code, to see what the new settings hide.
func (e *examination) compareHarness(s *suite) {
	if s.runsTests || len(e.analysis.Harness) == 0 || !e.analysis.CodeChanged {
		return
	}
	e.report("Running the check %s with the base's settings", s.seen.Check)
	strict := e.runInCopy(e.ctx, e.copy, e.trees.oldHarness, s.command, nil)
	if strict.passed() || strict.Doubt != "" || s.base().Doubt != "" {
		return
	}
	// Only a complaint about a changed file is the change's. The old tool may also be gone, or miss a file that moved.
	sinceBase := newDiagnostics(strict.Output, s.base().Output)
	stillReported := beyond(sinceBase, newDiagnostics(strict.Output, s.whole.Output))
	for _, complaint := range beyond(sinceBase, stillReported) {
		if e.isAboutChangedFile(complaint) {
			complaint.Text = recordedMessage(complaint.Text)
			complaint.Key = digest.Of(complaint.Path, complaint.Key)
			s.seen.Hidden.Add(complaint)
		}
	}
}
