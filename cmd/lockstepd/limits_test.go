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

// inBoth runs a test in BPMN and in CMMN.
func inBoth(t *testing.T, provider string, test func(o *office, notation string)) {
	forEach(t, []string{"bpmn", "cmmn"}, func(t *testing.T, notation string) { test(newOffice(t, provider), notation) })
}

func TestEachLimitEndsTheLoopWithItsCode(t *testing.T) {
	inBoth(t, mockmodel.OpenAI, func(o *office, notation string) {
		o.says(calls("http_get", o.get("/orders/7"))) // for ever, at 100 tokens in and 20 out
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
			o.desk(notation, "tools: [http]", "limits: "+c.limits).reaches("escalate", c.message)
			lookups = append(lookups, slices.Repeat([]string{"GET"}, c.turns-1)...)
			turns = turns + c.turns
			o.asked(turns)
			o.wantLedger(lookups...)
			o.replays()
		}
	})
}

// hang makes the model think until its caller hangs up.
func (o *office) hang() (asked, aborted chan struct{}) {
	asked = make(chan struct{}, 9)
	aborted = make(chan struct{}, 9)
	o.plays(func(r request) reply {
		asked <- struct{}{}
		<-r.Context.Done()
		aborted <- struct{}{}
		return reply{}
	})
	return asked, aborted
}

func TestTheDeadlineAbortsACallInFlight(t *testing.T) {
	inBoth(t, mockmodel.Anthropic, func(o *office, notation string) {
		_, aborted := o.hang()
		// On a slow machine a short deadline may pass before the call is made.
		for _, deadline := range []string{"500ms", "3s", "20s"} {
			o.desk(notation, "limits: {turns: 3, deadline: "+deadline+"}").reaches("escalate", agent.Deadline)
			if len(o.model.Requests()) > 0 {
				break
			}
		}
		o.await("the abort", aborted)
	})
}

func TestAnInterruptionAndCancelAbortACallInFlight(t *testing.T) {
	inBoth(t, mockmodel.Gemini, func(o *office, notation string) {
		asked, aborted := o.hang()
		o.desk(notation, "limits: {turns: 3}").await("the call", asked)
		o.call("send_event", args{"name": "stop"})
		o.reaches("stopped", "").await("the abort", aborted)
		o.replays()

		o.desk(notation, "limits: {turns: 3}").await("the call", asked)
		o.succeeds("cancel", o.index)
		o.await("the abort from another process", aborted)
		if turns := o.record(agent.TurnTaken); len(turns) > 0 || o.settled().Status != "terminated" {
			o.Errorf("after cancel the record has %d turns, and the session is %s", len(turns), o.settled().Status)
		}
	})
}

func TestAToolOutsideTheAllowlistIsRefusedAndTheModelIsTold(t *testing.T) {
	inBoth(t, mockmodel.Anthropic, func(o *office, notation string) {
		o.says(calls("http_request", o.post(), "case_lookup", "{}", "http_get", o.get("/orders/7")), reply{Text: "Done."})
		o.desk(notation, "tools: [http:get]", "limits: {turns: 3}").reaches("review", "Done.").told("TOOL_NOT_ALLOWED", "TOOL_NOT_ALLOWED", "Shipped")
		o.wantLedger("GET /orders/7")
		if tools, refusals := o.asked(2)[0].Tools, o.record(agent.ToolDecided); !slices.Equal(tools, []string{"http_get"}) || len(refusals) != 2 {
			o.Errorf("the model is offered %q, and the record has %d refusals", tools, len(refusals))
		}
	})
}

func TestADeniedCallIsNotMadeAndTheModelIsTold(t *testing.T) {
	inBoth(t, mockmodel.Gemini, func(o *office, notation string) {
		o.says(calls("http_request", o.post()), reply{Text: "Not paid."})
		o.desk(notation, "tools: [http]", "approval: [http]", "limits: {turns: 3}").reaches("work", "asks to call http:request")
		o.answer("deny", "Too much.").reaches("review", "Not paid.").told("A person denied this call, and it was not made. Too much.")
		o.wantLedger()
	})
}

// With Anthropic's mock, since a change of tools voids the thinking blocks that came before.
func TestAGrantWithdrawnMidLoopIsRefusedAndNoLongerOffered(t *testing.T) {
	inBoth(t, mockmodel.Anthropic, func(o *office, notation string) {
		thinking := make(chan struct{})
		frozen := make(chan struct{})
		o.plays(func(r request) reply {
			if r.Said == 1 {
				close(thinking)
				select {
				case <-frozen:
				case <-r.Context.Done():
				}
			}
			if r.Said < 3 {
				return calls("case_lookup", "{}")
			}
			return reply{Text: "Done."}
		})
		o.desk(notation, "tools: [case]", "limits: {turns: 9}").await("the second turn", thinking)
		if view := o.call("get_activity", nil); view.Status != session.Waiting || !strings.Contains(view.Next, "own agent") {
			o.Errorf("while the agent chooses, the session is %s: %s", view.Status, view.Next)
		}
		o.call("send_event", args{"name": "freeze"})
		close(frozen)
		asked := o.reaches("review", "Done.").told("TOOL_NOT_ALLOWED").asked(4)
		if both := []string{"case_consult", "case_lookup"}; !slices.Equal(asked[0].Tools, both) || !slices.Equal(asked[1].Tools, both) || asked[2].Tools != nil {
			o.Errorf("the tools are %q, %q and then %q", asked[0].Tools, asked[1].Tools, asked[2].Tools)
		}
		wantParts(o.T, asked[1].Told[0], `"state":"completed"`, "Shipped, and lost.")
		wantParts(o.T, asked[2].Told[0], "NOT_AVAILABLE: The case no longer grants lookup")
		o.wantLedger("GET /orders/7")
	})
}

func TestTheDeadlineCountsWhileNoServerRuns(t *testing.T) {
	inBoth(t, mockmodel.OpenAI, func(o *office, notation string) {
		o.hang()
		o.desk(notation, "limits: {turns: 3, deadline: 2s}").kill()
		time.Sleep(2 * time.Second)
		asked := len(o.model.Requests())
		o.serve().reaches("escalate", agent.Deadline).asked(asked)
	})
}

func TestAnApprovalCannotBeRelayedWhereTheSpecAsksForMore(t *testing.T) {
	o := newOffice(t, mockmodel.OpenAI)
	o.says(calls("http_request", o.post()), done)
	o.desk("bpmn", "tools: [http]", "approval: [http]", "assurance: elicited", "limits: {turns: 3}").reaches("work", "http:request")
	handle := o.call("present_checkpoint", nil).Checkpoint.Handle
	result, err := o.client.Call("respond_checkpoint", args{"session_index": o.index, "checkpoint_handle": handle, "option_id": "approve"})
	o.check(err)
	if !result.IsError {
		t.Fatal("the agent's word was taken")
	}
	wantParts(t, result.Content[0].Text, "ASSURANCE_REQUIRED")
	o.wantLedger()
}

func TestALoopKeepsItsSpecWhateverHappensToTheFile(t *testing.T) {
	o := newOffice(t, mockmodel.Anthropic)
	o.says(calls("http_get", o.get("/orders/7")), calls("http_request", o.post()))
	o.desk("bpmn", "tools: [http:get]", "approval: [http]", "limits: {turns: 3}").reaches("work", "http:get").kill()
	o.clerk("tools: [http]", "limits: {turns: 9}")
	o.serve().answer("approve", "").reaches("escalate", "took all 3 of its turns").told("TOOL_NOT_ALLOWED")
	o.wantLedger("GET /orders/7")
}
