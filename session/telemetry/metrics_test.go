package telemetry

import (
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// scrape returns the metrics in Prometheus's text format.
func scrape(metrics prometheus.Gatherer) string {
	reply := httptest.NewRecorder()
	promhttp.HandlerFor(metrics, promhttp.HandlerOpts{}).ServeHTTP(reply, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	return reply.Body.String()
}

func TestMetricsKeepTheirBucketsAndAcceptAnyLabelValue(t *testing.T) {
	m := newMeters(func() int { return 0 })
	for _, seconds := range []float64{0.5, 1, 700} {
		m.callSeconds.with("a\"b\\c\nd\xff").Observe(seconds)
	}
	m.warnings.with("3", "STEP_MISSING").Inc()
	text := scrape(m.registry)
	for _, want := range []string{
		`lockstep_call_duration_seconds_bucket{TOOL,le="0.001"} 0`,
		`lockstep_call_duration_seconds_bucket{TOOL,le="0.5"} 1`,
		`lockstep_call_duration_seconds_bucket{TOOL,le="300"} 2`,
		`lockstep_call_duration_seconds_bucket{TOOL,le="+Inf"} 3`,
		`lockstep_call_duration_seconds_sum{TOOL} 701.5`,
		`lockstep_call_duration_seconds_count{TOOL} 3`,
		`lockstep_warnings_total{code="STEP_MISSING",layer="3"} 1`,
	} {
		want = strings.ReplaceAll(want, "TOOL", `tool="a\"b\\c\nd`+"\ufffd\"")
		if !strings.Contains(text, want+"\n") {
			t.Errorf("want %s in\n%s", want, text)
		}
	}
}

func TestSeriesPastTheLimitAreCountedAsOther(t *testing.T) {
	m := newMeters(func() int { return 0 })
	for i := range maxSeries + 7 {
		m.checks.with(strconv.Itoa(i), "true").Inc()
	}
	m.checks.with("0", "true").Inc()
	text := scrape(m.registry)
	for _, want := range []string{`lockstep_checks_total{check="other",passed="other"} 7`, `lockstep_checks_total{check="0",passed="true"} 2`} {
		if !strings.Contains(text, want+"\n") {
			t.Errorf("the metrics lack %s", want)
		}
	}
}
