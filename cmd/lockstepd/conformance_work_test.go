//go:build unix

package main

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/lockstep/lockstep/cmd/internal/wire"
	"github.com/lockstep/lockstep/internal/expect"
	"github.com/lockstep/lockstep/internal/mockmodel"
)

// The cases in which a host works though nobody calls.

// ends waits for a session to complete without loading it, which would fire its timers.
func (v *visitor) ends(index string) {
	v.Helper()
	expect.Eventually(v, index+" to complete", func() bool { return slices.Contains(v.sessions("status=completed"), index) })
}

func conformTimers(v *visitor) {
	late := v.start("nap", nil).report(nil)
	v.ends(v.view.Session)
	v.earns("SESSION_ENDED", "next_activity", late)
}

func conformConnectors(v *visitor) {
	j := v.d.journal
	v.start("fetch", wire.Args{"url": j.url + "/flaky"}).reaches("active read")
	if asked := j.asked(v.T, "/flaky"); asked != 2 || v.view.Activities[0].Instructions != "noted" {
		v.Errorf("after %d requests the session is at %+v", asked, v.view)
	}
	v.start("fetch", wire.Args{"url": j.url + "/hang/withdrawn"})
	request := v.hung()
	v.ok("end_session", wire.Args{"reason": "It hangs."})
	expect.Eventually(v, "the request to be aborted", func() bool { return request.Err() != nil })
}

func (v *visitor) hung() (request context.Context) {
	v.Helper()
	expect.Eventually(v, "a request", func() bool { return len(v.d.journal.hung) > 0 })
	return <-v.d.journal.hung
}

// conformTakeover kills the server that is carrying out a command, and does not start it again until another has.
func conformTakeover(v *visitor) {
	v.start("fetch", wire.Args{"url": v.d.journal.url + "/hang/orphaned"})
	request := v.hung()
	for _, n := range v.d.nodes {
		n.kill()
		select {
		case <-request.Done():
			expect.Eventually(v, "another server to take over", func() bool { return v.d.journal.asked(v.T, "/hang/orphaned") > 1 })
		case <-time.After(300 * time.Millisecond):
		}
		n.start()
		v.d.awaitReady()
		if request.Err() != nil {
			break
		}
	}
	v.reaches("active read")
}

func (d *deployment) clerk(r mockmodel.Request) mockmodel.Reply {
	return mockmodel.ByTurn(
		mockmodel.Reply{Calls: []mockmodel.Call{{Name: "http_get", Arguments: fmt.Sprintf(`{"url": %q}`, d.journal.url+"/orders/7")}}},
		mockmodel.Reply{Calls: []mockmodel.Call{{Name: "http_request", Arguments: fmt.Sprintf(`{"method": "POST", "url": %q}`, d.journal.url+"/refunds")}}},
		mockmodel.Reply{Text: "Refunded."})(r)
}

func conformAgent(v *visitor) {
	v.d.write(v.d.model("agents/clerk.yaml"), v.d.provider.Spec("tools: [http]", "approval: [http:request]", "limits: {turns: 3}"))
	v.d.write(v.d.model("errand.yaml"), `{id: errand, activities: [{id: work, connector: "agent:run", with: {spec: clerk, input: Order 7}, result: answer}, {id: read, do: "{{answer}}"}]}`)
	v.start("errand", nil).reaches("checkpoint work")
	if v.d.journal.asked(v.T, "/refunds") > 0 {
		v.Error("the call did not wait for its approval")
	}
	v.api("approver", http.StatusOK, "POST /sessions/"+v.view.Session+"/checkpoints/work", wire.Args{"option_id": "approve"})
	v.wantText([]byte(v.reaches("active read").view.Activities[0].Instructions), "Refunded.")
	if turns, reads, posts := len(v.d.provider.Requests()), v.d.journal.asked(v.T, "/orders/7"), v.d.journal.asked(v.T, "/refunds"); turns != 3 || reads != 1 || posts != 1 {
		v.Errorf("there were %d turns, %d reads and %d posts", turns, reads, posts)
	}
}
