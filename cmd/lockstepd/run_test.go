package main

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/lockstep/lockstep/internal/mockmodel"
	"github.com/lockstep/lockstep/session/view"
)

// run runs a model from the command line, to its end or to a wait.
func (f *agentFixture) run(file string, input args) (view view.View) {
	f.Helper()
	data, _ := json.Marshal(input)
	f.check(json.Unmarshal(f.mustRun("run", file, "--input", string(data), "--json"), &view))
	f.index = view.Session
	return view
}

func TestRefundFromTheCommandLine(t *testing.T) {
	forEach(t, mockmodel.Providers, func(t *testing.T, format string) {
		f := newAgentFixture(t, format).withRefund()
		view := f.run(refundFolder+"/refund.bpmn", f.claim(900))
		if view.Checkpoint == nil || view.Checkpoint.Message != "Refund 900? Approve: it was lost." {
			t.Fatalf("run stops at %+v", view)
		}
		wantParts(t, string(f.mustRun("report", f.index)), "The agent at Assess claim called http:get", "The agent at Assess claim took turn 2")
		f.serve().answer("pay", "").waitUntilSettled()
		f.endsAt("paid", "GET /orders/7", "POST /refunds")
		_, payment, _ := strings.Cut(string(f.mustRun("report", f.index)), "<h3>Pay out</h3>")
		wantParts(t, payment, "connector <code>http:request</code>", f.ledger.URL+"/refunds", "<h4>Result", "Shipped, and lost.")
	})
}

func TestRunSaysHowToPassMissingInputs(t *testing.T) {
	out, _ := newAgentFixture(t, mockmodel.OpenAI).withRefund().command("run", refundFolder+"/refund.bpmn").CombinedOutput()
	wantParts(t, string(out), "amount is missing", "Pass them with --input.")
}

func TestRunGoesOnWhileAnAgentWorksWithTheCasesGrants(t *testing.T) {
	inBothNotations(t, mockmodel.Gemini, func(f *agentFixture, notation string) {
		f.setModelReplies(calls("case_lookup", "{}"), calls("case_lookup", "{}"), done).clerk("tools: [case]", "limits: {turns: 3}")
		view := f.run(".lockstep/workflows/desk."+notation, args{"ledger": f.ledger.URL})
		if view.Checkpoint == nil || view.Checkpoint.Message != "Done." {
			f.Errorf("run stops at %+v", view)
		}
		f.wantLedger("GET /orders/7", "GET /orders/7")
	})
}

func TestATurnsSpanHasItsUsageAndNeitherKeyNorContent(t *testing.T) {
	f := newAgentFixture(t, mockmodel.Anthropic).withRefund()
	var lock sync.Mutex
	var spans strings.Builder
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		lock.Lock()
		defer lock.Unlock()
		_, _ = io.Copy(&spans, r.Body)
	}))
	defer collector.Close()
	quiet := f.env
	f.env = append(f.env, "OTEL_EXPORTER_OTLP_ENDPOINT="+collector.URL)
	f.setModelReplies(reply{Status: 503, Text: "No room for " + mockmodel.Key}, calls("http_get", f.get("/orders/7")), reply{Text: "It was lost."})
	f.run(refundFolder+"/refund.bpmn", f.claim(900))
	f.env = quiet
	lock.Lock()
	defer lock.Unlock()
	wantParts(t, spans.String(), "chat gpt-4.1", "gen_ai.usage.input_tokens", "AGENT_PROVIDER_ERROR", "execute_tool http:get")
	for _, private := range []string{mockmodel.Key, "never came", "It was lost."} {
		if strings.Contains(spans.String(), private) {
			t.Errorf("a span holds %q", private)
		}
	}
}
