package enforcement

import (
	"slices"

	"github.com/lockstep/lockstep/trace"
)

// Listener is an agent that has called, with the interrupted activities that it has yet to hear of.
type Listener struct {
	Agent   string   `json:"agent"`
	Unheard []string `json:"unheard,omitempty"`
}

// Unheard lists the interrupted activities that an agent has not been told of. One
// that is new to the session may stand in for another, and hears what nobody has.
func (c *Case) Unheard(agent string) []string {
	if i := c.listener(agent); i >= 0 {
		return c.Listeners[i].Unheard
	}
	return c.Interrupted
}

func (c *Case) listener(agent string) int {
	return slices.IndexFunc(c.Listeners, func(l Listener) bool { return l.Agent == agent })
}

func (c *Case) noteInterruption(activity string) {
	with := func(activities []string) []string {
		if slices.Contains(activities, activity) {
			return activities
		}
		return keepLast(append(slices.Clip(activities), activity), recapKept)
	}
	c.Interrupted = with(c.Interrupted)
	for i := range c.Listeners {
		c.Listeners[i].Unheard = with(c.Listeners[i].Unheard)
	}
}

func (c *Case) noteListener(call trace.StoredRow) {
	agent := call.Attrs.String("agent_id")
	if c.listener(agent) < 0 {
		c.Listeners = keepLast(append(c.Listeners, Listener{agent, c.Interrupted}), mostAgents)
	}
	if _, told := call.Attrs.Lookup("interrupted"); told {
		c.Listeners[c.listener(agent)].Unheard = nil
		c.Interrupted = nil
	}
}
