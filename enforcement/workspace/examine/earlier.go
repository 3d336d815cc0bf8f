package examine

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/enforcement/findings"
	"github.com/lockstep/lockstep/enforcement/source"
	"github.com/lockstep/lockstep/enforcement/testresults"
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
		return
	}
	pinned := e.between(e.Pinned, e.Tree)
	if pinned == nil {
		return
	}
	var again []*suite
	for _, s := range suites {
		other := &suite{e: pinned, command: s.command, runsTests: true, exitOnly: s.exitOnly, whole: s.whole, now: s.now, seen: s.seen}
		pinned.compareOldTests(other)
		again = append(again, other)
	}
	pinned.compareDeclarations(again)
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
