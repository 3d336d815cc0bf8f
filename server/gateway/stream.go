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
	"github.com/lockstep/lockstep/server/guard"
	"github.com/lockstep/lockstep/session/query"
	"github.com/lockstep/lockstep/session/refusals"
)

const (
	// pollEvery is how often a stream looks for rows, which any process or server may have added.
	pollEvery = 200 * time.Millisecond
	// heartbeatEvery keeps proxies from closing a quiet stream.
	heartbeatEvery = 15 * time.Second
	// writePatience is how long a client may leave a page of rows unread.
	writePatience = time.Minute
	mostStreams   = 64
)

// streams counts the open ones of each caller.
type streams struct {
	sync.Mutex
	open map[string]int
}

func (s *streams) add(caller string, change int) int {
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
	scope := guard.Scope(r)
	index := r.PathValue("session")
	defer g.streams.add(scope.Caller().ID, -1)
	if g.streams.add(scope.Caller().ID, 1) > mostStreams {
		guard.RefuseAs(w, http.StatusTooManyRequests, enforcement.LimitExceeded.Refuse("One caller has at most %d streams open. Close one.", mostStreams))
		return
	}
	var history query.History
	after, err := number("cursor", cmp.Or(r.Header.Get("Last-Event-ID"), r.URL.Query().Get("cursor")), 0, 0, math.MaxInt64)
	if err == nil {
		history, err = scope.History(ctx, index, after, largestPage)
	}
	if err != nil {
		guard.Refuse(w, refusals.From(err))
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("X-Accel-Buffering", "no")
	out := events{w: w, control: http.NewResponseController(w)}
	defer func() { _ = out.control.SetWriteDeadline(time.Time{}) }()
	for err == nil {
		var text []byte
		for _, row := range history.Rows {
			text = append(row.AppendJSON(fmt.Appendf(text, "event: row\nid: %d\ndata: ", row.Seq)), "\n\n"...)
			after = row.Seq
		}
		caughtUp := after >= history.Head.Seq
		if caughtUp && history.Ended {
			out.write(appendEvent(text, "end", history.Head))
			return
		}
		if !out.write(text) {
			return
		}
		if caughtUp {
			select {
			case <-ctx.Done():
			case <-time.After(pollEvery):
			}
		}
		_, err = g.guard.Identify(r)
		if err != nil {
			err = enforcement.Forbidden.Refuse("The token or the sign-in no longer counts. Connect again with one that does.")
		} else {
			history, err = scope.History(ctx, index, after, largestPage)
		}
		if ctx.Err() != nil {
			return
		}
	}
	out.write(appendEvent(nil, "refusal", map[string]any{"error": refusals.From(err)}))
}

func appendEvent(text []byte, name string, data any) []byte {
	encoded, _ := json.Marshal(data) // plain structs
	return fmt.Appendf(text, "event: %s\ndata: %s\n\n", name, encoded)
}

type events struct {
	w       http.ResponseWriter
	control *http.ResponseController
	written time.Time
}

// write reports whether the client is still there. With no text it sends a heartbeat, if one is due.
func (e *events) write(text []byte) bool {
	if len(text) == 0 {
		if time.Since(e.written) < heartbeatEvery {
			return true
		}
		text = []byte(":\n\n")
	}
	e.written = time.Now()
	_ = e.control.SetWriteDeadline(e.written.Add(writePatience))
	_, err := e.w.Write(text)
	return err == nil && e.control.Flush() == nil
}
