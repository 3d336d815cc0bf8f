package modeller

import (
	"bytes"
	"compress/gzip"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/fstest"
)

func builtWith(t *testing.T, script string) assets {
	t.Helper()
	var gzipped bytes.Buffer
	writer := gzip.NewWriter(&gzipped)
	if _, err := writer.Write([]byte(script)); err != nil {
		t.Fatal(err)
	}
	if err := writer.Close(); err != nil {
		t.Fatal(err)
	}
	return assets{fstest.MapFS{"modeller.js.gz": {Data: gzipped.Bytes()}}}
}

func (s assets) get(path string, headers ...string) *httptest.ResponseRecorder {
	mux := http.NewServeMux()
	reply := httptest.NewRecorder()
	request := httptest.NewRequest(http.MethodGet, path, nil)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	s.addRoutes(mux)
	mux.ServeHTTP(reply, request)
	return reply
}

func TestABinaryWithoutTheModellerSaysHowToGetIt(t *testing.T) {
	if shown := (assets{fstest.MapFS{}}).page(); shown.Head != "" || !strings.Contains(string(shown.Body), "make -C lockstep build") {
		t.Errorf("without it, the page is %+v", shown)
	}
	if shown := builtWith(t, "run()").page(); !strings.Contains(string(shown.Head), "/modeller/modeller.js") {
		t.Errorf("with it, the page is %+v", shown)
	}
}

func TestAFileIsSentAgainOnlyWhenItHasChanged(t *testing.T) {
	const path = "/modeller/modeller.js"
	old := builtWith(t, "run(1)")
	upgraded := builtWith(t, "run(2)")
	etag := old.get(path, "Accept-Encoding", "gzip").Header().Get("ETag")
	if reply := old.get(path, "Accept-Encoding", "gzip", "If-None-Match", etag); reply.Code != http.StatusNotModified {
		t.Errorf("the same file: %d", reply.Code)
	}
	if reply := upgraded.get(path, "Accept-Encoding", "gzip", "If-None-Match", etag); reply.Code != http.StatusOK || reply.Header().Get("Content-Encoding") != "gzip" {
		t.Errorf("a new file: %d, %v", reply.Code, reply.Header())
	}
	if reply := old.get(path); reply.Body.String() != "run(1)" {
		t.Errorf("with no gzip: %q", reply.Body)
	}
	if reply := old.get("/modeller/other.js"); reply.Code != http.StatusNotFound {
		t.Errorf("a missing file: %d", reply.Code)
	}
}
