package tools

import (
	"context"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	otel "go.opentelemetry.io/otel/trace"

	"github.com/lockstep/lockstep/enforcement"
)

// traced gives each call a span in OpenTelemetry's conventions for MCP, with no argument or result.
func traced(tracer otel.Tracer, tool string, next server.ToolHandlerFunc) server.ToolHandlerFunc {
	if tracer == nil {
		return next
	}
	return func(ctx context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		transport := "pipe"
		if len(request.Header) > 0 {
			transport = "tcp"
		}
		ctx, span := tracer.Start(withParent(ctx, request), "tools/call "+tool, otel.WithSpanKind(otel.SpanKindServer), otel.WithAttributes(
			attribute.String("mcp.method.name", "tools/call"), attribute.String("gen_ai.operation.name", "execute_tool"),
			attribute.String("gen_ai.tool.name", tool), attribute.String("network.transport", transport)))
		defer span.End()
		if info := server.RequestProtocolInfoFromContext(ctx); info != nil && info.ProtocolVersion != "" {
			span.SetAttributes(attribute.String("mcp.protocol.version", info.ProtocolVersion))
		}
		result, err := next(ctx, request)
		if result != nil && result.IsError && result.Meta != nil {
			if refusal, ok := result.Meta.AdditionalFields["error"].(*enforcement.Refusal); ok {
				span.SetAttributes(attribute.String("error.type", "tool_error"), attribute.String("lockstep.code", refusal.Code))
				span.SetStatus(codes.Error, refusal.Code)
			}
		}
		return result, err
	}
}

// withParent takes the client's trace from _meta, or else from the HTTP request.
func withParent(ctx context.Context, request mcp.CallToolRequest) context.Context {
	var format propagation.TraceContext
	ctx = format.Extract(ctx, propagation.HeaderCarrier(request.Header))
	if meta := request.Params.Meta; meta != nil {
		fields := propagation.MapCarrier{}
		for _, name := range format.Fields() {
			fields[name], _ = meta.AdditionalFields[name].(string)
		}
		ctx = format.Extract(ctx, fields)
	}
	return ctx
}
