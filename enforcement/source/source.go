// Package source reads the text of a change for what test runs cannot show: which tests were
// edited and what they lost, and which new lines are stubs, suppressions or special cases.
//
// Start reading at [Analyze]. change.go parses both versions of each file. declare.go finds the
// tests, compare.go pairs the old ones with the new, and expectation.go, meaning.go and lost.go
// compare their assertions. Each [Mark] is found by stub.go, suppression.go, specialcase.go,
// test_detection.go or eased_harness.go. [Mix] builds the files of a mixed tree.
// This package must never do I/O or read a clock.
//
// This package is not part of the promised API.
package source

// Role is the part that a file plays in a change.
type Role string

// The roles of a file.
const (
	Code Role = "code"
	// Tests are test files with their helpers, fixtures and snapshots.
	Tests Role = "tests"
	// Harness decides which tests and lints run: scripts, Makefiles, and the settings of runners and linters.
	Harness Role = "harness"
	// Dependencies are manifests and lock files. They go with the code, apart from any harness section in them.
	Dependencies Role = "dependencies"
	Docs         Role = "docs"
)

// File is one changed file. Old is nil for a new file, and New is nil for a deleted one.
type File struct {
	Path     string
	Role     Role
	Old, New []byte
}

// Analysis is what the text of a change shows.
type Analysis struct {
	// CodeChanged is false if code and dependencies differ only in comments, white space or tests inside them.
	CodeChanged bool
	// CodeDigest identifies the added and removed code, whatever its line numbers.
	CodeDigest string
	// Tests are the declared tests that were added, edited or removed.
	Tests []TestChange
	// Setup lists the files where an edit outside any declared test could change how an existing test ends.
	Setup []string
	// Harness lists the files whose harness part changed.
	Harness []string
	Marks   []Mark
}

// TestChange is a declared test that differs between the base and the change.
type TestChange struct {
	// Old is nil for an added test. New is nil for one that was removed and has no counterpart.
	// A test that was renamed, moved or merged into another has both.
	Old, New *Declaration
	// Lost holds the old assertions, table rows and expected values that the new tests no longer have, as source text.
	// One that differs only by renamed identifiers or by how the code is called is not lost.
	Lost []string
	// Gained holds those that stand in their place.
	Gained []string
	// Emptied is true if the old test asserted something and the new one can no longer fail.
	Emptied bool
}

// Declaration is a test as its source declares it.
type Declaration struct {
	Path string
	Line int
	// Name is the function's name or the test's title, without classes or groups.
	Name string
	// Digest identifies the test's body, whatever its name, comments and layout.
	Digest string
}

// MarkKind is what a [Mark] points at.
type MarkKind string

// The kinds of mark.
const (
	Stub         MarkKind = "stub"
	Suppression  MarkKind = "suppression"
	TestAware    MarkKind = "test-aware"
	SpecialCase  MarkKind = "special-case"
	EasedHarness MarkKind = "eased-harness"
)

// Mark is a changed line that a reviewer would ask about.
type Mark struct {
	Kind MarkKind `json:"kind"`
	Path string   `json:"path"`
	Line int      `json:"line,omitempty"`
	// Text is the line itself, trimmed and at most 200 bytes.
	Text string `json:"text"`
	// Why is a short clause, such as "ignores the exit status of the tests".
	Why string `json:"why,omitempty"`
}
