package server

import (
	"net/http"
	"strconv"
	"strings"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	otel "go.opentelemetry.io/otel/trace"
)

func (s *Server) metrics() http.Handler {
	return promhttp.HandlerFor(s.service.Telemetry().Metrics(), promhttp.HandlerOpts{})
}

// traced gives each request a span. The span is named after the route, and holds no path, query or header.
func (s *Server) traced(routes []string, prefix string, next http.Handler) http.Handler {
	tracer := s.service.Telemetry().Tracer()
	if tracer == nil {
		return next
	}
	mux := http.NewServeMux()
	mux.Handle("/", next)
	for _, route := range routes {
		method, path, _ := strings.Cut(route, " ")
		name := method + " " + prefix + path
		mux.HandleFunc(name, func(w http.ResponseWriter, r *http.Request) {
			parent := propagation.TraceContext{}.Extract(r.Context(), propagation.HeaderCarrier(r.Header))
			ctx, span := tracer.Start(parent, name,
				otel.WithSpanKind(otel.SpanKindServer), otel.WithAttributes(attribute.String("http.request.method", r.Method), attribute.String("http.route", prefix+path)))
			defer span.End()
			reply := &statusWriter{ResponseWriter: w, status: http.StatusOK}
			next.ServeHTTP(reply, r.WithContext(ctx))
			span.SetAttributes(attribute.Int("http.response.status_code", reply.status))
			if reply.status >= http.StatusInternalServerError {
				span.SetAttributes(attribute.String("error.type", strconv.Itoa(reply.status)))
				span.SetStatus(codes.Error, "")
			}
		})
	}
	return mux
}

// statusWriter records the status of a reply.
type statusWriter struct {
	http.ResponseWriter
	status int
}

func (w *statusWriter) WriteHeader(status int) {
	w.status = status
	w.ResponseWriter.WriteHeader(status)
}

// Unwrap lets a stream flush.
func (w *statusWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
