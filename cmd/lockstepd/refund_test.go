package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep/internal/mockmodel"
	"github.com/lockstep/lockstep/session/view"
	"github.com/lockstep/lockstep/workflows/agent"
	"github.com/lockstep/lockstep/workflows/engine"
)

const refundFolder = ".lockstep/workflows/refund"

// withRefund adds the example. Only its provider is changed: the environment points that at the mock.
func (f *agentFixture) withRefund() *agentFixture {
	f.check(os.CopyFS(filepath.Join(f.dir, refundFolder), os.DirFS("../../testdata/examples/refund")))
	spec, err := os.ReadFile(filepath.Join(f.dir, refundFolder, "agents/assessor.yaml"))
	f.check(err)
	f.write(refundFolder+"/agents/assessor.yaml", strings.Replace(string(spec), "provider: openai", "provider: "+f.model.Provider, 1))
	variable := strings.Replace(strings.ToUpper(f.model.Provider), "GEMINI", "GOOGLE_GEMINI", 1) + "_BASE_URL"
	f.env = append(f.env, variable+"="+f.model.BaseURL)
	return f.setModelScript(mockmodel.ByTurn(calls("http_get", f.get("/orders/7")), reply{Text: "Approve: it was lost."}))
}

func (f *agentFixture) claim(amount int) args {
	return args{"amount": amount, "claim": "Order 7 never came.", "ledger": f.ledger.URL}
}

// endsAt checks the end event that the session reached, and what it asked of the ledger on the way.
func (f *agentFixture) endsAt(end string, ledger ...string) {
	f.Helper()
	var last string
	for _, row := range f.record(engine.StateTransition) {
		if row.ElementID == "paid" || row.ElementID == "refused" {
			last = row.ElementID
		}
	}
	if last != end || len(f.record(engine.CaseCompleted)) != 1 {
		f.Errorf("the session ends at %q, want %s", last, end)
	}
	f.wantLedger(ledger...)
	f.wantReplay()
	f.mu.Lock()
	defer f.mu.Unlock()
	f.entries = nil
}

func TestRefundByEveryRoute(t *testing.T) {
	const look, pay = "GET /orders/7", "POST /refunds"
	forEach(t, everyFormat, func(t *testing.T, format string) {
		f := newAgentFixture(t, format).withRefund().serve()
		start := func(amount int) *agentFixture {
			f.index = f.call("start_session", args{"workflow_id": "refund", "variables": f.claim(amount)}).Session
			return f
		}
		start(500).waitUntilSettled()
		f.wantModelRequests(0)
		f.endsAt("paid", pay)

		start(501).reaches("approve", "Refund 501? Approve: it was lost.").wantModelInput("Shipped, and lost.").answer("pay", "").waitUntilSettled()
		first := f.wantModelRequests(2)[0]
		wantParts(t, first.Model+first.System+first.Input, "gpt-4.1", "Look the order up", `"claim":"Order 7 never came."`, `"amount":501`)
		turn := f.record(agent.TurnTaken)[1].Attrs
		wantParts(t, turn.String("gen_ai.provider.name"), f.model.Provider)
		if !slices.Equal(first.Tools, []string{"http_get"}) || turn.String("gen_ai.agent.name") != "assessor" ||
			format != mockmodel.Ollama && (turn.Int("gen_ai.usage.input_tokens") != 100 || turn.Int("gen_ai.usage.output_tokens") != 20) {
			t.Errorf("the model is offered %q, and its turn is recorded as %v", first.Tools, turn)
		}
		f.endsAt("paid", look, pay)

		start(900).reaches("approve", "it was lost").answer("refuse", "").waitUntilSettled()
		f.endsAt("refused", look)

		f.setModelReplies(calls("http_get", f.get("/orders/7")))
		start(900).reaches("approve", "The assessor gave up.").answer("pay", "").waitUntilSettled()
		f.wantModelRequests(2 + 2 + 8)
		f.endsAt("paid", append(slices.Repeat([]string{look}, 7), pay)...)

		f.setModelReplies(reply{Stop: mockmodel.Refusal, Text: "No."})
		start(900).reaches("approve", "The assessor gave up.").answer("refuse", "").waitUntilSettled()
		f.endsAt("refused")
	})
}

// listen starts a server over HTTP, and returns the gateway's URL.
func (f *agentFixture) listen() string {
	cmd := f.command("serve", "--http", ":0", "--min-delay", "0s")
	stderr, err := cmd.StderrPipe()
	f.check(err)
	f.check(cmd.Start())
	log := bufio.NewReader(stderr)
	line, _ := log.ReadString('\n')
	f.Cleanup(func() {
		_ = cmd.Process.Kill()
		rest, _ := io.ReadAll(log)
		_ = cmd.Wait()
		f.check(os.WriteFile(filepath.Join(f.top, "http.log"), rest, 0o600))
	})
	return regexp.MustCompile(`http://127\.0\.0\.1:\d+`).FindString(line) + "/api/v1"
}

// as returns a way to call the gateway with a new token. A call with a body is a POST.
func (f *agentFixture) as(gateway string, flags ...string) func(route string, body args) view.View {
	token := strings.TrimSpace(string(f.mustRun(append([]string{"token", "create"}, flags...)...)))
	return func(route string, body args) (view view.View) {
		f.Helper()
		method := http.MethodGet
		data := []byte(nil)
		if body != nil {
			method = http.MethodPost
			data, _ = json.Marshal(body)
		}
		request, err := http.NewRequestWithContext(f.Context(), method, gateway+route, bytes.NewReader(data))
		f.check(err)
		request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}}
		response, err := http.DefaultClient.Do(request)
		f.check(err)
		defer response.Body.Close()
		data, err = io.ReadAll(response.Body)
		if err != nil || response.StatusCode >= http.StatusMultipleChoices {
			f.Fatalf("%s: %s %s %v", route, response.Status, data, err)
		}
		f.check(json.Unmarshal(data, &view))
		return view
	}
}

// The published spec also asks a named person before each lookup.
func TestRefundThroughTheGateway(t *testing.T) {
	forEach(t, mockmodel.Providers, func(t *testing.T, format string) {
		f := newAgentFixture(t, format).withRefund()
		files := args{}
		for _, name := range []string{"refund.bpmn", "refund-route.dmn", "agents/assessor.yaml"} {
			text, err := os.ReadFile(filepath.Join(f.dir, refundFolder, name))
			f.check(err)
			files[name] = strings.Replace(string(text), "approval: []", "approver: finance\napproval: [http]", 1)
		}
		f.check(os.RemoveAll(filepath.Join(f.dir, refundFolder)))
		gateway := f.listen()
		admin := f.as(gateway, "--role", "admin")
		finance := f.as(gateway, "--role", "approver", "--name", "finance")
		admin("/models", args{"main": "refund.bpmn", "files": files})
		admin("/models/refund/activate", args{"version": 1})
		f.index = admin("/sessions", args{"workflow_id": "refund", "variables": f.claim(900)}).Session
		waitUntilSettled := func() {
			var view view.View
			for began := time.Now(); view.Checkpoint == nil && view.Status != "completed"; time.Sleep(50 * time.Millisecond) {
				view = finance("/sessions/"+f.index, nil)
				if time.Since(began) > testTimeout {
					t.Fatalf("the session stays at %+v", view)
				}
			}
		}
		for _, answer := range [][2]string{{"assess", "approve"}, {"approve", "pay"}} {
			waitUntilSettled()
			finance(fmt.Sprintf("/sessions/%s/checkpoints/%s", f.index, answer[0]), args{"option_id": answer[1]})
		}
		waitUntilSettled()
		if gate := f.record(engine.HumanGate)[0].Attrs; gate.String("assurance") != "identified" || gate.String("approver") != "finance" {
			t.Errorf("the approval is recorded as %v", gate)
		}
		f.endsAt("paid", "GET /orders/7", "POST /refunds")
		wantParts(t, string(f.mustRun("report", f.index)), "finance ran approve (over HTTP, with the role approver)")
	})
}
