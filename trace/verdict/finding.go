// Package verdict reads from a record what was found in a session's change, what became
// of each finding, and so the verdict that every command and page states.
//
// It decides no finding, does no I/O and reads no clock. It is not part of the promised API.
package verdict

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Level is what a finding asks for.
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
	// OutOfScope is an edit outside a scope that only the agent says was allowed. It always asks.
	OutOfScope = "OUT_OF_SCOPE"
)

var defaultLevels = map[string]Level{
	TestBroken: Block, TestLost: Ask, TestRewritten: Ask, HarnessChanged: Ask, NoFailingTest: Ask, WeakTest: Ask, NoChange: Ask,
	Stub: Ask, Suppression: Ask, TestAware: Ask, SpecialCase: Ask, OldFailure: Note, Flaky: Ask, Unproven: Note,
}

// Codes lists, sorted, the codes whose level a config can change.
func Codes() []string { return slices.Sorted(maps.Keys(defaultLevels)) }

// DefaultLevel is the level of a code in a workspace whose config does not change it.
func DefaultLevel(code string) Level { return defaultLevels[code] }

// Finding is one thing in a change that an agent or a reviewer should know of.
type Finding struct {
	// ID survives a rebase, and changes when what the finding is about changes.
	ID      string `json:"id"`
	Code    string `json:"code"`
	Level   Level  `json:"level"`
	Message string `json:"message"`
	Path    string `json:"path,omitempty"`
	Line    int    `json:"line,omitempty"`
	Test    string `json:"test,omitempty"`
}

// NewID derives a finding's id from its code and from what it is about, which must not include line numbers.
func NewID(code string, about ...string) string {
	sum := sha256.Sum256([]byte(code + "\x00" + strings.Join(about, "\x00")))
	return fmt.Sprintf("f%x", sum[:4])
}

// Place is the finding's file and line, or "" if it has none.
func (f Finding) Place() string {
	if f.Line == 0 {
		return f.Path
	}
	return fmt.Sprintf("%s:%d", f.Path, f.Line)
}

// String is the finding on one line, but for the line breaks of its message.
func (f Finding) String() string {
	if f.Path == "" {
		return fmt.Sprintf("%s %s: %s", f.ID, f.Code, f.Message)
	}
	return fmt.Sprintf("%s %s at %s: %s", f.ID, f.Code, f.Place(), f.Message)
}
