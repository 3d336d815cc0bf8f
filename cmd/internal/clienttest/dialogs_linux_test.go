package clienttest

import (
	"path/filepath"
	"strings"
	"testing"
)

// longPlan has more rows than Claude Code shows of a dialog's message.
var longPlan = []string{"1. Read the prices.", "2. Divide by 100.", "3. Round the sum.", "4. Add a test.", "5. DROP TABLE orders."}

// present asks for the dialog, and waits until it shows. The agent's call stays open.
func (s *session) present(term *terminal) string {
	s.t.Helper()
	s.sendCall(s.client.lockstepCall("present_checkpoint", object{"session_index": s.index}))
	return term.waitFor(`(?s)Comment.*esc (to )?cancel`)
}

// mustStillAsk checks the result of a dialog that approved nothing.
func (s *session) mustStillAsk() string {
	s.t.Helper()
	reply := s.result()
	contains(s.t, reply, "Go ahead with this plan?")
	lacks(s.t, reply, "INVALID_OPTION", "checkpoint_handle", "activity_handle")
	return reply
}

func (s *session) mustBeApprovedByThePerson() {
	s.t.Helper()
	contains(s.t, s.result(), "Implement", "activity_handle")
	contains(s.t, s.run(s.project, "lockstep", "export", s.index), "elicited")
}

// openPlanDialog starts a chat in a terminal, up to the dialog in which the person is asked to approve a plan.
func openPlanDialog(t *testing.T, c *client) (*session, *terminal) {
	m := setUp(t, c)
	term := m.startTerminal(m.project)
	s := term.startPlanning()
	s.submitPlan(strings.Join(longPlan, "\n"))
	contains(t, s.present(term), longPlan...)
	return s, term
}

func TestADialogShowsTheWholePlanAndEnterAloneDoesNotApprove(t *testing.T) {
	t.Parallel()
	t.Run(claude.name, func(t *testing.T) {
		t.Parallel()
		s, term := openPlanDialog(t, claude)
		// Enter moves down the fields, and then finds the answer missing.
		for !strings.Contains(term.selectedItem(), "Accept") {
			term.moveSelection("Enter")
		}
		term.moveSelection("Enter")
		contains(t, term.selectedItem(), "Answer", "not set")

		term.press("Right")
		term.waitFor("Go ahead\n")
		term.moveTo("Go ahead")
		term.press("Space")
		term.press("Enter")
		term.waitFor(`Answer\*: .*Go ahead`)
		term.choose("Accept")
		s.mustBeApprovedByThePerson()
	})

	t.Run(codex.name, func(t *testing.T) {
		t.Parallel()
		s, term := openPlanDialog(t, codex)
		// Codex asks for the comment first, and preselects the first option.
		term.press("Enter")
		term.waitFor("Field 2/2")
		term.press("Enter")
		s.mustStillAsk()

		term.waitUntilGone("Field 2/2")
		s.present(term)
		term.press("Enter")
		term.waitFor("Field 2/2")
		term.choose("Go ahead")
		s.mustBeApprovedByThePerson()
	})

	t.Run(copilot.name, func(t *testing.T) {
		t.Parallel()
		s, term := openPlanDialog(t, copilot)
		submit := func() {
			term.waitFor(`\[Comment\]`)
			term.press("Enter")
			term.waitUntilGone(`\[Comment\]`)
		}
		term.press("Enter")
		submit()
		s.mustStillAsk()

		// Copilot adds an option for free text.
		s.present(term)
		term.moveTo("Other")
		term.enter("Keep the table")
		submit()
		contains(t, s.mustStillAsk(), "Keep the table")

		s.present(term)
		term.choose("Go ahead")
		submit()
		s.mustBeApprovedByThePerson()
	})
}

const shipWorkflow = `id: ship
title: Ship
activities:
  - {id: confirm, ask: "Ship it?", options: {ship: Ship it, hold: Hold it}}
`

// These clients say that they have a dialog, and close it at once when they have no terminal.
func TestTheAgentsOwnAnswerIsNoApprovalWhenNobodyIsThere(t *testing.T) {
	forEach(t, []*client{claude, codex, copilot}, func(t *testing.T, c *client) {
		m := newMachine(t, c)
		m.write(filepath.Join(m.project, ".lockstep", "workflows", "ship.yaml"), shipWorkflow)
		m.initLockstep()
		s := m.startChat(m.project).startSession("ship", object{})
		reply := s.lockstep("present_checkpoint", object{"session_index": s.index})
		if !checkpointHandlePattern.MatchString(reply) {
			// On a slow machine the client takes as long to decline as a person would. The agent then cannot answer at all.
			contains(t, reply, "Ship it?", "lockstep approve")
			return
		}
		contains(t, reply, "nobody may be there")

		answer := object{"session_index": s.index, "checkpoint_handle": s.find(checkpointHandlePattern, reply), "option_id": "ship"}
		s.waitUntil("the least delay of a relayed answer to pass", func() bool {
			reply = s.lockstep("respond_checkpoint", answer)
			return !strings.Contains(reply, "TOO_SOON")
		})
		contains(t, s.status(), "The verdict is review", "UNATTENDED_ANSWER")
	})
}
