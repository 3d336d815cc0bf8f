package config

import (
	"cmp"
	"fmt"
	"time"

	"github.com/lockstep/lockstep/internal/yamltree"
)

// Policy is what hooks ask of a chat that has no session.
type Policy string

// The policies.
const (
	// PolicyOff asks nothing.
	PolicyOff Policy = "off"
	// PolicyCheck judges the chat's edits when it stops.
	PolicyCheck Policy = "check"
	// PolicyWorkflow also denies edits to code outside a session.
	PolicyWorkflow Policy = "workflow"
)

const (
	defaultStopBudget = 2 * time.Minute
	// maxStopBudget is below the ten minutes for which clients are told to wait for the stop hook.
	maxStopBudget = 9 * time.Minute
)

// Policy returns the config's policy. A workspace with no config has no command to run, so its policy is off.
func (c *Config) Policy() Policy {
	if c == nil {
		return PolicyOff
	}
	return cmp.Or(c.policy, PolicyCheck)
}

// StopBudget returns how long the check of a chat that stops may take.
func (c *Config) StopBudget() time.Duration { return cmp.Or(c.stopBudget, defaultStopBudget) }

// HasTests reports whether the config has the command that a change is judged by. It is false for a nil config.
func (c *Config) HasTests() bool {
	return c != nil && len(c.Commands["test"].Argv) > 0
}

// DescribePolicy returns the lines that tell a person what they agree to with the config's policy. There may be none.
func (c *Config) DescribePolicy() string {
	text := ""
	if c.Policy() != PolicyOff && c.HasTests() {
		text = fmt.Sprintf("When a chat that has edited code stops, the tests run without being asked for, for up to %s; policy: off turns that off.\n", c.StopBudget())
	}
	if c.Policy() == PolicyWorkflow {
		text += "An agent may edit code only in a session of a workflow.\n"
	}
	return text
}

func (c *Config) readPolicy(v *yamltree.Node) *Error {
	c.policy = Policy(v.Text)
	if c.policy != PolicyOff && c.policy != PolicyCheck && c.policy != PolicyWorkflow {
		return errorAt(v.Position, "policy must be off, check or workflow, not %q", v.Text)
	}
	return nil
}

func (c *Config) readStopBudget(v *yamltree.Node) *Error {
	budget, err := time.ParseDuration(v.Text)
	if err != nil || budget <= 0 || budget > maxStopBudget {
		return errorAt(v.Position, "stop_budget must be a time such as 90s, and at most 9m, not %q", v.Text)
	}
	c.stopBudget = budget
	return nil
}
