package setup

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/lockstep/lockstep/cmd/internal/setup/detect"
	"github.com/lockstep/lockstep/enforcement/checkrun"
	"github.com/lockstep/lockstep/enforcement/testresults"
	"github.com/lockstep/lockstep/enforcement/workspace/config"
	"github.com/lockstep/lockstep/enforcement/workspace/git"
	"github.com/lockstep/lockstep/enforcement/workspace/runner"
	"github.com/lockstep/lockstep/enforcement/workspace/tree"
	"github.com/lockstep/lockstep/internal/atomicfile"
	"github.com/lockstep/lockstep/internal/clip"
	"github.com/lockstep/lockstep/internal/suggest"
)

// The outcomes of a [Trial].
const (
	TrialPassed     = "passed"
	TrialFailed     = "failed"
	TrialUnfinished = "unfinished" // It was stopped, or there was no time left to start it.
	TrialUnusable   = "unusable"   // It cannot be used, and is left out of the config.
)

// trialsPerLimit limits the time for all trials together, as a multiple of the limit for one.
const trialsPerLimit = 5

// Trial is the result of running a command once.
type Trial struct {
	Check   string   `json:"check"`
	Run     []string `json:"run"`
	Dir     string   `json:"dir,omitempty"`
	Outcome string   `json:"outcome"`
	// Detail is why it is unusable or unfinished, or the end of a failure's output.
	Detail string `json:"detail,omitempty"`
	// FailingTests names the tests that failed, where the runner reports by test.
	FailingTests []string `json:"failing_tests,omitempty"`
	// Changed lists the files that it added or changed, except those that git ignores.
	Changed []string `json:"changed,omitempty"`
}

// Fallbacks describes the commands that [Plan.Try] may run and write in place of those in the config, or is "" if there are none.
func (p *Plan) Fallbacks() string {
	if p.finder == nil {
		return ""
	}
	var lines []string
	for _, c := range p.finder.Fallbacks() {
		lines = append(lines, fmt.Sprintf("  %s: %s", c.Name, c))
	}
	return strings.Join(lines, "\n")
}

// HasTrials reports whether the plan has picked any command for [Plan.Try] to run.
func (p *Plan) HasTrials() bool { return p.finder != nil && len(p.Config.Commands) > 0 }

// Try runs each command that the plan has picked, for at most limit, and replaces one that cannot be used with the
// next candidate. It runs the project's code, so call it only after the user has agreed. It calls progress when a
// command starts and ends, and adds what it found to the notes.
func (p *Plan) Try(ctx context.Context, limit time.Duration, progress func(line string)) ([]Trial, error) {
	if !p.HasTrials() {
		return nil, nil
	}
	stateDir, err := os.MkdirTemp("", "lockstep-init-")
	if err != nil {
		return nil, fmt.Errorf("cannot try the commands: %w. Pass --no-try to skip that", err)
	}
	defer atomicfile.RemoveAll(stateDir)
	t := &trials{plan: p, limit: limit, deadline: time.Now().Add(trialsPerLimit * limit), progress: progress, tempDir: stateDir}
	t.watch(ctx, filepath.Join(stateDir, "trees"))

	tried := map[string]bool{}
	for {
		picked := p.finder.Choose().Picked
		next := slices.IndexFunc(picked, func(c detect.Candidate) bool { return !tried[c.Key()] })
		if next < 0 {
			break
		}
		tried[picked[next].Key()] = true
		err = t.try(ctx, picked[next])
		if err != nil {
			return nil, err
		}
	}
	if slices.ContainsFunc(t.done, func(trial Trial) bool { return trial.Outcome == TrialFailed }) {
		p.note("What fails already will not block a workflow that proves its change; only new failures do. A command that fails before it runs any test proves nothing, so fix that first.")
	}
	return t.done, p.planChosenCommands()
}

// trials is the state of one [Plan.Try].
type trials struct {
	plan     *Plan
	limit    time.Duration
	deadline time.Time
	progress func(string)
	tempDir  string
	done     []Trial
	hasher   *tree.Hasher // nil if the files cannot be watched
	tree     string       // The workspace's hash after the last trial.
}

// watch records the state of the workspace's files, so that changes can be detected.
func (t *trials) watch(ctx context.Context, stateDir string) {
	var err error
	t.hasher, err = tree.Begin(ctx, t.plan.options.Workspace, stateDir)
	if err == nil {
		t.tree, err = t.hasher.Hash(ctx)
	}
	t.stopWatchingOnError(err)
}

func (t *trials) stopWatchingOnError(err error) {
	if err != nil {
		t.hasher = nil
		t.plan.note("Look for files that the trials left behind, since init could not: %v.", err)
	}
}

// changes lists the files that have changed since it was last called.
func (t *trials) changes(ctx context.Context) []string {
	if t.hasher == nil {
		return nil
	}
	before := t.tree
	var changed []string
	var err error
	t.tree, err = t.hasher.Hash(ctx)
	if err == nil {
		changed, err = t.hasher.Changed(ctx, before, t.tree)
	}
	t.stopWatchingOnError(err)
	return changed
}

// tracked returns those of files that git tracks.
func (t *trials) tracked(ctx context.Context, files []string) []string {
	if len(files) == 0 {
		return nil
	}
	// Outside a repository this fails, and no file is tracked.
	listed, _, _ := git.Query(ctx, t.plan.options.Workspace, 64<<20, "ls-files", "-z")
	known := map[string]bool{}
	for name := range strings.SplitSeq(listed, "\x00") {
		known[name] = true
	}
	return slices.DeleteFunc(slices.Clone(files), func(name string) bool { return !known[name] })
}

// try runs one command and records its trial. If the command cannot be used, the finder is told to reject it.
func (t *trials) try(ctx context.Context, c detect.Candidate) error {
	trial := Trial{Check: c.Name, Run: c.Argv, Dir: c.Dir, Outcome: TrialUnfinished}
	command := c.Command
	command.Timeout = min(t.limit, time.Until(t.deadline).Round(time.Second))
	if command.Timeout <= 0 {
		trial.Detail = "there was no time left to try it"
		t.done = append(t.done, trial)
		t.plan.note("Time ran out before every command was tried.")
		return nil
	}
	t.progress(fmt.Sprintf("Trying %s: %s", c.Name, c))
	env := map[string]string{"PATH": t.plan.options.Path, "PYTHONDONTWRITEBYTECODE": "1"}
	result, err := runner.Run(ctx, runner.Spec{Dir: t.plan.options.Workspace, Command: command, Env: env, TempDir: t.tempDir})
	if err != nil {
		return fmt.Errorf("cannot try %s: %w. Pass --no-try to skip that", c, err)
	}
	if ctx.Err() != nil {
		return errors.New("the trial was interrupted, and no setting was written. See `git status` for files that it left; --no-try skips it")
	}
	trial.Changed = t.changes(ctx)
	rewritten := t.tracked(ctx, trial.Changed)
	obstacle := ""
	ranTests := slices.ContainsFunc(result.Report.Tests, func(test testresults.Test) bool { return test.Status != testresults.NotBuilt })
	if !ranTests {
		obstacle = c.TrialObstacle(result.Result)
	}
	if c.Name == detect.Lint && len(rewritten) > 0 {
		obstacle = "it rewrites files"
	}
	switch {
	case obstacle != "":
		trial.Outcome = TrialUnusable
		trial.Detail = clip.Text(obstacle, 200)
		t.plan.finder.Reject(c, trial.Detail)
	case result.Passed():
		trial.Outcome = TrialPassed
	case result.Failed():
		trial.Outcome = TrialFailed
		trial.Detail = lastLines(result.Tail)
		trial.FailingTests = failingTests(result.Report)
		t.noteFailure(c, trial, result)
	case result.Outcome == checkrun.TimedOut:
		trial.Detail = fmt.Sprintf("it was stopped after %s", command.Timeout)
		t.plan.note("%s: %s did not finish within the trial's %s. It stays in the config, where it has %s.", c.Name, c, command.Timeout, config.DefaultTimeout)
	default:
		trial.Detail = result.Reason
		t.plan.note("%s: %s stays in the config, but %s.", c.Name, c, result.Reason)
	}
	t.done = append(t.done, trial)
	t.progress(fmt.Sprintf("  %s after %s", trial.Outcome, result.Duration.Round(100*time.Millisecond)))
	t.noteFiles(c, trial.Changed, rewritten)
	return nil
}

func failingTests(report testresults.Report) (ids []string) {
	for _, test := range report.Tests {
		if test.Status == testresults.Failed || test.Status == testresults.NotBuilt {
			ids = append(ids, test.ID)
		}
	}
	return ids
}

func (t *trials) noteFailure(c detect.Candidate, trial Trial, result runner.Result) {
	if len(trial.FailingTests) > 0 {
		t.plan.note("%s: %s already fails in %d of %d tests: %s.", c.Name, c, len(trial.FailingTests), len(result.Report.Tests), suggest.List(trial.FailingTests))
		return
	}
	t.plan.note("%s: %s already fails, with exit status %d:\n    %s", c.Name, c, result.ExitCode, strings.ReplaceAll(trial.Detail, "\n", "\n    "))
}

func (t *trials) noteFiles(c detect.Candidate, changed, rewritten []string) {
	if len(rewritten) > 0 {
		t.plan.note("%s changed files that git tracks: %s. Look at them with `git diff`.", c, suggest.List(rewritten))
	}
	left := slices.DeleteFunc(slices.Clone(changed), func(name string) bool { return slices.Contains(rewritten, name) })
	if len(left) > 0 {
		t.plan.note("%s wrote files that git does not ignore: %s. Add them to .gitignore, or each check will change the tree that it checks.", c, suggest.List(left))
	}
}

// lastLines returns the last few lines of output that are not empty.
func lastLines(output string) string {
	const shown = 6
	// Maven and Gradle end every failure with the same advice, after its cause.
	for _, advice := range []string{"\n[ERROR] To see the full stack trace", "\n* Try:"} {
		output, _, _ = strings.Cut(output, advice)
	}
	var lines []string
	for line := range strings.Lines(output) {
		if strings.TrimSpace(strings.TrimPrefix(line, "[ERROR]")) != "" {
			lines = append(lines, clip.Text(strings.TrimSpace(line), 200))
		}
	}
	return strings.Join(lines[max(0, len(lines)-shown):], "\n")
}
