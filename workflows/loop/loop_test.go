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

var freeze = flag.Bool("freeze", false, "rewrite the frozen snapshot")

// testCase is a running case of the help desk example. Its methods fail the test on an error, and
// most return the case so that calls can be chained.
type testCase struct {
	*testing.T
	workflow *workflows.Workflow
	state    engine.State
	rows     []engine.Row
	// inMemory makes the case continue from each state itself, and not from its snapshot.
	inMemory bool
}

// startDesk starts a help desk model, after applying pairs of old and new text to its files.
func startDesk(t *testing.T, file string, edits ...string) *testCase {
	bundle, err := workflows.ReadBundle(os.DirFS("../../testdata/agents"), file)
	d := &testCase{T: t}
	d.check(err)
	for name, text := range bundle.Files {
		bundle.Files[name] = strings.NewReplacer(edits...).Replace(text)
	}
	d.workflow, err = workflows.Load(bundle, "")
	d.check(err)
	return d.apply(engine.Start(d.workflow.ID(), engine.Attrs{}.WithString("ledger", "L"), ""))
}

// inBothNotations runs a test on the BPMN and the CMMN help desk, each with and without snapshots.
func inBothNotations(t *testing.T, test func(d *testCase), edits ...string) {
	for _, file := range []string{"desk.bpmn", "desk.cmmn"} {
		t.Run(file, func(t *testing.T) { test(startDesk(t, file, edits...)) })
		t.Run(file+" in memory", func(t *testing.T) {
			d := startDesk(t, file, edits...)
			d.inMemory = true
			test(d)
		})
	}
}

func (d *testCase) check(err error) {
	d.Helper()
	if err != nil {
		d.Fatal(err)
	}
}

func (d *testCase) snapshot(state engine.State) []byte {
	if state == nil {
		return nil
	}
	data, err := state.MarshalJSON()
	d.check(err)
	return data
}

// apply applies an event and checks the engine's contract: the previous state is not modified, a
// command announces every new wait, and a restored snapshot has the same waits.
func (d *testCase) apply(event engine.Event) *testCase {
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

func (d *testCase) wait(kind engine.WaitKind, element string) *engine.Wait {
	d.Helper()
	for wait := range d.state.Waits().Of(kind) {
		if wait.ElementID == element {
			return wait
		}
	}
	d.Fatalf("no %s waits at %s in %s", kind, element, d.snapshot(d.state))
	return nil
}

// conversation returns what the pending model call is to send.
func (d *testCase) conversation() *agent.Conversation {
	d.Helper()
	wait := d.wait(engine.WaitConnector, "work")
	conversation := d.state.(agent.CaseState).Conversation(wait.Key)
	if conversation == nil {
		d.Fatalf("the loop waits for %s, and not for the model", wait.Call.Operation)
	}
	return conversation
}

// reply answers the pending model call.
func (d *testCase) reply(reply agent.Reply) *testCase {
	d.Helper()
	return d.apply(agent.ReplyEvent(d.wait(engine.WaitConnector, "work"), d.conversation(), reply))
}

// replyWithCalls returns a reply that calls the tools.
func replyWithCalls(tools ...string) (reply agent.Reply) {
	for _, tool := range tools {
		reply.Calls = append(reply.Calls, agent.Call{ID: tool, Name: tool, Tool: tool, Arguments: `{"id": 9223372036854775807}`})
	}
	return reply
}

func (d *testCase) send(name string) *testCase {
	d.Helper()
	event, err := engine.Send(d.state, name, nil)
	d.check(err)
	return d.apply(event)
}

func (d *testCase) answer(element, option, comment string) *testCase {
	d.Helper()
	return d.apply(engine.Answer(d.wait(engine.WaitCheckpoint, element), option, comment))
}

// returnFrom ends the connector at an element with a result.
func (d *testCase) returnFrom(element, result string) *testCase {
	d.Helper()
	return d.apply(engine.Return(d.wait(engine.WaitConnector, element), feel.String(result)))
}

// expectResults checks that the results of the last turn's calls begin with the given texts.
func (d *testCase) expectResults(want ...string) *testCase {
	d.Helper()
	turns := d.conversation().Turns
	calls := turns[len(turns)-1].Calls
	if !slices.EqualFunc(calls, want, func(call agent.Call, want string) bool { return strings.HasPrefix(call.Result, want) }) {
		d.Fatalf("the model is told %+v, want %q", calls, want)
	}
	return d
}

// expectCheckpoint checks that a checkpoint is open with a question that begins with text, and that
// a loop which has ended left no waits.
func (d *testCase) expectCheckpoint(checkpoint, text string) {
	d.Helper()
	if got := d.wait(engine.WaitCheckpoint, checkpoint).Text; !strings.HasPrefix(got, text) {
		d.Errorf("%s says %q, want %q", checkpoint, got, text)
	}
	if waits := d.state.Waits(); checkpoint != "work" && waits.Count(engine.WaitConnector)+waits.Count(engine.WaitTimer) > 0 {
		d.Errorf("the loop has left waits behind: %s", d.snapshot(d.state))
	}
}

func TestCallsAreMadeOneAtATimeAndApprovedOneAtATime(t *testing.T) {
	inBothNotations(t, func(d *testCase) {
		d.reply(replyWithCalls("http:get", "http:request", "http:request"))
		if call := d.wait(engine.WaitConnector, "work").Call; call.Operation != "http:get" || d.state.Waits().Count(engine.WaitCheckpoint) > 0 {
			d.Fatalf("first comes %+v", call)
		}
		d.returnFrom("work", " ").expectCheckpoint("work", `The agent clerk asks to call http:request with {"id":9223372036854775807}`)
		d.answer("work", "approve", "").returnFrom("work", strings.Repeat("é", 40_000)).answer("work", "deny", "Once is enough.")
		d.expectResults("(empty)", "éé", "DENIED: A person denied this call, and it was not made. Once is enough.")
		if huge := d.conversation().Turns[0].Calls[1].Result; len(huge) > 33<<10 || !strings.HasSuffix(huge, "of 80000 bytes. Ask for less at a time.]") {
			d.Errorf("a huge result is shown as %d bytes", len(huge))
		}
		d.reply(agent.Reply{Text: " Settled.\n"}).expectCheckpoint("review", "Settled.")
	})
}

// The engine checks every call itself, and does not rely on the host to do so.
func TestACallIsRefusedBeforeItBecomesACommand(t *testing.T) {
	inBothNotations(t, func(d *testCase) {
		reply := replyWithCalls("fs:write", "https:get", "", "agent:run", "case:work", "case:nothing", "http:get", "http:get")
		reply.Calls[6].Arguments = `{"url": `
		reply.Calls[7].Arguments = `[1]`
		const no = "TOOL_NOT_ALLOWED"
		d.reply(reply).expectResults(no, no, no, no, "NOT_AVAILABLE", "NOT_AVAILABLE", "INVALID_ARGUMENT", "INVALID_ARGUMENT")
		d.reply(replyWithCalls(slices.Repeat([]string{"fs:write"}, 33)...)).expectResults(append(slices.Repeat([]string{no}, 32), "LIMIT_EXCEEDED")...)
		if refusals := slices.DeleteFunc(d.rows, func(row engine.Row) bool { return row.Attrs.String("outcome") != "refused" }); len(refusals) != 41 {
			d.Errorf("%d refusals are on the record", len(refusals))
		}
	})
}

func TestAnItemOfTheCaseRunsToItsEndAndTheModelIsTold(t *testing.T) {
	inBothNotations(t, func(d *testCase) {
		if grants := d.conversation().Grants; len(grants) != 2 {
			d.Fatalf("the grants are %v", grants)
		}
		d.reply(replyWithCalls("case:lookup", "case:consult")).returnFrom("lookup", "Shipped.").answer("work", "approve", "").answer("consult", "done", "")
		d.expectResults(`{"state":"completed","variables":{"order":"Shipped."}}`, `{"state":"completed","answer":"done"}`)
		d.reply(replyWithCalls("case:lookup")).send("freeze").expectResults(`{"state":"interrupted"}`)
		if grants := d.conversation().Grants; len(grants) != 0 {
			d.Errorf("%v are still granted", grants)
		}
	})
}

func TestAGrantIsCheckedAgainAfterItsApproval(t *testing.T) {
	inBothNotations(t, func(d *testCase) {
		d.reply(replyWithCalls("case:consult")).send("freeze").answer("work", "approve", "").expectResults("NOT_AVAILABLE")
	})
}

func TestLeftToAgentsOnlyIfAgentsMayStartEveryItem(t *testing.T) {
	for tools, want := range map[string]bool{"[http, case]": true, "[http, case:consult]": false} {
		inBothNotations(t, func(d *testCase) {
			if d.state.(agent.CaseState).LeftToAgents() != want || d.reply(agent.Reply{Text: "Done."}).state.(agent.CaseState).LeftToAgents() {
				d.Errorf("with %s, the choice should be the agent's: %v, and only until it answers", tools, want)
			}
		}, "[http, case]", tools)
	}
}

func TestOneCallCanWithdrawTheGrantOfTheNext(t *testing.T) {
	d := startDesk(t, "desk.cmmn", `definitionRef="lookup-task"/>`, `definitionRef="lookup-task" applicabilityRuleRefs="unknown"/>
		<applicabilityRule id="unknown"><condition>order = null</condition></applicabilityRule>`)
	d.reply(replyWithCalls("case:lookup", "case:lookup")).returnFrom("lookup", "Shipped.").expectResults(`{"state":"completed"`, "NOT_AVAILABLE")
	if grants := d.conversation().Grants; len(grants) != 1 || grants[0].ID != "consult" {
		t.Errorf("the grants are %v", grants)
	}
}

func TestTheDeadlineAndAnInterruptionWithdrawAnApproval(t *testing.T) {
	inBothNotations(t, func(d *testCase) {
		d.reply(replyWithCalls("http:request")).apply(engine.Fire(d.state.Waits().NextTimer())).expectCheckpoint("escalate", agent.Deadline)
		if d.state.Waits().Count(engine.WaitCheckpoint) != 1 {
			d.Error("the approval is still open")
		}
	})
	inBothNotations(t, func(d *testCase) {
		approval := d.reply(replyWithCalls("http:request")).wait(engine.WaitCheckpoint, "work")
		d.send("stop").expectCheckpoint("stopped", "")
		if _, err := d.workflow.Advance(d.state, engine.Answer(approval, "approve", "")); !errors.Is(err, engine.ErrRejected) {
			d.Errorf("a withdrawn approval is answered: %v", err)
		}
	})
}

func TestABudgetBoundsTheNextReplyAndCannotOverflow(t *testing.T) {
	inBothNotations(t, func(d *testCase) {
		// 0.01 buys 1250 tokens of output. The first turn spends 0.006.
		first := d.conversation().MaxTokens
		d.reply(agent.Reply{InputTokens: 1000, OutputTokens: 500})
		if second := d.conversation().MaxTokens; first != 1250 || second != 500 {
			d.Errorf("replies may have %d tokens, then %d", first, second)
		}
		d.reply(agent.Reply{InputTokens: -1 << 40}).reply(agent.Reply{InputTokens: math.MaxInt64 / 1000}).expectCheckpoint("escalate", agent.SpendLimit)
	}, "deadline: 1h}", "spend: 0.01}\nprices: {input: 2, output: 8}")
}

func TestAnIncidentKeepsWhatTheLoopHasDone(t *testing.T) {
	inBothNotations(t, func(d *testCase) {
		call := d.reply(replyWithCalls("http:get")).returnFrom("work", "Shipped.").wait(engine.WaitConnector, "work")
		d.apply(engine.Stall(call, engine.Failure{Code: "AGENT_KEY_MISSING"})).apply(engine.Resolve(d.wait(engine.WaitIncident, "work"), nil))
		if again := d.expectResults("Shipped.").wait(engine.WaitConnector, "work"); again.Call.Visit != call.Call.Visit {
			d.Errorf("the call is made again as %s, and was %s", again.Call.Visit, call.Call.Visit)
		}
	})
}

func TestAPlainResultReplacesTheEntireLoop(t *testing.T) {
	inBothNotations(t, func(d *testCase) { d.returnFrom("work", "Made up.").expectCheckpoint("review", "Made up.") })
}

func TestASpecThatAnExpressionNamesWronglyIsAnIncident(t *testing.T) {
	inBothNotations(t, func(d *testCase) {
		if got := d.wait(engine.WaitIncident, "work").Text; !strings.Contains(got, `no agent spec "clerkL". Did you mean clerk?`) {
			d.Error(got)
		}
	}, `'"clerk"'`, `'"clerk" + ledger'`)
}

func TestAgentsSideBySideEachKeepTheirOwnLoop(t *testing.T) {
	d := &testCase{T: t, inMemory: true}
	d.workflow, d.state = startAgents(t, 3)
	d.reply(replyWithCalls("http:get")).reply(agent.Reply{Text: "The second."}).reply(replyWithCalls("http:get", "http:get"))
	d.returnFrom("work", "For the first.").returnFrom("work", "For the third.").expectResults("For the first.").reply(agent.Reply{Text: "The first."})
	d.returnFrom("work", "Again.").expectResults("For the third.", "Again.").reply(agent.Reply{Text: "The third."})
	if d.state.Status() != engine.Completed || !d.state.Waits().Empty() {
		t.Errorf("the case stands at %s", d.snapshot(d.state))
	}
}

func TestASignalEndsAllItsWaitsAndInterruptsTheLoop(t *testing.T) {
	d := startDesk(t, "desk.bpmn", "<message ", "<signal ", "messageEventDefinition messageRef", "signalEventDefinition signalRef", `name="freeze"`, `name="stop"`)
	d.reply(replyWithCalls("case:lookup")).send("stop").expectCheckpoint("stopped", "")
}

func TestCancellingLeavesNothingToWaitFor(t *testing.T) {
	inBothNotations(t, func(d *testCase) {
		d.reply(replyWithCalls("case:lookup")).apply(engine.Event{Type: engine.CaseCancelled})
		if !d.state.Waits().Empty() {
			d.Errorf("the case stands at %s", d.snapshot(d.state))
		}
	})
}

func TestTheFrozenSnapshotCanBeContinued(t *testing.T) {
	const frozen = "testdata/snapshot-v1.json"
	d := startDesk(t, "desk.bpmn")
	if *freeze {
		d.check(os.WriteFile(frozen, d.snapshot(d.reply(replyWithCalls("http:get", "http:request")).returnFrom("work", "Shipped.").state), 0o644))
	}
	data, err := os.ReadFile(frozen)
	d.check(err)
	d.state, err = d.workflow.Machine.Restore(data)
	d.check(err)
	d.answer("work", "approve", "").returnFrom("work", "Paid.").expectResults("Shipped.", "Paid.")
}
