// Package findings decides what the observations of a change mean: which findings it has, and at
// what level. Start reading at [Judge], which lists the rules, and at [Observation], their input.
//
// Judge is a pure, versioned function, so a record's findings can be replayed. This package must
// never do I/O or read a clock.
//
// This package is not part of the promised API.
package findings

import (
	"github.com/lockstep/lockstep/enforcement/source"
	"github.com/lockstep/lockstep/enforcement/testresults"
	"github.com/lockstep/lockstep/trace/verdict"
	"github.com/lockstep/lockstep/workflows/engine"
)

// Version is the version of the rules. Raise it only if [Judge] would return other findings for an
// observation that is stored already, and then keep the old rules for those observations. A new kind
// of mark, a rule on a new field and a reworded message need no new version.
const Version = 1

// MaxListed limits each list in an observation, so that the record stays small for any suite.
const MaxListed = 25

// Observation is everything that was observed about one change. It holds names, counts, digests and
// short excerpts, but no file's content.
type Observation struct {
	Version int          `json:"version"`
	Claim   engine.Claim `json:"claim"`
	Base    string       `json:"base"`
	Tree    string       `json:"tree"`
	// Levels maps a finding's code to the level that the config gives it.
	Levels map[string]string `json:"levels,omitempty"`

	Change verdict.Change `json:"change"`
	// CodeChanged and TestsChanged are false for edits to comments and white space alone.
	CodeChanged  bool   `json:"code_changed,omitempty"`
	TestsChanged bool   `json:"tests_changed,omitempty"`
	CodeDigest   string `json:"code_digest,omitempty"`
	// Digest identifies the whole change, whatever its line numbers.
	Digest string `json:"digest,omitempty"`

	Marks     List[source.Mark] `json:"marks,omitzero"`
	Commands  []Command         `json:"commands,omitempty"`
	Failing   List[FailingTest] `json:"failing,omitzero"`
	Old       List[string]      `json:"old,omitzero"` // the tests that fail as they did on the base
	Lost      List[LostTest]    `json:"lost,omitzero"`
	Rewritten List[EditedTest]  `json:"rewritten,omitzero"`
	// Proof is nil if no proof was looked for.
	Proof *Proof `json:"proof,omitempty"`
	Gaps  []Gap  `json:"gaps,omitempty"`
}

// List holds the first [MaxListed] items, and counts the others.
type List[T any] struct {
	Items []T `json:"items,omitempty"`
	More  int `json:"more,omitempty"`
}

// Add appends an item, or counts it.
func (l *List[T]) Add(item T) {
	if len(l.Items) == MaxListed {
		l.More++
		return
	}
	l.Items = append(l.Items, item)
}

// Len counts all that were added.
func (l List[T]) Len() int { return len(l.Items) + l.More }

// Command is how one command ended on the changed tree.
type Command struct {
	// Check is the command's name in the config. Label distinguishes it from other commands of that name.
	Check string `json:"check"`
	Label string `json:"label"`

	Passed  int `json:"passed,omitempty"`
	Failed  int `json:"failed,omitempty"`
	Skipped int `json:"skipped,omitempty"`

	// Failure is set if it failed, and no failing test explains that.
	Failure *Failure `json:"failure,omitempty"`
	// Hidden holds what the base's harness reports on the new code, and the changed harness does not.
	Hidden List[testresults.Diagnostic] `json:"hidden,omitzero"`
}

// Failure is a command that failed as a whole.
type Failure struct {
	FailsOnBase bool `json:"fails_on_base,omitempty"`
	// New holds the diagnostics that the base does not have.
	New List[testresults.Diagnostic] `json:"new,omitzero"`
	// Diagnostics counts all that a linter or a build reports, old and new. It is 0 if they cannot be counted.
	Diagnostics int `json:"diagnostics,omitempty"`
	// NotStarted says why the command's program could not be started, if that is so on the base too.
	NotStarted string `json:"not_started,omitempty"`
	// Inconclusive says why the run on the base cannot be compared.
	Inconclusive string `json:"doubt,omitempty"`
}

// FailingTest is a test that failed on the changed tree, and not as it did in the base's own run.
type FailingTest struct {
	Test
	Check    string `json:"check"`
	Message  string `json:"message,omitempty"`
	NotBuilt bool   `json:"not_built,omitempty"`
	// PassedRetry is true if it passed when it was run again on the same tree.
	PassedRetry bool `json:"passed_retry,omitempty"`
	// BasePasses and BaseFailures count its runs on the base.
	BasePasses   int `json:"base_passes,omitempty"`
	BaseFailures int `json:"base_failures,omitempty"`
	// FailsOnBase means that it fails on the base now, in an environment that was shown to be like the checkout's.
	FailsOnBase bool `json:"fails_on_base,omitempty"`
	// Inconclusive says why its runs on the base cannot be compared.
	Inconclusive string `json:"doubt,omitempty"`
}

// Test names a test, with its place where that is known.
type Test struct {
	ID   string `json:"id"`
	Path string `json:"path,omitempty"`
	Line int    `json:"line,omitempty"`
}

// The ways in which a test can be lost.
const (
	Skipped  = "skipped"
	Removed  = "removed"
	NotRun   = "not run"
	Emptied  = "emptied"
	Narrowed = "narrowed"
)

// LostTest is a test that ran on the base, and has no counterpart that runs now.
type LostTest struct {
	Test
	How string `json:"how"`
	// Cases names some of the subtests or cases that are gone, for one that is Narrowed. MoreCases counts the rest.
	Cases     []string `json:"cases,omitempty"`
	MoreCases int      `json:"more_cases,omitempty"`
	// Message is how its base version fails on the new code, if it does.
	Message string `json:"message,omitempty"`
	// Harness names a changed harness file, if the test's own text did not change.
	Harness string `json:"harness,omitempty"`
}

// EditedTest is a test whose base version does not hold on the new code.
type EditedTest struct {
	Test
	// Message is how the base version fails. It is empty where that no longer compiles.
	Message string `json:"message,omitempty"`
	// Was and Now are the expectations that the edit removed and added.
	Was []string `json:"was,omitempty"`
	Now []string `json:"now,omitempty"`
	// FailedOnBase means that the base version failed there too.
	FailedOnBase bool `json:"failed_on_base,omitempty"`
	// Digest identifies the new version.
	Digest string `json:"digest,omitempty"`
	// Harness names a changed harness file, if no test's text changed.
	Harness string `json:"harness,omitempty"`
}

// Proof describes how the new tests behaved on the base's code.
type Proof struct {
	// Failing lists the tests that ran and failed there, and pass on the new code.
	Failing List[string] `json:"failing,omitzero"`
	// Unconfirmed counts further tests that failed there, and were not run again since Failing had enough.
	Unconfirmed int `json:"unconfirmed,omitempty"`
	// Unbuilt lists the tests that failed there only because a new name is missing.
	Unbuilt List[string] `json:"unbuilt,omitzero"`
	// Passing lists the tests that pass there too.
	Passing List[string] `json:"passing,omitzero"`
	// NotRun names tests that the change declares, and that the commands do not run.
	NotRun List[string] `json:"not_run,omitzero"`
	// Flaky lists the tests that failed there once, and then passed.
	Flaky  List[Test]     `json:"flaky,omitzero"`
	Faults []PlantedFault `json:"faults,omitempty"`
	// Inconclusive says why the runs show nothing.
	Inconclusive string `json:"doubt,omitempty"`
}

// The outcomes of a planted fault.
const (
	Noticed  = "noticed"
	Survived = "survived"
	// Unusable is a fault that did not build, or on which the tests hung. It counts for nothing.
	Unusable = "unusable"
)

// PlantedFault is a run of the new tests on the new code with one deliberate mistake.
type PlantedFault struct {
	Path        string `json:"path"`
	Line        int    `json:"line"`
	Description string `json:"description"`
	Outcome     string `json:"outcome"`
}

// Gap is something that could not be examined.
type Gap struct {
	// Why is a complete sentence.
	Why  string `json:"why"`
	Path string `json:"path,omitempty"`
	// Risky means that bad work could hide in it: an edit to existing tests, or a run that showed nothing.
	Risky bool `json:"risky,omitempty"`
}
