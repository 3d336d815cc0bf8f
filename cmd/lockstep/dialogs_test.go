//go:build unix

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/mcp"

	"github.com/lockstep/lockstep/cmd/internal/wire"
)

// shipCheckpoint returns the checkpoint "ship" in YAML, with further keys.
func shipCheckpoint(keys string) string {
	return "{id: ship, ask: 'Ship it?', options: {ship: Ship it, hold: Hold it}, " + keys + "}"
}

func accepting(content args) *mcp.ElicitationResult {
	return &mcp.ElicitationResult{ElicitationResponse: mcp.ElicitationResponse{Action: mcp.ElicitationResponseActionAccept, Content: content}}
}

// dialog is how a client and its user respond to an elicitation request.
type dialog func(context.Context, mcp.ElicitationRequest) (*mcp.ElicitationResult, error)

func (s dialog) Elicit(ctx context.Context, request mcp.ElicitationRequest) (*mcp.ElicitationResult, error) {
	return s(ctx, request)
}

func answersWith(content args) dialog {
	return func(context.Context, mcp.ElicitationRequest) (*mcp.ElicitationResult, error) {
		return accepting(content), nil
	}
}

func declinesAfter(delay time.Duration) dialog {
	return func(context.Context, mcp.ElicitationRequest) (*mcp.ElicitationResult, error) {
		time.Sleep(delay)
		return &mcp.ElicitationResult{ElicitationResponse: mcp.ElicitationResponse{Action: mcp.ElicitationResponseActionDecline}}, nil
	}
}

// dialogClient is mcp-go's client, in which a test can change what the dialog does and what a call carries.
type dialogClient struct {
	repository
	*client.Client
	dialog atomic.Pointer[dialog]
}

func (c *dialogClient) setDialog(s dialog) { c.dialog.Store(&s) }

func (c *dialogClient) call(ctx context.Context, tool string, arguments any, roundTrip mcp.MultiRoundTripParams) (*wire.Result, error) {
	result, err := c.CallTool(ctx, mcp.CallToolRequest{Params: mcp.CallToolParams{Name: tool, Arguments: arguments, MultiRoundTripParams: roundTrip}})
	if err != nil {
		return nil, err
	}
	return wire.ParseResult(must(json.Marshal(result)))
}

// agent returns an agent whose calls carry these round-trip parameters.
func (c *dialogClient) agent(roundTrip mcp.MultiRoundTripParams) *agent {
	return &agent{t: c.t, send: func(tool string, arguments any) (*wire.Result, error) {
		return c.call(c.t.Context(), tool, arguments, roundTrip)
	}}
}

func (c *dialogClient) begin(activities ...string) *agent {
	c.t.Helper()
	c.workflow(activities...)
	return c.agent(mcp.MultiRoundTripParams{}).start("work", nil)
}

func newDialogClient(t *testing.T, kind, revision string, options ...client.ClientOption) *dialogClient {
	c := &dialogClient{repository: newFolderWithoutGit(t)}
	c.Client = client.NewClient(c.goTransport(kind), append(options, client.WithProtocolVersion(revision),
		client.WithElicitationHandler(dialog(func(ctx context.Context, request mcp.ElicitationRequest) (*mcp.ElicitationResult, error) {
			return (*c.dialog.Load())(ctx, request)
		})))...)
	c.check(c.Start(t.Context()))
	t.Cleanup(func() { _ = c.Close() })
	if greeting := must(c.Initialize(t.Context(), mcp.InitializeRequest{Params: mcp.InitializeParams{ProtocolVersion: revision}})); greeting.ProtocolVersion != revision {
		t.Fatalf("the server speaks %s", greeting.ProtocolVersion)
	}
	return c
}

func inEachClient(t *testing.T, test func(t *testing.T, kind, revision string)) {
	t.Parallel()
	for _, kind := range []string{"stdio", "http", "remote"} {
		for _, revision := range revisions {
			t.Run(kind+" "+revision, func(t *testing.T) {
				t.Parallel()
				test(t, kind, revision)
			})
		}
	}
}

// wantAnswer checks the last answer on a session's record: its option, assurance and, if given, approver.
func (r repository) wantAnswer(a *agent, want ...string) {
	r.t.Helper()
	gates := r.record(a.view.Session, "human.gate")
	last := gates[len(gates)-1].Attrs
	for i, name := range []string{"option", "assurance", "approver"}[:len(want)] {
		if last.String(name) != want[i] {
			r.t.Errorf("the record has %s, want %q", last.Value().Literal(), want)
		}
	}
}

func (a *agent) wantNoRelaying() {
	a.t.Helper()
	a.ok("get_activity", nil)
	if a.at("checkpoint ship").view.Checkpoint.Handle != "" {
		a.t.Error("the agent was given a handle")
	}
	wantText(a.t, a.refused("ASSURANCE_REQUIRED", "respond_checkpoint", args{"option_id": "ship"}).Content[0].Text, "lockstep approve")
}

func TestADialogsAnswerIsElicited(t *testing.T) {
	inEachClient(t, func(t *testing.T, kind, revision string) {
		c := newDialogClient(t, kind, revision)
		for _, assurance := range []string{"relayed", "elicited"} {
			a := c.begin(shipCheckpoint("assurance: "+assurance), finalActivity)
			c.setDialog(answersWith(args{"option_id": "Only after the backup."}))
			wantText(t, a.ok("present_checkpoint", nil).View.Notice, "chose no option", "Only after the backup.")
			a.wantNoRelaying()
			c.setDialog(func(_ context.Context, request mcp.ElicitationRequest) (*mcp.ElicitationResult, error) {
				wantText(t, string(must(json.Marshal(request.Params))), "Ship it?", `"ship","hold"]`, "Hold it")
				return accepting(args{"option_id": "hold", "comment": "Not on a Friday."}), nil
			})
			wantText(t, a.ok("present_checkpoint", nil).Content[0].Text, "hold", "Not on a Friday.")
			a.at("active tell").complete(nil).wantCompleteTrace()
			c.wantAnswer(a, "hold", "elicited")
		}

		c.setDialog(answersWith(args{"option_id": "ship"}))
		a := c.begin(shipCheckpoint("assurance: identified"))
		wantText(t, a.ok("present_checkpoint", nil).View.Next, "--key")
		a.at("waiting ship")
	})
}

func TestAfterAPersonDeclinesTheAgentCannotAnswer(t *testing.T) {
	inEachClient(t, func(t *testing.T, kind, revision string) {
		c := newDialogClient(t, kind, revision)
		a := c.begin(shipCheckpoint(""))
		for _, delay := range []time.Duration{1100 * time.Millisecond, 0} {
			c.setDialog(declinesAfter(delay))
			a.ok("present_checkpoint", nil)
			a.wantNoRelaying()
		}
		c.setDialog(answersWith(args{"option_id": "ship"}))
		a.ok("present_checkpoint", nil)
		a.at("completed").wantCompleteTrace()
	})
}

func TestADialogThatWasNeverShownFallsBackToRelaying(t *testing.T) {
	inEachClient(t, func(t *testing.T, kind, revision string) {
		c := newDialogClient(t, kind, revision)
		for _, unshown := range []dialog{declinesAfter(0), answersWith(args{})} {
			c.setDialog(unshown)
			c.wantAnswer(c.begin(shipCheckpoint("")).answer("ship"), "ship", "relayed")
			a := c.begin(shipCheckpoint("assurance: elicited"))
			a.refused("ASSURANCE_REQUIRED", "respond_checkpoint", a.present("ship"))
		}

		c.setDialog(func(context.Context, mcp.ElicitationRequest) (*mcp.ElicitationResult, error) {
			return nil, errors.New("no screen")
		})
		a := c.begin(shipCheckpoint(""))
		if !mcp.IsModernProtocol(revision) {
			c.wantAnswer(a.answer("ship"), "ship", "relayed")
			return
		}
		// On this revision the client keeps a failure to itself, so to the server the dialog is unanswered.
		if _, err := a.send("present_checkpoint", args{"session_index": a.view.Session}); err == nil {
			t.Fatal("the client's call went through")
		}
		a.wantNoRelaying()
		c.wantExit(0, c.atTerminal("", "", "approve", "latest", "ship"))
	})
}

// choicesOf returns the values that a dialog offers, in order.
func choicesOf(t *testing.T, request mcp.ElicitationRequest) []string {
	type field struct{ Enum []string }
	form := decode[struct{ Properties map[string]field }](t, must(json.Marshal(request.Params.RequestedSchema)))
	return form.Properties["option_id"].Enum
}

func TestTheFirstChoiceOfADialogApprovesNothing(t *testing.T) {
	inEachClient(t, func(t *testing.T, kind, revision string) {
		c := newDialogClient(t, kind, revision)
		a := c.begin(shipCheckpoint(""))
		c.setDialog(func(_ context.Context, request mcp.ElicitationRequest) (*mcp.ElicitationResult, error) {
			return accepting(args{"option_id": choicesOf(t, request)[0]}), nil
		})
		a.ok("present_checkpoint", nil)
		a.wantNoRelaying()
		c.setDialog(answersWith(args{"option_id": " hold IT"})) // typed in a client's field for another answer
		a.ok("present_checkpoint", nil)
		c.wantAnswer(a, "hold", "elicited")
	})
}

func TestTheAgentsAnswerAfterAHeadlessClientsDeclineNeedsAPersonsWaiver(t *testing.T) {
	inEachClient(t, func(t *testing.T, kind, revision string) {
		c := newDialogClient(t, kind, revision)
		c.setDialog(declinesAfter(0))
		a := c.begin(shipCheckpoint(""))
		wantText(t, a.ok("present_checkpoint", nil).View.Next, "nobody may be there")
		a.answer("ship").at("completed")
		wantText(t, a.view.Next, "verdict is review")
		wantText(t, c.run("status", a.view.Session), "The verdict is review", "UNATTENDED_ANSWER")
		wantText(t, c.run("report", a.view.Session), "nobody may have been there")
		c.wantExit(0, c.atTerminal("", "", "waive", a.view.Session, "--reason", "I have read it."))
		if status := c.run("status", a.view.Session); strings.Contains(status, "The verdict is review") {
			t.Errorf("after the waiver: %s", status)
		}
	})
}

func TestADialogLeftUnansweredKeepsTheCheckpointOpen(t *testing.T) {
	inEachClient(t, func(t *testing.T, kind, revision string) {
		c := newDialogClient(t, kind, revision)
		a := c.begin(shipCheckpoint(""))
		ctx, giveUp := context.WithCancel(t.Context())
		c.setDialog(func(context.Context, mcp.ElicitationRequest) (*mcp.ElicitationResult, error) {
			giveUp()
			if !mcp.IsModernProtocol(revision) {
				<-t.Context().Done()
			}
			return nil, context.Canceled
		})
		if _, err := c.call(ctx, "present_checkpoint", args{"session_index": a.view.Session}, mcp.MultiRoundTripParams{}); err == nil {
			t.Fatal("the client's call went through")
		}
		a.wantNoRelaying()
		c.setDialog(answersWith(args{"option_id": "ship"}))
		a.ok("present_checkpoint", nil)
		c.wantAnswer(a.at("completed"), "ship", "elicited")
	})
}

func TestADialogDoesNotHoldUpItsCheckpointsTimer(t *testing.T) {
	t.Parallel()
	c := newDialogClient(t, "stdio", "2025-06-18")
	c.setDialog(func(context.Context, mcp.ElicitationRequest) (*mcp.ElicitationResult, error) {
		<-t.Context().Done()
		return nil, context.Canceled
	})
	a := c.begin(shipCheckpoint("default: hold, auto_advance: 1s"))
	wantText(t, a.ok("present_checkpoint", nil).View.Next, "auto_advance")
	waitUntil(t, "the timer is up", func() bool { return !a.call("respond_checkpoint", args{"auto_advance": true}).IsError })
	c.wantAnswer(a, "hold", "auto")
}

func shipAnswer(state string) mcp.MultiRoundTripParams {
	return mcp.MultiRoundTripParams{RequestState: state,
		InputResponses: mcp.InputResponses{"checkpoint": mcp.NewElicitationInputResponse(*accepting(args{"option_id": "ship"}))}}
}

func TestAnAnswerThatNoDialogAskedForCountsForNothing(t *testing.T) {
	inEachClient(t, func(t *testing.T, kind, revision string) {
		c := newDialogClient(t, kind, revision)
		c.setDialog(declinesAfter(0))
		a := c.begin(shipCheckpoint("assurance: elicited"))
		c.agent(shipAnswer("")).resume(a).ok("present_checkpoint", nil)
		c.agent(shipAnswer("made-up")).resume(a).refused("BAD_HANDLE", "present_checkpoint", nil)
		c.agent(shipAnswer(a.present("")["checkpoint_handle"].(string))).resume(a).refused("BAD_HANDLE", "present_checkpoint", nil)
		if gates := c.record("latest", "human.gate"); len(gates) > 0 {
			t.Errorf("the record has %v", gates)
		}
	})
}

func TestADialogsStateWorksOnceAndForItsOwnQuestion(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"stdio", "http"} {
		c := newDialogClient(t, kind, "2026-07-28", client.WithManualInputRoundTrips())
		open := func(a *agent) string {
			return must(c.CallTool(t.Context(), mcp.CallToolRequest{Params: mcp.CallToolParams{Name: "present_checkpoint", Arguments: args{"session_index": a.view.Session}}})).RequestState
		}
		a := c.begin(shipCheckpoint(""), "{id: again, ask: 'Sure?', options: {ship: Ship it}}")
		other := c.agent(mcp.MultiRoundTripParams{}).start("work", nil)
		superseded := open(a)
		state := open(a)
		c.agent(shipAnswer(open(other))).resume(a).refused("BAD_HANDLE", "present_checkpoint", nil)
		c.agent(shipAnswer(corruptAt(state, len(state)-3))).resume(a).refused("BAD_HANDLE", "present_checkpoint", nil)
		c.agent(shipAnswer(superseded)).resume(a).refused("HANDLE_USED", "present_checkpoint", nil)
		answering := c.agent(shipAnswer(state)).resume(a)
		answering.ok("present_checkpoint", nil)
		open(answering.at("checkpoint again"))
		answering.refused("HANDLE_USED", "present_checkpoint", nil)
	}
}

func TestAClientWithoutDialogsIsNeverAsked(t *testing.T) {
	inEachClient(t, func(t *testing.T, kind, revision string) {
		r := newFolderWithoutGit(t)
		r.workflow(shipCheckpoint(""))
		r.wantAnswer(r.connectMCPGo(r.goTransport(kind), revision).start("work", nil).answer("ship"), "ship", "relayed")
		if rows := r.record("latest", "checkpoint.presented"); len(rows) != 1 || rows[0].Attrs.String("dialog") != "" {
			t.Errorf("the record has %v", rows)
		}
	})
}

func TestManyDialogsAtOnceHoldUpNoOtherCall(t *testing.T) {
	inEachClient(t, func(t *testing.T, kind, revision string) {
		const many = 12
		c := newDialogClient(t, kind, revision)
		c.write(c.models+"/work.yaml", "id: work\ninputs: {n: string}\nactivities:\n  - {id: ship, ask: '{{n}}', comment: heard}\n")
		var shown atomic.Int32
		answer := make(chan struct{})
		c.setDialog(func(_ context.Context, request mcp.ElicitationRequest) (*mcp.ElicitationResult, error) {
			shown.Add(1)
			select {
			case <-answer:
			case <-t.Context().Done():
			}
			return accepting(args{"option_id": "done", "comment": request.Params.Message}), nil
		})
		var calls sync.WaitGroup
		for i := range many {
			a := c.agent(mcp.MultiRoundTripParams{}).start("work", args{"n": fmt.Sprint("question ", i)})
			calls.Go(func() {
				result, err := a.send("present_checkpoint", args{"session_index": a.view.Session})
				if err != nil || result.View.Answer == nil || result.View.Answer.Comment != fmt.Sprint("question ", i) {
					t.Errorf("question %d got %+v, %v", i, result, err)
				}
			})
		}
		waitUntil(t, "all are shown", func() bool { return shown.Load() == many })
		c.agent(mcp.MultiRoundTripParams{}).ok("discover", nil)
		close(answer)
		calls.Wait()
	})
}
