//go:build unix

package main

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

// mockService is the service that a deployment's connectors call. The start of a path says how it behaves.
type mockService struct {
	url, host string
	// closing makes it tell each ticker to stop.
	closing atomic.Bool
	// hung gets the context of the first request to each path under /hang, which is never answered.
	hung chan context.Context

	mu   sync.Mutex
	keys map[string][]string // by path, each request's idempotency key
}

func newMockService(t *testing.T) *mockService {
	s := &mockService{keys: map[string][]string{}, hung: make(chan context.Context, 8)}
	server := httptest.NewServer(s)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	s.url = server.URL
	s.host = server.Listener.Addr().String()
	return s
}

func (s *mockService) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body) // or the server would not notice that its client is gone
	s.mu.Lock()
	first := len(s.keys[r.URL.Path]) == 0
	key := r.Header.Get("Idempotency-Key")
	if r.Method == http.MethodGet {
		key = "none is needed"
	}
	s.keys[r.URL.Path] = append(s.keys[r.URL.Path], key)
	s.mu.Unlock()
	w.Header()["Date"] = nil // so that each run records the same
	switch {
	case first && strings.HasPrefix(r.URL.Path, "/hang"):
		s.hung <- r.Context()
		<-r.Context().Done()
	case first && strings.HasPrefix(r.URL.Path, "/flaky"):
		w.WriteHeader(http.StatusServiceUnavailable)
	case s.closing.Load():
		_, _ = io.WriteString(w, "stop")
	default:
		_, _ = io.WriteString(w, "noted")
	}
}

// requestCount returns how often a path was requested. Every request for it must have had the same idempotency
// key.
func (s *mockService) requestCount(t *testing.T, path string) int {
	t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, key := range s.keys[path] {
		if key == "" || key != s.keys[path][0] {
			t.Errorf("%s was requested with the keys %q", path, s.keys[path])
		}
	}
	return len(s.keys[path])
}
