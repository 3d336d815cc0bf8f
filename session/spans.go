package session

import (
	"context"
	"hash/crc32"
	"strings"
	"sync/atomic"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	otel "go.opentelemetry.io/otel/trace"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/session/connector"
	"github.com/lockstep/lockstep/workflows/agent"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
)

// A span holds names, ids, codes and counts. It never holds an argument, a result or a message, and so no secret.

const (
	sessionKey   = attribute.Key("lockstep.session")
	workflowKey  = attribute.Key("lockstep.workflow")
	elementKey   = attribute.Key("lockstep.element")
	errorTypeKey = attribute.Key("error.type")
	operationKey = attribute.Key("gen_ai.operation.name")
)

// Tracer is that of [Options.Tracing], or nil.
func (s *Service) Tracer() otel.Tracer { return s.tracer }

// startSpan gives a span that does nothing where there is no tracer.
func (s *Service) startSpan(ctx context.Context, name string, options ...otel.SpanStartOption) (context.Context, otel.Span) {
	if s.tracer == nil {
		return ctx, otel.SpanFromContext(context.Background())
	}
	return s.tracer.Start(ctx, name, options...)
}

func endSpan(span otel.Span, code string) {
	if code != "" {
		span.SetAttributes(errorTypeKey.String(code))
		span.SetStatus(codes.Error, code)
	}
	span.End()
}

func (t *turn) isTraced() bool { return t.tracer != nil && otel.SpanFromContext(t.ctx).IsRecording() }

// traced gives a stage a span, where its call has one.
func (t *turn) traced(name string, stage func(*turn) error) func(*turn) error {
	if stage == nil || !t.isTraced() {
		return stage
	}
	return func(t *turn) error {
		_, span := t.startSpan(t.ctx, name)
		warned := len(t.entry.Warnings)
		code := ""
		err := stage(t)
		for _, warning := range t.entry.Warnings[min(warned, len(t.entry.Warnings)):] {
			span.AddEvent("warning", otel.WithAttributes(attribute.Int("lockstep.layer", warning.Layer), attribute.String("lockstep.code", warning.Code)))
		}
		if err != nil {
			code = RefusalOf(err).Code
		}
		endSpan(span, code)
		return err
	}
}

// sealing begins layer 7's span.
func (t *turn) sealing() otel.Span {
	if !t.isTraced() {
		return otel.SpanFromContext(context.Background())
	}
	_, span := t.startSpan(t.ctx, "layer 7: append and seal")
	return span
}

// noteSpan names the session on a call's span. It comes before the commit, after which a command may look for its cause.
func (t *turn) noteSpan() {
	if t.tracer == nil {
		return
	}
	span := otel.SpanFromContext(t.ctx)
	span.SetAttributes(sessionKey.String(t.c.Start.Session), workflowKey.String(t.c.Start.WorkflowID))
	if len(t.steps) > 0 {
		t.causes.note(t.c.Start.Session, span.SpanContext())
	}
}

// causes remembers the call that last moved a session, so that the commands which follow join its trace.
// It has a fixed size: a session that loses its place merely has its next commands in traces of their own.
type causes [1024]atomic.Pointer[cause]

type cause struct {
	index string
	span  otel.SpanContext
}

func (c *causes) place(index string) *atomic.Pointer[cause] {
	return &c[crc32.ChecksumIEEE([]byte(index))%uint32(len(c))]
}

func (c *causes) note(index string, span otel.SpanContext) { c.place(index).Store(&cause{index, span}) }

func (c *causes) under(ctx context.Context, index string) context.Context {
	if last := c.place(index).Load(); last != nil && last.index == index {
		return otel.ContextWithSpanContext(ctx, last.span)
	}
	return ctx
}

// observed makes an attempt, under a span and with the metrics.
func (c *command) observed(ctx context.Context, operation *connector.Operation, call connector.Call) (feel.Value, error) {
	counted := c.meters.Load().attempt(c, operation.Name)
	span := otel.SpanFromContext(context.Background())
	if c.tracer != nil {
		ctx, span = c.commandSpan(c.causes.under(ctx, call.Session), call)
	}
	result, err := c.attempt(ctx, operation, call)
	code := ""
	switch {
	case err != nil && ctx.Err() != nil:
		code = "ABORTED"
	case err != nil:
		code = enforcement.Clip(connector.ErrorOf(err).Code, 100)
	case c.model != nil && span.IsRecording():
		span.SetAttributes(attributesOf(agent.GenAI(c.model.asked, c.model.reply))...)
	}
	counted(code)
	endSpan(span, code)
	return result, err
}

func (c *command) commandSpan(ctx context.Context, call connector.Call) (context.Context, otel.Span) {
	common := otel.WithAttributes(sessionKey.String(call.Session), workflowKey.String(c.start.WorkflowID), elementKey.String(call.ElementID),
		attribute.Int("lockstep.attempt", call.Attempt))
	if c.model == nil {
		name := c.wait.Call.Operation
		return c.startSpan(ctx, "execute_tool "+name, common, otel.WithAttributes(operationKey.String("execute_tool"),
			attribute.String("gen_ai.tool.name", name), attribute.String("gen_ai.tool.call.id", call.IdempotencyKey)))
	}
	request := agent.GenAI(c.model.asked, agent.Reply{})
	return c.startSpan(ctx, request.String(string(operationKey))+" "+c.model.asked.Spec.Model, common, otel.WithSpanKind(otel.SpanKindClient),
		otel.WithAttributes(attributesOf(request)...),
		otel.WithAttributes(attribute.String("gen_ai.conversation.id", call.Session), attribute.Int64("lockstep.turn", c.model.asked.Number)))
}

func attributesOf(attrs engine.Attrs) (all []attribute.KeyValue) {
	for _, attr := range attrs {
		switch name := attr.Name; {
		case attr.Value.Kind() == feel.KindList:
			all = append(all, attribute.StringSlice(name, attrs.Strings(name)))
		case strings.HasSuffix(name, "_tokens"):
			all = append(all, attribute.Int64(name, attrs.Int(name)))
		default:
			all = append(all, attribute.String(name, attrs.String(name)))
		}
	}
	return all
}
