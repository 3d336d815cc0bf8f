package enforcement

import (
	"errors"
	"slices"

	"github.com/lockstep/lockstep/internal/clip"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows/engine"
)

const (
	// maxPendingCalls limits a token's size. After this many calls without a token, the next call issues one.
	maxPendingCalls = 100
	// maxAgents limits the lists of agents in a session. An agent that is dropped is sent its techniques again.
	maxAgents       = 64
	maxMessageBytes = 400
)

// CallEntry is what layer 7 records about a call: the part that a trace token carries, and some more.
type CallEntry struct {
	trace.Call
	// Token is true if the reply must carry a trace token.
	Token bool
	// Techniques lists the techniques whose full text is in the reply.
	Techniques []string
	// Interruptions is true if the reply tells the agent about interrupted activities.
	Interruptions bool
	// Checks holds the checks that ran for a refused call. Those of an accepted call are input rows.
	Checks  []trace.Check
	Details engine.Attrs
}

// CallRow returns the audit row of a call, and reports whether the call issues a trace token.
func (s *Session) CallRow(entry CallEntry) (row engine.Row, token bool) {
	entry.Seq = s.Calls + 1
	entry.Message = clip.Text(entry.Message, maxMessageBytes)
	checks := make([]engine.Attrs, len(entry.Checks))
	for i, check := range entry.Checks {
		checks[i] = check.Attrs()
	}
	details := entry.Details.WithStrings("techniques", entry.Techniques).WithEach("checks", checks)
	if entry.Interruptions {
		details = details.WithStrings("interrupted", s.UnreportedInterruptions(entry.AgentID))
	}
	needsFinalToken := s.Ended() && !s.Tokens.Closed
	token = entry.Token || needsFinalToken || len(s.Tokens.Pending) >= maxPendingCalls
	if token {
		details = append(details, s.Tokens.Cut(s.Ended())...)
	}
	return entry.Row(details), token
}

func (s *Session) applyCall(row trace.StoredRow) {
	call := trace.CallPayloadOf(row)
	s.Calls++
	s.WarnedOfCommit = s.WarnedOfCommit || call.Error == CommitDiffers.Name
	s.applyListener(call)
	if call.Tool == "get_activity" || call.Tool == "send_event" {
		s.LastChoice = Choice{}
	}
	issuedToken := s.Tokens.Follow(s.Start.Session, s.Start.WorkflowID, row)
	if last := len(s.EndedVisits) - 1; issuedToken && last >= 0 && s.EndedVisits[last].Token == 0 {
		s.EndedVisits[last].Token = s.Tokens.Issued
	}
	for _, technique := range call.Techniques {
		s.markDelivered(call.AgentID, technique)
	}
	for _, check := range call.Checks {
		s.applyCheck(check)
	}
}

func (s *Session) markDelivered(agent, technique string) {
	if s.HasTechnique(agent, technique) {
		return
	}
	if s.Delivered == nil {
		s.Delivered = map[string][]string{}
	}
	s.Delivered[technique] = keepLast(append(s.Delivered[technique], agent), maxAgents)
}

// HasTechnique reports whether an agent has been sent the full text of a technique.
func (s *Session) HasTechnique(agent, technique string) bool {
	return slices.Contains(s.Delivered[technique], agent)
}

// ResolveTokens verifies trace tokens, and warns about each gap between them.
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
