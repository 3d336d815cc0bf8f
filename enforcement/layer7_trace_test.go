package enforcement_test

import (
	"testing"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows/engine"
)

func TestWhenACallIssuesAToken(t *testing.T) {
	plainCalls := func(count int) func(*fixture) {
		return func(f *fixture) {
			for range count {
				f.call(enforcement.CallEntry{})
			}
		}
	}
	cancel := func(f *fixture) { f.advance(engine.Cancel("no longer needed")) }
	tests := []struct {
		name   string
		before func(*fixture)
		entry  enforcement.CallEntry
		want   bool
	}{
		{"a plain call", plainCalls(0), enforcement.CallEntry{}, false},
		{"a call that asks for one", plainCalls(0), enforcement.CallEntry{Token: true}, true},
		{"after 99 calls without one", plainCalls(99), enforcement.CallEntry{}, false},
		{"after 100 calls without one", plainCalls(100), enforcement.CallEntry{}, true},
		{"the first call after the end", cancel, enforcement.CallEntry{}, true},
		{"a later call after the end", func(f *fixture) {
			cancel(f)
			f.call(enforcement.CallEntry{})
		}, enforcement.CallEntry{}, false},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			session := start(t, fixWorkflow)
			tt.before(session)
			if got := session.call(tt.entry); got != tt.want {
				t.Errorf("issued a token: got %t, want %t", got, tt.want)
			}
		})
	}
}

func TestResolvingTokens(t *testing.T) {
	keys := newKeys(t, 1)
	issue := func(f *fixture) string {
		f.call(enforcement.CallEntry{Call: trace.Call{Tool: "next_activity", Status: "ok"}, Token: true})
		return f.Tokens.Token(keys)
	}
	session := start(t, fixWorkflow)
	first := issue(session)
	second := issue(session)
	third := issue(session)
	tests := []struct {
		name         string
		tokens       []string
		want         enforcement.Code
		wantWarnings codes
		wantCalls    int
	}{
		{name: "all of them", tokens: []string{first, second, third}, wantCalls: 3},
		{name: "in any order, and repeated", tokens: []string{third, first, second, first}, wantCalls: 3},
		{name: "one left out", tokens: []string{first, third}, wantWarnings: codes{enforcement.TraceGap}, wantCalls: 2},
		{name: "cut short", tokens: []string{first[:len(first)-4]}, want: enforcement.BadToken},
		{name: "from another server", tokens: []string{session.Tokens.Token(newKeys(t, 2))}, want: enforcement.BadToken},
		{name: "from two sessions", tokens: []string{first, issue(startSession(t, "other1", fixWorkflow))}, want: enforcement.BadToken},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			resolved, warnings, err := enforcement.ResolveTokens(keys, tt.tokens)
			wantRefusal(t, err, tt.want)
			wantWarnings(t, warnings, tt.wantWarnings)
			if len(resolved.Calls) != tt.wantCalls {
				t.Errorf("got %d calls, want %d", len(resolved.Calls), tt.wantCalls)
			}
		})
	}
}

func TestATechniqueIsDeliveredToOneAgentAtATime(t *testing.T) {
	session := start(t, fixWorkflow)
	session.call(enforcement.CallEntry{Call: trace.Call{AgentID: "agent-1"}, Techniques: []string{"bisect"}})
	if !session.HasTechnique("agent-1", "bisect") || session.HasTechnique("agent-2", "bisect") {
		t.Errorf("got the deliveries %v, want bisect for agent-1 alone", session.Delivered)
	}
}
