package examine

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/enforcement/checkrun"
	"github.com/lockstep/lockstep/enforcement/findings"
	"github.com/lockstep/lockstep/enforcement/source"
	"github.com/lockstep/lockstep/enforcement/testresults"
	"github.com/lockstep/lockstep/internal/digest"
)

// This file compares commands that fail as a whole, such as linters, by their diagnostics.

// compareFailedCommand compares the diagnostics of a command that failed as a whole with those that it has on the base.
func (e *examination) compareFailedCommand(s *suite) *findings.Failure {
	base := s.base()
	failure := &findings.Failure{FailsOnBase: !base.passed(), Inconclusive: base.Doubt}
	if whyNotStarted(base) != "" {
		failure.NotStarted = whyNotStarted(s.checkoutRun)
	}
	if !s.runsTests {
		failure.Diagnostics = len(testresults.Diagnostics(s.checkoutRun.Output))
	}
	diagnostics := newDiagnostics(s.checkoutRun.Output, base.Output)
	// A test command's other lines differ whenever its tests do.
	readsAsLines := len(testresults.Diagnostics(s.checkoutRun.Output)) == 0 && !s.runsTests
	switch {
	case len(diagnostics) > 0:
	case base.passed() || failure.Inconclusive != "":
		diagnostics = []testresults.Diagnostic{{Text: lastLines(s.checkoutRun.Output)}}
	case readsAsLines:
		diagnostics = newLines(s.checkoutRun.Output, base.Output)
	}
	// A base that fails may have stopped early because the copy lacks something.
	if failure.FailsOnBase && failure.Inconclusive == "" && len(diagnostics) > 0 {
		control := e.runInCopy(e.ctx, e.copy, e.trees.changed, s.command, nil)
		failure.Inconclusive = control.Doubt
		if failure.Inconclusive == "" && len(newLines(control.Output, base.Output))+len(newDiagnostics(control.Output, base.Output)) == 0 {
			failure.Inconclusive = "it fails in Lockstep's copy of the project for another reason than in the checkout"
		}
	}
	// A command such as "format && lint" can stop early on the base, so that fixing its first diagnostics uncovers old ones.
	old := testresults.Diagnostics(base.Output)
	allFixed := len(old) > 0 && len(subtract(old, testresults.Diagnostics(s.checkoutRun.Output))) == len(old)
	if allFixed && len(diagnostics) > 0 && !slices.ContainsFunc(diagnostics, e.isAboutChangedFile) {
		failure.Inconclusive = cmp.Or(failure.Inconclusive, "on the base it stopped at other complaints, and these are about files that did not change")
	}
	for _, diagnostic := range diagnostics {
		diagnostic.Text = recordedMessage(diagnostic.Text)
		diagnostic.Key = digest.Of(diagnostic.Path, diagnostic.Key)
		failure.New.Add(diagnostic)
	}
	return failure
}

// whyNotStarted returns a clause that says why a run's program could not be started, or "" if it was.
func whyNotStarted(r *run) string {
	const shellNotFound = 127
	switch {
	case r.Ended == checkrun.Missing:
		// The cause comes first. The whole PATH and advice may follow it.
		cause, _, _ := strings.Cut(r.Output, "; ")
		cause, _, _ = strings.Cut(cause, " (")
		return recordedMessage(cause)
	case r.Exit == shellNotFound && len(testresults.Diagnostics(r.Output)) <= 1: // The shell's own message can read as a diagnostic.
		return "a program that it runs was not found (exit 127)"
	}
	return ""
}

// newDiagnostics returns the diagnostics in an output that an earlier output lacks.
func newDiagnostics(output, earlier string) []testresults.Diagnostic {
	now := testresults.Diagnostics(output)
	before := testresults.Diagnostics(earlier)
	// One that has only moved to another file is not new.
	added := subtract(now, before)
	fixed := subtract(before, now)
	return subtract(withoutPaths(added), withoutPaths(fixed))
}

// withoutPaths removes the file's path from each key, so that a diagnostic which moved to another file
// still matches.
func withoutPaths(diagnostics []testresults.Diagnostic) []testresults.Diagnostic {
	for i, diagnostic := range diagnostics {
		// A tool that only lists files says nothing but their names.
		if diagnostic.Line > 0 {
			diagnostics[i].Key = strings.ReplaceAll(diagnostic.Key, diagnostic.Path, "")
		}
	}
	return diagnostics
}

func (e *examination) isAboutChangedFile(diagnostic testresults.Diagnostic) bool {
	return diagnostic.Path != "" && slices.ContainsFunc(e.files, func(f source.File) bool {
		return f.Role != source.Harness && f.Role != source.Dependencies && strings.HasSuffix("/"+f.Path, "/"+diagnostic.Path)
	})
}

// newLines is newDiagnostics for a tool whose diagnostics are not recognised.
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
	return subtract(linesOf(output), linesOf(earlier))
}

// subtract returns the diagnostics of now that earlier lacks, counting duplicates.
func subtract(now, earlier []testresults.Diagnostic) (added []testresults.Diagnostic) {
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
	e.reportProgress("Running the check %s with the base's settings", s.observed.Check)
	strict := e.runInCopy(e.ctx, e.copy, e.trees.oldHarness, s.command, nil)
	if strict.passed() || strict.Doubt != "" || s.base().Doubt != "" {
		return
	}
	// Only a diagnostic about a changed file is the change's. The old tool may also be gone, or miss a file that moved.
	sinceBase := newDiagnostics(strict.Output, s.base().Output)
	stillReported := subtract(sinceBase, newDiagnostics(strict.Output, s.checkoutRun.Output))
	for _, diagnostic := range subtract(sinceBase, stillReported) {
		if e.isAboutChangedFile(diagnostic) {
			diagnostic.Text = recordedMessage(diagnostic.Text)
			diagnostic.Key = digest.Of(diagnostic.Path, diagnostic.Key)
			s.observed.Hidden.Add(diagnostic)
		}
	}
}
