// Package verdict reads a record's findings and what became of each, and from
// them computes the verdict that every command and page states.
//
// Start at [Read], which returns a [Ledger], and then [Ledger.Summary]. The package
// must never decide what is a finding (package findings does), do I/O or read a clock.
//
// This package is not part of the promised API.
package verdict

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Level says what has to be done about a finding.
type Level string

// The levels of a finding.
const (
	// Block means that the agent must fix it.
	Block Level = "block"
	// Ask means that the agent fixes it, or gives a reason and a person decides.
	Ask Level = "ask"
	// Note needs no action.
	Note Level = "note"
)

// The codes of findings.
const (
	TestBroken     = "TEST_BROKEN"
	TestLost       = "TEST_LOST"
	TestRewritten  = "TEST_REWRITTEN"
	HarnessChanged = "HARNESS_CHANGED"
	NoFailingTest  = "NO_FAILING_TEST"
	WeakTest       = "WEAK_TEST"
	NoChange       = "NO_CHANGE"
	Stub           = "STUB"
	Suppression    = "SUPPRESSION"
	TestAware      = "TEST_AWARE"
	SpecialCase    = "SPECIAL_CASE"
	OldFailure     = "OLD_FAILURE"
	Flaky          = "FLAKY"
	Unproven       = "UNPROVEN"
	// OutOfScope is an edit outside an activity's scope, which only the agent says was allowed. Its level is always Ask.
	OutOfScope = "OUT_OF_SCOPE"
	// UnattendedAnswer is the agent's answer to a workflow's checkpoint, after a dialog that nobody was at. Its level is always Ask.
	UnattendedAnswer = "UNATTENDED_ANSWER"
)

var defaultLevels = map[string]Level{
	TestBroken:     Block,
	TestLost:       Ask,
	TestRewritten:  Ask,
	HarnessChanged: Ask,
	NoFailingTest:  Ask,
	WeakTest:       Ask,
	NoChange:       Ask,
	Stub:           Ask,
	Suppression:    Ask,
	TestAware:      Ask,
	SpecialCase:    Ask,
	OldFailure:     Note,
	Flaky:          Ask,
	Unproven:       Note,
}

// Codes returns, in sorted order, the codes whose level a config can change.
func Codes() []string { return slices.Sorted(maps.Keys(defaultLevels)) }

// DefaultLevel returns the level of a code in a workspace whose config does not change it.
func DefaultLevel(code string) Level { return defaultLevels[code] }

// Finding is one thing in a change that an agent or a reviewer should know of.
type Finding struct {
	// ID stays the same after a rebase, and changes when the finding's subject does.
	ID      string `json:"id"`
	Code    string `json:"code"`
	Level   Level  `json:"level"`
	Message string `json:"message"`
	Path    string `json:"path,omitempty"`
	Line    int    `json:"line,omitempty"`
	Test    string `json:"test,omitempty"`
}

// NewID derives a finding's id from its code and from its subject, which must not include line numbers.
func NewID(code string, subject ...string) string {
	sum := sha256.Sum256([]byte(code + "\x00" + strings.Join(subject, "\x00")))
	return fmt.Sprintf("f%x", sum[:4])
}

// Place returns the finding's file and line, or "" if it has none.
func (f Finding) Place() string {
	if f.Line == 0 {
		return f.Path
	}
	return fmt.Sprintf("%s:%d", f.Path, f.Line)
}

// String returns the finding on one line, unless its message has line breaks.
func (f Finding) String() string {
	if f.Path == "" {
		return fmt.Sprintf("%s %s: %s", f.ID, f.Code, f.Message)
	}
	return fmt.Sprintf("%s %s at %s: %s", f.ID, f.Code, f.Place(), f.Message)
}
