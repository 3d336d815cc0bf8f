//go:build unix

package main

import (
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"sync"
	"testing"

	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/lockstep/lockstep/session"
)

func TestACallsLayersAndItsConnectorsJoinTheClientsTrace(t *testing.T) {
	const traceID = "0af7651916cd43dd8448eb211c80319c"
	l := withLedger(t, 503)
	var mu sync.Mutex
	var received tracepb.TracesData
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		if err := (proto.UnmarshalOptions{Merge: true}).Unmarshal(must(io.ReadAll(r.Body)), &received); err != nil {
			t.Error(err)
		}
	}))
	defer collector.Close()
	l.env = append(l.env, "OTEL_EXPORTER_OTLP_ENDPOINT="+collector.URL)
	a := l.begin("{id: edit, do: Edit., steps: [{id: one, do: One.}], checks: [leak]}", l.post("pay", "retries: 1"))
	a.refused("BAD_HANDLE", "next_activity", args{"activity_handle": "made up"})
	must(a.client.Request("tools/call", args{"name": "next_activity", "_meta": args{"traceparent": "00-" + traceID + "-b7ad6b7169203331-01"},
		"arguments": args{"session_index": a.view.Session, "activity_handle": a.view.Activities[0].Handle}}))
	l.waitForEnd(a.view.Session)
	a.stop()

	mu.Lock()
	defer mu.Unlock()
	var joined, others strings.Builder
	for _, batch := range received.ResourceSpans {
		for _, span := range batch.ScopeSpans[0].Spans {
			into := &others
			if hex.EncodeToString(span.TraceId) == traceID {
				into = &joined
			}
			fmt.Fprintf(into, "%s [%s]", span.Name, span.Status.GetMessage())
			for _, event := range span.Events {
				span.Attributes = append(span.Attributes, event.Attributes...)
			}
			for _, attribute := range span.Attributes {
				fmt.Fprintf(into, " %s=%s", attribute.Key, attribute.Value.GetStringValue())
			}
			into.WriteString("\n")
		}
	}
	wantText(t, joined.String(), "tools/call next_activity [] mcp.method.name=tools/call", "network.transport=pipe", "lockstep.session="+a.view.Session,
		"layer 1: lock and load []", "layer 2: gate []", "evidence []", "check leak []", "engine []", "layers 3-6: validate []", "lockstep.code=STEP_MISSING",
		"layer 7: append and seal []", "execute_tool http:request [HTTP_503]", "execute_tool http:request []")
	wantText(t, others.String(), "tools/call start_session []", "layer 2: gate [BAD_HANDLE]", "error.type=tool_error")
	wantText(t, l.requests[1].Header.Get("Traceparent"), traceID)
}

func TestMetricsCountWhatTheServerDid(t *testing.T) {
	l := withLedger(t, 503)
	l.workflow(l.post("pay", "retries: 1"))
	target := l.listen()
	token := l.token("agent")
	metrics := strings.TrimSuffix(target, "/mcp") + "/metrics"
	if status := statusOf(t, http.MethodGet, metrics, ""); status != http.StatusUnauthorized {
		t.Errorf("with no token, the status is %d", status)
	}
	a := l.connectMCPGo(bearerTransport(target, token), revisions[0])
	a.refused("NOT_FOUND", "start_session", args{"workflow_id": "nothing"})
	a.start("work", nil)
	for a.view.Status == session.Waiting {
		a.ok("get_activity", args{"wait": true})
	}
	text := fetch(t, metrics, token)
	wantText(t, text, `lockstep_calls_total{code="OK",tool="start_session"} 1`, `lockstep_calls_total{code="NOT_FOUND",tool="start_session"} 1`,
		`lockstep_call_duration_seconds_count{tool="start_session"} 2`, `lockstep_sessions_started_total{workflow="work"} 1`,
		`lockstep_sessions_ended_total{status="completed",workflow="work"} 1`, "lockstep_commands_running 0",
		`lockstep_command_attempts_total{code="HTTP_503",operation="http:request"} 1`, `lockstep_command_attempts_total{code="OK",operation="http:request"} 1`)
	_, table, _ := strings.Cut(page("docs/reference/connectors.md"), "| Metric |")
	// A metric is listed once it has a series. Other tests cover the four that this session does not touch.
	text += "# TYPE lockstep_warnings_total\n# TYPE lockstep_checks_total\n# TYPE lockstep_model_tokens_total\n# TYPE lockstep_command_waits_total\n"
	wantSame(t, "metric", captures("`((?:lockstep|go)_\\w+)`", table), captures(`# TYPE (\w+)`, text))
}

func TestTheSmallBinaryLinksNothingThatSlowsItsStart(t *testing.T) {
	linked := string(must(exec.Command("go", "list", "-deps", ".").Output()))
	for _, heavy := range []string{"anthropic-sdk-go", "openai-go", "google.golang.org/genai"} {
		if strings.Contains(linked, heavy) {
			t.Errorf("lockstep links %s", heavy)
		}
	}
}
