package server_test

import (
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/lockstep/lockstep/server"
	"github.com/lockstep/lockstep/session/auth"
	"github.com/lockstep/lockstep/session/publish"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows/engine"
)

// list follows a list's cursors to its end, and returns each item's id. It calls between after each page.
func (c testClient) list(name, query string, between ...func()) (ids []string) {
	c.Helper()
	for cursor := ""; ; {
		page := decode[object](c.api(fmt.Sprintf("GET /%s?cursor=%s&%s", name, url.QueryEscape(cursor), query), nil).want(200))
		for _, item := range page[name].([]any) {
			for _, field := range []string{"session_index", "id", "name"} {
				if id, has := item.(object)[field].(string); has {
					ids = append(ids, id)
					break
				}
			}
		}
		cursor, _ = page["next_cursor"].(string)
		if cursor == "" {
			return ids
		}
		for _, do := range between {
			do()
		}
	}
}

// visit returns the visit of the session's first open checkpoint.
func (r *run) visit() int64 {
	return must(r.service.As(r.caller).Snapshot(r.Context(), r.Session)).Checkpoints[0].Visit
}

func TestNewSessionsGetTheActiveVersionAndRunningOnesKeepTheirs(t *testing.T) {
	s := newTestServer(t)
	upload := func(instructions string) reply {
		return s.admin.api("POST /models?name=m.yaml", oneTask("review", instructions))
	}
	activate := func(version int) reply {
		return s.admin.api("POST /models/review/activate", object{"version": version})
	}
	wantNew := func(instructions string) *run {
		t.Helper()
		r := s.agent.start("review", "")
		if got := r.Activities[0].Instructions; got != instructions {
			t.Errorf("a new session says %q, want %q", got, instructions)
		}
		return r
	}

	if at := upload("First.").want(201, `"version":1`, `"by":"deploy"`).header.Get("Location"); at != "/api/v1/models/review/versions/1" {
		t.Errorf("it is at %q", at)
	}
	upload("First.").want(200, `"version":1`, `"created":false`)
	wantNew("Write it.") // publishing activates nothing
	activate(1).want(200, `"active":1`)
	running := wantNew("First.")
	upload("Second.").want(201, `"version":2`)
	wantNew("First.")
	activate(2).want(200)
	activate(3).want(404, "Its versions are 1 to 2")

	s.check(s.stop())
	s.serve(server.HTTPOptions{})
	wantNew("Second.")
	s.agent.api("GET "+running.path(""), nil).want(200, "First.")
	s.auditor.api("GET /models/review/versions/1", nil).want(200, "First.")
	s.auditor.api("GET /workflows/review", nil).want(200, `"source":"published:review@2"`, "Second.")
	running.complete(nil)
	s.auditor.api("GET "+running.path("/replay"), nil).want(200, `"match":true`, `"signature":"valid"`)

	activate(1).want(200)
	wantNew("First.")
	s.admin.api("POST /models/review/deactivate", nil).want(200, `"active":0`)
	wantNew("Write it.")
	if model := decode[publish.Model](s.auditor.api("GET /models/review", nil)); len(model.Activations) != 4 || len(model.Versions) != 2 {
		t.Errorf("the model is %+v", model)
	}
}

func TestConcurrentPublishersEachGetAVersionOfTheirOwn(t *testing.T) {
	s := newTestServer(t)
	var group sync.WaitGroup
	for i := range 8 {
		group.Go(func() {
			text := fmt.Sprint("Text ", i)
			published := decode[publish.Publication](s.admin.api("POST /models?name=m.yaml", oneTask("model", text)).want(201))
			s.auditor.api(fmt.Sprint("GET /models/model/versions/", published.Number), nil).want(200, text)
		})
	}
	group.Wait()
	s.auditor.api("GET /models/model", nil).want(200, `"version":8`).without(`"version":9`)
}

func TestAModelIsPublishedWithAllThatItUsesOrNotAtAll(t *testing.T) {
	s := newTestServer(t)
	text := "id: model\nactivities:\n  - {id: work, do: Work., resources: [rules]}\n"
	bundle := func(name string) object {
		return object{"main": "m.yaml", "files": object{"m.yaml": text, name: "Be brief."}}
	}
	s.admin.api("POST /models?name=m.yaml", "id: model\nactivities:\n  - {id: work, do: Work., next: nowhere}\n").want(422, "nowhere", `"line":3`)
	s.admin.api("POST /models?name=m.bpmn", "<definitions").want(422)
	s.admin.api("POST /models?name=m.yaml", "").want(422)
	s.admin.api("POST /models?name=m.txt", text).want(400, ".bpmn, .cmmn or .yaml")
	s.admin.api("POST /models", text).want(400, "?name=FILE")
	for _, name := range []string{"../rules.md", "/rules.md", `resources\rules.md`, "m.yaml/rules.md", ""} {
		s.admin.api("POST /models", bundle(name)).want(400, "cannot be a file's name")
	}
	s.auditor.api("GET /models", nil).want(200, `"models":[]`)

	s.admin.api("POST /models", bundle("resources/rules.md")).want(201)
	s.admin.api("POST /models/model/activate", object{"version": 1}).want(200)
	request := object{"session_index": s.agent.start("model", "").Session, "resource_id": "rules"}
	s.agent.mcp("tools/call", object{"name": "get_resource", "arguments": request}).want(200, "Be brief.")
	s.admin.api("POST /models?name=m.yaml", "\ufeff"+strings.ReplaceAll(oneTask("saved-on-windows", "Work."), "\n", "\r\n")).want(201)
}

func TestListsArePagedWithNothingLostOrRepeated(t *testing.T) {
	s := newTestServer(t)
	var all, waiting []string
	for i := range 9 {
		s.clockOffset.Add(int64(time.Second))
		if i%3 == 0 {
			waiting = append(waiting, s.agent.startAtCheckpoint("").Session)
			all = append(all, waiting[i/3])
		} else {
			all = append(all, s.agent.start("everything", "").Session)
		}
		s.admin.api("POST /models?name=m.yaml", oneTask(fmt.Sprint("model", i), "Work.")).want(201)
	}
	slices.Reverse(all)
	slices.Reverse(waiting)
	s.admin.api("POST /sessions/"+all[0]+"/cancel", nil).want(200)
	for query, want := range map[string][]string{"limit=3": all, "limit=2&workflow_id=review": waiting, "limit=1&status=checkpoint": waiting,
		"limit=4&status=open": all[1:], "status=terminated": all[:1], "workflow_id=none": nil} {
		if got := s.auditor.list("sessions", query); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", query, got, want)
		}
	}
	wantSame(t, "the checkpoints", s.auditor.list("checkpoints", "limit=1&workflow_id=review"), waiting)
	s.approver.api("POST /sessions/"+waiting[1]+"/checkpoints/confirm", object{"option_id": "again"}).want(200)
	wantSame(t, "those that are left", s.auditor.list("checkpoints", "limit=1&workflow_id=review"), []string{waiting[0], waiting[2]})
	for _, name := range []string{"models", "workflows", "connectors"} {
		wantSame(t, name, s.auditor.list(name, "limit=2"), s.auditor.list(name, "limit=500"))
	}
	startAnother := func() {
		s.clockOffset.Add(int64(time.Second))
		s.agent.start("review", "")
	}
	if got := s.auditor.list("sessions", "limit=2", startAnother); !slices.Equal(got, all) {
		t.Errorf("with sessions starting meanwhile: got %q, want %q", got, all)
	}
}

func TestTheHistoryIsTheRecordInPagesAndReadingAddsNoRow(t *testing.T) {
	s := newTestServer(t)
	r := s.agent.startAtCheckpoint("")
	want := r.rows()
	var got []trace.StoredRow
	for cursor := "0"; cursor != ""; {
		page := decode[struct {
			Rows []trace.StoredRow
			Next string `json:"next_cursor"`
		}](s.auditor.api("GET "+r.path("/history?limit=3&cursor="+cursor), nil).want(200))
		got = append(got, page.Rows...)
		cursor = page.Next
	}
	for _, rest := range []string{"", "/export", "/replay", "/history?cursor=999"} {
		s.auditor.api("GET "+r.path(rest), nil).want(200).without("activity_handle", "checkpoint_handle")
	}
	if len(want) < 7 || !slices.EqualFunc(got, r.rows(), func(a, b trace.StoredRow) bool { return a.Hash == b.Hash }) || len(got) != len(want) {
		t.Errorf("the pages have %d rows, and the record had %d", len(got), len(want))
	}
}

func TestAnIdempotencyKeyStartsOneSessionAcrossServers(t *testing.T) {
	s := newTestServer(t)
	first := *s
	s.serve(server.HTTPOptions{}) // a second server on the same home
	request := object{"workflow_id": "review", "goal": "Once"}
	key := []string{"Idempotency-Key", "order 1042"}
	s.agent.api("POST /sessions", object{"workflow_id": "none"}, key...).want(404) // which does not use the key up

	replies := make([]reply, 8)
	var group sync.WaitGroup
	for i := range replies {
		sender := s.agent
		if i%2 == 0 {
			sender.testServer = &first
		}
		group.Go(func() { replies[i] = sender.api("POST /sessions", request, key...) })
	}
	group.Wait()
	sessions := s.auditor.list("sessions", "")
	slices.SortFunc(replies, func(a, b reply) int { return b.status - a.status })
	replies[0].want(201, sessions[0])
	for _, again := range replies[1:] {
		again.want(200, sessions[0], "REPEATED_CALL", "activity_handle")
	}
	if len(sessions) != 1 {
		t.Errorf("it started %q", sessions)
	}

	s.agent.api("POST /sessions", object{"workflow_id": "review", "goal": "Twice"}, key...).want(409, "HANDLE_USED")
	s.as(auth.Agent, "bot").api("POST /sessions", request, key...).want(201).without(sessions[0])
	s.agent.api("POST /sessions", request).want(201)
	s.agent.api("POST /sessions", request, "Idempotency-Key", strings.Repeat("k", 256)).want(413)
}

func TestALateAnswerDoesNotCountForTheNextVisit(t *testing.T) {
	s := newTestServer(t)
	r := s.agent.startAtCheckpoint("")
	route := "POST " + r.path("/checkpoints/confirm")
	late := object{"option_id": "keep", "visit": r.visit()}
	s.approver.api(route, object{"option_id": "maybe"}).want(400, "INVALID_OPTION")
	s.approver.api(route, object{"option_id": "again", "visit": r.visit(), "comment": "Shorter."}).want(200, `"activity_id":"write"`)
	r.refresh().complete(summary("Two edits."))
	s.approver.api(route, late).want(409, "NO_CHECKPOINT")
	s.approver.api(route, object{"option_id": "keep"}).want(400, "INVALID_ARGUMENT", "asked more than once", "visit")
	s.approver.api(route, object{"option_id": "keep", "visit": r.visit()}).want(200, `"status":"completed"`)
	s.approver.api(route, late).want(409, "SESSION_ENDED")
}

func TestAnAnswerNeedsAVisitOnlyIfItsCheckpointWasAskedMoreThanOnce(t *testing.T) {
	s := newTestServer(t)
	s.admin.api("POST /models?name=twice.bpmn", `<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL"><process id="twice">
		<startEvent id="s"/><userTask id="once"/>
		<userTask id="each"><multiInstanceLoopCharacteristics><loopCardinality>2</loopCardinality></multiInstanceLoopCharacteristics></userTask>
		<sequenceFlow id="f" sourceRef="s" targetRef="once"/><sequenceFlow id="g" sourceRef="once" targetRef="each"/></process></definitions>`).want(201)
	s.admin.api("POST /models/twice/activate", object{"version": 1}).want(200)
	r := s.agent.start("twice", "")
	s.approver.api("POST "+r.path("/checkpoints/once"), object{"option_id": "done"}).want(200)
	for range 2 {
		route := "POST " + r.path("/checkpoints/each")
		s.approver.api(route, object{"option_id": "done"}).want(400, "asked more than once")
		s.approver.api(route, object{"option_id": "done", "visit": r.visit()}).want(200)
	}
}

func TestAnEventFromOutsidePassesAnActiveCheckpoint(t *testing.T) {
	s := newTestServer(t)
	r := s.agent.start("everything", "")
	r.update(s.service.PresentCheckpoint(t.Context(), r.call(), "sign"))
	s.agent.mcp("tools/call", object{"name": "send_event", "arguments": object{"session_index": r.Session, "name": "deployed"}}).want(200, "CHECKPOINT_ACTIVE")
	s.agent.api("POST "+r.path("/events"), object{"name": "deployed"}).want(200).without("deployed")
	if len(r.rows(engine.MessageReceived)) != 1 {
		t.Error("the event is not on the record")
	}
}

func TestABadRequestIsToldWhatIsWrong(t *testing.T) {
	s := newTestServer(t)
	for _, c := range []struct {
		route, body string
		status      int
		wantText    string
	}{
		{"POST /sessions", "", 400, "workflow_id"},
		{"POST /sessions", `{"workflow_id": "review"`, 400, "cannot be read"},
		{"POST /sessions", `{"workflow_id": "review"} {}`, 400, "one JSON object"},
		{"POST /sessions", `["review"]`, 400, "one JSON object"},
		{"POST /sessions", `{"workflow": "review"}`, 400, "unknown field"},
		{"POST /sessions", `{"workflow_id": 7}`, 400, "workflow_id cannot be a JSON number"},
		{"POST /sessions", `{"workflow_id": "reviews"}`, 404, `"near":["review"`},
		{"POST /sessions", `{"workflow_id": "review", "variables": [1]}`, 400, "variables"},
		{"POST /sessions", `{"workflow_id": "review", "variables": {"summary": "Mine."}}`, 400, "VARIABLE_PROTECTED"},
		{"POST /sessions", `{"workflow_id": "review", "goal": "` + strings.Repeat("g", 64<<10+1) + `"}`, 413, "Shorten it"},
		{"POST /sessions", strings.Repeat(" ", 4<<20+1), 413, "at most 4 MiB"},
		{"POST /models?name=m.bpmn", strings.Repeat(" ", 48<<20+1), 413, "at most 48 MiB"},
		{"GET /sessions?limit=0", "", 400, "from 1 to 500"},
		{"GET /sessions?limit=ten", "", 400, "from 1 to 500"},
		{"GET /sessions?status=done", "", 400, "completed"},
		{"GET /sessions?cursor=2", "", 400, "cursor"},
		{"GET /sessions/..%2Fkey", "", 404, "NOT_FOUND"},
		{"GET /models/none/versions/latest", "", 400, "whole number"},
		{"POST /models/none/activate", "{}", 400, "version is missing"},
		{"POST /models/none/deactivate", "", 404, "Publish it first"},
		{"DELETE /sessions", "", 405, "GET, POST"},
		{"GET /session", "", 404, "openapi.json"},
	} {
		if got := s.admin.api(c.route, c.body); got.status != c.status || !strings.Contains(got.body, c.wantText) {
			t.Errorf("%s %.60s: got %d %.300s", c.route, c.body, got.status, got.body)
		}
	}
	if started := s.admin.list("sessions", ""); started != nil {
		t.Errorf("it started %q", started)
	}
	s.admin.api("POST /sessions", "\ufeff{\r\n\"workflow_id\": \"review\"}\r\n").want(201)
}

func TestAChangedRecordIsRefusedAndHidesNoOther(t *testing.T) {
	s := newTestServer(t)
	intact := s.agent.startAtCheckpoint("")
	changed := s.agent.startAtCheckpoint("")
	changed.tamper("One edit.")
	s.auditor.api("GET "+changed.path("/export"), nil).want(500, "SEAL_MISMATCH")
	s.auditor.api("GET /sessions", nil).want(200, intact.Session, `"status":"damaged"`)
	s.auditor.api("GET /checkpoints", nil).want(200, intact.Session).without(changed.Session)
}

func TestNoSecretIsKeptInTheHome(t *testing.T) {
	s := newTestServer(t)
	browser, _ := s.approver.signIn()
	_, cookie, _ := strings.Cut(browser.cookie, "=")
	s.approver.api("POST "+s.agent.startAtCheckpoint("").path("/checkpoints/confirm"), object{"option_id": "keep"}).want(200)
	secrets := []string{s.agent.token, s.approver.token, cookie, must(s.service.Auth().CreateLink(t.Context()))}
	s.check(filepath.WalkDir(s.options.Home, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			reply{TB: t, body: path + string(must(os.ReadFile(path)))}.without(secrets...)
		}
		return err
	}))
}
