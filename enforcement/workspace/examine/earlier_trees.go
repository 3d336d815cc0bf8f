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

// diffBetween returns an examination of the diff between two other trees, or nil if that diff cannot
// be read.
func (e *examination) diffBetween(from, to string) *examination {
	other := &examination{Project: e.Project, Change: Change{Claim: e.Claim, Base: from, Tree: to, TestCheck: e.TestCheck}, ctx: e.ctx, copy: e.copy}
	if from == "" || to == "" {
		return nil
	}
	if err := other.readDiff(); err != nil {
		return nil
	}
	return other
}

// hasOnlyNewTests reports whether an earlier tree is the base with other tests, and no other code.
func (e *examination) hasOnlyNewTests(tree string) bool {
	added := e.diffBetween(e.Base, tree)
	return added != nil && len(added.files) > 0 && !added.analysis.CodeChanged
}

// comparePinnedTests checks a refactoring against the tests that the session added before it, as if
// the base had had them.
func (e *examination) comparePinnedTests(suites []*suite) {
	rebased := e.onCurrentBase(e.Pinned)
	isComparable := e.hasOnlyNewTests(rebased)
	if isComparable {
		e.compareWithPinnedTree(rebased, suites)
	}
	// Rebasing drops the pinned tests of a file in which they conflict with someone else's edit.
	if !isComparable || rebased != e.Pinned {
		e.compareOwnTests(e.Pinned, suites)
	}
}

// compareWithPinnedTree examines the change with a tree of pinned tests in the place of the base.
func (e *examination) compareWithPinnedTree(tree string, suites []*suite) {
	pinned := e.diffBetween(tree, e.Tree)
	if pinned == nil {
		return
	}
	// The pinned tests are not the refactoring.
	e.observation.TestsChanged = pinned.observation.TestsChanged
	var again []*suite
	for _, s := range suites {
		other := &suite{e: pinned, command: s.command, runsTests: true, exitOnly: s.exitOnly, checkoutRun: s.checkoutRun, current: s.current, observed: s.observed}
		pinned.compareOldTests(other)
		again = append(again, other)
	}
	pinned.compareDeclarations(again)
	for _, addGap := range pinned.observation.Gaps {
		e.addGap(addGap.Risky, "%s", addGap.Why)
	}
	for _, test := range pinned.observation.Lost.Items {
		e.addLostOnce(test)
	}
	for _, test := range pinned.observation.Rewritten.Items {
		if !slices.ContainsFunc(e.observation.Rewritten.Items, func(known findings.EditedTest) bool { return known.ID == test.ID }) {
			e.observation.Rewritten.Add(test)
		}
	}
}

// compareExpectations checks the change against what its own tests expected on an earlier tree. A test
// that reproduced a bug, and was then changed to expect a wrong result, still fails on the base and
// would otherwise count as the proof.
func (e *examination) compareExpectations(since *examination, written []*source.Declaration, suites []*suite) {
	var weakened []source.TestChange
	var selection runner.Selection
	for _, change := range since.analysis.Tests {
		// An edit that came with someone else's commit is in the base too.
		isOwn := change.New != nil && slices.ContainsFunc(e.analysis.Tests, func(own source.TestChange) bool {
			return own.New != nil && *own.New == *change.New
		})
		// A test that was put back as the base has it is not in the change, but may have lost a row that the session added.
		wasOwn := change.New != nil && slices.ContainsFunc(written, func(own *source.Declaration) bool { return isOldVersion(own, change) })
		if (isOwn || wasOwn) && len(change.Lost) > 0 {
			weakened = append(weakened, change)
			selection.Files = append(selection.Files, runner.File{Path: change.Old.Path, Names: []string{change.Old.Name}})
		}
	}
	for _, s := range suites {
		if len(weakened) == 0 || s.exitOnly {
			continue
		}
		e.reportProgress("Running the earlier version of the edited tests on the new code")
		onNewCode := e.runInCopy(e.ctx, e.copy, since.trees.oldTests, s.command, &selection)
		for _, change := range weakened {
			failed := filterTests(onNewCode.Report.Tests, func(test testresults.Test) bool {
				return declares(change.Old, test) && test.RanAndFailed() && !isFailing(s.current.test(test.ID)) && !since.lacksOldName(test.Message)
			})
			isReported := slices.ContainsFunc(e.observation.Rewritten.Items, func(known findings.EditedTest) bool {
				return known.Path == change.New.Path && known.Line == change.New.Line
			})
			if len(failed) > 0 && !isReported {
				test := withoutParents(failed)[0]
				e.observation.Rewritten.Add(since.edited(test, recordedMessage(cmp.Or(test.Message, "It fails."))))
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
		r := s.runWithHangTimeout(tree, candidates)
		failed := filterTests(r.Report.Tests, func(test testresults.Test) bool {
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
	if since := e.diffBetween(e.Reproduced, e.Tree); since != nil && len(since.analysis.Setup) == 0 {
		try(since.trees.base, filterTests(tests, func(test testresults.Test) bool { return since.changeOf(test) == nil }))
	}
}
