package tracing

import (
	"compress/gzip"
	"encoding/json"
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
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/types/known/emptypb"
)

const traceID = "0af7651916cd43dd8448eb211c80319c"

// exportOneSpan sets the variables, in which * stands for OTEL_EXPORTER_OTLP_, and exports one span.
// It returns what was written to the diagnostics.
func exportOneSpan(t *testing.T, variables ...string) (output string, enabled bool) {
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
		_, span := provider.Tracer("test").Start(WithParentTrace(t.Context()), "the span")
		span.End()
	}
	stop()
	return diagnostics.String(), provider != nil
}

func wantContains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in %q", part, text)
		}
	}
}

func TestExportIsOffUnlessItsSettingsAreValid(t *testing.T) {
	collector := httptest.NewServer(http.NotFoundHandler())
	defer collector.Close()
	endpoint := "*ENDPOINT=" + collector.URL
	for want, cases := range map[string][][]string{
		"": {{}, {endpoint, "OTEL_SDK_DISABLED=TRUE"}, {endpoint, "OTEL_TRACES_EXPORTER=none"}},
		"EXPORTER": {{"OTEL_TRACES_EXPORTER=zipkin"}, {endpoint, "*PROTOCOL=udp"}, {endpoint, "*HEADERS=Bearer sesame"}, {"*ENDPOINT=sesame"},
			{endpoint + "?key=sesame"}, {endpoint, "*CERTIFICATE=" + filepath.Join(t.TempDir(), "absent.pem")}},
	} {
		for _, variables := range cases {
			output, enabled := exportOneSpan(t, variables...)
			if enabled || !strings.Contains(output, want) || want == "" && output != "" || strings.Contains(output, "sesame") {
				t.Errorf("%q: enabled is %v, and the output is %q", variables, enabled, output)
			}
		}
	}
	output, _ := exportOneSpan(t, endpoint+"/sesame")
	wantContains(t, output, "spans are not exported", "404")
	if strings.Contains(output, "sesame") {
		t.Errorf("the endpoint's path is in %q", output)
	}
}

func TestJSONGoesOverTLSAndIsRetried(t *testing.T) {
	var requests atomic.Int64
	got := make(chan string, 1)
	collector := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		attempt := requests.Add(1)
		if attempt == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		if unpacked, err := gzip.NewReader(r.Body); err == nil {
			body, _ := io.ReadAll(unpacked)
			got <- r.URL.Path + " " + r.Header.Get("Authorization") + " " + r.Header.Get("Content-Type") + strings.ReplaceAll(string(body), " ", "")
		}
	}))
	defer collector.Close()
	certificate := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(certificate, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: collector.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	output, _ := exportOneSpan(t, "*ENDPOINT="+collector.URL+"/base/", "*PROTOCOL=http/json", "*TRACES_HEADERS=a=b, Authorization=Bearer%20a+b=", "*COMPRESSION=gzip",
		"*CERTIFICATE="+certificate, "OTEL_SERVICE_NAME=desk")
	if len(got) == 0 {
		t.Fatalf("nothing arrived: %s", output)
	}
	wantContains(t, <-got, "/base/v1/traces Bearer a+b= application/json", `"traceId":"`+strings.ToUpper(traceID)+`"`, `"parentSpanId":"B7AD6B7169203331"`, `"kind":1`, `"stringValue":"desk"`)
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
		output, _ := exportOneSpan(t, "*ENDPOINT="+listener.Addr().String(), "*INSECURE=true", "*PROTOCOL=grpc", "*HEADERS=team=blue", "*COMPRESSION="+compression)
		if output != "" || len(got) == 0 {
			t.Fatalf("the export failed: %s", output)
		}
		wantContains(t, <-got, "/opentelemetry.proto.collector.trace.v1.TraceService/Exportblue", "the span")
	}
}

func TestARedirectIsNotFollowedAndAReplyIsNotShown(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") }))
	defer elsewhere.Close()
	collector := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Location", elsewhere.URL)
		http.Error(w, "the key is "+r.Header.Get("Key"), http.StatusTemporaryRedirect)
	}))
	defer collector.Close()
	output, _ := exportOneSpan(t, "*ENDPOINT="+collector.URL, "*HEADERS=key=sesame")
	wantContains(t, output, "spans are not exported", "307")
	if strings.Contains(output, "sesame") {
		t.Errorf("the key is in %q", output)
	}
}

func TestTheEndpointForTracesIsUsedAsItIsWithItsPassword(t *testing.T) {
	got := make(chan string, 1)
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		got <- strings.Join([]string{r.URL.Path, user, password, r.Header.Get("Content-Type")}, " ")
	}))
	defer collector.Close()
	output, _ := exportOneSpan(t, "*TRACES_ENDPOINT="+strings.Replace(collector.URL, "//", "//me:sesame@", 1)+"/spans")
	if output != "" || len(got) == 0 {
		t.Fatalf("the export failed: %s", output)
	}
	wantContains(t, <-got, "/spans me sesame application/x-protobuf")
}

func TestTheConsoleExporterWritesOneLineOfOTLPJSON(t *testing.T) {
	output, _ := exportOneSpan(t, "OTEL_TRACES_EXPORTER=console", "*COMPRESSION=gzip", "*PROTOCOL=grpc")
	if !json.Valid([]byte(output)) || strings.Count(output, "\n") != 1 {
		t.Errorf("this is not one line of JSON: %q", output)
	}
	wantContains(t, output, `"resourceSpans"`, `"traceId":"`+strings.ToUpper(traceID)+`"`, `"name":"the span"`, `"kind":1`)
}
