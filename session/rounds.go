package session

import (
	"cmp"
	"slices"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/enforcement/findings"
	"github.com/lockstep/lockstep/session/evidence"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/trace/verdict"
	"github.com/lockstep/lockstep/workflows/engine"
)

// maxRounds bounds how often one call runs the same checks because the files changed as they ended.
const maxRounds = 2

var errChangedMeanwhile = enforcement.CheckFailed.Refuse("The workspace changed just as the checks ended, so they do not count. Call again, and edit nothing meanwhile.")

// round is a set of checks that a call needs on the inspected tree. The call is made once to ask for them, and again with their results.
type round struct {
	t   *turn
	at  *inspection
	run evidence.Run
	// wait is nil for a call that ends no activity.
	wait *engine.Wait
	// results is the latest of attempts runs, or nil before the first.
	results  *evidence.Results
	attempts int
}

// finishedRound has a result for each check, and no finding that blocks.
type finishedRound struct {
	trace.Proof
	judgement verdict.Judgement
}

func (t *turn) newRound(at *inspection, run evidence.Run, wait *engine.Wait) *round {
	if run.Claim == "" { // an examination needs results by test, which the record does not keep
		run.Passed = map[string]trace.Check{}
		for _, declared := range run.Checks {
			if passed, ok := t.c.Passed[declared.Name]; ok {
				run.Passed[declared.Name] = passed
			}
		}
	}
	run.Reproduced = t.c.Reproduced
	run.Pinned = t.c.Pinned
	r := &round{t: t, at: at, run: run, wait: wait}
	for _, results := range at.source.Results() {
		if results.Key == run.Key() {
			r.results = &results
			r.attempts++
		}
	}
	return r
}

func (r *round) generated() []string {
	if r.results == nil {
		return nil
	}
	return r.results.Generated
}

// checks fits the results to the declared checks, up to the first that blocks. Only how each ended is taken from
// the results, since they may come from another machine. Complete is false if one has yet to run.
func (r *round) checks() (checks, ran []trace.Check, complete bool) {
	results := cmp.Or(r.results, &evidence.Results{Tree: r.at.Tree})
	for _, declared := range r.run.Checks {
		check, mustRun := enforcement.Plan(declared, results.Tree, r.at.config, r.run.Passed)
		if mustRun {
			i := slices.IndexFunc(results.Checks, func(run trace.Check) bool { return enforcement.SameRun(run, check) })
			if i < 0 {
				return checks, ran, false
			}
			check = r.withOutcome(check, results.Checks[i])
			ran = append(ran, check)
		}
		checks = append(checks, check)
		if r.run.Blocks(declared, check) {
			break
		}
	}
	return checks, ran, true
}

func (r *round) withOutcome(check, run trace.Check) trace.Check {
	check.Passed = run.Passed
	check.Ended = run.Ended
	check.Exit = run.Exit
	check.DurationMs = run.DurationMs
	check.Output = run.Output
	check.Digest = run.Digest
	check.Failing = run.Failing
	check.NoTestFailed = run.NoTestFailed
	check.Machine = r.at.source.Machine()
	if check.Machine != "" {
		check.SubmittedBy = r.t.req.Caller.Label()
	}
	return check
}

// refuseFailedRun refuses for a check that could not be run, or whose result blocks.
func (r *round) refuseFailedRun() error {
	if r.results == nil {
		return nil
	}
	checks, ran, _ := r.checks()
	r.t.entry.Checks = append(r.t.entry.Checks, ran...)
	if r.results.Fault != nil {
		return r.results.Fault
	}
	for i, check := range checks {
		if r.run.Blocks(r.run.Checks[i], check) {
			return enforcement.RefuseCheck(check, enforcement.HowToRetry(r.wait))
		}
	}
	return nil
}

// finish is nil, with no error, if the checks have to run first. The turn then needs that request.
func (r *round) finish() (*finishedRound, error) {
	proof := trace.Proof{Key: r.at.ProofKey(r.run), Asked: r.run.Checks}
	if earlier, judgement := r.t.c.Proven(proof.Key); earlier != nil {
		if r.t.job == nil {
			r.t.jobs.collect(r.t.req.Session, r.t.jobKey()) // this call's reply says all that an unheard one would
		}
		for _, check := range earlier.Checks {
			check.Reused = true
			proof.Checks = append(proof.Checks, check)
		}
		return &finishedRound{proof, judgement}, nil
	}
	var complete bool
	proof.Checks, _, complete = r.checks()
	if !complete || !r.isCurrent() {
		return nil, r.ask()
	}
	if r.run.Claim == "" {
		return &finishedRound{Proof: proof}, nil
	}
	return r.judge(proof)
}

// isCurrent tells whether the results, if any are needed, are for the workspace as it is.
func (r *round) isCurrent() bool {
	if r.results == nil {
		return r.run.Claim == ""
	}
	observed := r.results.Observation
	return r.results.Tree == r.at.Tree &&
		(r.run.Claim == "" || observed != nil && observed.Claim != "" && observed.Tree == r.at.Tree && observed.Base == r.at.Base)
}

func (r *round) ask() error {
	if r.attempts >= maxRounds {
		return errChangedMeanwhile
	}
	request := requestFor(r.t.c)
	request.Run = &r.run
	r.t.need = &request
	return nil
}

// judge derives the findings, and keeps both them and the observation for the record, whether or not the call is refused.
func (r *round) judge(proof trace.Proof) (*finishedRound, error) {
	observation := *r.results.Observation
	observation.Levels = nil
	if r.at.config != nil {
		observation.Levels = r.at.config.Findings
	}
	blocked := len(findings.Judge(observation).At(verdict.Block)) > 0
	broken := evidence.TestCheck(r.run.Checks)
	for i, check := range slices.Backward(proof.Checks) {
		if observation.Breaks(check.Name) {
			broken = check.Name
		}
		excusable := r.run.IsLeftToFindings(check) && r.run.Checks[i].Result == ""
		proof.Checks[i].Excused = excusable && !(blocked && observation.Breaks(check.Name))
	}
	activityID := ""
	if r.wait != nil {
		activityID = r.wait.ElementID
	}
	rows, judgement := enforcement.ObservationRows(activityID, proof, observation, r.t.provenance(r.at))
	r.t.evidenceRows = append(r.t.evidenceRows, rows...)
	r.t.judgedTree = judgement.Tree
	r.t.view.judged = true
	if err := enforcement.RefuseBlocking(judgement, broken, enforcement.HowToRetry(r.wait)); err != nil {
		return nil, err
	}
	return &finishedRound{proof, judgement}, nil
}

// checkBeforeCompleting runs the checks again if the session is about to complete on files that they have not seen.
func (t *turn) checkBeforeCompleting() error {
	if t.c.Ended() || t.state.Status() != engine.Completed || t.question != nil || !t.c.Workflow.NeedsEvidence() || t.givesUp() {
		return nil
	}
	relied := t.c.ReliedAfter(t.events)
	if len(relied) == 0 && !t.c.Workflow.Proves() || t.inspected == nil && t.joinRunningJob() {
		return nil
	}
	at := t.inspected
	if at == nil {
		var err error
		at, err = t.inspectWorkspace(requestFor(t.c))
		// A person's answer counts even where the workspace cannot be seen. Verify then holds the record to the tree.
		isElsewhere := t.c.Start.Remote() && t.req.From == nil
		if err != nil && !isElsewhere && !t.op.waitsForChecks && t.req.Caller.works() {
			return err
		}
	}
	if at == nil {
		return nil
	}
	run := t.staleChecks(at, relied)
	if len(run.Checks) == 0 {
		return nil
	}
	var wait *engine.Wait
	if t.completing != nil {
		wait = t.completing.wait
		run.Activity = wait.Key
	}
	round := t.newRound(at, run, wait)
	if err := round.refuseFailedRun(); err != nil {
		return err
	}
	done, err := round.finish()
	if done == nil {
		return err
	}
	// With no activity to rework, new findings stay open for a person to waive.
	if t.completing != nil {
		if err := t.requireAnswers(done.judgement, t.completing.Reasons); err != nil || t.question != nil {
			return err
		}
	}
	t.evidenceRows = append(t.evidenceRows, enforcement.FinalChecksRow(done.Proof, t.provenance(at)))
	return nil
}

// givesUp tells whether the last activity ended with an error, and so has owned up to checks that do not pass.
func (t *turn) givesUp() bool {
	for _, event := range slices.Backward(t.events) {
		if event.Type == engine.CommandResult {
			_, failed := event.Failure()
			return failed
		}
	}
	return t.c.GaveUp
}

// staleChecks asks for the checks that last passed on another tree and, if the change was not examined as it is, for that too.
func (t *turn) staleChecks(at *inspection, relied []enforcement.Relied) (run evidence.Run) {
	if activity := firstProving(t.c.Workflow.Definition); activity != nil {
		examined := at.Base
		run = evidence.Run{Claim: engine.ClaimChange, Checks: activity.Checks}
		if latest := t.c.Ledger.Latest; latest != nil && t.c.Proof != nil {
			examined = latest.Tree
			run = evidence.Run{Claim: latest.Claim, Checks: t.c.Proof.Asked}
		}
		isStale := func(r enforcement.Relied) bool { return r.Tree != at.Tree && r.UnderClaim }
		if cmp.Or(t.judgedTree, examined) == at.Tree && !slices.ContainsFunc(relied, isStale) {
			run = evidence.Run{}
		}
	}
	run.Checks = slices.Clone(run.Checks)
	for _, r := range relied {
		if r.Tree != at.Tree && !slices.ContainsFunc(run.Checks, func(check engine.Check) bool { return check.Name == r.Check.Name }) {
			run.Checks = append(run.Checks, r.Check)
		}
	}
	return run
}
