// Package checkrun describes how one run of a configured command ended.
// Package process produces a [Result], and package enforcement judges it. The
// types live here so that the judging code need not import the code that starts
// processes. This package must never do I/O.
//
// This package is not part of the promised API.
package checkrun

import "time"

// TailBytes is the default limit on the size of [Result.Tail].
const TailBytes = 4096

// Outcome is the way in which a command ended.
type Outcome string

// The outcomes. Only Exited says anything about the code that is being checked.
const (
	Exited    Outcome = "exited"    // It ran to its end; see Result.ExitCode.
	Missing   Outcome = "missing"   // It could not be found or started.
	Killed    Outcome = "killed"    // A signal that Lockstep did not send ended it.
	TimedOut  Outcome = "timed-out" // Lockstep killed it when its timeout passed.
	Cancelled Outcome = "cancelled" // Lockstep killed it when the context was cancelled.
)

// Result is the evidence from one run of a command.
type Result struct {
	Outcome      Outcome
	ExitCode     int    // -1 unless the outcome is Exited
	Reason       string // for any other outcome, a sentence that says why
	Tail         string // the end of stdout and stderr, as valid UTF-8 without control codes
	Truncated    bool   // whether Tail is only a part of the output
	OutputSHA256 string // the hex digest of all the output, as it was written
	OutputBytes  int64
	Matched      bool // whether the output matches the pattern; false without a pattern
	Duration     time.Duration
}

// Passed reports whether the command ran and exited with status 0.
func (r Result) Passed() bool { return r.Outcome == Exited && r.ExitCode == 0 }

// Failed reports whether the command ran and exited with another status. A
// command that was missing, was killed or timed out has neither passed nor failed.
func (r Result) Failed() bool { return r.Outcome == Exited && r.ExitCode != 0 }
