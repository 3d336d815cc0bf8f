// Package policy decides what a coding client's hooks let an agent do with the client's own tools: which shell
// commands it may run, which files it may write, and when it may stop working.
//
// Start at [WhyNotRun], [WhyNotUse] and [WhyNotStop]. Each returns the reason to give the agent, or "" if it has no
// objection. Package server/hooks reads the clients' payloads, and package session finds the open sessions.
//
// The package must never do I/O or read a clock. What it needs to know about the machine it asks of a [Files] or a
// [shell.System], which the caller supplies.
//
// This package is not part of the promised API.
package policy

import "github.com/lockstep/lockstep/enforcement/workspace/scope"

// Session is what the decisions need to know about an open session.
type Session struct {
	// Index identifies the session, as the tools' session_index does.
	Index string
	// WaitsForAgent is true if the next step is the agent's, and not a person's, a timer's or a running check's.
	WaitsForAgent bool
	// Progress changes whenever the session advances.
	Progress int64
	// CheckpointID is the checkpoint that waits for a person's answer, if any.
	CheckpointID string
	// ActivityID and ActivityName describe the open activity, if any.
	ActivityID, ActivityName string
	// Scopes limit the files that the agent may edit. If there are none, it may edit any.
	Scopes []scope.Scope
	// Granted lists the paths outside the scopes that a person has allowed.
	Granted []string
}

// WaitsForPerson reports whether a checkpoint waits for an answer. Until it has one, the agent may stop and may not edit.
func (s Session) WaitsForPerson() bool { return s.CheckpointID != "" }
