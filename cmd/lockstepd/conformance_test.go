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
	"github.com/lockstep/lockstep/session"
	"github.com/lockstep/lockstep/workflows/engine"
)

// conformance is what every host must do alike. Each session that a case starts must then replay, and have local's derived rows.
var conformance = []struct {
	name string
	run  func(*visitor)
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
	forEachHost(t, func(t *testing.T, row hostRow) {
		d := deploy(t, row)
		for _, c := range conformance {
			t.Run(c.name, func(t *testing.T) {
				v := d.visit(t)
				c.run(v)
				derived := v.derivedRows()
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

// accidents are what differs between two runs on one host: times, and the ports of mocks.
var accidents = regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:.]+Z|127\.0\.0\.1:\d+`)

func (v *visitor) derivedRows() (derived []string) {
	for _, index := range v.started {
		for _, row := range v.record(index) {
			if row.Kind == engine.Derived {
				text := fmt.Sprintf("%s %s %s", row.Type, row.ElementID, row.Attrs.Value().AppendRecord(nil, true))
				derived = append(derived, accidents.ReplaceAllString(strings.ReplaceAll(text, index, "S"), "…"))
			}
		}
	}
	if len(derived) == 0 {
		v.Fatal("the case derived nothing")
	}
	return derived
}

func (v *visitor) toApproval() *visitor {
	v.Helper()
	return v.start("change", wire.Args{"task": "Rename a flag"}).complete(wire.Args{"summary": "One edit."}).at("checkpoint approve-plan")
}

func conformTools(v *visitor) {
	v.toApproval().answer("approve").at("active implement")
	v.wantText(v.earns("", "discover", wire.Args{"session_index": nil}).Structured, `"change"`, v.view.Session)
	v.ok("get_technique", wire.Args{"technique_id": "small-steps"}).ok("get_resource", wire.Args{"resource_id": "review-checklist"})
	v.complete(wire.Args{"risk": "low"}).complete(nil).at("completed")
	var resolved session.Trace
	if err := json.Unmarshal(v.earns("", "get_trace", wire.Args{"trace_tokens": v.tokens}).Structured, &resolved); err != nil || !resolved.Complete {
		v.Errorf("the trace tokens are not whole: %v", err)
	}
	v.start("tally", nil).ok("end_session", wire.Args{"reason": "Enough, with a \x00 and a ☃."}).at("terminated")
	v.earns("NOT_FOUND", "get_activity", wire.Args{"session_index": "no\x00such' --"})
}

func conformLayers(v *visitor) {
	v.start("change", wire.Args{"task": "Rename a flag"})
	plan := v.report(wire.Args{"summary": "One edit."})
	v.earns("BAD_HANDLE", "next_activity", v.report(nil, wire.Args{"activity_handle": "1.made-up"}))
	v.earns("OUTPUT_INVALID", "next_activity", v.report(nil))
	v.ok("next_activity", plan).earns("REPEATED_CALL", "next_activity", plan)
	plan["outputs"] = wire.Args{"summary": "Another."}
	v.earns("HANDLE_USED", "next_activity", plan)
	v.earns("CHECKPOINT_ACTIVE", "next_activity", wire.Args{"activity_id": "implement"})
	v.answer("approve")
	v.earns("INVALID_TRANSITION", "next_activity", v.report(wire.Args{"risk": "low"}, wire.Args{"activity_id": "plan"}))
	v.start("change", wire.Args{"task": "Rename a flag"})
	v.earns("STEP_MISSING", "next_activity", v.report(wire.Args{"summary": "One edit."}, wire.Args{"step_manifest": nil}))
	v.answer("approve")
	v.earns("CONDITION_MISMATCH ACTIVITY_UNKNOWN", "next_activity", v.report(wire.Args{"risk": "low"},
		wire.Args{"transition_condition": "moon = 1", "activity_manifest": []wire.Args{{"activity_id": "dream", "outcome": "Done."}}}))
	v.wantText(v.earns("", "get_trace", wire.Args{"session_index": v.started[0]}).Structured, "BAD_HANDLE", "HANDLE_USED", "CHECKPOINT_ACTIVE")
}

func conformCase(v *visitor) {
	v.start("incident", nil).at("active triage").earns("NOT_AVAILABLE", "next_activity", wire.Args{"activity_id": "rollback"})
	v.complete(wire.Args{"severity": "high"}).ok("next_activity", wire.Args{"activity_id": "rollback"}).at("active mitigate rollback")
	v.complete(nil).complete(nil).at("checkpoint sign-off").answer("done").at("completed")
}

func conformApprovals(v *visitor) {
	index := v.toApproval().view.Session
	route := "POST /sessions/" + index + "/checkpoints/approve-plan"
	approval := wire.Args{"option_id": "approve"}
	if !v.listed("/checkpoints", index) {
		v.Error("the checkpoint is not in the inbox")
	}
	v.api("agent", http.StatusForbidden, route, approval)
	v.api("approver", http.StatusOK, route, approval)
	v.ok("get_activity", nil).at("active implement")
	if v.listed("/checkpoints", index) {
		v.Error("the checkpoint stays in the inbox")
	}
	v.wantText(v.api("approver", http.StatusOK, "GET /sessions/"+index+"/history", nil), `"assurance":"identified"`)
}

func conformPublished(v *visitor) {
	for version, activity := range []string{"first", "second"} {
		v.api("admin", http.StatusCreated, "POST /models?name=shared.yaml", "id: shared\nactivities:\n  - {id: "+activity+", do: Work.}\n")
		v.api("admin", http.StatusOK, "POST /models/shared/activate", wire.Args{"version": version + 1})
		v.start("shared", nil).at("active " + activity)
	}
	v.ok("get_activity", wire.Args{"session_index": v.started[0]}).at("active first").complete(nil).at("completed")
	if !v.listed("/sessions?workflow_id=shared&status=completed", v.started[0]) || v.listed("/sessions?status=completed", v.started[1]) {
		v.Error("the lists are wrong")
	}
	once := wire.Args{"workflow_id": "shared"}
	v.api("agent", http.StatusCreated, "POST /sessions", once, "Idempotency-Key", "order-7")
	v.wantText(v.api("agent", http.StatusOK, "POST /sessions", once, "Idempotency-Key", "order-7"), "REPEATED_CALL")
}

func conformTokens(v *visitor) {
	var made struct{ Token, ID string }
	if err := json.Unmarshal([]byte(v.d.operate("token", "create", "--role", "agent", "--json")), &made); err != nil {
		v.Fatal(err)
	}
	v.d.tokens["stranger"] = made.Token
	index := v.start("tally", nil).view.Session
	for range v.d.nodes {
		v.api("stranger", http.StatusOK, "GET /caller", nil)
	}
	if strings.Contains(string(v.api("stranger", http.StatusOK, "GET /sessions", nil)), index) {
		v.Error("an agent sees another's session")
	}
	v.d.operate("token", "revoke", made.ID)
	for range v.d.nodes {
		v.api("stranger", http.StatusUnauthorized, "GET /caller", nil)
	}
}

func conformRestart(v *visitor) {
	v.toApproval().answer("approve")
	v.d.restart()
	v.complete(wire.Args{"risk": "low"}).complete(nil).at("completed")
}
