package enforcement

import (
	"errors"
	"slices"

	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows/engine"
)

const (
	// mostPending bounds a token: after so many calls that issued none, the next one does.
	mostPending = 100
	// mostAgents bounds the list of who has a technique. One that drops off is sent it again.
	mostAgents  = 64
	messageSize = 400
)

// Entry is what layer 7 records of a call, beside what a token carries.
type Entry struct {
	trace.Call
	// Token means that the reply is to carry a trace token.
	Token bool
	// Techniques are those that the reply holds whole.
	Techniques []string
	// Interruptions means that the reply tells the agent of them.
	Interruptions bool
	// Checks ran for a call that was refused. Those of one that went through are input rows.
	Checks  []trace.Check
	Details engine.Attrs
}

// Record returns the audit row of a call, and whether a token ends with it.
func (c *Case) Record(entry Entry) (row engine.Row, token bool) {
	entry.Seq, entry.Message = c.Calls+1, Clip(entry.Message, messageSize)
	checks := make([]engine.Attrs, len(entry.Checks))
	for i, check := range entry.Checks {
		checks[i] = check.Attrs()
	}
	details := entry.Details.WithStrings("techniques", entry.Techniques).WithEach("checks", checks)
	if entry.Interruptions {
		details = details.WithStrings("interrupted", c.Unheard(entry.AgentID))
	}
	token = entry.Token || c.Ended() && !c.Tokens.Closed || len(c.Tokens.Pending) >= mostPending
	if token {
		details = append(details, c.Tokens.Cut(c.Ended())...)
	}
	return entry.Row(details), token
}

func (c *Case) noteCall(row trace.StoredRow) {
	c.Calls++
	c.noteListener(row)
	if tool := row.Attrs.String("tool"); tool == "get_activity" || tool == "send_event" {
		c.Chosen = Choice{}
	}
	if c.Tokens.Follow(c.Start.Session, c.Start.WorkflowID, row) {
		if last := len(c.Spent) - 1; last >= 0 && c.Spent[last].Token == 0 {
			c.Spent[last].Token = c.Tokens.Issued
		}
	}
	for _, technique := range row.Attrs.Strings("techniques") {
		if agent := row.Attrs.String("agent_id"); !c.HasTechnique(agent, technique) {
			if c.Delivered == nil {
				c.Delivered = map[string][]string{}
			}
			c.Delivered[technique] = keepLast(append(c.Delivered[technique], agent), mostAgents)
		}
	}
	for _, check := range row.Attrs.Each("checks") {
		c.noteCheck(trace.CheckOf(check))
	}
}

// HasTechnique tells whether an agent has been sent a technique whole.
func (c *Case) HasTechnique(agent, technique string) bool {
	return slices.Contains(c.Delivered[technique], agent)
}

// ResolveTokens verifies trace tokens, and warns where one is missing.
func ResolveTokens(keys *trace.Keys, tokens []string) (trace.Resolved, []trace.Warning, error) {
	resolved, err := trace.Resolve(keys, tokens)
	switch {
	case errors.Is(err, trace.ErrBadToken):
		return resolved, nil, BadToken.Refuse("Trace %v: it was changed, cut short or made elsewhere. Pass each token exactly as it was issued.", err)
	case err != nil:
		return resolved, nil, BadToken.Refuse("Trace %v. Pass the tokens of one session, as they were issued.", err)
	}
	var warnings []trace.Warning
	for _, gap := range resolved.Gaps {
		warnings = append(warnings, TraceGap.Warn("%s", gap))
	}
	return resolved, warnings, nil
}
