package main

import (
	"errors"
	"net/http"
	"os/exec"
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
	// A node that has halted exits, so that its supervisor starts it again.
	testassert.Eventually(d, "the node to stop listening", func() bool { return n.readiness() == 0 })
	exit, _ := errors.AsType[*exec.ExitError](n.end(0))
	if exit == nil || exit.ExitCode() <= 0 {
		t.Fatalf("the node ended with %v", exit)
	}
	d.start()
	tc.ok("get_activity", nil)
	if tc.view.Activities[0].Instructions != "kept" {
		t.Errorf("the session stands at %+v", tc.view)
	}
	tc.complete(wire.Args{"mark": "stop"}).record(tc.view.Session)
}

func TestAServerThatCannotWriteIsNotReady(t *testing.T) {
	for _, row := range []hostSetup{hostSetups[0], {"raft", prepareOneNode}} {
		t.Run(row.name, func(t *testing.T) {
			d := newDeployment(t, row)
			d.nodes = d.nodes[:1]
			d.start()
			n := d.nodes[0]
			limitFileSize := func(bytes uint64) {
				d.check(unix.Prlimit(n.process.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: bytes, Max: unix.RLIM_INFINITY}, nil))
			}
			limitFileSize(1)
			if status := n.readiness(); status != http.StatusServiceUnavailable {
				t.Errorf("/readyz returns %d", status)
			}
			if row.name == "local" { // A Raft node may have halted by now.
				limitFileSize(unix.RLIM_INFINITY)
				d.awaitReady()
			}
		})
	}
}
