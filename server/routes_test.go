package server_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/internal/testsnapshot"
	"github.com/lockstep/lockstep/server"
	"github.com/lockstep/lockstep/server/console"
	"github.com/lockstep/lockstep/server/gateway"
	"github.com/lockstep/lockstep/server/remoteapi"
)

func TestSnapshotOfRoutes(t *testing.T) {
	t.Parallel()
	s := newTestServer(t)
	var text strings.Builder
	list := func(title, prefix string, routes []string) {
		text.WriteString(title + "\n")
		for _, route := range routes {
			fmt.Fprintf(&text, "    %s\n", strings.Replace(route, " /", " "+prefix+"/", 1))
		}
	}
	list("server", "", server.New(s.service, "test").Patterns())
	list("gateway", gateway.Prefix, gateway.Routes())
	list("remote", remoteapi.Prefix, remoteapi.Routes())
	list("console", "", console.Routes())

	// These are in no table, so the server is asked whether it has them.
	text.WriteString("other pages\n")
	for _, route := range []string{"GET /signin", "POST /signin", "GET /modeller"} {
		method, path, _ := strings.Cut(route, " ")
		if status := s.do(s.admin.request(method, path, nil)).status; status != http.StatusNotFound && status != http.StatusMethodNotAllowed {
			fmt.Fprintf(&text, "    %s\n", route)
		}
	}
	testsnapshot.Want(t, "routes.txt", text.String())
}
