package enforcement

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/enforcement/checkrun"
	"github.com/lockstep/lockstep/enforcement/findings"
	"github.com/lockstep/lockstep/enforcement/testresults"
	"github.com/lockstep/lockstep/enforcement/workspace/config"
	"github.com/lockstep/lockstep/internal/clip"
	"github.com/lockstep/lockstep/internal/suggest"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows/engine"
)

// PlanCheck returns what is known about a check on a tree without running it, and reports whether it has to
// run. It need not run if the config has no command for it, or if passed shows that it has passed on
// the same tree under the same config.
func PlanCheck(check engine.Check, tree string, cfg *config.Config, passed map[string]trace.Check) (known trace.Check, mustRun bool) {
	known = trace.Check{Name: check.Name, ExpectFail: check.ExpectFail, Match: check.Match, Tree: tree, Ended: trace.Unconfigured}
	if cfg == nil {
		return known, false
	}
	known.Config = cfg.Digest
	command, configured := cfg.Commands[check.Name]
	if !configured {
		return known, false
	}
	known.Ended = ""
	for i, part := range command.Parts() {
		if i > 0 {
			known.Argv = append(known.Argv, ";")
		}
		known.Argv = append(known.Argv, part.Argv...)
	}
	if last, ok := passed[check.Name]; ok && SameRun(last, known) {
		last.Reused = true
		return last, false
	}
	return known, true
}

// SameRun reports whether two checks expect the same result from the same command on the same tree.
func SameRun(a, b trace.Check) bool {
	return a.Name == b.Name && a.Tree == b.Tree && a.Config == b.Config && a.ExpectFail == b.ExpectFail && a.Match == b.Match
}

func (s *Session) applyCheck(check trace.Check) {
	if !check.Passed {
		return
	}
	if s.Passed == nil {
		s.Passed = map[string]trace.Check{}
	}
	s.Passed[check.Name] = check
	if check.ExpectFail {
		s.Reproduced = check.Tree
	}
}

// CheckRun is the evidence from one run of a check's commands.
type CheckRun struct {
	checkrun.Result
	// Tests holds the result of each test.
	Tests []testresults.Test
	// ByTest is true if the command should report results by test, even if it reported none.
	ByTest bool
	// NotRun names the edited tests, if the command ran none of them.
	NotRun []string
	// Changed lists the paths that changed while the command ran.
	Changed []string
}

// JudgeCheck decides whether a planned check passed, given the evidence from its run.
func JudgeCheck(planned trace.Check, run CheckRun) trace.Check {
	check := planned
	result := run.Result
	if check.ExpectFail && check.Match == "" {
		result = withShellExitCodes(result)
	}
	check.Ended = string(result.Outcome)
	check.Exit = int64(result.ExitCode)
	check.Digest = result.OutputSHA256
	check.DurationMs = result.Duration.Milliseconds()
	check.Output = cmp.Or(failureMessages(run.Tests), result.Tail)

	exitedAsExpected := result.Passed()
	if check.ExpectFail {
		exitedAsExpected = result.Failed()
	}
	check.Passed = exitedAsExpected && (check.Match == "" || result.Matched)
	if check.ExpectFail && run.ByTest {
		requireFailingTest(&check, run)
	}

	explanation := result.Reason
	if len(run.Changed) > 0 && result.Outcome == checkrun.Exited {
		check.Ended = trace.TreeChanged
		check.Passed = false
		explanation = "Changed while the check ran: " + suggest.List(run.Changed)
	}
	if explanation != "" {
		check.Output = strings.TrimSpace(check.Output + "\n" + explanation)
	}
	return check
}

// requireFailingTest lets a check that is expected to fail pass only if a test ran and failed.
// A compile error also makes the command fail, but reproduces no bug.
func requireFailingTest(check *trace.Check, run CheckRun) {
	if check.Passed {
		check.Failing, check.MoreFailing = firstFailedTests(run.Tests)
		check.NoTestFailed = len(check.Failing) == 0
		check.Passed = !check.NoTestFailed
	}
	if run.Passed() {
		check.Output = fmt.Sprintf("No test failed, of %d.", len(run.Tests))
		if len(run.NotRun) > 0 {
			check.Output += " " + findings.DescribeNotRun(run.NotRun, len(run.NotRun))
		}
	}
}

// firstFailedTests names the first tests that ran and failed, and counts the others.
func firstFailedTests(tests []testresults.Test) (ids []string, more int64) {
	const maxNamed = 3
	for _, test := range tests {
		if !test.RanAndFailed() {
			continue
		}
		if len(ids) == maxNamed {
			more++
			continue
		}
		ids = append(ids, clip.Text(test.ID, 200))
	}
	return ids, more
}

// failureMessages returns the messages of the failing tests, as many as fit in [checkrun.TailBytes].
func failureMessages(tests []testresults.Test) string {
	const maxBytesPerTest = 1200
	var text strings.Builder
	omitted := 0
	for _, test := range tests {
		if test.Status != testresults.Failed && test.Status != testresults.NotBuilt {
			continue
		}
		entry := fmt.Sprintf("%s %s:\n%s\n", clip.Text(test.ID, 200), test.Status, clip.Text(strings.TrimSpace(test.Message), maxBytesPerTest))
		if text.Len()+len(entry) > checkrun.TailBytes {
			omitted++
			continue
		}
		text.WriteString(entry)
	}
	if omitted > 0 {
		fmt.Fprintf(&text, "and %d more", omitted)
	}
	return strings.TrimSpace(text.String())
}

// withShellExitCodes interprets the exit codes by which a shell, and so a script or npm, reports that
// its program was missing or killed. Such a run must not count as an expected failure.
func withShellExitCodes(run checkrun.Result) checkrun.Result {
	if run.Outcome != checkrun.Exited {
		return run
	}
	switch run.ExitCode {
	case 126, 127:
		run.Outcome = checkrun.Missing
	case 137, 143:
		run.Outcome = checkrun.Killed
	default:
		return run
	}
	run.Reason = fmt.Sprintf("exit %d is how a shell reports a program that was %s; if the test itself failed, have it exit with 1", run.ExitCode, run.Outcome)
	return run
}

// CheckBlocks reports whether a check's run keeps its activity from ending. A check with a result variable
// blocks only if the tree changed during the run, since it then has no result to store.
func CheckBlocks(declared engine.Check, run trace.Check) bool {
	return !run.Holds() && run.Ended != trace.Unconfigured && (declared.Result == "" || run.Ended == trace.TreeChanged)
}

// WarnUnconfigured returns the warning for a check that has no command in the workspace's config.
func WarnUnconfigured(name string) trace.Warning {
	return CheckUnconfigured.Warn("The check %s was not run, and does not count as passed: %s has no such command. The person can add it, and run `lockstep trust`.",
		name, config.Path)
}

// RefuseCheck returns the refusal for a run that blocks. The argument retry comes from [HowToRetry].
func RefuseCheck(run trace.Check, retry string) *Refusal {
	advice := "Fix the cause, " + retry
	switch {
	case run.Ended == trace.TreeChanged:
		advice = "Call again, and edit nothing meanwhile. If the check rewrites these files on every run, the person should have git ignore them, and run `lockstep accept`."
	case run.Ended == string(checkrun.Missing):
		advice = "Ask the person to install the program, or to put it on the server's PATH; then call again."
	case run.NoTestFailed:
		advice = "A compile, import or lint error shows no bug. Write a test that runs on the code as it is and fails, " + retry
	case run.ExpectFail && run.Ended == string(checkrun.Exited) && run.Exit == 0:
		advice = "If you have fixed the bug already, take the fix out for now. Have a test run and fail because of it, " + retry
	}
	refusal := CheckFailed.Refuse("The check %s (%s) %s. %s", run.Name, clip.Text(strings.Join(run.Argv, " "), 120), run.Outcome(), advice)
	refusal.Check = run.Name
	refusal.Output = run.Output
	return refusal
}

// HowToRetry returns the end of a sentence that tells the agent to fix something. The wait is nil for
// a call that ends no activity.
func HowToRetry(wait *engine.Wait) string {
	switch {
	case wait == nil:
		return "and call again. The files changed after the last check: if the change is not yours, tell the person, who can put them back or choose otherwise."
	case len(wait.Catches) > 0:
		return "and call again with the same handle. If you are stuck, pass error instead."
	}
	return "and call again with the same handle."
}

// RequiredCheck is a check whose passing the session relies on, and the tree on which it last passed.
type RequiredCheck struct {
	Check engine.Check `json:"check"`
	Tree  string       `json:"tree"`
	// Outside is that of [trace.Check].
	Outside string `json:"outside,omitempty"`
	// UnderClaim is true if the activity has "prove". The run was then compared with the base, so a test
	// that failed there too did not count.
	UnderClaim bool `json:"under_claim,omitempty"`
}

// updateRelied applies a check.result event to relied, and returns the updated map.
func (s *Session) updateRelied(relied map[string]RequiredCheck, result engine.Event) map[string]RequiredCheck {
	run := trace.CheckOf(result.Attrs)
	delete(relied, run.Name)
	if !run.Holds() {
		return relied
	}
	for _, activity := range s.Workflow.Activities {
		if activity.ID != result.ElementID {
			continue
		}
		for _, check := range activity.Checks {
			if check.Name != run.Name || check.ExpectFail {
				continue
			}
			check.Result = "" // The workflow has gone on as if it passed, so a repeated run must pass.
			if relied == nil {
				relied = map[string]RequiredCheck{}
			}
			relied[run.Name] = RequiredCheck{Check: check, Tree: run.Tree, Outside: run.Outside, UnderClaim: activity.Prove != ""}
		}
	}
	return relied
}

// applyRepeatedChecks notes the files on which the required checks have passed again.
func (s *Session) applyRepeatedChecks(runs []trace.Check) {
	for _, run := range runs {
		if required, isRequired := s.RequiredChecks[run.Name]; isRequired && run.Holds() {
			required.Tree = run.Tree
			required.Outside = run.Outside
			s.RequiredChecks[run.Name] = required
		}
	}
}

// RequiredChecksAfter returns the checks that the session would rely on after these events, sorted by name.
func (s *Session) RequiredChecksAfter(events []engine.Event) []RequiredCheck {
	relied := maps.Clone(s.RequiredChecks)
	for _, event := range events {
		if event.Type == engine.CheckResult {
			relied = s.updateRelied(relied, event)
		}
	}
	return slices.SortedFunc(maps.Values(relied), func(a, b RequiredCheck) int { return strings.Compare(a.Check.Name, b.Check.Name) })
}
