package findings

import (
	"slices"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/enforcement/source"
	"github.com/lockstep/lockstep/trace/verdict"
)

var howLost = map[string]string{
	Skipped:  " ran on the base, and is now skipped.",
	Removed:  " is gone, and no new test takes its place.",
	NotRun:   " ran on the base, and no longer runs.",
	Emptied:  " can no longer fail: it asserts nothing.",
	Narrowed: " has lost cases: ",
}

func (j *judge) judgeLostTests() {
	for _, test := range j.Lost.Items {
		message := test.ID + howLost[test.How]
		if test.How == Narrowed {
			message += listNames(test.Cases, len(test.Cases)+test.MoreCases) + "."
		}
		if test.Message != "" {
			message = withExcerpt(message+" As it was, it fails on the new code.", firstLines(test.Message))
		}
		about := append([]string{test.How, strconv.FormatBool(test.Message != "")}, test.Cases...)
		j.add(verdict.TestLost, findingAt(test.Test, message), about...)
		if test.Harness != "" {
			j.blameHarness(test.Harness, test.ID)
		}
	}
	j.addOverflow(verdict.TestLost, j.Lost.More, "lost tests")
}

func (j *judge) judgeRewrittenTests() {
	for _, test := range j.Rewritten.Items {
		message := test.ID + " was changed, and its earlier version fails on the new code."
		switch {
		case test.Harness != "":
			message = test.ID + " fails on the new code with the base's settings."
			j.blameHarness(test.Harness, test.ID)
		case test.FailedOnBase:
			message = test.ID + " failed on the base, and passes now only because it was changed."
		case test.Message == "":
			message = test.ID + " was adapted to new names, and an expectation changed too."
		}
		var lines []string
		for _, line := range test.Was {
			lines = append(lines, "was: "+line)
		}
		for _, line := range test.Now {
			lines = append(lines, "now: "+line)
		}
		if len(test.Was) == 0 || len(test.Now) == 0 {
			lines = append(lines, firstLines(test.Message))
		}
		about := slices.Concat([]string{test.Digest}, test.Was, test.Now)
		j.add(verdict.TestRewritten, findingAt(test.Test, withExcerpt(message, lines...)), about...)
	}
	j.addOverflow(verdict.TestRewritten, j.Rewritten.More, "rewritten tests")
}

// blameHarness reports a harness file for hiding a test. It does so only once, and not at all if a
// harness line is marked already.
func (j *judge) blameHarness(path, testID string) {
	isMarked := slices.ContainsFunc(j.Marks.Items, func(m source.Mark) bool { return m.Kind == source.EasedHarness })
	isBlamed := slices.ContainsFunc(j.findings, func(f verdict.Finding) bool { return f.Code == verdict.HarnessChanged })
	if !isMarked && !isBlamed {
		j.add(verdict.HarnessChanged, verdict.Finding{Path: path, Message: "The change makes a check do less: it no longer holds the code to " + testID + "."}, testID)
	}
}

// firstLines shortens the failure of an old test, which is only context for the question.
func firstLines(message string) string {
	const maxLines = 4
	lines := strings.Split(message, "\n")
	if len(lines) <= maxLines {
		return message
	}
	return strings.Join(lines[:maxLines], "\n") + "\n…"
}
