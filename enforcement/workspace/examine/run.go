package examine

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/lockstep/lockstep/enforcement/checkrun"
	"github.com/lockstep/lockstep/enforcement/testresults"
	"github.com/lockstep/lockstep/enforcement/workspace/config"
	"github.com/lockstep/lockstep/enforcement/workspace/runner"
	"github.com/lockstep/lockstep/enforcement/workspace/scratch"
	"github.com/lockstep/lockstep/internal/clip"
)

// run is the result of one run of a command. It is cached as JSON.
type run struct {
	Ended    checkrun.Outcome   `json:"ended"`
	Exit     int                `json:"exit"`
	Report   testresults.Report `json:"report"`
	Output   string             `json:"output,omitempty"` // only of a run that failed
	Duration time.Duration      `json:"duration"`
	// Genuine is true if the checkout had this tree throughout, so that the run cannot have used other
	// code.
	Genuine bool `json:"genuine,omitempty"`
	// Provisional is true for a failure on the base that is to be confirmed by another run.
	Provisional bool `json:"provisional,omitempty"`
	// Doubt is a clause that says why nothing can be concluded from the run.
	Doubt string `json:"doubt,omitempty"`

	byID map[string]testresults.Test
}

func runOf(result runner.Result) *run {
	r := &run{Ended: result.Outcome, Exit: result.ExitCode, Report: result.Report, Duration: result.Duration}
	if !result.Passed() {
		r.Output = strings.TrimSpace(result.Output + "\n" + result.Reason)
	}
	if result.Outcome != checkrun.Exited && result.Outcome != checkrun.Missing {
		r.Doubt = "a run in a copy of the project did not end: " + result.Reason
	}
	return r
}

func failedRun(err error) *run {
	return &run{Doubt: "a copy of the project could not be made or used: " + reason(err)}
}

func (r *run) passed() bool { return r.Ended == checkrun.Exited && r.Exit == 0 }

// hasTestResults reports whether the run has a complete set of results by test.
func (r *run) hasTestResults() bool {
	return r.Report.Problem == "" && len(r.Report.Runners)+len(r.Report.Tests) > 0
}

// test returns a test's result. Its status is empty if the run does not have it.
func (r *run) test(id string) testresults.Test {
	if r.byID == nil {
		r.byID = make(map[string]testresults.Test, len(r.Report.Tests))
		for _, test := range r.Report.Tests {
			r.byID[test.ID] = test
		}
	}
	return r.byID[id]
}

// withStatus lists the tests that ended in one of the statuses.
func (r *run) withStatus(statuses ...testresults.Status) (tests []testresults.Test) {
	for _, test := range r.Report.Tests {
		for _, status := range statuses {
			if test.Status == status {
				tests = append(tests, test)
			}
		}
	}
	return tests
}

// asOneTest represents the whole command as one test, for a run without results by test.
func (r *run) asOneTest(label string) *run {
	whole := testresults.Test{ID: label, Name: label, Status: testresults.Passed}
	if !r.passed() {
		whole.Status = testresults.Failed
		whole.Message = lastLines(r.Output)
	}
	single := *r
	single.byID = nil
	single.Report = testresults.Report{Tests: []testresults.Test{whole}}
	if r.Doubt != "" {
		single.Report.Tests = nil
	}
	return &single
}

func isFailing(test testresults.Test) bool {
	return test.Status == testresults.Failed || test.Status == testresults.NotBuilt
}

func didRun(test testresults.Test) bool {
	return test.Status == testresults.Passed || test.Status == testresults.Failed
}

func failsSameWay(a, b testresults.Test) bool {
	return isFailing(a) && a.Status == b.Status && testresults.Fingerprint(a.Message) == testresults.Fingerprint(b.Message)
}

// RunInCheckout runs one of the config's commands in the workspace itself. The selection may be nil.
func (p Project) RunInCheckout(ctx context.Context, command config.Command, match string, selection *runner.Selection) (runner.Result, error) {
	if p.checkoutLacksFiles() {
		return p.runWithRemovedFiles(ctx, command, match, selection)
	}
	return p.runCommand(ctx, runner.Spec{Dir: p.Store.Workspace, Command: command, Match: match, Select: selection})
}

func (p Project) runCommand(ctx context.Context, spec runner.Spec) (runner.Result, error) {
	// Python would otherwise write into the tree that is being checked.
	spec.Env = map[string]string{"PYTHONDONTWRITEBYTECODE": "1"}
	spec.TempDir = os.TempDir()
	spec.Select = widenForRedacted(spec.Select)
	result, err := runner.Run(ctx, spec)
	return p.redactResult(result, spec.Dir), err
}

// runInCopy writes a tree to the scratch copy and runs a command on it. A tree without secrets is also
// run with a temporary home.
func (p Project) runInCopy(ctx context.Context, scratchCopy *lazyCopy, tree scratch.Tree, command config.Command, selection *runner.Selection) *run {
	copied, err := scratchCopy.open(ctx)
	if err != nil {
		return scratchCopy.failed(err)
	}
	if err := copied.Sync(ctx, tree); err != nil {
		return scratchCopy.failed(err)
	}
	command, environ, err := copied.Command(command, tree.WithoutSecrets, p.Config.Secrets)
	if err != nil {
		return scratchCopy.failed(err)
	}
	result, err := p.runCommand(ctx, runner.Spec{Dir: copied.Dir(), Command: command, Environ: environ, Select: selection})
	if err != nil {
		return scratchCopy.failed(err)
	}
	return runOf(result)
}

const (
	maxMessageBytes = 1200
	maxExcerptLines = 15
)

// recordedMessage is a test's or a tool's message as the record keeps it.
func recordedMessage(message string) string {
	return clip.Text(strings.TrimSpace(message), maxMessageBytes)
}

// lastLines is the end of a command's output, for a failure that has no message of its own.
func lastLines(output string) string {
	lines := strings.Split(strings.TrimSpace(output), "\n")
	tail := strings.Join(lines[max(0, len(lines)-maxExcerptLines):], "\n")
	return strings.ToValidUTF8(tail[max(0, len(tail)-maxMessageBytes):], "")
}

func countOf(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
