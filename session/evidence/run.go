package evidence

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/enforcement/checkrun"
	"github.com/lockstep/lockstep/enforcement/source"
	"github.com/lockstep/lockstep/enforcement/testresults"
	"github.com/lockstep/lockstep/enforcement/workspace/changes"
	"github.com/lockstep/lockstep/enforcement/workspace/config"
	"github.com/lockstep/lockstep/enforcement/workspace/examine"
	"github.com/lockstep/lockstep/enforcement/workspace/runner"
	"github.com/lockstep/lockstep/enforcement/workspace/scope"
	"github.com/lockstep/lockstep/session/secrets"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows/engine"
)

// Progress is told of a run as it goes.
type Progress struct {
	// Step is told what is being done, for whoever waits.
	Step func(message string)
	// Check is called as a check starts. The function that it returns is called with its result.
	Check func(name string) (ended func(trace.Check))
}

// execution is one call of [Machine.Run].
type execution struct {
	Run
	ctx            context.Context
	machine        *Machine
	session        string
	project        examine.Project
	progress       Progress
	base, baseline string
	results        Results
	// runs are the runs of all tests, which the examination starts from.
	runs []examine.CommandRun
}

// Run runs a request's checks on the workspace as it now is and, for a claim, examines the change.
// The results hold no secret, and not the user's home path.
func (m *Machine) Run(ctx context.Context, request Request, progress Progress) Results {
	results := m.run(ctx, request, progress)
	redacted, err := secrets.InEvidence(results, m.Redactor(request.Folder).Text)
	if err != nil {
		return Results{Key: results.Key, Error: enforcement.Unavailable.Refuse("The checks' results cannot be redacted: %v. Please report this.", err)}
	}
	redacted.Error = results.Error // It is for the agent, and its row is redacted as any refusal's is.
	return redacted
}

func (m *Machine) run(ctx context.Context, request Request, progress Progress) Results {
	r := &execution{Run: *request.Run, ctx: ctx, machine: m, session: request.Session, progress: progress, results: Results{Key: request.Run.Key()}}
	m.stopOtherChecks(request.Folder)
	// A check that is only to show a failure need not wait: what it shows is proved again at the end.
	onlyShowsFailure := !slices.ContainsFunc(r.Checks, func(check engine.Check) bool { return !check.ExpectFail })
	if !onlyShowsFailure {
		m.awaitBase(ctx, request.Session, progress.Step)
	}
	snapshot := m.Snapshot(ctx, request)
	r.results.Error = cmp.Or(snapshot.Error, snapshot.ConfigError)
	if r.results.Error != nil {
		return r.results
	}
	store, err := m.openStore(ctx, request)
	if err != nil {
		r.results.Error = refuseUnreadable(err)
		return r.results
	}
	changed, _ := store.Trees.Changed(ctx, cmp.Or(snapshot.Base, snapshot.Baseline), snapshot.Tree) // The snapshot reports a base that is lost.
	store.Layout, err = store.Trees.Layout(ctx, changed)
	if err != nil {
		r.results.Error = refuseUnreadable(err)
		return r.results
	}
	r.project = m.project(store, snapshot.config)
	r.project.Progress = progress.Step
	r.base = snapshot.Base
	r.baseline = snapshot.Baseline
	r.results.Tree = snapshot.Tree
	r.results.Outside = snapshot.Outside
	r.results.Ignored = snapshot.Ignored
	if snapshot.config != nil {
		r.results.Config = snapshot.config.Digest
	}
	r.results.Error = r.runAndExamine()
	if onlyShowsFailure && r.Claim == "" {
		// The fix is still to be written, which leaves time for what was stopped.
		m.prepareOtherChecks(request, r.project, r.base)
	}
	return r.results
}

// runAndExamine runs the checks and, unless one blocks, examines the change. It returns a refusal if that cannot be done.
func (r *execution) runAndExamine() *enforcement.Refusal {
	firstTree := r.results.Tree
	blocked, refusal := r.runUntilStable()
	if blocked || refusal != nil {
		return refusal
	}
	r.project.NoteBase(r.results.Tree, r.base)
	r.results.Generated = r.generatedSince(firstTree)
	if r.Claim == "" {
		return nil
	}
	change := examine.Change{Claim: r.Claim, Base: r.base, Tree: r.results.Tree, Reproduced: r.Reproduced, Pinned: r.Pinned, TestCheck: TestCheck(r.Checks), Runs: r.runs}
	observation, err := r.project.Examine(r.ctx, change)
	if err != nil {
		return refuseUnreadable(err)
	}
	r.results.Observation = &observation
	return nil
}

// runUntilStable starts over when a check changes the tree, once for each check: a formatter or a generator does so only the first time.
func (r *execution) runUntilStable() (blocked bool, refusal *enforcement.Refusal) {
	hasWritten := map[string]bool{}
	for i := 0; i < len(r.Checks); i++ {
		declared := r.Checks[i]
		planned, mustRun := enforcement.PlanCheck(declared, r.results.Tree, r.project.Config, r.Passed)
		if !mustRun {
			continue
		}
		check, after, refusal := r.runCheck(declared, planned)
		if refusal != nil {
			return false, refusal
		}
		if check.Ended == trace.TreeChanged && !hasWritten[declared.Name] {
			hasWritten[declared.Name] = true
			r.results.Tree = after
			r.results.Checks = nil
			r.runs = nil
			i = -1
			continue
		}
		r.results.Checks = append(r.results.Checks, check)
		if r.Run.Blocks(declared, check) {
			return true, nil
		}
	}
	return false, nil
}

// Blocks reports whether a check's run ends the round. Under a claim, a failure is left for the findings to judge.
func (r Run) Blocks(declared engine.Check, check trace.Check) bool {
	return enforcement.CheckBlocks(declared, check) && !r.IsLeftToFindings(check)
}

// IsLeftToFindings reports whether a check that did not pass may have failed on the base too.
func (r Run) IsLeftToFindings(check trace.Check) bool {
	failed := check.Ended == string(checkrun.Exited) && check.Exit != 0
	lacksTool := check.Ended == string(checkrun.Missing) && check.Name != TestCheck(r.Checks)
	return r.Claim != "" && (failed || lacksTool)
}

// runCheck runs one check, and returns its result with the tree that it left.
func (r *execution) runCheck(declared engine.Check, planned trace.Check) (check trace.Check, after string, refusal *enforcement.Refusal) {
	r.progress.Step("Running the check " + declared.Name)
	ended := r.progress.Check(declared.Name)
	defer func() { ended(check) }()
	run := r.runAll
	if declared.ExpectFail && r.Selective {
		run = r.runToFail
	}
	ran, err := run(declared)
	if errors.Is(err, runner.ErrDiskFull) {
		return planned, "", enforcement.NotAvailable.Refuse("The check %s shows nothing, since %v. Ask the person to make room there, and call again.", declared.Name, err)
	}
	if err != nil {
		return planned, "", enforcement.NotAvailable.Refuse("The check %s cannot be run: %v. Ask the person to fix that, or %s.", declared.Name, err, config.Path)
	}
	after, ran.Changed, err = r.hashAfterCheck()
	if err != nil {
		return planned, "", refuseUnreadable(err)
	}
	return enforcement.JudgeCheck(planned, ran), after, nil
}

// hashAfterCheck returns the tree that a check has left, and the paths that it wrote there.
func (r *execution) hashAfterCheck() (after string, written []string, err error) {
	after, written, err = r.hashEdits()
	if err != nil {
		return "", nil, err
	}
	ignoredSome, err := r.project.Store.Trees.IgnoreBuildOutput(r.ctx, r.results.Tree, written)
	if err != nil || !ignoredSome {
		return after, written, err
	}
	return r.hashEdits()
}

// hashEdits returns the workspace's tree, and the paths in which it differs from the one that the checks run on.
func (r *execution) hashEdits() (tree string, edited []string, err error) {
	trees := r.project.Store.Trees
	tree, err = trees.Hash(r.ctx)
	if err != nil {
		return "", nil, err
	}
	edited, err = trees.Changed(r.ctx, r.results.Tree, tree)
	return tree, edited, err
}

func (r *execution) runAll(declared engine.Check) (enforcement.CheckRun, error) {
	return r.runParts(declared, nil)
}

// runToFail runs only the edited tests where it can, so that an old failure does not stand in for the new one.
func (r *execution) runToFail(declared engine.Check) (enforcement.CheckRun, error) {
	selection, isComplete := r.project.EditedTests(r.ctx, r.base, r.results.Tree)
	ran, err := r.runParts(declared, selection)
	sawOthersFail := ran.Failed() && len(ran.Tests) > 0
	if err == nil && selection != nil && ran.ByTest && !sawOthersFail && (!isComplete || len(ran.Tests) == 0) {
		ran, err = r.runParts(declared, nil)
	}
	if selection != nil {
		ran.NotRun = notRun(*selection, ran.Tests)
	}
	// A command such as "lint && test" can fail before its tests start.
	if err == nil && ran.Failed() && !ran.ByTest {
		r.machine.awaitBase(r.ctx, r.session, r.progress.Step)
		ran.ByTest = r.project.HasResultsOnBase(r.base, r.project.Config.Commands[declared.Name])
	}
	return ran, err
}

// notRun names the selected tests, if no result has the name of any.
func notRun(selection runner.Selection, tests []testresults.Test) (names []string) {
	for _, file := range selection.Files {
		names = append(names, file.Names...)
	}
	if slices.ContainsFunc(tests, func(test testresults.Test) bool {
		return test.Status != testresults.Skipped && slices.Contains(names, test.Name)
	}) {
		return nil
	}
	return names
}

// runParts runs each command that a check's name stands for. The first that does not pass decides the outcome.
func (r *execution) runParts(declared engine.Check, selection *runner.Selection) (ran enforcement.CheckRun, err error) {
	for i, part := range r.project.Config.Commands[declared.Name].Parts() {
		result, err := r.project.RunInCheckout(r.ctx, part, declared.Match, selection)
		if err != nil {
			return ran, err
		}
		if declared.Result == "" {
			r.runs = append(r.runs, examine.CommandRun{Check: declared.Name, Command: part, Result: result})
		}
		matched := ran.Matched || result.Matched
		duration := ran.Duration + result.Duration
		if i == 0 || ran.Passed() || ran.Failed() && result.Outcome != checkrun.Exited {
			ran.Result = result.Result
		}
		ran.Matched = matched
		ran.Duration = duration
		ran.Tests = append(ran.Tests, result.Report.Tests...)
		ran.ByTest = ran.ByTest || len(result.Report.Runners)+len(result.Report.Tests) > 0
	}
	return ran, nil
}

// generatedSince lists the paths outside the scopes that changed while the checks ran, if the checks themselves write them so.
func (r *execution) generatedSince(firstTree string) []string {
	written, _ := r.project.Store.Trees.Changed(r.ctx, firstTree, r.results.Tree)
	outside, _ := scope.Outside(written, r.project.Config.PathSets(), r.Scopes...)
	if len(outside) == 0 {
		return nil
	}
	var commands []config.Command
	for _, check := range r.Checks {
		if command, configured := r.project.Config.Commands[check.Name]; configured {
			commands = append(commands, command.Parts()...)
		}
	}
	r.progress.Step("Checking which files the checks write")
	// The agent's code runs in a check too. So a test or its harness must be rewritten just the same without this activity's edits.
	from := firstTree
	for _, role := range changes.Roles(outside, r.project.Config) {
		if role == source.Tests || role == source.Harness {
			from = r.baseline
		}
	}
	if !r.project.Regenerates(r.ctx, from, commands, outside) {
		return nil
	}
	return outside
}
