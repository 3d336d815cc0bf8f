package main

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep/internal/mockmodel"
	"github.com/lockstep/lockstep/session"
	"github.com/lockstep/lockstep/workflows/agent"
)

// inBothNotations runs a test in BPMN and in CMMN.
func inBothNotations(t *testing.T, provider string, test func(f *agentFixture, notation string)) {
	forEach(t, []string{"bpmn", "cmmn"}, func(t *testing.T, notation string) { test(newAgentFixture(t, provider), notation) })
}

func TestEachLimitEndsTheLoopWithItsCode(t *testing.T) {
	inBothNotations(t, mockmodel.OpenAI, func(f *agentFixture, notation string) {
		f.setModelReplies(calls("http_get", f.get("/orders/7"))) // forever, at 100 tokens in and 20 out
		turns := 0
		lookups := []string{}
		for _, c := range []struct {
			limits, message string
			turns           int
		}{
			{"{turns: 3}", "AGENT_TURN_LIMIT: The agent clerk took all 3 of its turns", 3},
			{"{turns: 9, tokens: 200}", "AGENT_TOKEN_LIMIT: The agent clerk used 240 tokens of its 200", 2},
			{"{turns: 9, spend: 0.0012}\nprices: {input: 2, output: 8}", "AGENT_SPEND_LIMIT: The agent clerk spent 0.00144 of its 0.0012", 4},
		} {
			f.startDesk(notation, "tools: [http]", "limits: "+c.limits).reaches("escalate", c.message)
			lookups = append(lookups, slices.Repeat([]string{"GET"}, c.turns-1)...)
			turns += c.turns
			f.wantModelRequests(turns)
			f.wantLedger(lookups...)
			f.wantReplay()
		}
	})
}

// hang makes the model think until its caller hangs up.
func (f *agentFixture) hang() (asked, aborted chan struct{}) {
	asked = make(chan struct{}, 9)
	aborted = make(chan struct{}, 9)
	f.setModelScript(func(r request) reply {
		asked <- struct{}{}
		<-r.Context.Done()
		aborted <- struct{}{}
		return reply{}
	})
	return asked, aborted
}

func TestTheDeadlineAbortsACallInFlight(t *testing.T) {
	inBothNotations(t, mockmodel.Anthropic, func(f *agentFixture, notation string) {
		_, aborted := f.hang()
		// On a slow machine a short deadline may pass before the call is made.
		for _, deadline := range []string{"500ms", "3s", "20s"} {
			f.startDesk(notation, "limits: {turns: 3, deadline: "+deadline+"}").reaches("escalate", agent.Deadline)
			if len(f.model.Requests()) > 0 {
				break
			}
		}
		f.await("the abort", aborted)
	})
}

func TestAnInterruptionAndCancelAbortACallInFlight(t *testing.T) {
	inBothNotations(t, mockmodel.Gemini, func(f *agentFixture, notation string) {
		asked, aborted := f.hang()
		f.startDesk(notation, "limits: {turns: 3}").await("the call", asked)
		f.call("send_event", args{"name": "stop"})
		f.reaches("stopped", "").await("the abort", aborted)
		f.wantReplay()

		f.startDesk(notation, "limits: {turns: 3}").await("the call", asked)
		f.mustRun("cancel", f.index)
		f.await("the abort from another process", aborted)
		if turns := f.record(agent.TurnTaken); len(turns) > 0 || f.waitUntilSettled().Status != "terminated" {
			f.Errorf("after cancel the record has %d turns, and the session is %s", len(turns), f.waitUntilSettled().Status)
		}
	})
}

func TestAToolOutsideTheAllowlistIsRefusedAndTheModelIsTold(t *testing.T) {
	inBothNotations(t, mockmodel.Anthropic, func(f *agentFixture, notation string) {
		f.setModelReplies(calls("http_request", f.post(), "case_lookup", "{}", "http_get", f.get("/orders/7")), reply{Text: "Done."})
		f.startDesk(notation, "tools: [http:get]", "limits: {turns: 3}").reaches("review", "Done.").wantModelInput("TOOL_NOT_ALLOWED", "TOOL_NOT_ALLOWED", "Shipped")
		f.wantLedger("GET /orders/7")
		tools := f.wantModelRequests(2)[0].Tools
		refusals := f.record(agent.ToolDecided)
		if !slices.Equal(tools, []string{"http_get"}) || len(refusals) != 2 {
			f.Errorf("the model is offered %q, and the record has %d refusals", tools, len(refusals))
		}
	})
}

func TestADeniedCallIsNotMadeAndTheModelIsTold(t *testing.T) {
	inBothNotations(t, mockmodel.Gemini, func(f *agentFixture, notation string) {
		f.setModelReplies(calls("http_request", f.post()), reply{Text: "Not paid."})
		f.startDesk(notation, "tools: [http]", "approval: [http]", "limits: {turns: 3}").reaches("work", "asks to call http:request")
		f.answer("deny", "Too much.").reaches("review", "Not paid.").wantModelInput("A person denied this call, and it was not made. Too much.")
		f.wantLedger()
	})
}

// With Anthropic's mock, since a change of tools voids the thinking blocks that came before.
func TestAGrantWithdrawnMidLoopIsRefusedAndNoLongerOffered(t *testing.T) {
	inBothNotations(t, mockmodel.Anthropic, func(f *agentFixture, notation string) {
		thinking := make(chan struct{})
		frozen := make(chan struct{})
		f.setModelScript(func(r request) reply {
			if r.ModelTurns == 1 {
				close(thinking)
				select {
				case <-frozen:
				case <-r.Context.Done():
				}
			}
			if r.ModelTurns < 3 {
				return calls("case_lookup", "{}")
			}
			return reply{Text: "Done."}
		})
		f.startDesk(notation, "tools: [case]", "limits: {turns: 9}").await("the second turn", thinking)
		if view := f.call("get_activity", nil); view.Status != session.Waiting || !strings.Contains(view.Next, "own agent") {
			f.Errorf("while the agent chooses, the session is %s: %s", view.Status, view.Next)
		}
		f.call("send_event", args{"name": "freeze"})
		close(frozen)
		asked := f.reaches("review", "Done.").wantModelInput("TOOL_NOT_ALLOWED").wantModelRequests(4)
		if both := []string{"case_consult", "case_lookup"}; !slices.Equal(asked[0].Tools, both) || !slices.Equal(asked[1].Tools, both) || asked[2].Tools != nil {
			f.Errorf("the tools are %q, %q and then %q", asked[0].Tools, asked[1].Tools, asked[2].Tools)
		}
		wantParts(f.T, asked[1].LatestInputs[0], `"state":"completed"`, "Shipped, and lost.")
		wantParts(f.T, asked[2].LatestInputs[0], "NOT_AVAILABLE: The case no longer grants lookup")
		f.wantLedger("GET /orders/7")
	})
}

func TestTheDeadlineCountsWhileNoServerRuns(t *testing.T) {
	inBothNotations(t, mockmodel.OpenAI, func(f *agentFixture, notation string) {
		f.hang()
		f.startDesk(notation, "limits: {turns: 3, deadline: 2s}").kill()
		time.Sleep(2 * time.Second)
		asked := len(f.model.Requests())
		f.serve().reaches("escalate", agent.Deadline).wantModelRequests(asked)
	})
}

func TestAnApprovalCannotBeRelayedWhereTheSpecAsksForMore(t *testing.T) {
	f := newAgentFixture(t, mockmodel.OpenAI)
	f.setModelReplies(calls("http_request", f.post()), done)
	f.startDesk("bpmn", "tools: [http]", "approval: [http]", "assurance: elicited", "limits: {turns: 3}").reaches("work", "http:request")
	handle := f.call("present_checkpoint", nil).Checkpoint.Handle
	result, err := f.client.Call("respond_checkpoint", args{"session_index": f.index, "checkpoint_handle": handle, "option_id": "approve"})
	f.check(err)
	if !result.IsError {
		t.Fatal("the agent's word was taken")
	}
	wantParts(t, result.Content[0].Text, "ASSURANCE_REQUIRED")
	f.wantLedger()
}

func TestALoopKeepsItsSpecWhateverHappensToTheFile(t *testing.T) {
	f := newAgentFixture(t, mockmodel.Anthropic)
	f.setModelReplies(calls("http_get", f.get("/orders/7")), calls("http_request", f.post()))
	f.startDesk("bpmn", "tools: [http:get]", "approval: [http]", "limits: {turns: 3}").reaches("work", "http:get").kill()
	f.clerk("tools: [http]", "limits: {turns: 9}")
	f.serve().answer("approve", "").reaches("escalate", "took all 3 of its turns").wantModelInput("TOOL_NOT_ALLOWED")
	f.wantLedger("GET /orders/7")
}
