// Package telemetry makes the spans and the metrics of sessions.
//
// Start at [Telemetry]. A span or a metric holds names, ids, codes and counts.
// It never holds an argument, a result or a message, and so no secret.
//
// This package is not part of the promised API.
package telemetry

import (
	"context"
	"hash/crc32"
	"strings"
	"sync/atomic"

	otel "go.opentelemetry.io/otel/trace"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"

	"github.com/lockstep/lockstep/session/connector"
	"github.com/lockstep/lockstep/session/refusals"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows/agent"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
)

const (
	sessionKey   = attribute.Key("lockstep.session")
	workflowKey  = attribute.Key("lockstep.workflow")
	elementKey   = attribute.Key("lockstep.element")
	errorTypeKey = attribute.Key("error.type")
	operationKey = attribute.Key("gen_ai.operation.name")
)

// Telemetry makes spans if it has a tracer, and counts once [Telemetry.Metrics] has been called. It is safe for concurrent use.
type Telemetry struct {
	// WaitingCommands, if set, counts the commands that are postponed. Set it before [Telemetry.Metrics] is called.
	WaitingCommands func() int

	// Each of these is nil until it is asked for.
	tracer otel.Tracer
	causes *causeTable
	meters atomic.Pointer[meters]
}

// New returns the telemetry of one service. With a nil provider, it makes no spans.
func New(provider otel.TracerProvider) *Telemetry {
	if provider == nil {
		return &Telemetry{}
	}
	return &Telemetry{tracer: provider.Tracer("github.com/lockstep/lockstep"), causes: new(causeTable)}
}

// Tracer returns the tracer, or nil if there is none.
func (t *Telemetry) Tracer() otel.Tracer { return t.tracer }

// Start starts a span. With no tracer, the span does nothing.
func (t *Telemetry) Start(ctx context.Context, name string, options ...otel.SpanStartOption) (context.Context, otel.Span) {
	if t.tracer == nil {
		return ctx, noSpan()
	}
	return t.tracer.Start(ctx, name, options...)
}

func noSpan() otel.Span { return otel.SpanFromContext(context.Background()) }

// endSpan ends a span, as failed unless the error's code is "".
func endSpan(span otel.Span, code string) {
	if code != "" {
		span.SetAttributes(errorTypeKey.String(code))
		span.SetStatus(codes.Error, code)
	}
	span.End()
}

// Stage is the span of one stage of a call.
type Stage struct{ span otel.Span }

// StartStage starts the span of a stage. It does nothing unless the call has a span.
func (t *Telemetry) StartStage(ctx context.Context, name string) Stage {
	if t.tracer == nil || !otel.SpanFromContext(ctx).IsRecording() {
		return Stage{}
	}
	_, span := t.tracer.Start(ctx, name)
	return Stage{span: span}
}

// End ends the stage, with the warnings that it raised and its error, which may be nil.
func (s Stage) End(warnings []trace.Warning, err error) {
	if s.span == nil {
		return
	}
	for _, warning := range warnings {
		s.span.AddEvent("warning", otel.WithAttributes(attribute.Int("lockstep.layer", warning.Layer), attribute.String("lockstep.code", warning.Code)))
	}
	code := ""
	if err != nil {
		code = refusals.From(err).Code
	}
	endSpan(s.span, code)
}

// NameSession names a session and its workflow on the context's span.
func (t *Telemetry) NameSession(ctx context.Context, start trace.Start) {
	if t.tracer != nil {
		otel.SpanFromContext(ctx).SetAttributes(sessionKey.String(start.Session), workflowKey.String(start.WorkflowID))
	}
}

// SetCause makes the context's span the parent of a session's next commands.
func (t *Telemetry) SetCause(ctx context.Context, index string) {
	if t.tracer == nil {
		return
	}
	span := otel.SpanFromContext(ctx)
	span.SetAttributes(sessionKey.String(index))
	t.causes.slot(index).Store(&cause{index: index, span: span.SpanContext()})
}

// causeTable remembers the call that last moved each session, so that the commands which follow join its trace.
// It has a fixed size: a session that loses its slot merely has its next commands in traces of their own.
type causeTable [1024]atomic.Pointer[cause]

type cause struct {
	index string
	span  otel.SpanContext
}

func (c *causeTable) slot(index string) *atomic.Pointer[cause] {
	return &c[crc32.ChecksumIEEE([]byte(index))%uint32(len(c))]
}

// withCause returns a context whose span is the session's cause, if that is still known.
func (c *causeTable) withCause(ctx context.Context, index string) context.Context {
	if last := c.slot(index).Load(); last != nil && last.index == index {
		return otel.ContextWithSpanContext(ctx, last.span)
	}
	return ctx
}

// StartCheck starts the span of a check. Call the function that it returns with the check's result.
func (t *Telemetry) StartCheck(ctx context.Context, name string) func(trace.Check) {
	_, span := t.Start(ctx, "check "+name)
	return func(check trace.Check) {
		if check.Ended != "" {
			t.countCheck(name, check.Passed)
			span.SetAttributes(attribute.Bool("lockstep.check.passed", check.Passed))
		}
		span.End()
	}
}

// Attempt is one attempt of a connector or a model call.
type Attempt struct {
	WorkflowID string
	Operation  string
	Call       connector.Call
	// Conversation is nil unless a model is called.
	Conversation *agent.Conversation
}

// StartAttempt starts the span of an attempt, and counts it as running.
// Call end with the code of its error, or with "" and the model's reply if there is one.
func (t *Telemetry) StartAttempt(ctx context.Context, attempt Attempt) (_ context.Context, end func(code string, reply agent.Reply)) {
	countEnd := t.countAttempt(attempt)
	span := noSpan()
	if t.tracer != nil {
		ctx, span = t.startAttemptSpan(t.causes.withCause(ctx, attempt.Call.Session), attempt)
	}
	return ctx, func(code string, reply agent.Reply) {
		if code == "" && attempt.Conversation != nil && span.IsRecording() {
			span.SetAttributes(attributesOf(agent.GenAIAttrs(attempt.Conversation, reply))...)
		}
		countEnd(code, reply)
		endSpan(span, code)
	}
}

// startAttemptSpan follows OpenTelemetry's conventions for generative AI.
func (t *Telemetry) startAttemptSpan(ctx context.Context, attempt Attempt) (context.Context, otel.Span) {
	call := attempt.Call
	common := otel.WithAttributes(
		sessionKey.String(call.Session),
		workflowKey.String(attempt.WorkflowID),
		elementKey.String(call.ElementID),
		attribute.Int("lockstep.attempt", call.Attempt),
	)
	conversation := attempt.Conversation
	if conversation == nil {
		return t.Start(ctx, "execute_tool "+attempt.Operation, common, otel.WithAttributes(
			operationKey.String("execute_tool"),
			attribute.String("gen_ai.tool.name", attempt.Operation),
			attribute.String("gen_ai.tool.call.id", call.IdempotencyKey),
		))
	}
	request := agent.GenAIAttrs(conversation, agent.Reply{})
	name := request.String(string(operationKey)) + " " + conversation.Spec.Model
	return t.Start(ctx, name, common, otel.WithSpanKind(otel.SpanKindClient),
		otel.WithAttributes(attributesOf(request)...),
		otel.WithAttributes(attribute.String("gen_ai.conversation.id", call.Session), attribute.Int64("lockstep.turn", conversation.Number)))
}

// attributesOf converts the result of [agent.GenAIAttrs] to the attributes of a span.
func attributesOf(attrs engine.Attrs) []attribute.KeyValue {
	var converted []attribute.KeyValue
	for _, attr := range attrs {
		switch name := attr.Name; {
		case attr.Value.Kind() == feel.KindList:
			converted = append(converted, attribute.StringSlice(name, attrs.Strings(name)))
		case strings.HasSuffix(name, "_tokens"):
			converted = append(converted, attribute.Int64(name, attrs.Int(name)))
		default:
			converted = append(converted, attribute.String(name, attrs.String(name)))
		}
	}
	return converted
}
