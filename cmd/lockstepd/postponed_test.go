//go:build unix

package main

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/cmd/internal/wire"
	"github.com/lockstep/lockstep/internal/testassert"
)

// interruptTrust saves half of the config just before a connector is due, and later the rest.
func interruptTrust(tc *testClient) {
	d := tc.d
	config := d.model("../config.yaml")
	trusted, err := os.ReadFile(config)
	d.check(err)
	tc.start("gated", nil)
	d.write(config, string(trusted[:len(trusted)/2]))
	defer d.write(config, string(trusted))
	tc.ok("send_event", wire.Args{"name": "go"})
	tc.wantText([]byte(tc.view.Notice), "lockstep trust", "by itself")
	testassert.Eventually(tc, "a server to report the wait", func() bool {
		for _, n := range d.nodes {
			metrics, _ := n.send(http.MethodGet, "/metrics", d.tokens["admin"], nil)
			log, _ := os.ReadFile(n.logFile())
			if strings.Contains(string(metrics.body), "lockstep_commands_waiting 1") && strings.Contains(string(log), "commands wait") {
				return true
			}
		}
		return false
	})
	if asked := d.mockService.requestCount(tc.T, "/gated"); asked != 0 {
		tc.Errorf("%d requests were sent under a config that nobody trusted", asked)
	}
	d.write(config, string(trusted))
	tc.waitForEnd(tc.view.Session)
	if asked := d.mockService.requestCount(tc.T, "/gated"); asked != 1 {
		tc.Errorf("%d requests were sent, want 1", asked)
	}
}

func TestWorkWaitsForATrustedConfigAndResumes(t *testing.T) {
	forEachHost(t, func(t *testing.T, row hostSetup) {
		d := newDeployment(t, row)
		d.write(d.model("gated.yaml"), fmt.Sprintf(`{id: gated, activities: [{id: go, wait_for: go},
  {id: get, connector: "http:get", with: {url: %q}}]}`, d.mockService.url+"/gated"))
		d.start()
		for _, role := range []string{"agent", "admin"} {
			d.tokens[role] = strings.TrimSpace(d.operate("token", "create", "--role", role, "--name", role))
		}
		interruptTrust(d.newClient(t))
	})
}
