package telemetry

import (
	"cmp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows/agent"
)

// meters holds the Prometheus metrics of one service.
type meters struct {
	registry *prometheus.Registry

	calls          *limitedVec[prometheus.Counter]
	callSeconds    *limitedVec[prometheus.Observer]
	warnings       *limitedVec[prometheus.Counter]
	started        *limitedVec[prometheus.Counter]
	ended          *limitedVec[prometheus.Counter]
	checks         *limitedVec[prometheus.Counter]
	commands       *limitedVec[prometheus.Counter]
	commandSeconds *limitedVec[prometheus.Observer]
	running        prometheus.Gauge
	waits          *limitedVec[prometheus.Counter]
	tokens         *limitedVec[prometheus.Counter]
}

func newMeters(waitingCommands func() int) *meters {
	registry := prometheus.NewRegistry()
	factory := promauto.With(registry)
	counter := func(name, help string, labels ...string) *limitedVec[prometheus.Counter] {
		vec := factory.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
		return newLimitedVec(vec.WithLabelValues)
	}
	histogram := func(name, help string, labels ...string) *limitedVec[prometheus.Observer] {
		seconds := []float64{0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300}
		vec := factory.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: seconds}, labels)
		return newLimitedVec(vec.WithLabelValues)
	}
	factory.NewGaugeFunc(prometheus.GaugeOpts{Name: "go_goroutines", Help: "Goroutines that exist."}, func() float64 {
		return float64(runtime.NumGoroutine())
	})
	factory.NewGaugeFunc(prometheus.GaugeOpts{Name: "go_memstats_heap_alloc_bytes", Help: "Bytes in use on the heap."}, func() float64 {
		var memory runtime.MemStats
		runtime.ReadMemStats(&memory)
		return float64(memory.HeapAlloc)
	})
	if waitingCommands != nil {
		waiting := prometheus.GaugeOpts{Name: "lockstep_commands_waiting", Help: "Connectors and model calls that wait for a trusted config or for resources."}
		factory.NewGaugeFunc(waiting, func() float64 { return float64(waitingCommands()) })
	}
	return &meters{
		registry:       registry,
		calls:          counter("lockstep_calls_total", "Calls, by their refusal's code or OK.", "tool", "code"),
		callSeconds:    histogram("lockstep_call_duration_seconds", "How long calls took.", "tool"),
		warnings:       counter("lockstep_warnings_total", "Warnings that calls raised.", "layer", "code"),
		started:        counter("lockstep_sessions_started_total", "Sessions that started.", "workflow"),
		ended:          counter("lockstep_sessions_ended_total", "Sessions that ended.", "workflow", "status"),
		checks:         counter("lockstep_checks_total", "Checks that were run.", "check", "passed"),
		commands:       counter("lockstep_command_attempts_total", "Attempts of connectors and model calls, by their error's code or OK.", "operation", "code"),
		commandSeconds: histogram("lockstep_command_duration_seconds", "How long attempts of connectors and model calls took.", "operation"),
		running:        factory.NewGauge(prometheus.GaugeOpts{Name: "lockstep_commands_running", Help: "Attempts that are in flight."}),
		waits:          counter("lockstep_command_waits_total", "Connectors and model calls that began to wait, by the code of the cause.", "code"),
		tokens:         counter("lockstep_model_tokens_total", "Tokens that model calls used.", "provider", "model", "type"),
	}
}

// Metrics turns counting on, if it is not on yet, and returns the source of the service's metrics.
func (t *Telemetry) Metrics() prometheus.Gatherer {
	t.meters.CompareAndSwap(nil, newMeters(t.WaitingCommands))
	return t.meters.Load().registry
}

// CountCall counts a call and its warnings. The refusal is nil for a call that succeeded.
func (t *Telemetry) CountCall(tool string, refusal *enforcement.Refusal, duration time.Duration, warnings []trace.Warning) {
	m := t.meters.Load()
	if m == nil {
		return
	}
	code := "OK"
	if refusal != nil {
		code = refusal.Code
	}
	m.calls.with(tool, code).Inc()
	m.callSeconds.with(tool).Observe(duration.Seconds())
	for _, warning := range warnings {
		m.warnings.with(strconv.Itoa(warning.Layer), warning.Code).Inc()
	}
}

// CountStart counts a session that has started.
func (t *Telemetry) CountStart(workflowID string) {
	if m := t.meters.Load(); m != nil {
		m.started.with(workflowID).Inc()
	}
}

// CountEnd counts a session that has ended.
func (t *Telemetry) CountEnd(workflowID, status string) {
	if m := t.meters.Load(); m != nil {
		m.ended.with(workflowID, status).Inc()
	}
}

// CountWait counts a command that has begun to wait.
func (t *Telemetry) CountWait(code string) {
	if m := t.meters.Load(); m != nil {
		m.waits.with(code).Inc()
	}
}

func (t *Telemetry) countCheck(name string, passed bool) {
	if m := t.meters.Load(); m != nil {
		m.checks.with(name, strconv.FormatBool(passed)).Inc()
	}
}

// countAttempt counts an attempt as running, until the function that it returns is called.
func (t *Telemetry) countAttempt(attempt Attempt) func(code string, reply agent.Reply) {
	m := t.meters.Load()
	if m == nil {
		return func(string, agent.Reply) {}
	}
	began := time.Now()
	m.running.Inc()
	return func(code string, reply agent.Reply) {
		m.running.Dec()
		m.commands.with(attempt.Operation, cmp.Or(code, "OK")).Inc()
		m.commandSeconds.with(attempt.Operation).Observe(time.Since(began).Seconds())
		if attempt.Conversation != nil && code == "" {
			// A counter panics on a negative amount, and these amounts come from the provider.
			spec := attempt.Conversation.Spec
			m.tokens.with(spec.Provider, spec.Model, "input").Add(float64(max(0, reply.InputTokens)))
			m.tokens.with(spec.Provider, spec.Model, "output").Add(float64(max(0, reply.OutputTokens)))
		}
	}
}

// maxSeries limits the series of one metric, because some label values come from workflows and services.
const maxSeries = 1000

// limitedVec limits a Prometheus metric vector to maxSeries series, which the client library does not do.
type limitedVec[Series any] struct {
	withLabelValues func(...string) Series

	mu   sync.Mutex
	seen map[string]bool // the label values of each series, joined
}

func newLimitedVec[Series any](withLabelValues func(...string) Series) *limitedVec[Series] {
	return &limitedVec[Series]{withLabelValues: withLabelValues, seen: map[string]bool{}}
}

// with returns the series that has these label values. Past the limit, it returns the series whose labels are all "other".
func (v *limitedVec[Series]) with(values ...string) Series {
	valid := make([]string, len(values))
	for i, value := range values {
		valid[i] = strings.ToValidUTF8(value, "\ufffd") // the client library panics on invalid UTF-8
	}
	key := strings.Join(valid, "\xff")

	v.mu.Lock()
	defer v.mu.Unlock()
	if !v.seen[key] && len(v.seen) >= maxSeries {
		return v.withLabelValues(slices.Repeat([]string{"other"}, len(values))...)
	}
	v.seen[key] = true
	return v.withLabelValues(valid...)
}
