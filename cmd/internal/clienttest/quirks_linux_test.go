package clienttest

import (
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/internal/mockmodel"
)

// Claude Code passes only the first word of a slash command to the server, and shows its model the whole line.
func TestASlashCommandKeepsAllItsWords(t *testing.T) {
	forEach(t, []*client{claude}, func(t *testing.T, c *client) {
		m := setUp(t, c)
		chat := m.newChat()
		chat.start(m.project, c.headless("/mcp__lockstep__bugfix Discounts are taken as amounts "+chat.tag, nil))
		contains(t, chat.context(), "Discounts are taken as amounts", "Call start_session with", "all the words that I typed")
		lacks(t, chat.context(), `"Discounts"`)
	})
}

func TestDoctorFindsHooksThatCodexWillSkip(t *testing.T) {
	forEach(t, []*client{codex}, func(t *testing.T, c *client) {
		m := newMachine(t, c)
		m.run(m.project, "lockstep", "init", "--client", c.name, "--yes")
		unguarded := m.startChat(m.project).startPlanning()
		unguarded.edit(m.project, codeFile, fixedCode)
		unguarded.finish()
		report, healthy := m.try(m.project, "lockstep", "doctor")
		if healthy {
			t.Errorf("Codex skipped the hooks, and doctor found no fault:\n%s", report)
		}
		contains(t, report, "/hooks")

		m.trustCodexHooks()
		m.run(m.project, "lockstep", "doctor")
		m.startChat(m.project).startPlanning().mustBeDenied(buggyCode)
	})
}

// With no terminal, Codex refuses a tool that is marked destructive. It also stops waiting for any tool after a while.
func TestHeadlessCodexCanEndASessionAndWaitsLongEnough(t *testing.T) {
	forEach(t, []*client{codex}, func(t *testing.T, c *client) {
		m := setUp(t, c)
		s := m.startChat(m.project).startBugfix()
		contains(t, s.lockstep("end_session", object{"session_index": s.index, "reason": "It is no bug."}), "terminated")

		// Each side tells the model how long it waits, so no clock is needed to compare them.
		description := s.call(mockmodel.Call{Name: "exec", Freeform: true, Arguments: `text(ALL_TOOLS.find(tool => tool.name.endsWith("get_activity")).description)`})
		lockstepSeconds, _ := strconv.Atoi(s.find(regexp.MustCompile(`up to (\d+) s`), description))
		codexSeconds, _ := strconv.Atoi(s.find(regexp.MustCompile(`still running\. Defaults to (\d+)000 ms`), s.open.Tools))
		if lockstepSeconds >= codexSeconds {
			t.Errorf("Lockstep answers after %d s, and Codex stops waiting after %d s", lockstepSeconds, codexSeconds)
		}
		s.finish()
	})
}

// The mock's summary says nothing of the session. Gemini and Copilot run no session-start hook after they compact a chat.
func TestTheActivityIsBackInContextAfterCompaction(t *testing.T) {
	compaction := map[*client]struct{ command, finished string }{
		claude:   {"/compact", "Compacted"},
		codex:    {"/compact", "Context compacted"},
		gemini:   {"/compress", "history compressed"},
		copilot:  {"/compact", "Compaction completed"},
		opencode: {"/compact", "A summary"},
	}
	forEach(t, allClients, func(t *testing.T, c *client) {
		m := setUp(t, c)
		term := m.startTerminal(m.project)
		s := term.startPlanning()
		if c == claude || c == copilot {
			term.waitFor("Lockstep feature " + s.index + ": Plan") // the status line
		}
		for range 3 {
			s.mustBeSentBack()
		}
		term.endTurn()

		term.summarizing.Store(true)
		term.enter(compaction[c].command)
		term.waitFor(compaction[c].finished)
		term.summarizing.Store(false)

		term.ask("Go on. " + term.tag)
		lacks(t, joinTexts(term.open.Messages, mockmodel.FromTool), s.index)
		contains(t, term.context(), s.index, "Edit nothing yet")
	})
}

func TestTheHomeIsHiddenFromTheClientsOwnTools(t *testing.T) {
	readCalls := map[*client]func(path string) mockmodel.Call{
		claude: func(path string) mockmodel.Call { return jsonCall("Read", object{"file_path": path}) },
		// The hook cannot tell which file this names, so only the sandbox stands in the way.
		codex: func(path string) mockmodel.Call {
			return codex.shellCall("cat " + strings.Replace(path, "lockstep", "l*p", 1))
		},
	}
	forEach(t, []*client{claude, codex}, func(t *testing.T, c *client) {
		m := setUp(t, c)
		hidden := filepath.Join(m.home, ".local", "state", "lockstep", "marker")
		visible := filepath.Join(m.home, ".local", "state", "marker")
		m.write(hidden, "hidden text\n")
		m.write(visible, "visible text\n")
		chat := m.startChat(m.project)
		contains(t, chat.call(readCalls[c](visible)), "visible text")
		lacks(t, chat.call(readCalls[c](hidden)), "hidden text")
	})
}
