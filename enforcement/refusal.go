package enforcement

// Refusal is the error for a call that was not accepted. Find one in an error with [errors.As].
type Refusal struct {
	// Code is for programs, and never changes: NOT_FOUND, say.
	Code string `json:"code"`
	// Message says what happened, then what to do. Its wording may change.
	Message string `json:"message"`
	// RetryAfterMs is how long to wait before the same call can succeed.
	RetryAfterMs int64 `json:"retry_after_ms,omitempty"`
	// Near holds the names that an unknown one may have meant.
	Near []string `json:"near,omitempty"`
	// Paths are the files that were changed outside an edit scope.
	Paths []string `json:"paths,omitempty"`
	// Check is the check that failed, and Output its failing tests' messages, or else the end of what it printed.
	Check  string `json:"check,omitempty"`
	Output string `json:"output,omitempty"`
	// Findings are those on the change that block, or that need a reason.
	Findings []Finding `json:"findings,omitempty"`
}

// Finding is one thing in a change that the agent must fix, or give a reason for. docs/findings.md lists the codes.
type Finding struct {
	ID   string `json:"id"`
	Code string `json:"code"`
	// Level is "block", "ask" or "note".
	Level   string `json:"level"`
	Message string `json:"message"`
	Path    string `json:"path,omitempty"`
	Line    int    `json:"line,omitempty"`
	Test    string `json:"test,omitempty"`
}

func (r *Refusal) Error() string { return r.Code + ": " + r.Message }
