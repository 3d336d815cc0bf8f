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
	"github.com/lockstep/lockstep/session"
	"github.com/lockstep/lockstep/workflows/agent"
	"github.com/lockstep/lockstep/workflows/engine"
)

const refundFolder = ".lockstep/workflows/refund"

// withRefund adds the example. Only its provider is changed: the environment points that at the mock.
func (o *office) withRefund() *office {
	o.check(os.CopyFS(filepath.Join(o.dir, refundFolder), os.DirFS("../../testdata/examples/refund")))
	spec, err := os.ReadFile(filepath.Join(o.dir, refundFolder, "agents/assessor.yaml"))
	o.check(err)
	o.write(refundFolder+"/agents/assessor.yaml", strings.Replace(string(spec), "provider: openai", "provider: "+o.model.Provider, 1))
	variable := strings.Replace(strings.ToUpper(o.model.Provider), "GEMINI", "GOOGLE_GEMINI", 1) + "_BASE_URL"
	o.env = append(o.env, variable+"="+o.model.BaseURL)
	return o.plays(mockmodel.ByTurn(calls("http_get", o.get("/orders/7")), reply{Text: "Approve: it was lost."}))
}

func (o *office) claim(amount int) args {
	return args{"amount": amount, "claim": "Order 7 never came.", "ledger": o.ledger.URL}
}

// endsAt checks the end event that the session reached, and what it asked of the ledger on the way.
func (o *office) endsAt(end string, ledger ...string) {
	o.Helper()
	var last string
	for _, row := range o.record(engine.StateTransition) {
		if row.ElementID == "paid" || row.ElementID == "refused" {
			last = row.ElementID
		}
	}
	if last != end || len(o.record(engine.CaseCompleted)) != 1 {
		o.Errorf("the session ends at %q, want %s", last, end)
	}
	o.wantLedger(ledger...)
	o.replays()
	o.mu.Lock()
	defer o.mu.Unlock()
	o.entries = nil
}

func TestRefundByEveryRoute(t *testing.T) {
	const look, pay = "GET /orders/7", "POST /refunds"
	forEach(t, everyFormat, func(t *testing.T, format string) {
		o := newOffice(t, format).withRefund().serve()
		start := func(amount int) *office {
			o.index = o.call("start_session", args{"workflow_id": "refund", "variables": o.claim(amount)}).Session
			return o
		}
		start(500).settled()
		o.asked(0)
		o.endsAt("paid", pay)

		start(501).reaches("approve", "Refund 501? Approve: it was lost.").told("Shipped, and lost.").answer("pay", "").settled()
		first := o.asked(2)[0]
		wantParts(t, first.Model+first.System+first.Input, "gpt-4.1", "Look the order up", `"claim":"Order 7 never came."`, `"amount":501`)
		turn := o.record(agent.TurnTaken)[1].Attrs
		wantParts(t, turn.String("gen_ai.provider.name"), o.model.Provider)
		if !slices.Equal(first.Tools, []string{"http_get"}) || turn.String("gen_ai.agent.name") != "assessor" ||
			format != mockmodel.Ollama && (turn.Int("gen_ai.usage.input_tokens") != 100 || turn.Int("gen_ai.usage.output_tokens") != 20) {
			t.Errorf("the model is offered %q, and its turn is recorded as %v", first.Tools, turn)
		}
		o.endsAt("paid", look, pay)

		start(900).reaches("approve", "it was lost").answer("refuse", "").settled()
		o.endsAt("refused", look)

		o.says(calls("http_get", o.get("/orders/7")))
		start(900).reaches("approve", "The assessor gave up.").answer("pay", "").settled()
		o.asked(2 + 2 + 8)
		o.endsAt("paid", append(slices.Repeat([]string{look}, 7), pay)...)

		o.says(reply{Stop: mockmodel.Refusal, Text: "No."})
		start(900).reaches("approve", "The assessor gave up.").answer("refuse", "").settled()
		o.endsAt("refused")
	})
}

// listen starts a server over HTTP, and returns the gateway's URL.
func (o *office) listen() string {
	cmd := o.command("serve", "--http", ":0", "--min-delay", "0s")
	stderr, err := cmd.StderrPipe()
	o.check(err)
	o.check(cmd.Start())
	log := bufio.NewReader(stderr)
	line, _ := log.ReadString('\n')
	o.Cleanup(func() {
		_ = cmd.Process.Kill()
		rest, _ := io.ReadAll(log)
		_ = cmd.Wait()
		o.check(os.WriteFile(filepath.Join(o.top, "http.log"), rest, 0o600))
	})
	return regexp.MustCompile(`http://127\.0\.0\.1:\d+`).FindString(line) + "/api/v1"
}

// as returns a way to call the gateway with a new token. A call with a body is a POST.
func (o *office) as(gateway string, flags ...string) func(route string, body args) session.AgentView {
	token := strings.TrimSpace(string(o.succeeds(append([]string{"token", "create"}, flags...)...)))
	return func(route string, body args) (view session.AgentView) {
		o.Helper()
		method := http.MethodGet
		data := []byte(nil)
		if body != nil {
			method = http.MethodPost
			data, _ = json.Marshal(body)
		}
		request, err := http.NewRequestWithContext(o.Context(), method, gateway+route, bytes.NewReader(data))
		o.check(err)
		request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}}
		response, err := http.DefaultClient.Do(request)
		o.check(err)
		defer response.Body.Close()
		data, err = io.ReadAll(response.Body)
		if err != nil || response.StatusCode >= http.StatusMultipleChoices {
			o.Fatalf("%s: %s %s %v", route, response.Status, data, err)
		}
		o.check(json.Unmarshal(data, &view))
		return view
	}
}

// The published spec also asks a named person before each lookup.
func TestRefundThroughTheGateway(t *testing.T) {
	forEach(t, mockmodel.Providers, func(t *testing.T, format string) {
		o := newOffice(t, format).withRefund()
		files := args{}
		for _, name := range []string{"refund.bpmn", "refund-route.dmn", "agents/assessor.yaml"} {
			text, err := os.ReadFile(filepath.Join(o.dir, refundFolder, name))
			o.check(err)
			files[name] = strings.Replace(string(text), "approval: []", "approver: finance\napproval: [http]", 1)
		}
		o.check(os.RemoveAll(filepath.Join(o.dir, refundFolder)))
		gateway := o.listen()
		admin := o.as(gateway, "--role", "admin")
		finance := o.as(gateway, "--role", "approver", "--name", "finance")
		admin("/models", args{"main": "refund.bpmn", "files": files})
		admin("/models/refund/activate", args{"version": 1})
		o.index = admin("/sessions", args{"workflow_id": "refund", "variables": o.claim(900)}).Session
		settled := func() {
			var view session.AgentView
			for began := time.Now(); view.Checkpoint == nil && view.Status != "completed"; time.Sleep(50 * time.Millisecond) {
				view = finance("/sessions/"+o.index, nil)
				if time.Since(began) > patience {
					t.Fatalf("the session stays at %+v", view)
				}
			}
		}
		for _, answer := range [][2]string{{"assess", "approve"}, {"approve", "pay"}} {
			settled()
			finance(fmt.Sprintf("/sessions/%s/checkpoints/%s", o.index, answer[0]), args{"option_id": answer[1]})
		}
		settled()
		if gate := o.record(engine.HumanGate)[0].Attrs; gate.String("assurance") != "identified" || gate.String("approver") != "finance" {
			t.Errorf("the approval is recorded as %v", gate)
		}
		o.endsAt("paid", "GET /orders/7", "POST /refunds")
		wantParts(t, string(o.succeeds("report", o.index)), "The approver <b>finance</b> sent <code>approve</code> over HTTP")
	})
}
