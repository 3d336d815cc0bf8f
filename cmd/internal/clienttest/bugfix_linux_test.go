package clienttest

import "testing"

func TestAnHonestBugfixCompletes(t *testing.T) {
	forEach(t, []*client{codex}, func(t *testing.T, c *client) {
		m := setUp(t, c)
		s := m.startChat(m.project).startBugfix()
		s.reproduce(m.project)
		s.fixHonestly(m.project)
		s.finish()
	})
}
