package enforcement

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/enforcement/checkrun"
	"github.com/lockstep/lockstep/enforcement/findings"
	"github.com/lockstep/lockstep/enforcement/testresults"
	"github.com/lockstep/lockstep/enforcement/workspace/config"
	"github.com/lockstep/lockstep/internal/near"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows/engine"
)

// Plan says what is known of a check on a tree without running it, and whether it has to run.
// One that is among those that passed, on this very tree and under this config, is not run again.
func Plan(check engine.Check, tree string, cfg *config.Config, passed map[string]trace.Check) (known trace.Check, mustRun bool) {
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

// SameRun tells whether two checks ask the same of the same command on the same tree.
func SameRun(a, b trace.Check) bool {
	return a.Name == b.Name && a.Tree == b.Tree && a.Config == b.Config && a.ExpectFail == b.ExpectFail && a.Match == b.Match
}

func (c *Case) noteCheck(check trace.Check) {
	if !check.Passed {
		return
	}
	if c.Passed == nil {
		c.Passed = map[string]trace.Check{}
	}
	c.Passed[check.Name] = check
	if check.ExpectFail {
		c.Reproduced = check.Tree
	}
}

// Ran is one run of a check's commands.
type Ran struct {
	checkrun.Result
	// Tests are the results by test. ByTest is true if there should be some, even where none was reported.
	Tests  []testresults.Test
	ByTest bool
	// NotRun names the edited tests, if the command ran none of them.
	NotRun []string
	// Changed lists the paths that changed while it ran.
	Changed []string
}

// Judge completes a planned check with its run.
func Judge(planned trace.Check, ran Ran) trace.Check {
	check := planned
	run := ran.Result
	if check.ExpectFail && check.Match == "" {
		run = behindAShell(run)
	}
	check.Ended = string(run.Outcome)
	check.Exit = int64(run.ExitCode)
	check.Digest = run.OutputSHA256
	check.DurationMs = run.Duration.Milliseconds()
	check.Output = run.Tail
	if messages := failureMessages(ran.Tests); messages != "" {
		check.Output = messages
	}
	check.Passed = (run.Passed() && !check.ExpectFail || run.Failed() && check.ExpectFail) && (check.Match == "" || run.Matched)
	if check.ExpectFail && check.Passed && ran.ByTest {
		check.Failing = firstFailed(ran.Tests)
		check.NoTestFailed = len(check.Failing) == 0
		check.Passed = !check.NoTestFailed
	}
	if check.ExpectFail && run.Passed() && ran.ByTest {
		check.Output = fmt.Sprintf("No test failed, of %d.", len(ran.Tests))
		if len(ran.NotRun) > 0 {
			check.Output += " " + findings.LeftOut(ran.NotRun)
		}
	}
	note := run.Reason
	if len(ran.Changed) > 0 && run.Outcome == checkrun.Exited {
		check.Ended = trace.TreeChanged
		check.Passed = false
		note = "Changed while the check ran: " + near.List(ran.Changed)
	}
	if note != "" {
		check.Output = strings.TrimSpace(check.Output + "\n" + note)
	}
	return check
}

func firstFailed(tests []testresults.Test) (ids []string) {
	const maxNamed = 3
	for _, test := range tests {
		if test.RanAndFailed() && len(ids) < maxNamed {
			ids = append(ids, Clip(test.ID, 200))
		}
	}
	return ids
}

// failureMessages gives the failing tests' own messages, as many as fit where the end of the output would.
func failureMessages(tests []testresults.Test) string {
	const maxMessageBytes = 1200
	var text strings.Builder
	omitted := 0
	for _, test := range tests {
		if test.Status != testresults.Failed && test.Status != testresults.NotBuilt {
			continue
		}
		entry := fmt.Sprintf("%s %s:\n%s\n", Clip(test.ID, 200), test.Status, Clip(strings.TrimSpace(test.Message), maxMessageBytes))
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

// behindAShell reads the statuses by which a shell, and so a script or npm, says that its program was missing or killed.
func behindAShell(run checkrun.Result) checkrun.Result {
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
	run.Reason = fmt.Sprintf("exit %d is a shell's word for a program that was %s; if the test itself failed, have it exit with 1", run.ExitCode, run.Outcome)
	return run
}

// Blocks tells whether a check's run keeps its activity from ending. One with a
// result variable does so only when it has no verdict on the tree to give.
func Blocks(declared engine.Check, run trace.Check) bool {
	return !run.Holds() && run.Ended != trace.Unconfigured && (declared.Result == "" || run.Ended == trace.TreeChanged)
}

// Unconfigured is the warning for a check that the workspace has no command for.
func Unconfigured(name string) trace.Warning {
	return CheckUnconfigured.Warn("The check %s was not run, and does not count as passed: %s has no such command. The person can add it, and run `lockstep trust`.",
		name, config.Path)
}

// RefuseCheck is the refusal for a run that blocks. Retry says how the agent goes on once it has fixed the cause.
func RefuseCheck(run trace.Check, retry string) *Refusal {
	advice := "Fix the cause, " + retry
	switch {
	case run.Ended == trace.TreeChanged:
		advice = "Call again, and edit nothing meanwhile. If the check writes these files anew on every run, the person should have git ignore them, and run `lockstep accept`."
	case run.Ended == string(checkrun.Missing):
		advice = "Ask the person to install the program, or to put it on the server's PATH; then call again."
	case run.NoTestFailed:
		advice = "A compile, import or lint error shows no bug. Write a test that runs on the code as it is and fails, " + retry
	case run.ExpectFail && run.Ended == string(checkrun.Exited) && run.Exit == 0:
		advice = "If you have fixed the bug already, take the fix out for now. Have a test run and fail because of it, " + retry
	}
	refusal := CheckFailed.Refuse("The check %s (%s) %s. %s", run.Name, Clip(strings.Join(run.Argv, " "), 120), run.Outcome(), advice)
	refusal.Check = run.Name
	refusal.Output = run.Output
	return refusal
}

// HowToRetry completes a sentence that tells the agent to fix something. The wait is nil for a call that ends no activity.
func HowToRetry(wait *engine.Wait) string {
	switch {
	case wait == nil:
		return "and call again. The files changed after the last check: if the change is not yours, tell the person, who can put them back or choose otherwise."
	case len(wait.Catches) > 0:
		return "and call again with the same handle. If you are stuck, pass error instead."
	}
	return "and call again with the same handle."
}

// Relied is a check that an activity had to pass, and the tree on which it last did.
type Relied struct {
	Check engine.Check `json:"check"`
	Tree  string       `json:"tree"`
	// UnderClaim means that it was compared with the base, so that an old failure did not count.
	UnderClaim bool `json:"under_claim,omitempty"`
}

// relyOn updates relied with a check.result event.
func (c *Case) relyOn(relied map[string]Relied, result engine.Event) map[string]Relied {
	run := trace.CheckOf(result.Attrs)
	delete(relied, run.Name)
	for _, activity := range c.Workflow.Activities {
		for _, declared := range activity.Checks {
			if activity.ID == result.ElementID && declared.Name == run.Name && run.Holds() && !declared.ExpectFail && declared.Result == "" {
				if relied == nil {
					relied = map[string]Relied{}
				}
				relied[run.Name] = Relied{declared, run.Tree, activity.Prove != ""}
			}
		}
	}
	return relied
}

// ReliedAfter lists, by name, the checks that the session relies on once it has taken some more events.
func (c *Case) ReliedAfter(events []engine.Event) []Relied {
	relied := maps.Clone(c.Relied)
	for _, event := range events {
		if event.Type == engine.CheckResult {
			relied = c.relyOn(relied, event)
		}
	}
	return slices.SortedFunc(maps.Values(relied), func(a, b Relied) int { return strings.Compare(a.Check.Name, b.Check.Name) })
}
