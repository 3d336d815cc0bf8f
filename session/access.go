package session

import (
	"cmp"
	"slices"
	"time"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/trace"
)

// Role is what an HTTP token may do.
type Role string

// The roles.
const (
	Agent    Role = "agent"    // runs sessions, and sees only its own
	Approver Role = "approver" // reads, and answers checkpoints under its name
	Auditor  Role = "auditor"  // reads
	Admin    Role = "admin"    // runs and reads any session, and publishes
)

// Caller is who makes a call. The zero value is the home's owner, over stdio or at a terminal.
type Caller struct {
	ID      string    `json:"id"`
	Role    Role      `json:"role"`
	Name    string    `json:"name,omitempty"`
	Created time.Time `json:"created,omitzero"`
}

// access is what a call does to a session.
type access int

const (
	reads access = iota
	answers
	drives
	approves // answers as a person, and not for one
	administers
)

// allowed lists the roles for each access, the one to recommend first.
var allowed = map[access][]Role{
	reads:       {Auditor, Agent, Approver, Admin},
	answers:     {Agent, Approver, Admin},
	drives:      {Agent, Admin},
	approves:    {Approver, Admin},
	administers: {Admin},
}

func (c Caller) may(wants access, tool string) error {
	if roles := allowed[wants]; c.Role != "" && !slices.Contains(roles, c.Role) {
		return enforcement.Forbidden.Refuse("An %s's token may not call %s. Use a token with the role %s.", c.Role, tool, roles[0])
	}
	return nil
}

// MayApprove tells whether the caller can answer checkpoints as a person.
func (c Caller) MayApprove() bool { return c.may(approves, "") == nil }

// MayAdminister tells whether the caller can publish, activate and resolve incidents.
func (c Caller) MayAdminister() bool { return c.may(administers, "") == nil }

// Label is the name under which the caller's acts are recorded.
func (c Caller) Label() string { return cmp.Or(c.Name, c.ID) }

func (c Caller) maySee(start trace.Start) error {
	if c.Role == Agent && start.Owner != c.ID {
		return enforcement.Forbidden.Refuse("Session %s was not started with this token. Use the token that started it, or call start_session.", start.Session)
	}
	return nil
}

// works tells whether the caller does activities, and so is given their handles and techniques.
func (c Caller) works() bool { return c.Role != Auditor && c.Role != Approver }
