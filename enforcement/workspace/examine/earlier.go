package examine

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/enforcement/findings"
	"github.com/lockstep/lockstep/enforcement/source"
	"github.com/lockstep/lockstep/enforcement/testresults"
	"github.com/lockstep/lockstep/enforcement/workspace/runner"
	"github.com/lockstep/lockstep/enforcement/workspace/scratch"
)

// This file uses the trees that the session had between its base and now.

// between reads the diff between two trees, for a second look at the same runs. It is nil if that cannot be done.
func (e *examination) between(from, to string) *examination {
	other := &examination{Project: e.Project, Change: Change{Claim: e.Claim, Base: from, Tree: to, TestCheck: e.TestCheck}, ctx: e.ctx, copy: e.copy}
	if from == "" || to == "" || other.readDiff() != nil {
		return nil
	}
	return other
}

// hasOnlyNewTests tells whether an earlier tree is the base with other tests, and no other code.
func (e *examination) hasOnlyNewTests(tree string) bool {
	added := e.between(e.Base, tree)
	return added != nil && len(added.files) > 0 && !added.analysis.CodeChanged
}

// comparePinnedTests holds a refactoring to the tests that the session added before it, as if the base had had them.
func (e *examination) comparePinnedTests(suites []*suite) {
	if !e.hasOnlyNewTests(e.Pinned) {
		// The base has moved since, as by a pull, so that only the session's own edits can be held against it.
		e.compareExpectations(e.Pinned, suites)
		return
	}
	pinned := e.between(e.Pinned, e.Tree)
	if pinned == nil {
		return
	}
	// The pinned tests are not the refactoring.
	e.seen.TestsChanged = pinned.seen.TestsChanged
	var again []*suite
	for _, s := range suites {
		other := &suite{e: pinned, command: s.command, runsTests: true, exitOnly: s.exitOnly, whole: s.whole, now: s.now, seen: s.seen}
		pinned.compareOldTests(other)
		again = append(again, other)
	}
	pinned.compareDeclarations(again)
	for _, gap := range pinned.seen.Gaps {
		e.gap(gap.Risky, "%s", gap.Why)
	}
	for _, test := range pinned.seen.Lost.Items {
		if !slices.ContainsFunc(e.seen.Lost.Items, func(known findings.LostTest) bool { return known.ID == test.ID }) {
			e.seen.Lost.Add(test)
		}
	}
	for _, test := range pinned.seen.Rewritten.Items {
		if !slices.ContainsFunc(e.seen.Rewritten.Items, func(known findings.EditedTest) bool { return known.ID == test.ID }) {
			e.seen.Rewritten.Add(test)
		}
	}
}

// compareExpectations holds the change to what its own tests expected on an earlier tree. A test that showed a bug,
// and was bent to a wrong result afterwards, still fails on the base and would otherwise count as the proof.
func (e *examination) compareExpectations(earlier string, suites []*suite) {
	since := e.between(earlier, e.Tree)
	if since == nil {
		return
	}
	var bent []source.TestChange
	var selection runner.Selection
	for _, change := range since.analysis.Tests {
		// An edit that came with someone else's commit is in the base too.
		isOwn := change.New != nil && slices.ContainsFunc(e.analysis.Tests, func(own source.TestChange) bool {
			return own.New != nil && *own.New == *change.New
		})
		if isOwn && len(change.Lost) > 0 {
			bent = append(bent, change)
			selection.Files = append(selection.Files, runner.File{Path: change.Old.Path, Names: []string{change.Old.Name}})
		}
	}
	for _, s := range suites {
		if len(bent) == 0 || s.exitOnly {
			continue
		}
		e.report("Running the earlier version of the edited tests on the new code")
		onNewCode := e.runInCopy(e.ctx, e.copy, since.trees.oldTests, s.command, &selection)
		for _, change := range bent {
			failed := distinct(onNewCode.Report.Tests, func(test testresults.Test) bool {
				return declares(change.Old, test) && test.RanAndFailed() && !isFailing(s.now.test(test.ID)) && !since.lacksOldName(test.Message)
			})
			isReported := slices.ContainsFunc(e.seen.Rewritten.Items, func(known findings.EditedTest) bool {
				return known.Path == change.New.Path && known.Line == change.New.Line
			})
			if len(failed) > 0 && !isReported {
				test := withoutParents(failed)[0]
				e.seen.Rewritten.Add(since.edited(test, recordedMessage(cmp.Or(test.Message, "It fails."))))
			}
		}
	}
}

// proveWithoutNewNames tries again for a fix whose tests did not build on the base's code, since in a compiled language
// one test of a new helper keeps all others from running. It leaves out the new files that the compiler names, and then
// goes back to the tree on which the bug was reproduced.
func (e *examination) proveWithoutNewNames(s *suite, tests []testresults.Test, failedBuild *run, proof *findings.Proof) {
	try := func(tree scratch.Tree, candidates []testresults.Test) {
		if proof.Failing.Len() > 0 || len(candidates) == 0 {
			return
		}
		r := s.runMayHang(tree, candidates)
		failed := distinct(r.Report.Tests, func(test testresults.Test) bool {
			return idsOf(candidates)[test.ID] && test.RanAndFailed() && !e.lacksNewName(test.Message)
		})
		e.confirmFailing(s, tree, failed, proof)
	}
	pruned := scratch.Tree{Files: e.trees.newTests.Files, Overrides: maps.Clone(e.trees.newTests.Overrides)}
	for _, file := range e.files {
		if file.Role == source.Tests && file.Old == nil && strings.Contains(failedBuild.Output, path.Base(file.Path)) {
			pruned.Overrides[file.Path] = nil
		}
	}
	if len(pruned.Overrides) > len(e.trees.newTests.Overrides) {
		try(pruned, tests)
	}
	if proof.Failing.Len() > 0 || !e.hasOnlyNewTests(e.Reproduced) {
		return
	}
	if since := e.between(e.Reproduced, e.Tree); since != nil && len(since.analysis.Setup) == 0 {
		try(since.trees.base, distinct(tests, func(test testresults.Test) bool { return since.changeOf(test) == nil }))
	}
}
