package server_test

import (
	"bufio"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/server"
	"github.com/lockstep/lockstep/server/gateway"
	"github.com/lockstep/lockstep/trace"
)

type stream struct {
	testing.TB
	lines *bufio.Scanner
	close func() error
}

func (c testClient) follow(r *run, headers ...string) stream {
	c.Helper()
	response, err := c.client.Do(c.request(http.MethodGet, gateway.Prefix+r.path("/stream"), nil, headers...))
	c.check(err)
	c.Cleanup(func() { _ = response.Body.Close() })
	if response.StatusCode != http.StatusOK || response.Header.Get("Content-Type") != "text/event-stream" {
		c.Fatalf("the stream began with %s, %v", response.Status, response.Header)
	}
	return stream{c.TB, bufio.NewScanner(response.Body), response.Body.Close}
}

// next returns the fields of an event, or none once the stream has closed.
func (s stream) next() map[string]string {
	event := map[string]string{}
	for s.lines.Scan() {
		if name, value, _ := strings.Cut(s.lines.Text(), ": "); value != "" {
			event[name] = value
		} else if len(event) > 0 {
			break
		}
	}
	return event
}

func (s stream) wantRows(rows []trace.StoredRow) {
	s.Helper()
	for _, row := range rows {
		if event := s.next(); event["event"] != "row" || event["id"] != strconv.FormatInt(row.Seq, 10) || event["data"] != string(row.AppendJSON(nil)) {
			s.Fatalf("for row %d it sent %v", row.Seq, event)
		}
	}
}

func (s stream) wantLast(name, part string) {
	s.Helper()
	if event := s.next(); event["event"] != name || !strings.Contains(event["data"], part) || len(s.next()) > 0 {
		s.Errorf("want %q as the last event, got %v", name, event)
	}
}

func TestAStreamSendsEachRowOnceEvenIfAnotherServerWritesIt(t *testing.T) {
	s := newTestServer(t)
	r := s.agent.startAtCheckpoint("Two\n\nparagraphs")
	before := r.rows()
	complete := s.auditor.follow(r)
	interrupted := s.auditor.follow(r)
	complete.wantRows(before)
	interrupted.wantRows(before[:3])
	s.check(interrupted.close())

	s.serve(server.HTTPOptions{})
	resumed := s.auditor.follow(r, "Last-Event-ID", "3")
	s.approver.api("POST "+r.path("/checkpoints/confirm"), object{"option_id": "keep"}).want(200)
	all := r.rows()
	head := all[len(all)-1].Hash.String()
	complete.wantRows(all[len(before):])
	complete.wantLast("end", head)
	resumed.wantRows(all[3:])
	resumed.wantLast("end", head)
	s.auditor.api("GET "+r.path("/stream?cursor=2"), nil).want(200, "id: 3\n", "event: end").without("id: 2\n")
	s.auditor.api("GET "+r.path("/stream"), nil, "Last-Event-ID", "last").want(400)
}

func TestRevokingATokenEndsItsStreamsAndSignInsAtOnce(t *testing.T) {
	s := newTestServer(t)
	r := s.agent.startAtCheckpoint("")
	browser, _ := s.auditor.signIn()
	browser.open("/").want(200)
	rows := s.auditor.follow(r)
	rows.wantRows(r.rows())

	s.auditor.revoke()
	rows.wantLast("refusal", "FORBIDDEN")
	browser.open("/").want(401)
	s.auditor.api("GET /caller", nil).want(401)
	s.approver.api("GET /caller", nil).want(200, `"name":"lead"`)
}

func TestOneCallersStreamsAreBounded(t *testing.T) {
	s := newTestServer(t)
	r := s.agent.startAtCheckpoint("")
	for range 64 {
		s.auditor.follow(r)
	}
	s.auditor.api("GET "+r.path("/stream"), nil).want(429, "Close one")
	s.approver.follow(r).wantRows(r.rows())
}
