package loop_test

import (
	"bytes"
	"errors"
	"flag"
	"math"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/agent"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
)

var freeze = flag.Bool("freeze", false, "write the frozen snapshot anew")

// desk is one of the help desks, under way.
type desk struct {
	*testing.T
	workflow *workflows.Workflow
	state    engine.State
	rows     []engine.Row
	// inMemory goes on from each state as it is, and not from its snapshot.
	inMemory bool
}

func open(t *testing.T, file string, edits ...string) *desk {
	bundle, err := workflows.ReadBundle(os.DirFS("../../testdata/agents"), file)
	d := &desk{T: t}
	d.check(err)
	for name, text := range bundle.Files {
		bundle.Files[name] = strings.NewReplacer(edits...).Replace(text)
	}
	d.workflow, err = workflows.Load(bundle, "")
	d.check(err)
	return d.apply(engine.Start(d.workflow.ID(), engine.Attrs{}.WithString("ledger", "L"), ""))
}

func inBoth(t *testing.T, test func(d *desk), edits ...string) {
	for _, file := range []string{"desk.bpmn", "desk.cmmn"} {
		t.Run(file, func(t *testing.T) { test(open(t, file, edits...)) })
		t.Run(file+" in memory", func(t *testing.T) {
			d := open(t, file, edits...)
			d.inMemory = true
			test(d)
		})
	}
}

func (d *desk) check(err error) {
	d.Helper()
	if err != nil {
		d.Fatal(err)
	}
}

func (d *desk) snapshot(state engine.State) []byte {
	if state == nil {
		return nil
	}
	data, err := state.MarshalJSON()
	d.check(err)
	return data
}

// apply holds each step to the contract: the state given is left alone, the commands account for
// every new wait, and the case goes on from its snapshot as it would have in memory.
func (d *desk) apply(event engine.Event) *desk {
	d.Helper()
	if event.Time.IsZero() {
		event.Time = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	}
	before := d.snapshot(d.state)
	step, err := d.workflow.Advance(d.state, event)
	d.check(err)
	if !bytes.Equal(before, d.snapshot(d.state)) {
		d.Fatalf("%s changed the state that it was given", event.Type)
	}
	for wait := range step.State.Waits().Of() {
		if (d.state == nil || d.state.Waits().Get(wait.Key) == nil) && !slices.Contains(step.Commands, engine.Command{Wait: wait}) {
			d.Fatalf("no command tells of %+v", wait)
		}
	}
	restored, err := d.workflow.Machine.Restore(d.snapshot(step.State))
	d.check(err)
	kept := slices.Collect(step.State.Waits().Of())
	rebuilt := slices.Collect(restored.Waits().Of())
	if !slices.EqualFunc(kept, rebuilt, func(a, b *engine.Wait) bool { return a.Key == b.Key }) {
		d.Fatalf("after %s the waits are not those of the snapshot %s", event.Type, d.snapshot(restored))
	}
	d.state = restored
	if d.inMemory {
		d.state = step.State
	}
	d.rows = append(d.rows, step.Rows...)
	return d
}

func (d *desk) wait(kind engine.WaitKind, element string) *engine.Wait {
	d.Helper()
	for wait := range d.state.Waits().Of(kind) {
		if wait.ElementID == element {
			return wait
		}
	}
	d.Fatalf("no %s waits at %s in %s", kind, element, d.snapshot(d.state))
	return nil
}

func (d *desk) asked() *agent.Conversation {
	d.Helper()
	wait := d.wait(engine.WaitConnector, "work")
	asked := d.state.(agent.Asker).Conversation(wait.Key)
	if asked == nil {
		d.Fatalf("the loop waits for %s, and not for the model", wait.Call.Operation)
	}
	return asked
}

func (d *desk) reply(reply agent.Reply) *desk {
	d.Helper()
	return d.apply(agent.Answered(d.wait(engine.WaitConnector, "work"), d.asked(), reply))
}

func calling(tools ...string) (reply agent.Reply) {
	for _, tool := range tools {
		reply.Calls = append(reply.Calls, agent.Call{ID: tool, Name: tool, Tool: tool, Arguments: `{"id": 9223372036854775807}`})
	}
	return reply
}

func (d *desk) send(name string) *desk {
	d.Helper()
	event, err := engine.Send(d.state, name, nil)
	d.check(err)
	return d.apply(event)
}

func (d *desk) answer(element, option, comment string) *desk {
	d.Helper()
	return d.apply(engine.Answer(d.wait(engine.WaitCheckpoint, element), option, comment))
}

func (d *desk) returns(element, result string) *desk {
	d.Helper()
	return d.apply(engine.Return(d.wait(engine.WaitConnector, element), feel.String(result)))
}

// told checks how the results of the last turn begin.
func (d *desk) told(want ...string) *desk {
	d.Helper()
	turns := d.asked().Turns
	calls := turns[len(turns)-1].Calls
	if !slices.EqualFunc(calls, want, func(call agent.Call, want string) bool { return strings.HasPrefix(call.Result, want) }) {
		d.Fatalf("the model is told %+v, want %q", calls, want)
	}
	return d
}

func (d *desk) at(checkpoint, text string) {
	d.Helper()
	if got := d.wait(engine.WaitCheckpoint, checkpoint).Text; !strings.HasPrefix(got, text) {
		d.Errorf("%s says %q, want %q", checkpoint, got, text)
	}
	if waits := d.state.Waits(); checkpoint != "work" && waits.Count(engine.WaitConnector)+waits.Count(engine.WaitTimer) > 0 {
		d.Errorf("the loop has left waits behind: %s", d.snapshot(d.state))
	}
}

func TestCallsAreMadeOneAtATimeAndApprovedOneAtATime(t *testing.T) {
	inBoth(t, func(d *desk) {
		d.reply(calling("http:get", "http:request", "http:request"))
		if call := d.wait(engine.WaitConnector, "work").Call; call.Operation != "http:get" || d.state.Waits().Count(engine.WaitCheckpoint) > 0 {
			d.Fatalf("first comes %+v", call)
		}
		d.returns("work", " ").at("work", `The agent clerk asks to call http:request with {"id":9223372036854775807}`)
		d.answer("work", "approve", "").returns("work", strings.Repeat("é", 40_000)).answer("work", "deny", "Once is enough.")
		d.told("(empty)", "éé", "DENIED: A person denied this call, and it was not made. Once is enough.")
		if huge := d.asked().Turns[0].Calls[1].Result; len(huge) > 33<<10 || !strings.HasSuffix(huge, "of 80000 bytes. Ask for less at a time.]") {
			d.Errorf("a huge result is shown as %d bytes", len(huge))
		}
		d.reply(agent.Reply{Text: " Settled.\n"}).at("review", "Settled.")
	})
}

// The engine does not take a host's word for what is allowed.
func TestACallIsRefusedBeforeItBecomesACommand(t *testing.T) {
	inBoth(t, func(d *desk) {
		reply := calling("fs:write", "https:get", "", "agent:run", "case:work", "case:nothing", "http:get", "http:get")
		reply.Calls[6].Arguments, reply.Calls[7].Arguments = `{"url": `, `[1]`
		const no = "TOOL_NOT_ALLOWED"
		d.reply(reply).told(no, no, no, no, "NOT_AVAILABLE", "NOT_AVAILABLE", "INVALID_ARGUMENT", "INVALID_ARGUMENT")
		d.reply(calling(slices.Repeat([]string{"fs:write"}, 33)...)).told(append(slices.Repeat([]string{no}, 32), "LIMIT_EXCEEDED")...)
		if refusals := slices.DeleteFunc(d.rows, func(row engine.Row) bool { return row.Attrs.String("outcome") != "refused" }); len(refusals) != 41 {
			d.Errorf("%d refusals are on the record", len(refusals))
		}
	})
}

func TestAnItemOfTheCaseRunsToItsEndAndTheModelIsTold(t *testing.T) {
	inBoth(t, func(d *desk) {
		if grants := d.asked().Grants; len(grants) != 2 {
			d.Fatalf("the grants are %v", grants)
		}
		d.reply(calling("case:lookup", "case:consult")).returns("lookup", "Shipped.").answer("work", "approve", "").answer("consult", "done", "")
		d.told(`{"state":"completed","variables":{"order":"Shipped."}}`, `{"state":"completed","answer":"done"}`)
		d.reply(calling("case:lookup")).send("freeze").told(`{"state":"interrupted"}`)
		if grants := d.asked().Grants; len(grants) != 0 {
			d.Errorf("%v are still granted", grants)
		}
	})
}

func TestAGrantIsCheckedAgainAfterItsApproval(t *testing.T) {
	inBoth(t, func(d *desk) {
		d.reply(calling("case:consult")).send("freeze").answer("work", "approve", "").told("NOT_AVAILABLE")
	})
}

func TestWhatAnAgentMayNotChooseIsLeftToOthers(t *testing.T) {
	for tools, want := range map[string]bool{"[http, case]": true, "[http, case:consult]": false} {
		inBoth(t, func(d *desk) {
			if d.state.(agent.Asker).LeftToAgents() != want || d.reply(agent.Reply{Text: "Done."}).state.(agent.Asker).LeftToAgents() {
				d.Errorf("with %s, the choice should be the agent's: %v, and only until it answers", tools, want)
			}
		}, "[http, case]", tools)
	}
}

func TestOneCallCanWithdrawTheGrantOfTheNext(t *testing.T) {
	d := open(t, "desk.cmmn", `definitionRef="lookup-task"/>`, `definitionRef="lookup-task" applicabilityRuleRefs="unknown"/>
		<applicabilityRule id="unknown"><condition>order = null</condition></applicabilityRule>`)
	d.reply(calling("case:lookup", "case:lookup")).returns("lookup", "Shipped.").told(`{"state":"completed"`, "NOT_AVAILABLE")
	if grants := d.asked().Grants; len(grants) != 1 || grants[0].ID != "consult" {
		t.Errorf("the grants are %v", grants)
	}
}

func TestTheDeadlineAndAnInterruptionWithdrawAnApproval(t *testing.T) {
	inBoth(t, func(d *desk) {
		d.reply(calling("http:request")).apply(engine.Fire(d.state.Waits().NextTimer())).at("escalate", agent.Deadline)
		if d.state.Waits().Count(engine.WaitCheckpoint) != 1 {
			d.Error("the approval is still open")
		}
	})
	inBoth(t, func(d *desk) {
		approval := d.reply(calling("http:request")).wait(engine.WaitCheckpoint, "work")
		d.send("stop").at("stopped", "")
		if _, err := d.workflow.Advance(d.state, engine.Answer(approval, "approve", "")); !errors.Is(err, engine.ErrRejected) {
			d.Errorf("a withdrawn approval is answered: %v", err)
		}
	})
}

func TestABudgetBoundsTheNextReplyAndCannotOverflow(t *testing.T) {
	inBoth(t, func(d *desk) {
		// 0.01 buys 1250 tokens of output. The first turn spends 0.006.
		first := d.asked().MaxTokens
		d.reply(agent.Reply{InputTokens: 1000, OutputTokens: 500})
		if second := d.asked().MaxTokens; first != 1250 || second != 500 {
			d.Errorf("replies may have %d tokens, then %d", first, second)
		}
		d.reply(agent.Reply{InputTokens: -1 << 40}).reply(agent.Reply{InputTokens: math.MaxInt64 / 1000}).at("escalate", agent.SpendLimit)
	}, "deadline: 1h}", "spend: 0.01}\nprices: {input: 2, output: 8}")
}

func TestAnIncidentKeepsWhatTheLoopHasDone(t *testing.T) {
	inBoth(t, func(d *desk) {
		call := d.reply(calling("http:get")).returns("work", "Shipped.").wait(engine.WaitConnector, "work")
		d.apply(engine.Stall(call, engine.Failure{Code: "AGENT_KEY_MISSING"})).apply(engine.Resolve(d.wait(engine.WaitIncident, "work"), nil))
		if again := d.told("Shipped.").wait(engine.WaitConnector, "work"); again.Call.Visit != call.Call.Visit {
			d.Errorf("the call is made again as %s, and was %s", again.Call.Visit, call.Call.Visit)
		}
	})
}

func TestASimulationStandsInForTheWholeLoop(t *testing.T) {
	inBoth(t, func(d *desk) { d.returns("work", "Made up.").at("review", "Made up.") })
}

func TestASpecThatAnExpressionNamesWronglyIsAnIncident(t *testing.T) {
	inBoth(t, func(d *desk) {
		if got := d.wait(engine.WaitIncident, "work").Text; !strings.Contains(got, `no agent spec "clerkL". Did you mean clerk?`) {
			d.Error(got)
		}
	}, `'"clerk"'`, `'"clerk" + ledger'`)
}

func TestAgentsSideBySideEachKeepTheirOwnLoop(t *testing.T) {
	d := &desk{T: t, inMemory: true}
	d.workflow, d.state = crowdOf(t, 3)
	d.reply(calling("http:get")).reply(agent.Reply{Text: "The second."}).reply(calling("http:get", "http:get"))
	d.returns("work", "For the first.").returns("work", "For the third.").told("For the first.").reply(agent.Reply{Text: "The first."})
	d.returns("work", "Again.").told("For the third.", "Again.").reply(agent.Reply{Text: "The third."})
	if d.state.Status() != engine.Completed || !d.state.Waits().Empty() {
		t.Errorf("the case stands at %s", d.snapshot(d.state))
	}
}

func TestASignalEndsAllItsWaitsAndInterruptsTheLoop(t *testing.T) {
	d := open(t, "desk.bpmn", "<message ", "<signal ", "messageEventDefinition messageRef", "signalEventDefinition signalRef", `name="freeze"`, `name="stop"`)
	d.reply(calling("case:lookup")).send("stop").at("stopped", "")
}

func TestCancellingLeavesNothingToWaitFor(t *testing.T) {
	inBoth(t, func(d *desk) {
		d.reply(calling("case:lookup")).apply(engine.Event{Type: engine.CaseCancelled})
		if !d.state.Waits().Empty() {
			d.Errorf("the case stands at %s", d.snapshot(d.state))
		}
	})
}

func TestTheFrozenSnapshotGoesOn(t *testing.T) {
	const frozen = "testdata/snapshot-v1.json"
	d := open(t, "desk.bpmn")
	if *freeze {
		d.check(os.WriteFile(frozen, d.snapshot(d.reply(calling("http:get", "http:request")).returns("work", "Shipped.").state), 0o644))
	}
	data, err := os.ReadFile(frozen)
	d.check(err)
	d.state, err = d.workflow.Machine.Restore(data)
	d.check(err)
	d.answer("work", "approve", "").returns("work", "Paid.").told("Shipped.", "Paid.")
}
