//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/cmd/internal/wire"
	"github.com/lockstep/lockstep/session/query"
	"github.com/lockstep/lockstep/workflows/engine"
)

// conformance is what every host must do alike. Each session that a case starts must then replay, and have local's derived rows.
var conformance = []struct {
	name string
	run  func(*testClient)
}{
	{"tools", conformTools},
	{"layers", conformLayers},
	{"timers", conformTimers},
	{"connectors", conformConnectors},
	{"agent", conformAgent},
	{"case", conformCase},
	{"approvals", conformApprovals},
	{"published", conformPublished},
	{"tokens", conformTokens},
	{"remote", conformRemote},
	{"reactivation", conformReactivation},
	{"findings", conformFindings},
	{"takeover", conformTakeover},
	{"restart", conformRestart},
}

func TestConformance(t *testing.T) {
	t.Parallel()
	onLocal := map[string][]string{}
	forEachHost(t, func(t *testing.T, row hostSetup) {
		d := deploy(t, row)
		for _, c := range conformance {
			t.Run(c.name, func(t *testing.T) {
				tc := d.newClient(t)
				c.run(tc)
				derived := tc.derivedRows()
				if want, ran := onLocal[c.name]; row.name == "local" {
					onLocal[c.name] = derived
				} else if !ran {
					t.Log("local was left out, so the derived rows are not compared")
				} else if !slices.Equal(derived, want) {
					t.Errorf("the derived rows are\n%s\nand on local\n%s", strings.Join(derived, "\n"), strings.Join(want, "\n"))
				}
			})
		}
	})
}

// volatileText are what differs between two runs on one host: times, and the ports of mocks.
var volatileText = regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:.]+Z|127\.0\.0\.1:\d+`)

func (tc *testClient) derivedRows() (derived []string) {
	for _, index := range tc.started {
		for _, row := range tc.record(index) {
			if row.Kind == engine.Derived {
				text := fmt.Sprintf("%s %s %s", row.Type, row.ElementID, row.Attrs.Value().AppendRecord(nil, true))
				derived = append(derived, volatileText.ReplaceAllString(strings.ReplaceAll(text, index, "S"), "…"))
			}
		}
	}
	if len(derived) == 0 {
		tc.Fatal("the case derived nothing")
	}
	return derived
}

func (tc *testClient) toApproval() *testClient {
	tc.Helper()
	return tc.start("change", wire.Args{"task": "Rename a flag"}).complete(wire.Args{"summary": "One edit."}).at("checkpoint approve-plan")
}

func conformTools(tc *testClient) {
	tc.toApproval().answer("approve").at("active implement")
	tc.wantText(tc.wantCodes("", "discover", wire.Args{"session_index": nil}).Structured, `"change"`, tc.view.Session)
	tc.ok("get_technique", wire.Args{"technique_id": "small-steps"}).ok("get_resource", wire.Args{"resource_id": "review-checklist"})
	tc.complete(wire.Args{"risk": "low"}).complete(nil).at("completed")
	var resolved query.Trace
	if err := json.Unmarshal(tc.wantCodes("", "get_trace", wire.Args{"trace_tokens": tc.tokens}).Structured, &resolved); err != nil || !resolved.Complete {
		tc.Errorf("the trace tokens are not whole: %v", err)
	}
	tc.start("tally", nil).ok("end_session", wire.Args{"reason": "Enough, with a \x00 and a ☃."}).at("terminated")
	tc.wantCodes("NOT_FOUND", "get_activity", wire.Args{"session_index": "no\x00such' --"})
}

func conformLayers(tc *testClient) {
	tc.start("change", wire.Args{"task": "Rename a flag"})
	plan := tc.report(wire.Args{"summary": "One edit."})
	tc.wantCodes("BAD_HANDLE", "next_activity", tc.report(nil, wire.Args{"activity_handle": "1.made-up"}))
	tc.wantCodes("OUTPUT_INVALID", "next_activity", tc.report(nil))
	tc.ok("next_activity", plan).wantCodes("REPEATED_CALL", "next_activity", plan)
	plan["outputs"] = wire.Args{"summary": "Another."}
	tc.wantCodes("HANDLE_USED", "next_activity", plan)
	tc.wantCodes("CHECKPOINT_ACTIVE", "next_activity", wire.Args{"activity_id": "implement"})
	tc.answer("approve")
	tc.wantCodes("INVALID_TRANSITION", "next_activity", tc.report(wire.Args{"risk": "low"}, wire.Args{"activity_id": "plan"}))
	tc.start("change", wire.Args{"task": "Rename a flag"})
	tc.wantCodes("STEP_MISSING", "next_activity", tc.report(wire.Args{"summary": "One edit."}, wire.Args{"step_manifest": nil}))
	tc.answer("approve")
	tc.wantCodes("CONDITION_MISMATCH ACTIVITY_UNKNOWN", "next_activity", tc.report(wire.Args{"risk": "low"},
		wire.Args{"transition_condition": "moon = 1", "activity_manifest": []wire.Args{{"activity_id": "dream", "outcome": "Done."}}}))
	tc.wantText(tc.wantCodes("", "get_trace", wire.Args{"session_index": tc.started[0]}).Structured, "BAD_HANDLE", "HANDLE_USED", "CHECKPOINT_ACTIVE")
}

func conformCase(tc *testClient) {
	tc.start("incident", nil).at("active triage").wantCodes("NOT_AVAILABLE", "next_activity", wire.Args{"activity_id": "rollback"})
	tc.complete(wire.Args{"severity": "high"}).ok("next_activity", wire.Args{"activity_id": "rollback"}).at("active mitigate rollback")
	tc.complete(nil).complete(nil).at("checkpoint sign-off").answer("done").at("completed")
}

func conformApprovals(tc *testClient) {
	index := tc.toApproval().view.Session
	route := "POST /sessions/" + index + "/checkpoints/approve-plan"
	approval := wire.Args{"option_id": "approve"}
	if !tc.listed("/checkpoints", index) {
		tc.Error("the checkpoint is not in the inbox")
	}
	tc.api("agent", http.StatusForbidden, route, approval)
	tc.api("approver", http.StatusOK, route, approval)
	tc.ok("get_activity", nil).at("active implement")
	if tc.listed("/checkpoints", index) {
		tc.Error("the checkpoint stays in the inbox")
	}
	tc.wantText(tc.api("approver", http.StatusOK, "GET /sessions/"+index+"/history", nil), `"assurance":"identified"`)
}

func conformPublished(tc *testClient) {
	for version, activity := range []string{"first", "second"} {
		tc.api("admin", http.StatusCreated, "POST /models?name=shared.yaml", "id: shared\nactivities:\n  - {id: "+activity+", do: Work.}\n")
		tc.api("admin", http.StatusOK, "POST /models/shared/activate", wire.Args{"version": version + 1})
		tc.start("shared", nil).at("active " + activity)
	}
	tc.ok("get_activity", wire.Args{"session_index": tc.started[0]}).at("active first").complete(nil).at("completed")
	if !tc.listed("/sessions?workflow_id=shared&status=completed", tc.started[0]) || tc.listed("/sessions?status=completed", tc.started[1]) {
		tc.Error("the lists are wrong")
	}
	once := wire.Args{"workflow_id": "shared"}
	tc.api("agent", http.StatusCreated, "POST /sessions", once, "Idempotency-Key", "order-7")
	tc.wantText(tc.api("agent", http.StatusOK, "POST /sessions", once, "Idempotency-Key", "order-7"), "REPEATED_CALL")
}

func conformTokens(tc *testClient) {
	var made struct{ Token, ID string }
	if err := json.Unmarshal([]byte(tc.d.operate("token", "create", "--role", "agent", "--json")), &made); err != nil {
		tc.Fatal(err)
	}
	tc.d.tokens["stranger"] = made.Token
	index := tc.start("tally", nil).view.Session
	for range tc.d.nodes {
		tc.api("stranger", http.StatusOK, "GET /caller", nil)
	}
	if strings.Contains(string(tc.api("stranger", http.StatusOK, "GET /sessions", nil)), index) {
		tc.Error("an agent sees another's session")
	}
	tc.d.operate("token", "revoke", made.ID)
	for range tc.d.nodes {
		tc.api("stranger", http.StatusUnauthorized, "GET /caller", nil)
	}
}

func conformRestart(tc *testClient) {
	tc.toApproval().answer("approve")
	tc.d.restart()
	tc.complete(wire.Args{"risk": "low"}).complete(nil).at("completed")
}
