package main

import (
	"net/http"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/lockstep/lockstep/cmd/internal/wire"
	"github.com/lockstep/lockstep/internal/expect"
)

func TestARaftNodeWithAFullDiskSaysSoAndLosesNothing(t *testing.T) {
	d := deploy(t, hostRow{prepare: prepareOneNode})
	n := d.nodes[0]
	v := d.visit(t).start("tally", nil).complete(wire.Args{"mark": "kept"})
	d.check(unix.Prlimit(n.process.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: 1, Max: 1}, nil))
	v.earns("UNAVAILABLE", "next_activity", v.report(wire.Args{"mark": "refused"}))
	expect.Eventually(d, "the node to halt", func() bool {
		response, _ := n.send(http.MethodGet, "/readyz", "", nil)
		return response.status == http.StatusServiceUnavailable && strings.Contains(string(response.body), "halted: cannot write")
	})
	n.stop()
	d.start()
	v.ok("get_activity", nil)
	if v.view.Activities[0].Instructions != "kept" {
		t.Errorf("the session stands at %+v", v.view)
	}
	v.complete(wire.Args{"mark": "stop"}).record(v.view.Session)
}
