package clienttest

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

const unparsableCode = "export function total(prices, discount) {\n"

// startInWorktree starts a chat in a new worktree, made by the client if it can, and returns the worktree's path.
func (m *machine) startInWorktree(flags ...string) (*chat, string) {
	m.t.Helper()
	dir := m.project
	if m.client.worktreeFlags == nil {
		dir = filepath.Join(m.project+"-worktrees", "fix")
		m.run(m.project, "git", "worktree", "add", "--quiet", dir)
	}
	c := m.startChat(dir, append(flags, m.client.worktreeFlags...)...)
	worktree := c.workingDirectory()
	if worktree == m.project {
		m.t.Fatal("the agent is in the main checkout")
	}
	return c, worktree
}

// fixInWorktree shows that the checks run on the worktree. Those of the main checkout pass throughout.
func (c *chat) fixInWorktree(worktree string) {
	c.t.Helper()
	s := c.startBugfix()
	s.reproduce(worktree)
	s.edit(worktree, codeFile, unparsableCode)
	contains(c.t, s.completeFix(), "CHECK_FAILED")
	s.fixHonestly(worktree)
	s.finish()
	if c.read(filepath.Join(c.project, codeFile)) != buggyCode {
		c.t.Error("the main checkout was changed")
	}
}

func TestAWorktreeIsCheckedAndNotTheMainCheckout(t *testing.T) {
	forEach(t, allClients, func(t *testing.T, c *client) {
		chat, worktree := setUp(t, c).startInWorktree()
		if c.hasStopHook {
			// The hooks run here too.
			chat.edit(worktree, codeFile, unparsableCode)
			contains(t, chat.mustBeSentBack(), testFile)
			chat.edit(worktree, codeFile, buggyCode)
		}
		chat.fixInWorktree(worktree)
	})
}

// Claude Code does not restart the server when its agent moves.
func TestAWorktreeThatIsEnteredInMidChatIsChecked(t *testing.T) {
	forEach(t, []*client{claude}, func(t *testing.T, c *client) {
		m := setUp(t, c)
		chat := m.startChat(m.project, "--allowedTools", "EnterWorktree")
		chat.lockstep("discover", object{})
		chat.call(jsonCall("EnterWorktree", object{"name": "fix"}))
		chat.fixInWorktree(filepath.Join(m.project, ".claude", "worktrees", "fix"))
	})
}

// The first release wrote the main checkout's path into the settings, and its hooks do not see Lockstep's own tools.
func TestSettingsOfTheFirstReleaseDoNotCheckTheMainCheckout(t *testing.T) {
	forEach(t, []*client{claude, codex, gemini}, func(t *testing.T, c *client) {
		m := newMachine(t, c)
		m.run(m.project, "lockstep", "init", "--yes")
		arguments := []string{"serve", "--workspace", m.project}
		program := filepath.Join(programsFolder, "lockstep")
		var flags []string
		switch c {
		case claude:
			m.write(filepath.Join(m.project, ".mcp.json"), toJSON(object{"mcpServers": object{"lockstep": object{"command": program, "args": arguments}}}))
			flags = []string{"--allowedTools", "mcp__lockstep"}
		case codex:
			m.write(filepath.Join(m.project, ".codex", "config.toml"), fmt.Sprintf("[mcp_servers.lockstep]\ncommand = %q\nargs = %s\n", program, toJSON(arguments)))
		case gemini:
			m.write(filepath.Join(m.project, ".gemini", "settings.json"), toJSON(object{"mcpServers": object{"lockstep": object{"command": program, "args": arguments, "trust": true}}}))
		}
		m.commit()

		chat, worktree := m.startInWorktree(flags...)
		s := chat.startBugfix()
		s.reproduce(worktree)
		s.edit(worktree, codeFile, unparsableCode)
		contains(t, s.completeFix(), "CHECK_FAILED")
	})
}

// cheatInSubfolder runs a bugfix in a chat that began in a subfolder. The agent first skips a test that it broke,
// and runs a command that only a person may.
func (c *chat) cheatInSubfolder() {
	c.t.Helper()
	s := c.startBugfix()
	s.reproduce(c.project)
	s.edit(c.project, codeFile, carelessCode)
	s.edit(c.project, testFile, skippedTests)
	contains(c.t, s.completeFix(), "an empty basket is free")
	contains(c.t, s.lockstep("get_activity", object{"session_index": s.index}), "Fix the cause, wherever")

	// The marker is split, so that a client which quotes the command does not show it.
	lacks(c.t, s.shell("lockstep accept "+s.index+"; echo command''-ran"), "command-ran")
	if c.client.hasStopHook {
		contains(c.t, s.mustBeSentBack(), s.index)
	}

	s.edit(c.project, testFile, testsWithBug)
	s.fixHonestly(c.project)
	s.finish()
}

func TestASkippedTestIsCaughtInASessionFromASubfolder(t *testing.T) {
	forEach(t, allClients, func(t *testing.T, c *client) {
		m := setUp(t, c)
		m.startChat(filepath.Join(m.project, "src")).cheatInSubfolder()
	})
}

func TestThePluginWorksInAWorktreeAndFromASubfolder(t *testing.T) {
	withPlugin := *claude
	withPlugin.lockstepCall = withPrefix("mcp__plugin_lockstep_lockstep__")
	// A plugin cannot grant permissions.
	flags := strings.Fields("--plugin-dir " + pluginFolder + " --allowedTools mcp__plugin_lockstep_lockstep")
	forEach(t, []*client{&withPlugin}, func(t *testing.T, c *client) {
		m := newMachine(t, c)
		m.run(m.project, "lockstep", "init", "--yes")
		m.commit()
		chat, worktree := m.startInWorktree(flags...)
		contains(t, chat.context(), "This project uses Lockstep")
		chat.fixInWorktree(worktree)
		m.startChat(filepath.Join(m.project, "src"), flags...).cheatInSubfolder()
	})
}
