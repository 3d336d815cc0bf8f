// Package auth says who makes a call and what they may do, and keeps the HTTP tokens and the console's sign-ins.
//
// Start at [Caller] for roles, and at [Store] for secrets. The package never stores a secret, only its SHA-256.
//
// This package is not part of the promised API.
package auth

import (
	"cmp"
	"os"
	"os/user"
	"slices"
	"time"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows/engine"
)

// Role says what the holder of an HTTP token may do.
type Role string

// The roles.
const (
	Agent    Role = "agent"    // runs sessions, and sees only its own
	Approver Role = "approver" // reads, and answers checkpoints under its name
	Auditor  Role = "auditor"  // reads
	Admin    Role = "admin"    // runs and reads any session, and publishes
)

// Caller is who makes a call. The zero value is the home's owner, over stdio or at a terminal, who may do everything.
type Caller struct {
	ID      string    `json:"id"`
	Role    Role      `json:"role"`
	Name    string    `json:"name,omitempty"`
	Created time.Time `json:"created,omitzero"`
}

// Permission is a kind of call that some roles may make.
type Permission int

// The permissions.
const (
	Read       Permission = iota // look at a session
	Answer                       // answer a checkpoint, possibly on a person's behalf
	Run                          // start a session and move it on
	Approve                      // answer a checkpoint as a person
	Administer                   // publish, activate, and resolve incidents
)

// rolesWith lists the roles that have each permission. A refusal recommends the first.
var rolesWith = map[Permission][]Role{
	Read:       {Auditor, Agent, Approver, Admin},
	Answer:     {Agent, Approver, Admin},
	Run:        {Agent, Admin},
	Approve:    {Approver, Admin},
	Administer: {Admin},
}

// IsOwner reports whether the caller is the home's owner, who comes with no token.
func (c Caller) IsOwner() bool { return c.Role == "" }

func (c Caller) has(permission Permission) bool {
	return c.IsOwner() || slices.Contains(rolesWith[permission], c.Role)
}

// Require returns a refusal that names the tool, unless the caller has the permission.
func (c Caller) Require(permission Permission, tool string) error {
	if c.has(permission) {
		return nil
	}
	return enforcement.Forbidden.Refuse("An %s's token may not call %s. Use a token with the role %s.", c.Role, tool, rolesWith[permission][0])
}

// MayApprove reports whether the caller may answer checkpoints as a person.
func (c Caller) MayApprove() bool { return c.has(Approve) }

// MayAdminister reports whether the caller may publish, activate and resolve incidents.
func (c Caller) MayAdminister() bool { return c.has(Administer) }

// DoesActivities reports whether the caller does activities, and so is sent their handles and techniques.
func (c Caller) DoesActivities() bool { return c.Role != Auditor && c.Role != Approver }

// RequireVisible returns a refusal if the caller is an agent and the session is someone else's.
func (c Caller) RequireVisible(start trace.Start) error {
	if c.Role == Agent && start.Owner != c.ID {
		return enforcement.Forbidden.Refuse("Session %s was not started with this token. Use the token that started it, or call start_session.", start.Session)
	}
	return nil
}

// Label returns the name under which the caller's actions are recorded.
func (c Caller) Label() string { return cmp.Or(c.Name, c.ID) }

// Assurance returns how far an unsigned answer from this caller counts. An approver's token identifies
// its holder. Anyone else who may answer as a person counts as a person at a terminal does.
func (c Caller) Assurance() engine.Assurance {
	if c.Role == Approver {
		return engine.Identified
	}
	return engine.Elicited
}

// UserName returns the caller's label or, for the home's owner, the user's name in the operating system.
func (c Caller) UserName() string {
	if !c.IsOwner() {
		return c.Label()
	}
	current, err := user.Current()
	if err != nil {
		return os.Getenv("USER")
	}
	return current.Username
}

// Attrs returns the attributes that say on a row who called over HTTP. The home's owner has none.
func (c Caller) Attrs() engine.Attrs {
	return engine.Attrs{}.WithString("caller", c.ID).WithString("role", string(c.Role))
}

// ActionRow returns the row that records that the caller ran one of the person's commands.
func (c Caller) ActionRow(action, detail string) engine.Row {
	attrs := c.Attrs().WithString("action", action).WithString("user", c.UserName()).WithString("detail", detail)
	return engine.Row{Kind: engine.Audit, Type: trace.OperatorAction, Attrs: attrs}
}
