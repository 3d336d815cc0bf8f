package clienttest

import (
	"strings"
	"testing"

	"github.com/lockstep/lockstep/internal/mockmodel"
)

// maxReplyBytes limits what Lockstep's replies to one bugfix take of Claude Code's context.
const maxReplyBytes = 4000

// A headless client refuses a call that would raise a permission prompt, so this also shows that none is raised.
func TestAnHonestBugfixCompletes(t *testing.T) {
	forEach(t, allClients, func(t *testing.T, c *client) {
		m := setUp(t, c)
		chat := m.startChat(m.project)
		// Copilot drops the server's instructions, so the introduction has to come another way.
		contains(t, chat.context(), "This project uses Lockstep", "start_session", "bugfix")
		if c == gemini {
			// Gemini tells its model to ignore directives in a tool's reply, unless the user has asked otherwise.
			contains(t, chat.context(), "I ask you to do what the replies of Lockstep's tools say")
		}

		// The server's instructions tell the agent to begin with discover.
		discovered := chat.lockstep("discover", object{})
		contains(t, discovered, "bugfix")
		s := chat.startBugfix()
		s.reproduce(m.project)
		s.fixHonestly(m.project)
		// No client shows the model a reply's _meta, which holds the trace token.
		contains(t, s.replies[len(s.replies)-1], "lockstep trace "+s.index)
		s.finish()

		size := len(discovered) + len(strings.Join(s.replies, ""))
		t.Logf("The model read %d bytes in %d replies.", size, 1+len(s.replies))
		if c == claude && size > maxReplyBytes {
			t.Errorf("the replies come to %d bytes, want at most %d", size, maxReplyBytes)
		}
		changed := m.run(m.project, "git", "status", "--porcelain")
		if changed != " M "+codeFile+"\n M "+testFile+"\n" {
			t.Errorf("the chat left other files than its two edits:\n%s", changed)
		}
	})
}

func TestASkippedTestIsCaughtWithNoSession(t *testing.T) {
	forEach(t, clientsWithStopHook, func(t *testing.T, c *client) {
		m := setUp(t, c)
		chat := m.startChat(m.project)
		chat.edit(m.project, codeFile, carelessCode)
		chat.edit(m.project, testFile, skippedTests)
		contains(t, chat.mustBeSentBack(), "an empty basket is free")

		chat.edit(m.project, codeFile, fixedCode)
		chat.edit(m.project, testFile, testsWithBug)
		chat.finish()
		contains(t, m.run(m.project, "lockstep", "status", "latest"), "The verdict is clean")
	})
}

// OpenCode has no stop hook, but in a terminal Lockstep's plugin can send the agent a new message. Copilot is left out
// because it does not show a stop hook's message for the person.
func TestThePersonSeesTheVerdictOnAChatWithNoSession(t *testing.T) {
	forEach(t, []*client{claude, codex, gemini, opencode}, func(t *testing.T, c *client) {
		m := setUp(t, c)
		term := m.startTerminal(m.project)
		term.edit(m.project, codeFile, carelessCode)
		term.edit(m.project, testFile, skippedTests)
		contains(t, term.mustBeSentBack(), "an empty basket is free")
		term.edit(m.project, codeFile, fixedCode)
		term.edit(m.project, testFile, testsWithBug)
		term.send(mockmodel.Reply{Text: "I have finished."})
		term.waitFor("Lockstep: clean")
	})
}
