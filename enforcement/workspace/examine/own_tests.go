package examine

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"

	"github.com/lockstep/lockstep/enforcement/findings"
	"github.com/lockstep/lockstep/enforcement/source"
	"github.com/lockstep/lockstep/enforcement/testresults"
	"github.com/lockstep/lockstep/enforcement/workspace/runner"
	"github.com/lockstep/lockstep/internal/atomicfile"
	"github.com/lockstep/lockstep/internal/digest"
	"github.com/lockstep/lockstep/workflows/engine"
)

// This file follows the tests that the session wrote in an earlier activity: those that reproduced a
// bug, and those that pinned behaviour before a refactoring. The base has neither.

// NoteBase records the base that a tree was checked against. After a pull has moved the base, that
// still tells the session's own edits in the tree from other people's.
func (p Project) NoteBase(tree, base string) {
	_ = atomicfile.WriteCache(p.baseNotePath(tree), []byte(base)) // Without it, the current base is used.
}

func (p Project) baseNotePath(tree string) string {
	return filepath.Join(p.Store.Folder, "runs", digest.Of("base of", tree))
}

// baseOf returns the base that an earlier tree was checked against.
func (e *examination) baseOf(tree string) string {
	noted, _ := os.ReadFile(e.baseNotePath(tree))
	return cmp.Or(string(noted), e.Base)
}

// onCurrentBase returns an earlier tree with the edits that have moved the base since. If those cannot
// be applied, it returns the tree as it is.
func (e *examination) onCurrentBase(tree string) string {
	oldBase := e.baseOf(tree)
	if oldBase == e.Base {
		return tree
	}
	arrived, err := e.Store.Diff(e.ctx, oldBase, e.Base)
	if err != nil {
		return tree
	}
	rebased, err := e.Store.Apply(e.ctx, tree, arrived)
	if err != nil {
		return tree
	}
	return rebased
}

// compareOwnTests finds the tests that the session had written on an earlier tree, and has since
// rewritten or lost.
func (e *examination) compareOwnTests(earlier string, suites []*suite) {
	since := e.diffBetween(earlier, e.Tree)
	if since == nil {
		return
	}
	var written []*source.Declaration
	if before := e.diffBetween(e.baseOf(earlier), earlier); before != nil {
		for _, change := range before.analysis.Tests {
			if change.New != nil {
				written = append(written, change.New)
			}
		}
	}
	e.compareExpectations(since, written, suites)
	e.findLostOwnTests(since, written, suites)
}

// findLostOwnTests reports the written tests that no longer run. For a fix, only those that showed the
// bug count, and one that passes on the new code may go if another of them stays.
func (e *examination) findLostOwnTests(since *examination, written []*source.Declaration, suites []*suite) {
	lost := map[*source.Declaration]string{}
	var selection runner.Selection
	for _, declaration := range written {
		selection.Files = append(selection.Files, runner.File{Path: declaration.Path, Names: []string{declaration.Name}})
		if how := since.howLost(declaration, suites); how != "" {
			lost[declaration] = how
		}
	}
	if len(lost) == 0 {
		return
	}
	e.reportProgress("Running the tests of an earlier activity that no longer run")
	isFix := e.Claim == engine.ClaimFix
	for _, s := range suites {
		if s.exitOnly {
			e.addLostByText(written, lost)
			continue
		}
		then := e.runInCopy(e.ctx, e.copy, since.trees.base, s.command, &selection)
		onNewCode := e.runInCopy(e.ctx, e.copy, since.trees.oldTests, s.command, &selection)
		if then.Doubt != "" || onNewCode.Doubt != "" || len(then.withStatus(testresults.NotBuilt)) > 0 {
			e.addLostByText(written, lost)
			continue
		}
		counted := func(declaration *source.Declaration) []testresults.Test {
			return filterTests(declaredIn(then, []*source.Declaration{declaration}), func(test testresults.Test) bool {
				return test.RanAndFailed() || !isFix && didRun(test)
			})
		}
		keepsReproducer := isFix && slices.ContainsFunc(written, func(d *source.Declaration) bool { return lost[d] == "" && len(counted(d)) > 0 })
		for _, declaration := range written {
			tests := counted(declaration)
			if lost[declaration] == "" || len(tests) == 0 {
				continue
			}
			first := tests[max(0, slices.IndexFunc(tests, func(test testresults.Test) bool { return !test.Case }))]
			observed := findings.LostTest{Test: since.locate(first), How: lost[declaration], Message: since.firstFailure(onNewCode, tests)}
			if observed.Message != "" || !keepsReproducer {
				e.addLostOnce(observed)
			}
		}
	}
}

// addLostByText reports the tests that were removed or emptied, where no run shows what they did.
func (e *examination) addLostByText(written []*source.Declaration, lost map[*source.Declaration]string) {
	for _, declaration := range written {
		if how := lost[declaration]; how == findings.Removed || how == findings.Emptied {
			e.addLostOnce(findings.LostTest{Test: findings.Test{ID: declaration.Name, Path: declaration.Path, Line: declaration.Line}, How: how})
		}
	}
}

// firstFailure returns the message of the first of some old tests that fails in a run on the new code,
// or "". A test that only lacks an old name does not count.
func (e *examination) firstFailure(onNewCode *run, tests []testresults.Test) string {
	for _, test := range withoutParents(tests) {
		if result := onNewCode.test(test.ID); result.RanAndFailed() && !e.lacksOldName(result.Message) {
			return recordedMessage(cmp.Or(result.Message, "It fails."))
		}
	}
	return ""
}

// howLost returns how a test from the old side of the diff was lost, or "" if it or its counterpart runs.
func (e *examination) howLost(declaration *source.Declaration, suites []*suite) string {
	counterpart := declaration
	if i := slices.IndexFunc(e.analysis.Tests, func(change source.TestChange) bool { return isOldVersion(declaration, change) }); i >= 0 {
		counterpart = e.analysis.Tests[i].New
		if counterpart == nil {
			return findings.Removed
		}
		if e.analysis.Tests[i].Emptied {
			return findings.Emptied
		}
	}
	for _, s := range suites {
		if s.exitOnly || slices.ContainsFunc(declaredIn(s.current, []*source.Declaration{counterpart}), didRun) {
			return ""
		}
	}
	return findings.NotRun
}

func isOldVersion(declaration *source.Declaration, change source.TestChange) bool {
	return change.Old != nil && *change.Old == *declaration
}

// addLostOnce records a lost test, unless another comparison has found it.
func (e *examination) addLostOnce(test findings.LostTest) {
	isKnown := slices.ContainsFunc(e.observation.Lost.Items, func(known findings.LostTest) bool {
		return known.ID == test.ID || test.Line > 0 && known.Path == test.Path && known.Line == test.Line && known.How == test.How
	})
	if !isKnown {
		e.observation.Lost.Add(test)
	}
}
