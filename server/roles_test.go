package server_test

import (
	"maps"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/server/console"
	"github.com/lockstep/lockstep/server/gateway"
	"github.com/lockstep/lockstep/session/auth"
	"github.com/lockstep/lockstep/workflows/engine"
)

// These list the callers who may do something. The agent owns the session in question; the stranger is another agent.
const (
	everyone  = "agent stranger approver auditor admin"
	readers   = "agent approver auditor admin"
	starters  = "agent stranger admin"
	drivers   = "agent admin"
	relayers  = "agent approver admin"
	approvers = "approver admin"
	admins    = "admin"
)

type access struct {
	who  string
	body object
}

var gatewayAccess = map[string]access{
	"GET /openapi.json":                   {who: everyone},
	"GET /caller":                         {who: everyone},
	"GET /connectors":                     {who: everyone},
	"GET /workflows":                      {who: everyone},
	"GET /workflows/{id}":                 {who: everyone},
	"GET /models":                         {who: everyone},
	"GET /models/{id}":                    {who: everyone},
	"GET /models/{id}/versions/{version}": {who: everyone},
	"POST /models":                        {admins, object{"main": "m.yaml", "files": object{"m.yaml": oneTask("model", "Third.")}}},
	"POST /models/{id}/activate":          {admins, object{"version": 2}},
	"POST /models/{id}/deactivate":        {who: admins},

	"GET /sessions":                    {who: everyone},
	"POST /sessions":                   {starters, object{"workflow_id": "review"}},
	"GET /sessions/{session}":          {who: readers},
	"GET /sessions/{session}/history":  {who: readers},
	"GET /sessions/{session}/stream":   {who: readers},
	"GET /sessions/{session}/export":   {who: readers},
	"GET /sessions/{session}/replay":   {who: readers},
	"POST /sessions/{session}/cancel":  {drivers, object{"reason": "Not needed."}},
	"POST /sessions/{session}/events":  {drivers, object{"name": "deployed"}},
	"POST /sessions/{session}/resolve": {admins, object{"element_id": "route", "variables": object{"ready": true}}},

	"POST /sessions/{session}/reactivate": {admins, object{"variables": object{"ready": true}}},
	"POST /sessions/{session}/close":      {who: admins},

	"GET /checkpoints": {who: everyone},
	"POST /sessions/{session}/checkpoints/{checkpoint}": {approvers, object{"option_id": "sign"}},
}

var consoleAccess = map[string]string{
	"GET /{$}":                            everyone,
	"GET /inbox":                          everyone,
	"GET /trace":                          everyone,
	"POST /trace":                         everyone,
	"GET /workflows":                      everyone,
	"GET /workflows/{id}":                 everyone,
	"POST /workflows/{id}/activate":       admins,
	"GET /sessions/{session}":             readers,
	"GET /sessions/{session}/report":      readers,
	"POST /sessions/{session}/answer":     approvers,
	"POST /sessions/{session}/cancel":     drivers,
	"POST /sessions/{session}/retry":      admins,
	"POST /sessions/{session}/reactivate": admins,
	"POST /sessions/{session}/close":      admins,
	"POST /signout":                       everyone,
}

var toolAccess = map[string]access{
	"discover":           {who: everyone},
	"start_session":      {starters, object{"workflow_id": "review"}},
	"get_workflow":       {who: readers},
	"get_activity":       {who: readers},
	"get_technique":      {readers, object{"technique_id": "care"}},
	"get_resource":       {readers, object{"resource_id": "guide"}},
	"get_trace":          {who: readers},
	"next_activity":      {drivers, object{"step_manifest": []object{{"step_id": "edit", "output": "Done."}}}},
	"present_checkpoint": {relayers, object{"checkpoint_id": "sign"}},
	"respond_checkpoint": {relayers, object{"option_id": "sign"}},
	"yield_checkpoint":   {drivers, object{"message": "Which?", "options": []object{{"id": "this", "label": "This"}}}},
	"send_event":         {drivers, object{"name": "deployed"}},
	"end_session":        {drivers, object{"reason": "Not needed."}},
}

// forEachCaller calls try as each role and with invalid tokens, each time on a new session. Try returns an HTTP status, and the reply.
func forEachCaller(t *testing.T, who string, try func(testClient, *run) (int, reply)) {
	forEachCallerOn(t, who, openSession, try)
}

func openSession(s *testServer, goal string) *run { return s.agent.start("everything", goal) }

// endedCase returns a session that can be reactivated or closed.
func endedCase(s *testServer, goal string) *run {
	s.admin.api("POST /models?name=c.cmmn", `<definitions xmlns="http://www.omg.org/spec/CMMN/20151109/MODEL"><case id="c"><casePlanModel id="plan">
		<planItem id="a" definitionRef="work"/><task id="work"/></casePlanModel></case></definitions>`)
	s.admin.api("POST /models/c/activate", object{"version": 1}).want(200)
	r := s.agent.start("c", goal)
	s.agent.api("POST "+r.path("/cancel"), nil).want(200)
	return r
}

func sessionFor(route string) func(s *testServer, goal string) *run {
	if strings.HasSuffix(route, "/reactivate") || strings.HasSuffix(route, "/close") {
		return endedCase
	}
	return openSession
}

func forEachCallerOn(t *testing.T, who string, begin func(s *testServer, goal string) *run, try func(testClient, *run) (int, reply)) {
	s := newTestServer(t)
	for _, instructions := range []string{"First.", "Second."} {
		s.admin.api("POST /models?name=m.yaml", oneTask("model", instructions)).want(201)
	}
	revoked := s.as(auth.Admin, "former")
	revoked.revoke()
	callers := map[string]testClient{"agent": s.agent, "stranger": s.as(auth.Agent, "bot"), "approver": s.approver, "auditor": s.auditor, "admin": s.admin,
		"no token": s.anonymous(), "a wrong token": {testServer: s, token: "lst_" + strings.Repeat("A", 26)}, "a revoked token": revoked}
	for name, caller := range callers {
		s.admin.api("POST /models/model/activate", object{"version": 1}).want(200)
		const goal = "A-private-goal"
		r := begin(s, goal)
		observableState := func() []any {
			return []any{len(r.rows(engine.StateTransition, engine.CommandDispatched)), s.admin.api("GET /models", nil).body, s.admin.list("sessions", "")}
		}
		before := observableState()
		status, got := try(caller, r)
		switch known := !strings.Contains(name, "token"); {
		case slices.Contains(strings.Fields(who), name):
			if status >= 400 {
				t.Errorf("%s is refused with %d: %.600s", name, status, got.body)
			}
		case known && status != http.StatusForbidden, !known && status != http.StatusUnauthorized:
			t.Errorf("%s gets %d: %.600s", name, status, got.body)
		case !reflect.DeepEqual(before, observableState()):
			t.Errorf("%s is refused, and yet something changed", name)
		}
		if !slices.Contains(strings.Fields(readers), name) {
			got.without(goal)
		}
	}
}

func fillRoute(route string, r *run) string {
	return strings.NewReplacer("{session}", r.Session, "{id}", "model", "{version}", "1", "{checkpoint}", "sign", "{$}", "").Replace(route)
}

func TestEveryRouteWithEveryRoleAndWithNone(t *testing.T) {
	wantSame(t, "the routes tried", slices.Collect(maps.Keys(gatewayAccess)), gateway.Routes())
	for route, access := range gatewayAccess {
		t.Run(route, func(t *testing.T) {
			t.Parallel()
			forEachCallerOn(t, access.who, sessionFor(route), func(c testClient, r *run) (int, reply) {
				if strings.HasSuffix(route, "/stream") && slices.Contains(strings.Fields(readers), string(c.caller.Role)) {
					response, err := c.client.Do(c.request(http.MethodGet, gateway.Prefix+r.path("/stream"), nil))
					c.check(err)
					defer response.Body.Close()
					return response.StatusCode, reply{TB: t}
				}
				var body any
				if access.body != nil {
					body = access.body
				}
				got := c.api(fillRoute(route, r), body)
				return got.status, got
			})
		})
	}
}

func TestEveryPageWithEveryRoleAndWithNone(t *testing.T) {
	wantSame(t, "the pages tried", slices.Collect(maps.Keys(consoleAccess)), console.Routes())
	for route, who := range consoleAccess {
		t.Run(route, func(t *testing.T) {
			t.Parallel()
			forEachCallerOn(t, who, sessionFor(route), func(c testClient, r *run) (int, reply) {
				if c.token != "" {
					c, _ = c.signIn()
				}
				method, path, _ := strings.Cut(fillRoute(route, r), " ")
				got := c.open(path)
				if method == http.MethodPost {
					form := url.Values{"checkpoint": {"sign"}, "option": {"sign"}, "version": {"2"}, "comment": {"Fine."}, "tokens": r.tokens}
					if strings.HasSuffix(path, "/answer") {
						form.Set("visit", strconv.FormatInt(r.visit(), 10))
					}
					got = c.submit(path, form)
				}
				return got.status, got
			})
		})
	}
}

func TestOnlyTheHealthRoutesNeedNoToken(t *testing.T) {
	for _, path := range []string{"/metrics", "/assets/style.css", "/assets/live.js"} {
		forEachCaller(t, everyone, func(c testClient, _ *run) (int, reply) {
			got := c.open(path)
			return got.status, got
		})
	}
	anonymous := newTestServer(t).anonymous()
	anonymous.open("/healthz").want(200)
	anonymous.open("/readyz").want(200)
	anonymous.open("/any/other").want(401)
}

func TestEveryToolWithEveryRoleAndWithNone(t *testing.T) {
	var tools []string
	for _, tool := range decode[struct {
		Result struct{ Tools []struct{ Name string } }
	}](newTestServer(t).agent.mcp("tools/list", nil)).Result.Tools {
		tools = append(tools, tool.Name)
	}
	wantSame(t, "the tools tried", slices.Collect(maps.Keys(toolAccess)), tools)
	for tool, access := range toolAccess {
		t.Run(tool, func(t *testing.T) {
			t.Parallel()
			forEachCaller(t, access.who, func(c testClient, r *run) (int, reply) {
				arguments := object{"session_index": r.Session, "activity_handle": r.Activities[0].Handle}
				maps.Copy(arguments, access.body)
				if tool == "respond_checkpoint" {
					arguments["checkpoint_handle"] = r.update(r.service.PresentCheckpoint(t.Context(), r.call(), "sign")).Checkpoint.Handle
				}
				got := c.mcp("tools/call", object{"name": tool, "arguments": arguments})
				switch {
				case got.status != http.StatusOK:
					return got.status, got
				case strings.Contains(got.body, `"code":"FORBIDDEN"`):
					return http.StatusForbidden, got
				case strings.Contains(got.body, `"error"`):
					return http.StatusConflict, got
				}
				return http.StatusOK, got
			})
		})
	}
}

func TestAnAgentLearnsNothingOfAnothersSessions(t *testing.T) {
	s := newTestServer(t)
	r := s.agent.startAtCheckpoint("Private")
	stranger := s.as(auth.Agent, "bot")
	s.agent.api("GET /sessions", nil).want(200, r.Session)
	s.agent.api("GET /checkpoints", nil).want(200, r.Session, `"answerable":false`)
	stranger.api("GET /sessions", nil).want(200).without(r.Session)
	stranger.api("GET /checkpoints", nil).want(200).without(r.Session)
	stranger.api("GET /sessions/"+r.Session+"x", nil).want(404).without(`"near"`)
	stranger.api("POST /sessions", object{"workflow_id": "review", "parent_session": r.Session}).want(403)
	stranger.open("/workflows/review").want(200, "No session has run this workflow")
	stranger.open("/").want(200).without(r.Session, `class="count"`)
}

func TestOnlyTheNamedApproverGivesAnIdentifiedAnswer(t *testing.T) {
	s := newTestServer(t)
	r := s.agent.start("release", "")
	answer := "POST " + r.path("/checkpoints/sign-off")
	done := object{"option_id": "done"}
	for _, other := range []testClient{s.admin, s.as(auth.Admin, "lead"), s.as(auth.Approver, "intern")} {
		other.api("GET /checkpoints", nil).want(200, `"answerable":false`)
		other.api(answer, done).want(403, "ASSURANCE_REQUIRED")
	}
	s.approver.api("GET /checkpoints", nil).want(200, `"answerable":true`)
	s.approver.api(answer, done).want(200, `"status":"completed"`)
	if gate := r.rows(engine.HumanGate)[0].Attrs; gate.String("assurance") != "identified" || gate.String("approver") != "lead" || gate.String("caller") != s.approver.caller.ID {
		t.Errorf("the answer is recorded as %s", gate.Value().Literal())
	}
}
