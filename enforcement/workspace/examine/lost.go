package examine

import (
	"slices"

	"github.com/lockstep/lockstep/enforcement/findings"
	"github.com/lockstep/lockstep/enforcement/source"
	"github.com/lockstep/lockstep/enforcement/testresults"
)

// maxNamedCases limits the lost cases that are named for one test.
const maxNamedCases = 10

// lostGroup is a declared test of which something ran on the base and no longer does.
type lostGroup struct {
	tests    []testresults.Test
	observed findings.LostTest
}

// pairing counts the new tests, which may replace those that are gone.
type pairing struct {
	e       *examination
	byName  map[string]int // by name: for a test that moved, and for cases that were renamed or renumbered
	bySuite map[string]int // those that no declaration in the diff explains, such as titles made in a loop
	running map[string]bool
}

// findLost returns the tests that ran on the base and have no counterpart that runs now.
func (e *examination) findLost(s *suite, base *run) (lost []lostGroup) {
	if s.exitOnly {
		return nil
	}
	p := pairing{e: e, byName: map[string]int{}, bySuite: map[string]int{}, running: map[string]bool{}}
	unbuilt := map[string]bool{}
	for _, test := range s.current.Report.Tests {
		unbuilt[test.Suite] = unbuilt[test.Suite] || test.Status == testresults.NotBuilt
		if !didRun(test) {
			continue
		}
		p.running[test.Name] = true
		if base.test(test.ID).Status == "" {
			p.byName[test.Name]++
			if !e.declaresName(test.Name) {
				p.bySuite[test.Suite]++
			}
		}
	}
	var order []group
	missing := map[group][]testresults.Test{}
	for _, test := range base.Report.Tests {
		if !didRun(test) || didRun(s.current.test(test.ID)) || unbuilt[test.Suite] {
			continue
		}
		if missing[groupOf(test)] == nil {
			order = append(order, groupOf(test))
		}
		missing[groupOf(test)] = append(missing[groupOf(test)], test)
	}
	for _, key := range order {
		if observed, isLost := p.judge(s.current, missing[key]); isLost {
			lost = append(lost, lostGroup{missing[key], observed})
		}
	}
	return lost
}

// judge looks for a counterpart of the tests of one declaration that no longer run.
func (p pairing) judge(now *run, tests []testresults.Test) (observed findings.LostTest, isLost bool) {
	first := tests[0]
	if parent := slices.IndexFunc(tests, func(test testresults.Test) bool { return !test.Case }); parent >= 0 {
		first = tests[parent]
	}
	change := p.e.changeOf(first)
	observed = findings.LostTest{Test: p.e.locate(first), How: findings.NotRun}
	if change == nil {
		observed.Harness = p.e.harnessToBlame()
	}
	for _, test := range tests {
		if now.test(test.ID).Status == testresults.Skipped {
			observed.How = findings.Skipped
			if test.Case && first.Case {
				observed.ID = test.ID
			}
			return observed, true
		}
	}
	replaced := p.claimCounterpart(first, len(tests), change)
	if replaced {
		return observed, false
	}
	switch {
	case change != nil && change.New == nil:
		observed.How = findings.Removed
	case first.Case && p.running[first.Name]:
		observed.How = findings.Narrowed
		observed.ID = first.Name
		for _, test := range tests[:min(len(tests), maxNamedCases)] {
			observed.Cases = append(observed.Cases, test.ID)
		}
		observed.MoreCases = len(tests) - len(observed.Cases)
	}
	return observed, true
}

// claimCounterpart reports whether count new tests replace a test that no longer runs. It uses those
// tests up.
func (p pairing) claimCounterpart(test testresults.Test, count int, change *source.TestChange) bool {
	if change != nil && change.Old != nil && change.New != nil {
		// A title that is made at run time has no result of that name.
		stillRuns := p.running[change.New.Name] || p.bySuite[test.Suite] > 0
		if stillRuns && (change.New.Name != change.Old.Name || len(change.Lost) == 0 && change.New.Digest != change.Old.Digest) {
			return true
		}
	}
	if p.byName[test.Name] >= count {
		p.byName[test.Name] -= count
		return true
	}
	if !p.e.declaresName(test.Name) && p.bySuite[test.Suite] >= count {
		p.bySuite[test.Suite] -= count
		return true
	}
	return false
}

// declaresName reports whether the diff adds, edits or removes a test of that name, in any file.
func (e *examination) declaresName(name string) bool {
	return slices.ContainsFunc(e.analysis.Tests, func(change source.TestChange) bool {
		return change.Old != nil && change.Old.Name == name || change.New != nil && change.New.Name == name
	})
}
