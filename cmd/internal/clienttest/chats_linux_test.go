package clienttest

import (
	"testing"

	"github.com/lockstep/lockstep/internal/mockmodel"
)

func TestASecondChatIsUndisturbedAndAResumedOneIsHeld(t *testing.T) {
	forEach(t, allClients, func(t *testing.T, c *client) {
		m := setUp(t, c)
		// The other chat starts and ends first, because a client resumes its latest chat.
		second := m.startChat(m.project)
		first := m.startChat(m.project).startPlanning()
		contains(t, first.mustBeDenied(fixedCode), "Lockstep")

		second.edit(m.project, codeFile, fixedCode)
		second.edit(m.project, codeFile, buggyCode)
		lacks(t, second.context(), first.index)
		second.finish()

		first.leave()
		resumed := m.startChat(m.project, c.resumeFlags...)
		// Gemini would drop the first prompt if a hook's text stood in front of it.
		contains(t, resumed.context(), first.tag)
		resumed.mustBeDenied(fixedCode)
		first.chat = resumed
		first.submitPlan("Divide by 100.")
	})
}

// Claude Code and Gemini make their worktrees inside the main checkout.
func TestAnotherChatsWorktreeIsNoEditOfThisOne(t *testing.T) {
	forEach(t, []*client{claude, gemini}, func(t *testing.T, c *client) {
		m := setUp(t, c)
		first := m.startChat(m.project).startPlanning()
		second, worktree := m.startInWorktree()
		second.edit(worktree, codeFile, fixedCode)
		first.submitPlan("Divide by 100.")
	})
}

// spawnCall returns the call that starts a sub-agent: in the background, if the client can do that.
func spawnCall(c *client, prompt string) mockmodel.Call {
	switch c {
	case claude:
		return jsonCall("Agent", object{"description": "Look", "prompt": prompt, "run_in_background": true})
	case codex:
		call := jsonCall("spawn_agent", object{"task_name": "look", "message": prompt, "fork_turns": "none"})
		call.Namespace = "collaboration"
		return call
	case gemini:
		return jsonCall("invoke_agent", object{"agent_name": "generalist", "prompt": prompt})
	case copilot:
		return jsonCall("task", object{"name": "look", "agent_type": "general-purpose", "description": "Look", "prompt": prompt})
	default:
		return jsonCall("task", object{"description": "Look", "prompt": prompt, "subagent_type": "general"})
	}
}

// spawn starts a sub-agent, and waits for its first request. The parent's call may still be open.
func (c *chat) spawn() *chat {
	c.t.Helper()
	subAgent := c.newChat()
	subAgent.describe = c.describe
	subAgent.exited = c.exited
	c.sendCall(spawnCall(c.client, "Look at the discount. "+subAgent.tag))
	subAgent.mustReceive()
	return subAgent
}

func TestASubAgentIsHeldToItsChatsSessionAndMayEnd(t *testing.T) {
	forEach(t, []*client{gemini, copilot, opencode}, func(t *testing.T, c *client) {
		m := setUp(t, c)
		s := m.startChat(m.project).startPlanning()
		subAgent := s.spawn()
		contains(t, subAgent.mustBeDenied(fixedCode), "Lockstep")
		if c == gemini {
			subAgent.sendCall(jsonCall("complete_task", object{"result": object{"response": "Nothing to report."}}))
		} else {
			subAgent.send(mockmodel.Reply{Text: "Nothing to report."})
		}
		// Copilot runs the stop hook for a sub-agent too. If that sent it back, the parent would get no result.
		contains(t, s.result(), "Nothing to report.")
	})
}

// An agent waits for a sub-agent in the background by ending its turn.
func TestAnAgentMayWaitForItsSubAgent(t *testing.T) {
	forEach(t, []*client{claude, codex}, func(t *testing.T, c *client) {
		m := setUp(t, c)
		term := m.startTerminal(m.project)
		s := term.startPlanning()
		subAgent := s.spawn()
		s.result()
		contains(t, subAgent.mustBeDenied(fixedCode), "Lockstep")
		term.endTurn()
		term.ask("Go on.")
		lacks(t, s.context(), "Finish it and call next_activity")
	})
}

func TestAnAgentInPlanModeCanReadItsActivityAndStop(t *testing.T) {
	forEach(t, []*client{claude}, func(t *testing.T, c *client) {
		m := setUp(t, c)
		term := m.startTerminal(m.project)
		s := term.startPlanning()
		// Shift+Tab goes through the permission modes.
		term.press("BTab")
		term.waitFor("accept edits on")
		term.press("BTab")
		term.waitFor("plan mode on")
		contains(t, s.lockstep("get_activity", object{"session_index": s.index}), "Edit nothing yet")
		term.endTurn()
		term.ask("Go on.")
		lacks(t, s.context(), "Finish it and call next_activity")
	})
}
