//go:build unix

package main

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/lockstep/lockstep/cmd/internal/wire"
	"github.com/lockstep/lockstep/internal/mockmodel"
	"github.com/lockstep/lockstep/internal/testassert"
)

// These cases check the work that a host does without being called.

// ends waits for a session to complete without loading it, which would fire its timers.
func (tc *testClient) waitForEnd(index string) {
	tc.Helper()
	testassert.Eventually(tc, index+" to complete", func() bool { return slices.Contains(tc.sessions("status=completed"), index) })
}

func conformTimers(tc *testClient) {
	late := tc.start("nap", nil).report(nil)
	tc.waitForEnd(tc.view.Session)
	tc.wantCodes("SESSION_ENDED", "next_activity", late)
}

func conformConnectors(tc *testClient) {
	j := tc.d.mockService
	tc.start("fetch", wire.Args{"url": j.url + "/flaky"}).reaches("active read")
	if asked := j.requestCount(tc.T, "/flaky"); asked != 2 || tc.view.Activities[0].Instructions != "noted" {
		tc.Errorf("after %d requests the session is at %+v", asked, tc.view)
	}
	tc.start("fetch", wire.Args{"url": j.url + "/hang/withdrawn"})
	request := tc.hung()
	tc.ok("end_session", wire.Args{"reason": "It hangs."})
	testassert.Eventually(tc, "the request to be aborted", func() bool { return request.Err() != nil })
}

func (tc *testClient) hung() (request context.Context) {
	tc.Helper()
	testassert.Eventually(tc, "a request", func() bool { return len(tc.d.mockService.hung) > 0 })
	return <-tc.d.mockService.hung
}

// conformTakeover kills the server that is carrying out a command, and does not start it again until another has.
func conformTakeover(tc *testClient) {
	tc.start("fetch", wire.Args{"url": tc.d.mockService.url + "/hang/orphaned"})
	request := tc.hung()
	for _, n := range tc.d.nodes {
		n.kill()
		select {
		case <-request.Done():
			testassert.Eventually(tc, "another server to take over", func() bool { return tc.d.mockService.requestCount(tc.T, "/hang/orphaned") > 1 })
		case <-time.After(300 * time.Millisecond):
		}
		n.start()
		tc.d.awaitReady()
		if request.Err() != nil {
			break
		}
	}
	tc.reaches("active read")
}

func (d *deployment) clerk(r mockmodel.Request) mockmodel.Reply {
	return mockmodel.ByTurn(
		mockmodel.Reply{Calls: []mockmodel.Call{{Name: "http_get", Arguments: fmt.Sprintf(`{"url": %q}`, d.mockService.url+"/orders/7")}}},
		mockmodel.Reply{Calls: []mockmodel.Call{{Name: "http_request", Arguments: fmt.Sprintf(`{"method": "POST", "url": %q}`, d.mockService.url+"/refunds")}}},
		mockmodel.Reply{Text: "Refunded."})(r)
}

func conformAgent(tc *testClient) {
	tc.d.write(tc.d.model("agents/clerk.yaml"), tc.d.provider.Spec("tools: [http]", "approval: [http:request]", "limits: {turns: 3}"))
	tc.d.write(tc.d.model("errand.yaml"), `{id: errand, activities: [{id: work, connector: "agent:run", with: {spec: clerk, input: Order 7}, result: answer}, {id: read, do: "{{answer}}"}]}`)
	for _, n := range tc.d.nodes {
		n.exits(0, "trust", "--yes")
	}
	tc.start("errand", nil).reaches("checkpoint work")
	if tc.d.mockService.requestCount(tc.T, "/refunds") > 0 {
		tc.Error("the call did not wait for its approval")
	}
	tc.api("approver", http.StatusOK, "POST /sessions/"+tc.view.Session+"/checkpoints/work", wire.Args{"option_id": "approve"})
	tc.wantText([]byte(tc.reaches("active read").view.Activities[0].Instructions), "Refunded.")
	turns := len(tc.d.provider.Requests())
	reads := tc.d.mockService.requestCount(tc.T, "/orders/7")
	posts := tc.d.mockService.requestCount(tc.T, "/refunds")
	if turns != 3 || reads != 1 || posts != 1 {
		tc.Errorf("there were %d turns, %d reads and %d posts", turns, reads, posts)
	}
}
