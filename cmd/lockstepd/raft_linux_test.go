package main

import (
	"net/http"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/lockstep/lockstep/cmd/internal/wire"
	"github.com/lockstep/lockstep/internal/testassert"
)

func TestARaftNodeWithAFullDiskSaysSoAndLosesNothing(t *testing.T) {
	d := deploy(t, hostSetup{prepare: prepareOneNode})
	n := d.nodes[0]
	tc := d.newClient(t).start("tally", nil).complete(wire.Args{"mark": "kept"})
	d.check(unix.Prlimit(n.process.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: 1, Max: 1}, nil))
	tc.wantCodes("UNAVAILABLE", "next_activity", tc.report(wire.Args{"mark": "refused"}))
	testassert.Eventually(d, "the node to halt", func() bool {
		response, _ := n.send(http.MethodGet, "/readyz", "", nil)
		return response.status == http.StatusServiceUnavailable && strings.Contains(string(response.body), "halted: cannot write")
	})
	n.stop()
	d.start()
	tc.ok("get_activity", nil)
	if tc.view.Activities[0].Instructions != "kept" {
		t.Errorf("the session stands at %+v", tc.view)
	}
	tc.complete(wire.Args{"mark": "stop"}).record(tc.view.Session)
}
