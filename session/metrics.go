package session

import (
	"cmp"
	"runtime"
	"strconv"
	"time"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/internal/metrics"
)

// meters are what this process has done. A nil one counts nothing.
type meters struct {
	calls, callSeconds, warnings, started, ended, checks *metrics.Family
	commands, commandSeconds, running, tokens            *metrics.Family
}

func newMeters() *meters {
	seconds := []float64{0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300}
	m := &meters{
		calls:          metrics.Counter("lockstep_calls_total", "Calls, by their refusal's code or OK.", "tool", "code"),
		callSeconds:    metrics.Histogram("lockstep_call_duration_seconds", "How long calls took.", seconds, "tool"),
		warnings:       metrics.Counter("lockstep_warnings_total", "Warnings that calls earned.", "layer", "code"),
		started:        metrics.Counter("lockstep_sessions_started_total", "Sessions that started.", "workflow"),
		ended:          metrics.Counter("lockstep_sessions_ended_total", "Sessions that ended.", "workflow", "status"),
		checks:         metrics.Counter("lockstep_checks_total", "Checks that were run.", "check", "passed"),
		commands:       metrics.Counter("lockstep_command_attempts_total", "Attempts of connectors and model calls, by their error's code or OK.", "operation", "code"),
		commandSeconds: metrics.Histogram("lockstep_command_duration_seconds", "How long those attempts took.", seconds, "operation"),
		running:        metrics.Gauge("lockstep_commands_running", "Attempts that are in flight."),
		tokens:         metrics.Counter("lockstep_model_tokens_total", "Tokens that model calls used.", "provider", "model", "type"),
	}
	m.running.Add(0)
	return m
}

// Metrics has the service count from now on. The function that it returns gives the counts in Prometheus's text format.
func (s *Service) Metrics() func() []byte {
	s.meters.CompareAndSwap(nil, newMeters())
	m := s.meters.Load()
	return func() (text []byte) {
		var memory runtime.MemStats
		runtime.ReadMemStats(&memory)
		goroutines := metrics.Gauge("go_goroutines", "Goroutines that exist.")
		heap := metrics.Gauge("go_memstats_heap_alloc_bytes", "Bytes in use on the heap.")
		goroutines.Add(float64(runtime.NumGoroutine()))
		heap.Add(float64(memory.HeapAlloc))
		for _, family := range []*metrics.Family{m.calls, m.callSeconds, m.warnings, m.started, m.ended, m.checks,
			m.commands, m.commandSeconds, m.running, m.tokens, goroutines, heap} {
			text = family.Append(text)
		}
		return text
	}
}

func (m *meters) call(t *turn, reply Reply) {
	if m == nil {
		return
	}
	code := "OK"
	if reply.Refusal != nil {
		code = reply.Refusal.Code
	}
	m.calls.Add(1, t.op.tool, code)
	m.callSeconds.Add(t.now().Sub(t.began).Seconds(), t.op.tool)
	for _, warning := range t.entry.Warnings {
		m.warnings.Add(1, strconv.Itoa(warning.Layer), warning.Code)
	}
}

func (m *meters) start(c *enforcement.Case) {
	if m != nil {
		m.started.Add(1, c.Start.WorkflowID)
		m.end(c)
	}
}

func (m *meters) end(c *enforcement.Case) {
	if m != nil && c.Ended() {
		m.ended.Add(1, c.Start.WorkflowID, string(statusOf(c)))
	}
}

func (m *meters) check(name string, passed bool) {
	if m != nil {
		m.checks.Add(1, name, strconv.FormatBool(passed))
	}
}

// attempt counts one as running, until the function that it returns is given its error's code, or "".
func (m *meters) attempt(c *command, operation string) func(code string) {
	if m == nil {
		return func(string) {}
	}
	began := time.Now()
	m.running.Add(1)
	return func(code string) {
		m.running.Add(-1)
		m.commands.Add(1, operation, cmp.Or(code, "OK"))
		m.commandSeconds.Add(time.Since(began).Seconds(), operation)
		if c.model != nil && code == "" {
			spec := c.model.asked.Spec
			m.tokens.Add(float64(max(0, c.model.reply.InputTokens)), spec.Provider, spec.Model, "input")
			m.tokens.Add(float64(max(0, c.model.reply.OutputTokens)), spec.Provider, spec.Model, "output")
		}
	}
}
