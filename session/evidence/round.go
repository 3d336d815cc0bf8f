package evidence

import (
	"cmp"
	"slices"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/enforcement/findings"
	"github.com/lockstep/lockstep/internal/suggest"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/trace/verdict"
	"github.com/lockstep/lockstep/workflows/engine"
)

// maxRuns limits how often one call runs the same checks because the files changed as they ended.
const maxRuns = 2

// ErrChangedMeanwhile is the refusal for checks whose files kept changing.
var ErrChangedMeanwhile = enforcement.CheckFailed.Refuse("The workspace changed just as the checks ended, so they do not count. Call again, and edit nothing meanwhile.")

// round is a set of checks that a call needs on the inspected tree. The call is made once to ask for them, and again with their results.
type round struct {
	collector  *Collector
	inspection *Inspection
	run        Run
	// wait is nil for a call that ends no activity.
	wait *engine.Wait
	// results are those of the latest run, or nil before the first.
	results  *Results
	runCount int
}

// finishedRound has a result for each check, and no finding that blocks.
type finishedRound struct {
	trace.Proof
	judgement verdict.Judgement
}

func (c *Collector) newRound(inspection *Inspection, run Run, wait *engine.Wait) *round {
	run.Reproduced = c.Session.Reproduced
	run.Pinned = c.Session.Pinned
	r := &round{collector: c, inspection: inspection, run: run, wait: wait}
	for _, results := range inspection.Source.Results() {
		if results.Key == run.Key() {
			r.results = &results
			r.runCount++
		}
	}
	if run.Claim == "" { // an examination needs results by test, which the record does not keep
		r.run.Passed = r.earlierPasses()
	}
	return r
}

// earlierPasses returns the last pass of each check, if the files that are not in the tree were the same then.
func (r *round) earlierPasses() map[string]trace.Check {
	ignored := r.inspection.Ignored
	if r.results != nil { // What the round's own checks have written since does not count.
		ignored = r.results.Ignored
	}
	passes := map[string]trace.Check{}
	for _, declared := range r.run.Checks {
		passed, ok := r.collector.Session.Passed[declared.Name]
		if ok && passed.Outside == r.inspection.Outside && passed.Ignored == ignored {
			passes[declared.Name] = passed
		}
	}
	return passes
}

// generated returns the paths outside the scopes that the checks themselves wrote.
func (r *round) generated() []string {
	if r.results == nil {
		return nil
	}
	return r.results.Generated
}

// matchResults returns a result for each declared check, up to the first that blocks, and
// separately those that really ran. IsComplete is false if a check has yet to run.
func (r *round) matchResults() (checks, ran []trace.Check, isComplete bool) {
	results := cmp.Or(r.results, &Results{Tree: r.inspection.Tree})
	for _, declared := range r.run.Checks {
		check, mustRun := enforcement.PlanCheck(declared, results.Tree, r.inspection.Config, r.run.Passed)
		if mustRun {
			i := slices.IndexFunc(results.Checks, func(result trace.Check) bool { return enforcement.SameRun(result, check) })
			if i < 0 {
				return checks, ran, false
			}
			check = r.withOutcome(check, results.Checks[i])
			ran = append(ran, check)
		}
		check.Outside = r.inspection.Outside
		check.Ignored = r.inspection.Ignored
		checks = append(checks, check)
		if r.run.Blocks(declared, check) {
			break
		}
	}
	return checks, ran, true
}

// withOutcome copies into a planned check how it ended. Nothing else is taken from the result, which may come from another machine.
func (r *round) withOutcome(check, result trace.Check) trace.Check {
	check.Passed = result.Passed
	check.Ended = result.Ended
	check.Exit = result.Exit
	check.DurationMs = result.DurationMs
	check.Output = result.Output
	check.Digest = result.Digest
	check.Failing = result.Failing
	check.MoreFailing = result.MoreFailing
	check.NoTestFailed = result.NoTestFailed
	check.Machine = r.inspection.Source.Machine()
	if check.Machine != "" {
		check.SubmittedBy = r.collector.Submitter
	}
	return check
}

// refuseFailedRun refuses for a check that could not be run, or whose result blocks.
func (r *round) refuseFailedRun() error {
	if r.results == nil {
		return nil
	}
	checks, ran, _ := r.matchResults()
	r.collector.Entry.Checks = append(r.collector.Entry.Checks, ran...)
	if r.results.Error != nil {
		return r.results.Error
	}
	for i, check := range checks {
		if r.run.Blocks(r.run.Checks[i], check) {
			return enforcement.RefuseCheck(check, enforcement.HowToRetry(r.wait))
		}
	}
	return nil
}

// finish returns the round's results. If the checks have to run first, it sets the collector's Need, and returns nil with no error.
func (r *round) finish() (*finishedRound, error) {
	proof := trace.Proof{Key: r.inspection.ProofKey(r.run), Asked: r.run.Checks}
	if earlier, judgement := r.collector.Session.ReusableProof(proof.Key); earlier != nil {
		r.collector.OnProofReused()
		for _, check := range earlier.Checks {
			check.Reused = true
			proof.Checks = append(proof.Checks, check)
		}
		return &finishedRound{Proof: proof, judgement: judgement}, nil
	}
	checks, _, isComplete := r.matchResults()
	if !isComplete || !r.isCurrent() {
		return nil, r.requestRun()
	}
	proof.Checks = checks
	if r.run.Claim == "" {
		return &finishedRound{Proof: proof}, nil
	}
	return r.judge(proof)
}

// isCurrent reports whether the results, if any are needed, are for the workspace as it is.
func (r *round) isCurrent() bool {
	if r.results == nil {
		return r.run.Claim == ""
	}
	if r.results.Tree != r.inspection.Tree || r.results.Outside != r.inspection.Outside {
		return false
	}
	if r.run.Claim == "" {
		return true
	}
	observed := r.results.Observation
	return observed != nil && observed.Claim != "" && observed.Tree == r.inspection.Tree && observed.Base == r.inspection.Base
}

func (r *round) requestRun() error {
	if r.runCount >= maxRuns {
		refusal := *ErrChangedMeanwhile
		if paths := r.inspection.SinceRun; len(paths) > 0 {
			refusal.Message += " These changed: " + suggest.Paths(paths) + "."
		} else if r.results.Outside != r.inspection.Outside {
			refusal.Message += " The edit was outside the workspace's folder, in the same repository."
		}
		return &refusal
	}
	request := RequestFor(r.collector.Session)
	request.Run = &r.run
	r.collector.Need = &request
	return nil
}

// judge derives the findings. It keeps both them and the observation for the record, whether or not the call is refused.
func (r *round) judge(proof trace.Proof) (*finishedRound, error) {
	observation := *r.results.Observation
	observation.Levels = nil
	if r.inspection.Config != nil {
		observation.Levels = r.inspection.Config.Findings
	}
	isBlocked := len(findings.Judge(observation).At(verdict.Block)) > 0
	brokenCheck := TestCheck(r.run.Checks)
	for i, check := range slices.Backward(proof.Checks) {
		if observation.Breaks(check.Name) {
			brokenCheck = check.Name
		}
		isExcusable := r.run.IsLeftToFindings(check) && r.run.Checks[i].Result == ""
		proof.Checks[i].Excused = isExcusable && !(isBlocked && observation.Breaks(check.Name))
	}
	activityID := ""
	if r.wait != nil {
		activityID = r.wait.ElementID
	}
	c := r.collector
	rows, judgement := enforcement.ObservationRows(activityID, proof, observation, c.Provenance(r.inspection))
	c.Rows = append(c.Rows, rows...)
	c.Judged = true
	c.judgedTree = judgement.Tree
	if err := enforcement.RefuseBlocking(judgement, brokenCheck, enforcement.HowToRetry(r.wait)); err != nil {
		return nil, err
	}
	return &finishedRound{Proof: proof, judgement: judgement}, nil
}
