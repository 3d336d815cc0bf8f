//go:build unix

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"time"

	"github.com/lockstep/lockstep/cmd/internal/wire"
	"github.com/lockstep/lockstep/internal/testassert"
	"github.com/lockstep/lockstep/session/view"
)

const betweenStarts = 200 * time.Millisecond

// start is one that was acknowledged.
type start struct {
	index    string
	attempts int
}

// keepStarting starts naps, which only their timers end. It repeats each start, with its key, until that is answered.
func (l *load) keepStarting(ctx context.Context) {
	for ; ctx.Err() == nil && !l.d.Failed(); time.Sleep(rand.N(2 * betweenStarts)) {
		key := fmt.Sprint("nap-", len(l.starts))
		s := start{}
		for began := time.Now(); s.index == ""; time.Sleep(5 * pauseBeforeNext) {
			s.attempts++
			n := l.d.nodes[rand.IntN(len(l.d.nodes))]
			response, err := n.send(http.MethodPost, "/api/v1/sessions", l.d.tokens["agent"], wire.Args{"workflow_id": "nap"}, "Idempotency-Key", key)
			if (err != nil || response.status == http.StatusServiceUnavailable) && time.Since(began) < maxWait && !l.d.Failed() {
				continue
			}
			var view view.View
			_ = json.Unmarshal(response.body, &view) // a refusal names no session
			s.index = view.Session
			if s.index == "" || response.status >= http.StatusMultipleChoices {
				l.d.Errorf("the start %s got %d %s, %v", key, response.status, response.body, err)
				return
			}
		}
		l.starts = append(l.starts, s)
	}
}

// checkStarts wants one session for each start that was acknowledged, and no other. The host alone must bring each to its end.
func (l *load) checkStarts(tc *testClient) {
	var acknowledged, repeated []string
	for _, s := range l.starts {
		acknowledged = append(acknowledged, s.index)
		if s.attempts > 1 {
			repeated = append(repeated, s.index)
		}
	}
	slices.Sort(acknowledged)
	if stored := tc.sessions("workflow_id=nap"); !slices.Equal(stored, acknowledged) {
		tc.Fatalf("the starts of %q were acknowledged, and %q are stored", acknowledged, stored)
	}
	testassert.Eventually(tc, "every nap to end", func() bool { return slices.Equal(tc.sessions("workflow_id=nap&status=completed"), acknowledged) })
	for _, index := range repeated {
		tc.record(index)
	}
	if len(repeated) == 0 {
		tc.Error("no start met a fault")
	}
	tc.Logf("%d sessions started, %d of them after an attempt with no answer", len(acknowledged), len(repeated))
}
