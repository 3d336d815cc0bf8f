//go:build unix

package main

import "testing"

const lintedActivity = "{id: tidy, do: Tidy., checks: [lint]}"

// newLintedRepository is newGatedRepository with a second check, lint, which always passes.
func newLintedRepository(t testing.TB, activities ...string) repository {
	r := newRepository(t).trustCommands(countedCommand("test", "grep -q two source.txt"), countedCommand("lint", "true"))
	r.models = r.path(".lockstep/workflows")
	r.workflow(activities...)
	r.write(".lockstep/keys.pem", r.run("key"))
	r.run("trust", "--yes")
	r.commit()
	r.shell(`cp -R .lockstep "$OUTSIDE/base"`)
	return r
}

func TestVerifyFailsTestsThatLastRanOnAnEarlierTree(t *testing.T) {
	t.Parallel()
	r := newLintedRepository(t, checkedActivity, lintedActivity, "{id: tell, do: Tell., on_error: [{code: STUCK, to: end}]}")
	a := r.fixes()
	r.write("source.txt", "broken\n")
	a.complete(nil).ok("next_activity", a.report(nil, args{"error": args{"code": "STUCK", "message": "No more time."}}))
	a.at("completed")
	r.exportLatest()
	wantText(t, r.wantFailing("checks"), "test passed, on an earlier tree (edited since: source.txt)")
}

func TestVerifyFailsAWorkflowWithNoCheck(t *testing.T) {
	t.Parallel()
	for activity, failing := range map[string]string{
		"{id: fix, do: Fix it.}":                                           "checks tree",
		"{id: fix, do: Fix it., scope: {allow: [source.txt]}}":             "checks",
		"{id: fix, do: Fix it., checks: [{name: absent, optional: true}]}": "checks",
	} {
		r := newLintedRepository(t, activity)
		r.fixes().at("completed")
		r.exportLatest()
		wantText(t, r.wantFailing(failing), "vouches for no code")
	}
}

func TestReplayFailsABrokenChainWithNoKey(t *testing.T) {
	t.Parallel()
	w, history := exportedExample(t)
	w.edit(history, `"tool":"next_activity"`, `"tool":"get_activity"`)
	wantText(t, w.exits(1, "replay", "-history", history).stdout, `"chain": "broken"`, `"match": true`)
}
