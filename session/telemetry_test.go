package session

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/lockstep/lockstep/enforcement/workspace"
	"github.com/lockstep/lockstep/session/model"
	"github.com/lockstep/lockstep/session/workflowtrust"
	"github.com/lockstep/lockstep/workflows/agent"
)

func TestAModelCallHasASpanWithItsUsageAndNoContent(t *testing.T) {
	t.Setenv("CLERK_KEY", "private-key-0123456789")
	endpoint := httptest.NewServer(http.NotFoundHandler())
	defer endpoint.Close()
	spans := tracetest.NewSpanRecorder()
	dir := t.TempDir()
	f := &fixture{T: t, options: Options{Home: t.TempDir(), Workspace: dir, Tracing: sdk.NewTracerProvider(sdk.WithSpanProcessor(spans)),
		Providers: []model.Provider{{Name: "openai", BaseURL: endpoint.URL, KeyVariables: []string{"CLERK_KEY"},
			Call: func(context.Context, model.Request) (agent.Reply, error) {
				return agent.Reply{Stop: agent.Finished, Text: "A private answer.", FinishReason: "stop", InputTokens: 100, OutputTokens: 20}, nil
			}}}}}
	for name, text := range map[string]string{
		"config.yaml":                 fmt.Sprintf("network: {allow: [%q]}", endpoint.Listener.Addr()),
		"workflows/ask.yaml":          `{id: ask, activities: [{id: think, connector: "agent:run", with: {spec: clerk, input: A private question.}}]}`,
		"workflows/agents/clerk.yaml": "id: clerk\nprovider: openai\nmodel: small\nprompt: A private prompt.\nlimits: {turns: 1}",
	} {
		file := filepath.Join(dir, ".lockstep", name)
		f.check(os.MkdirAll(filepath.Dir(file), 0o755))
		f.check(os.WriteFile(file, []byte(text), 0o644))
	}
	f.restart()
	defer f.service.Close()
	config, err := workspace.Inspect(dir)
	f.check(err)
	f.check(workspace.Trust(f.options.Home, dir, config))
	f.check(workflowtrust.Inspect(dir).Trust(f.options.Home))
	metrics := f.service.Telemetry().Metrics()
	_, err = f.service.Run(t.Context(), Starting{WorkflowID: "ask"}, Following{})
	f.check(err)

	scraped := httptest.NewRecorder()
	promhttp.HandlerFor(metrics, promhttp.HandlerOpts{}).ServeHTTP(scraped, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	output := scraped.Body.String()
	for _, span := range spans.Ended() {
		if span.SpanContext().TraceID() != spans.Ended()[0].SpanContext().TraceID() {
			t.Errorf("%s is in a trace of its own", span.Name())
		}
		output += fmt.Sprintf("\n%s %s", span.Name(), span.SpanKind())
		for _, attribute := range span.Attributes() {
			output += fmt.Sprintf(" %s=%v", attribute.Key, attribute.Value.AsInterface())
		}
	}
	for _, want := range []string{"run ask", "chat small client", "gen_ai.provider.name=openai", "gen_ai.usage.input_tokens=100", "gen_ai.response.finish_reasons=[stop]",
		`lockstep_model_tokens_total{model="small",provider="openai",type="output"} 20`} {
		if !strings.Contains(output, want) {
			t.Errorf("want %s in %s", want, output)
		}
	}
	if strings.Contains(output, "private") {
		t.Errorf("content or a key is in %s", output)
	}
}
