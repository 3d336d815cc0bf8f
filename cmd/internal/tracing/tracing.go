// Package tracing sets up the export of OpenTelemetry spans from the standard OTEL_* variables.
// Start at [Start]. The SDK's OTLP exporters do the sending.
//
// A failure to export must never stop the program, and a message must never show the path of an
// endpoint or the value of a header, because either may hold a key.
package tracing

import (
	"context"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
)

// shutdownTimeout limits how long an exit waits for the collector.
const shutdownTimeout = 3 * time.Second

// Start returns a nil provider unless the environment names an endpoint or an exporter. Call stop
// before exiting, to send the remaining spans. Errors are written to diagnostics, at most once a minute.
func Start(ctx context.Context, program, version string, diagnostics io.Writer) (provider trace.TracerProvider, stop func()) {
	if !exportEnabled() {
		return nil, func() {}
	}
	var lastReportMinute atomic.Int64
	report := func(err error) {
		minute := time.Now().Unix() / 60
		previous := lastReportMinute.Swap(minute)
		if previous != minute {
			_, _ = fmt.Fprintf(diagnostics, "%s: spans are not exported: %v\n", program, err)
		}
	}
	otel.SetLogger(logr.Discard())
	otel.SetErrorHandler(otel.ErrorHandlerFunc(report))

	exporter, err := newExporter(ctx, diagnostics)
	if err != nil {
		report(err)
		return nil, func() {}
	}
	// The only error is for invalid entries of OTEL_RESOURCE_ATTRIBUTES, which are left out.
	service, _ := resource.New(ctx,
		resource.WithAttributes(attribute.String("service.name", program), attribute.String("service.version", version)),
		resource.WithTelemetrySDK(),
		resource.WithFromEnv())
	sdkProvider := sdk.NewTracerProvider(sdk.WithResource(service), sdk.WithBatcher(exporter))
	return sdkProvider, func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownTimeout)
		defer cancel()
		if err := sdkProvider.Shutdown(ctx); err != nil {
			report(fmt.Errorf("the collector did not accept the last spans within %s", shutdownTimeout))
		}
	}
}

// WithParentTrace returns a context that continues the trace of the parent process, which CI systems pass in TRACEPARENT.
func WithParentTrace(ctx context.Context) context.Context {
	carrier := propagation.MapCarrier{"traceparent": getenv("TRACEPARENT"), "tracestate": getenv("TRACESTATE")}
	return propagation.TraceContext{}.Extract(ctx, carrier)
}
