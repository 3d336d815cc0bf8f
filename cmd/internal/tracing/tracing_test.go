package tracing

import (
	"compress/gzip"
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/grpc"
	_ "google.golang.org/grpc/encoding/gzip"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/types/known/emptypb"
)

const traceID = "0af7651916cd43dd8448eb211c80319c"

// export makes one span under these variables, and returns what was said of it.
func export(t *testing.T, variables ...string) (said string, on bool) {
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "OTEL_") {
			t.Setenv(name, "")
		}
	}
	for _, pair := range append(variables, "TRACEPARENT=00-"+traceID+"-b7ad6b7169203331-01") {
		name, value, _ := strings.Cut(strings.Replace(pair, "*", "OTEL_EXPORTER_OTLP_", 1), "=")
		t.Setenv(name, value)
	}
	var diagnostics strings.Builder
	provider, stop := Start(t.Context(), "lockstep", "1", &diagnostics)
	if provider != nil {
		_, span := provider.Tracer("test").Start(Inherited(t.Context()), "the span")
		span.End()
	}
	stop()
	return diagnostics.String(), provider != nil
}

func holds(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in %q", part, text)
		}
	}
}

func TestExportIsOffUnlessItIsAskedForSoundly(t *testing.T) {
	collector := httptest.NewServer(http.NotFoundHandler())
	defer collector.Close()
	endpoint := "*ENDPOINT=" + collector.URL
	for want, cases := range map[string][][]string{
		"":         {{}, {endpoint, "OTEL_SDK_DISABLED=TRUE"}, {endpoint, "OTEL_TRACES_EXPORTER=none"}},
		"EXPORTER": {{"OTEL_TRACES_EXPORTER=zipkin"}, {endpoint, "*PROTOCOL=udp"}, {endpoint, "*HEADERS=Bearer sesame"}, {"*ENDPOINT=sesame"}},
	} {
		for _, variables := range cases {
			if said, on := export(t, variables...); on || !strings.Contains(said, want) || want == "" && said != "" || strings.Contains(said, "sesame") {
				t.Errorf("%q: on is %v, and it says %q", variables, on, said)
			}
		}
	}
	said, _ := export(t, endpoint+"/sesame")
	holds(t, said, "spans are not exported", "404")
	if strings.Contains(said, "sesame") {
		t.Errorf("the endpoint's path is in %q", said)
	}
}

func TestJSONGoesOverTLSAndIsSentAgain(t *testing.T) {
	var asked atomic.Int64
	got := make(chan string, 1)
	collector := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if asked.Add(1) == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
		} else if unpacked, err := gzip.NewReader(r.Body); err == nil {
			body, _ := io.ReadAll(unpacked)
			got <- r.URL.Path + " " + r.Header.Get("Authorization") + " " + r.Header.Get("Content-Type") + strings.ReplaceAll(string(body), " ", "")
		}
	}))
	defer collector.Close()
	certificate := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(certificate, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: collector.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	said, _ := export(t, "*ENDPOINT="+collector.URL+"/base/", "*PROTOCOL=http/json", "*TRACES_HEADERS=a=b, Authorization=Bearer%20a+b=", "*COMPRESSION=gzip",
		"*CERTIFICATE="+certificate, "OTEL_SERVICE_NAME=desk")
	if len(got) == 0 {
		t.Fatalf("nothing arrived: %s", said)
	}
	holds(t, <-got, "/base/v1/traces Bearer a+b= application/json", `"traceId":"`+traceID+`"`, `"parentSpanId":"b7ad6b7169203331"`, `"kind":1`, `"stringValue":"desk"`)
}

func TestARealGRPCServerReadsTheExport(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	got := make(chan string, 1)
	server := grpc.NewServer(grpc.UnknownServiceHandler(func(_ any, stream grpc.ServerStream) error {
		var data tracepb.TracesData
		if err := stream.RecvMsg(&data); err != nil {
			return err
		}
		method, _ := grpc.MethodFromServerStream(stream)
		got <- method + strings.Join(metadata.ValueFromIncomingContext(stream.Context(), "team"), "") + data.String()
		return stream.SendMsg(new(emptypb.Empty))
	}))
	go func() { _ = server.Serve(listener) }()
	defer server.Stop()
	for _, compression := range []string{"none", "gzip"} {
		said, _ := export(t, "*ENDPOINT="+listener.Addr().String(), "*INSECURE=true", "*PROTOCOL=grpc", "*HEADERS=team=blue", "*COMPRESSION="+compression)
		if said != "" || len(got) == 0 {
			t.Fatalf("the export failed: %s", said)
		}
		holds(t, <-got, "/opentelemetry.proto.collector.trace.v1.TraceService/Exportblue", "the span")
	}
}
