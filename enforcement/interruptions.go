package enforcement

import (
	"slices"

	"github.com/lockstep/lockstep/trace"
)

// Listener is an agent that has called, with the interrupted activities that no reply has reported to
// it yet.
type Listener struct {
	Agent      string   `json:"agent"`
	Unreported []string `json:"unheard,omitempty"`
}

// UnreportedInterruptions returns the interrupted activities that an agent has not been told about. An agent that is
// new to the session may be replacing another, so it is told what nobody has been told.
func (s *Session) UnreportedInterruptions(agent string) []string {
	if i := s.listenerIndex(agent); i >= 0 {
		return s.Listeners[i].Unreported
	}
	return s.Interrupted
}

func (s *Session) listenerIndex(agent string) int {
	return slices.IndexFunc(s.Listeners, func(l Listener) bool { return l.Agent == agent })
}

func (s *Session) addInterruption(activity string) {
	add := func(activities []string) []string {
		if slices.Contains(activities, activity) {
			return activities
		}
		return keepLast(append(slices.Clip(activities), activity), maxRecap)
	}
	s.Interrupted = add(s.Interrupted)
	for i := range s.Listeners {
		s.Listeners[i].Unreported = add(s.Listeners[i].Unreported)
	}
}

func (s *Session) applyListener(call trace.CallPayload) {
	if s.listenerIndex(call.AgentID) < 0 {
		listener := Listener{Agent: call.AgentID, Unreported: s.Interrupted}
		s.Listeners = keepLast(append(s.Listeners, listener), maxAgents)
	}
	if len(call.Interrupted) > 0 {
		s.Listeners[s.listenerIndex(call.AgentID)].Unreported = nil
		s.Interrupted = nil
	}
}
