package gateway

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"sync"
	"time"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/server/middleware"
	"github.com/lockstep/lockstep/session/refusals"
)

const (
	// pollInterval is how often a stream looks for rows, which any process or server may have added.
	pollInterval = 200 * time.Millisecond
	// heartbeatInterval keeps proxies from closing a quiet stream.
	heartbeatInterval = 15 * time.Second
	// writeTimeout is how long a client may leave a page of rows unread.
	writeTimeout = time.Minute
	maxStreams   = 64
)

// streamCounts counts each caller's open streams.
type streamCounts struct {
	sync.Mutex
	open map[string]int
}

func (s *streamCounts) add(caller string, change int) int {
	s.Lock()
	defer s.Unlock()
	if s.open == nil {
		s.open = map[string]int{}
	}
	count := s.open[caller] + change
	s.open[caller] = count
	if count == 0 {
		delete(s.open, caller)
	}
	return count
}

// stream sends a session's rows as server-sent events, until the session ends, the token is revoked or the server stops.
func (g *gateway) stream(w http.ResponseWriter, r *http.Request) {
	ctx := r.Context()
	scope := middleware.Scope(r)
	index := r.PathValue("session")
	openStreams := g.streamCounts.add(scope.Caller().ID, 1)
	defer g.streamCounts.add(scope.Caller().ID, -1)
	if openStreams > maxStreams {
		middleware.RefuseWithStatus(w, http.StatusTooManyRequests, enforcement.LimitExceeded.Refuse("One caller has at most %d streams open. Close one.", maxStreams))
		return
	}
	after, err := parseInt("cursor", cmp.Or(r.Header.Get("Last-Event-ID"), r.URL.Query().Get("cursor")), 0, 0, math.MaxInt64)
	if err != nil {
		middleware.Refuse(w, refusals.From(err))
		return
	}
	history, err := scope.History(ctx, index, after, maxPageSize)
	if err != nil {
		middleware.Refuse(w, refusals.From(err))
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("X-Accel-Buffering", "no")
	out := eventWriter{w: w, control: http.NewResponseController(w)}
	defer func() { _ = out.control.SetWriteDeadline(time.Time{}) }()
	for err == nil {
		var text []byte
		for _, row := range history.Rows {
			text = fmt.Appendf(text, "event: row\nid: %d\ndata: ", row.Seq)
			text = row.AppendJSON(text)
			text = append(text, "\n\n"...)
			after = row.Seq
		}
		caughtUp := after >= history.Head.Seq
		if caughtUp && history.Ended {
			out.write(appendEvent(text, "end", history.Head))
			return
		}
		isConnected := out.write(text)
		if !isConnected {
			return
		}
		if caughtUp {
			select {
			case <-ctx.Done():
			case <-time.After(pollInterval):
			}
		}
		_, err = g.guard.Identify(r)
		if err != nil {
			err = enforcement.Forbidden.Refuse("The token or the sign-in is no longer valid. Connect again with a valid one.")
		} else {
			history, err = scope.History(ctx, index, after, maxPageSize)
		}
		if ctx.Err() != nil {
			return
		}
	}
	out.write(appendEvent(nil, "refusal", map[string]any{"error": refusals.From(err)}))
}

func appendEvent(text []byte, name string, data any) []byte {
	encoded, _ := json.Marshal(data) // The data is plain structs, which always encode.
	return fmt.Appendf(text, "event: %s\ndata: %s\n\n", name, encoded)
}

// eventWriter writes server-sent events.
type eventWriter struct {
	w         http.ResponseWriter
	control   *http.ResponseController
	lastWrite time.Time
}

// write sends the text, and reports whether the client is still connected. With no text it sends a heartbeat, if one is due.
func (e *eventWriter) write(text []byte) bool {
	if len(text) == 0 {
		if time.Since(e.lastWrite) < heartbeatInterval {
			return true
		}
		text = []byte(":\n\n")
	}
	e.lastWrite = time.Now()
	_ = e.control.SetWriteDeadline(e.lastWrite.Add(writeTimeout))
	if _, err := e.w.Write(text); err != nil {
		return false
	}
	return e.control.Flush() == nil
}
