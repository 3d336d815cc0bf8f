package tracing

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
)

// firstRetryDelay replaces the exporters' 5 s, which is longer than an exit waits.
const firstRetryDelay = 500 * time.Millisecond

// newExporter returns the exporter that the environment asks for.
func newExporter(ctx context.Context, console io.Writer) (sdk.SpanExporter, error) {
	switch name := exporterName(); name {
	case "console":
		return newConsoleExporter(ctx, console)
	case "", "otlp":
	default:
		return nil, fmt.Errorf("OTEL_TRACES_EXPORTER is %q; set it to otlp, console or none", name)
	}
	s, err := readSettings()
	if err != nil {
		return nil, err
	}
	newOTLPExporter := newHTTPExporter
	if s.protocol == protocolGRPC {
		newOTLPExporter = newGRPCExporter
	}
	exporter, err := newOTLPExporter(ctx, s)
	if err != nil {
		return nil, s.redact(err)
	}
	return redactingExporter{SpanExporter: exporter, settings: s}, nil
}

func newHTTPExporter(ctx context.Context, s *settings) (sdk.SpanExporter, error) {
	// The exporter's own client follows redirects, which would send the headers to another host.
	client := &http.Client{
		Transport:     &http.Transport{Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, TLSClientConfig: s.tls},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Timeout:       s.timeout,
	}
	return otlptracehttp.New(ctx,
		otlptracehttp.WithEndpointURL(s.endpoint.String()),
		otlptracehttp.WithHeaders(s.headers),
		otlptracehttp.WithHTTPClient(client),
		otlptracehttp.WithTLSClientConfig(nil), // the client has it, and the exporter would reject one with an http:// endpoint
		otlptracehttp.WithRetry(otlptracehttp.RetryConfig{Enabled: true, InitialInterval: firstRetryDelay, MaxInterval: s.timeout, MaxElapsedTime: s.timeout}))
}

func newGRPCExporter(ctx context.Context, s *settings) (sdk.SpanExporter, error) {
	address := s.endpoint.Host
	transport := credentials.NewTLS(s.tls)
	if s.endpoint.Scheme == "http" {
		transport = insecure.NewCredentials()
		if s.endpoint.Port() == "" {
			address = net.JoinHostPort(s.endpoint.Hostname(), "80") // gRPC would assume 443
		}
	}
	return otlptracegrpc.New(ctx,
		otlptracegrpc.WithEndpoint(address),
		otlptracegrpc.WithHeaders(s.headers),
		otlptracegrpc.WithTLSCredentials(transport),
		otlptracegrpc.WithTimeout(s.timeout),
		otlptracegrpc.WithRetry(otlptracegrpc.RetryConfig{Enabled: true, InitialInterval: firstRetryDelay, MaxInterval: s.timeout, MaxElapsedTime: s.timeout}))
}

// newConsoleExporter writes each batch as one line of OTLP's JSON. The SDK's own console exporter has a
// different format, so this is the HTTP exporter with a transport that prints and connects to nothing.
func newConsoleExporter(ctx context.Context, console io.Writer) (sdk.SpanExporter, error) {
	return otlptracehttp.New(ctx,
		otlptracehttp.WithEndpointURL("https://console.invalid"),
		otlptracehttp.WithHTTPClient(&http.Client{Transport: printingTransport{console}}),
		otlptracehttp.WithEncoding(otlptracehttp.EncodingJSON),
		otlptracehttp.WithCompression(otlptracehttp.NoCompression),
		otlptracehttp.WithRetry(otlptracehttp.RetryConfig{Enabled: false}))
}

// printingTransport writes the JSON body of each request as one line, and answers 200.
type printingTransport struct{ out io.Writer }

func (t printingTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	defer request.Body.Close()
	body, err := io.ReadAll(request.Body)
	if err != nil {
		return nil, err
	}
	var line bytes.Buffer
	if err := json.Compact(&line, body); err != nil {
		return nil, err
	}
	line.WriteByte('\n')
	if _, err := line.WriteTo(t.out); err != nil {
		return nil, err
	}
	return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
}

// redactingExporter removes secrets from an exporter's errors.
type redactingExporter struct {
	sdk.SpanExporter
	settings *settings
}

func (e redactingExporter) ExportSpans(ctx context.Context, spans []sdk.ReadOnlySpan) error {
	if err := e.SpanExporter.ExportSpans(ctx, spans); err != nil {
		return e.settings.redact(err)
	}
	return nil
}

// redact returns an exporter's error as one short line, without the endpoint's path or what the collector
// wrote in its reply. The exporters quote both, and a reply may repeat a key from the headers.
func (s *settings) redact(err error) error {
	message := err.Error()
	for _, startOfReply := range []string{" (body: ", ": body: ", " desc = "} {
		message, _, _ = strings.Cut(message, startOfReply)
	}
	if path := s.endpoint.EscapedPath(); len(path) > 1 {
		message = strings.ReplaceAll(message, path, "/…")
	}
	return fmt.Errorf("the collector at %s: %.300s", s.endpoint.Host, strings.Join(strings.Fields(message), " "))
}
