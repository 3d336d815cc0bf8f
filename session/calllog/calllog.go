// Package calllog writes the home's log, which holds the calls that no session's record can take, and the stacks of panics.
//
// Start at [Log]. A failure to write the log never fails a call.
//
// This package is not part of the promised API.
package calllog

import (
	"encoding/json"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/internal/clip"
	"github.com/lockstep/lockstep/session/home"
	"github.com/lockstep/lockstep/trace"
)

// format is the version of a line of the log.
const format = 1

// Log is the log of a home.
type Log struct {
	Home home.Home
	Now  func() time.Time
	// Redact, if set, removes the secrets from a line, which is JSON.
	Redact func(line []byte) []byte
}

// Entry is a call, with the session that it named and the id of its caller. Either may be empty.
type Entry struct {
	Call     trace.Call
	Session  string
	CallerID string
}

// line is an entry as it is written.
type line struct {
	Format int `json:"format"`
	trace.Call
	Seq     int64  `json:"seq,omitempty"` // hides the call's own number, which has a meaning only within a session
	Session string `json:"session,omitempty"`
	Caller  string `json:"caller,omitempty"`
	Stack   string `json:"stack,omitempty"`
}

// Write appends an entry.
func (l Log) Write(entry Entry) { l.write(entry, "") }

func (l Log) write(entry Entry, stack string) {
	text, _ := json.Marshal(line{Format: format, Call: entry.Call, Session: clip.Text(entry.Session, 64), Caller: entry.CallerID, Stack: stack})
	if l.Redact != nil {
		text = l.Redact(text)
	}
	_ = l.Home.Log(text) // no reply depends on it
}

// Panic logs the value of a recovered panic with the current stack, and returns the refusal for the call that panicked.
func (l Log) Panic(value any, tool, session, callerID string) *enforcement.Refusal {
	call := trace.Call{Tool: tool, Time: trace.Instant(l.Now()), Status: "error", Message: fmt.Sprint(value)}
	l.write(Entry{Call: call, Session: session, CallerID: callerID}, string(debug.Stack()))
	return enforcement.Unavailable.Refuse(
		"Lockstep failed on this call (%v). Call get_activity to see where the session stands, and report the bug with the last line of %s.",
		value, l.Home.Path("calls.jsonl"))
}
