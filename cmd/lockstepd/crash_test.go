package main

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/lockstep/lockstep/internal/mockmodel"
	"github.com/lockstep/lockstep/workflows/agent"
	"github.com/lockstep/lockstep/workflows/engine"
)

// The loop is: turn, GET, turn, approval, POST, turn. What is on disk changes only between these,
// so a kill with each call in flight, and around the approval, meets every state that a crash can
// leave. A kill as each call is answered races the commit, and may fall on either side of it.
func TestALoopSurvivesAKillAtEveryPoint(t *testing.T) {
	forEach(t, mockmodel.Providers, func(t *testing.T, format string) {
		f := newAgentFixture(t, format)
		points := []string{"asked", "presented", "approved"}
		for call := range 5 {
			points = append(points, fmt.Sprint("during ", call), fmt.Sprint("after ", call))
		}
		notation := "bpmn"
		if format == mockmodel.Gemini {
			notation = "cmmn"
		}
		for _, point := range points {
			t.Log("killed: ", point)
			(&crash{agentFixture: f, notation: notation, point: point, reached: make(chan struct{})}).run()
		}
	})
}

// crash is one run of the agent's loop, in which the server is killed at one point.
type crash struct {
	*agentFixture
	notation, point string
	reached         chan struct{}

	lock   sync.Mutex
	killed bool
	keys   [5][]string // by call, the idempotency key of each time that it was made
}

// noteCall notes a call. At the point of the crash it asks for the kill, and a call that is to be in flight waits for that.
func (c *crash) noteCall(ctx context.Context, call int, key string) {
	c.lock.Lock()
	c.keys[call] = append(c.keys[call], key)
	here := !c.killed && strings.HasSuffix(c.point, fmt.Sprint(" ", call))
	c.killed = c.killed || here
	c.lock.Unlock()
	if here {
		close(c.reached)
		if strings.HasPrefix(c.point, "during") {
			<-ctx.Done()
		}
	}
}

func (c *crash) run() {
	c.setModelScript(func(r request) reply {
		c.noteCall(r.Context, 2*r.ModelTurns, r.IdempotencyKey)
		return []reply{calls("http_get", c.get("/orders/7")), calls("http_request", c.post()), done}[r.ModelTurns]
	})
	c.setLedgerAnswer(func(r *http.Request) string {
		c.noteCall(r.Context(), map[string]int{http.MethodGet: 1, http.MethodPost: 3}[r.Method], r.Header.Get("Idempotency-Key"))
		return "OK"
	})
	c.startDesk(c.notation, "tools: [http]", "approval: [http:request]", "limits: {turns: 3}")
	approved := c.point == "approved" || strings.ContainsAny(c.point, "34")
	handle := ""
	if approved || !strings.Contains(c.point, " ") {
		c.reaches("work", "http:request")
	}
	if approved {
		c.answer("approve", "")
	} else if c.point == "presented" {
		handle = c.call("present_checkpoint", nil).Checkpoint.Handle
	}
	if strings.Contains(c.point, " ") {
		c.await(c.point, c.reached)
	}
	c.kill()

	finished := len(c.record(agent.TurnTaken)) + len(c.record(engine.CommandResult))
	c.serve()
	if handle != "" {
		c.call("respond_checkpoint", args{"checkpoint_handle": handle, "option_id": "approve"})
	} else if !approved {
		c.reaches("work", "http:request").answer("approve", "")
	}
	c.reaches("review", "Done.").wantReplay()
	c.checkOutcome(finished)
}

// checkOutcome checks that each call was made once. Only the call that the record lacked at the kill may have been
// repeated.
func (c *crash) checkOutcome(finished int) {
	c.lock.Lock()
	defer c.lock.Unlock()
	for call, keys := range c.keys {
		minTimes := 1
		maxTimes := 1
		if call == finished {
			maxTimes = 2
		}
		if c.point == fmt.Sprint("during ", call) {
			minTimes = 2
		}
		if len(keys) < minTimes || len(keys) > maxTimes || keys[0] != keys[len(keys)-1] {
			c.Fatalf("killed %s with %d calls finished, call %d was made under the keys %q", c.point, finished, call, keys)
		}
	}
	if keys := []string{c.keys[0][0], c.keys[2][0], c.keys[3][0], c.keys[4][0], ""}; len(slices.Compact(slices.Sorted(slices.Values(keys)))) != len(keys) {
		c.Errorf("killed %s, the calls do not each have a key of their own: %q", c.point, keys)
	}
	turns := c.record(agent.TurnTaken)
	answers := c.record(engine.HumanGate)
	if len(turns) != 3 || len(answers) != 1 {
		c.Errorf("killed %s, the record has %d turns and %d answers", c.point, len(turns), len(answers))
	}
}
