package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func nested(levels int) json.RawMessage {
	return json.RawMessage(strings.Repeat("[", levels) + strings.Repeat("]", levels))
}

func TestBadArgumentsGetACodeAndLeaveTheSessionAsItWas(t *testing.T) {
	w := withExamples(t, "change")
	a := w.serve().toImplement()
	task := args{"task": "More"}
	locksBefore := must(os.ReadDir(filepath.Join(w.home, "locks")))
	for _, c := range []struct {
		code, says, tool string
		arguments        args
	}{
		{"NOT_FOUND", "Did you mean change?", "start_session", args{"workflow_id": "chnage"}},
		{"INVALID_ARGUMENT", "workflow_id is missing", "start_session", nil},
		{"INVALID_ARGUMENT", "task is missing (string: What to change)", "start_session", args{"workflow_id": "change"}},
		{"INVALID_ARGUMENT", "task must be a string", "start_session", args{"workflow_id": "change", "variables": args{"task": 1}}},
		{"INVALID_ARGUMENT", "variables must be an object, not an array", "start_session", args{"workflow_id": "change", "variables": []int{1}}},
		{"VARIABLE_PROTECTED", "set by approve-plan", "start_session", args{"workflow_id": "change", "variables": args{"task": "x", "verdict": "approve"}}},
		{"INVALID_ARGUMENT", "does not exist", "start_session", args{"workflow_id": "change", "variables": task, "workspace": "gone"}},
		{"NOT_FOUND", "no session", "start_session", args{"workflow_id": "change", "variables": task, "parent_session": "nobody"}},
		{"INVALID_ARGUMENT", "session_index is missing", "get_activity", args{"session_index": nil}},
		{"NOT_FOUND", "Did you mean " + a.view.Session, "get_activity", args{"session_index": a.view.Session + "x"}},
		{"NOT_FOUND", "no session", "get_activity", args{"session_index": "../sessions/" + a.view.Session}},
		{"INVALID_ARGUMENT", "must be a string", "get_activity", args{"session_index": args{}}},
		{"INVALID_ARGUMENT", "wait must be true or false", "get_activity", args{"wait": "soon"}},
		{"INVALID_ARGUMENT", "cursor", "get_trace", args{"cursor": "x"}},
		{"NOT_FOUND", "small-steps", "get_technique", args{"technique_id": "../techniques/small-steps"}},
		{"NOT_FOUND", "edit", "get_technique", args{"step_id": "read"}},
		{"NOT_FOUND", "review-checklist", "get_resource", args{"resource_id": "../../../home/key"}},
		{"INVALID_ARGUMENT", "activity_handle is missing", "next_activity", args{"outputs": lowRisk}},
		{"NOT_AVAILABLE", "To finish implement", "next_activity", args{"activity_id": "finish"}},
		{"OUTPUT_INVALID", "risk is missing", "next_activity", a.report(nil)},
		{"OUTPUT_INVALID", "one of low, high", "next_activity", a.report(args{"risk": "none"})},
		{"OUTPUT_INVALID", `does not declare "rsk"`, "next_activity", a.report(args{"rsk": "low"})},
		{"VARIABLE_PROTECTED", "verdict", "next_activity", a.report(args{"risk": "low", "verdict": "approve"})},
		{"INVALID_ARGUMENT", "no error boundary", "next_activity", a.report(nil, args{"error": args{"code": "STUCK"}})},
		{"INVALID_ARGUMENT", "step_manifest[0] must be an object", "next_activity", a.report(lowRisk, args{"step_manifest": []string{"edit"}})},
		{"INVALID_ARGUMENT", "not valid JSON", "next_activity", a.report(nil, args{"outputs": "{risk: low}"})},
		{"INVALID_ARGUMENT", "options", "yield_checkpoint", args{"message": "Well?"}},
		{"INVALID_ARGUMENT", "no id of its own", "yield_checkpoint", args{"message": "Well?", "options": []args{{"id": "a"}, {"id": "a"}}}},
		{"INVALID_ARGUMENT", "reason is missing", "end_session", nil},
		{"NOT_AVAILABLE", "Nothing waits", "send_event", args{"name": "go"}},
		{"LIMIT_EXCEEDED", "the limit is 200", "next_activity", a.report(lowRisk, args{"agent_id": strings.Repeat("x", 201)})},
		{"LIMIT_EXCEEDED", "the limit is 1000", "next_activity", a.report(lowRisk, args{"step_manifest": slices.Repeat([]args{{"step_id": "edit"}}, 1001)})},
		{"LIMIT_EXCEEDED", "at most 20 options", "yield_checkpoint", args{"message": "Well?", "options": decode[[]args](t, `[{"id": "a"}`+repeatNumbered(20, `, {"id": "a#"}`)+"]")}},
		{"LIMIT_EXCEEDED", "at most 1000 variables", "start_session", args{"workflow_id": "change", "variables": `{"task": "x"` + repeatNumbered(1010, `, "v#": 1`) + "}"}},
		{"LIMIT_EXCEEDED", "the limit is 262144", "next_activity", a.report(args{"risk": strings.Repeat("x", 300_000)})},
		{"LIMIT_EXCEEDED", "the limit is 65536", "next_activity", a.report(lowRisk, steps("edit", strings.Repeat("x", 70_000)))},
		{"LIMIT_EXCEEDED", "at most 4 MiB", "next_activity", a.report(args{"risk": strings.Repeat(`"},`, 3<<20)})},
		{"LIMIT_EXCEEDED", "deeper than 32", "next_activity", a.report(args{"risk": nested(40)})},
		{"LIMIT_EXCEEDED", "at most 32 deep", "next_activity", a.report(args{"risk": nested(9000)})},
	} {
		wantText(t, a.refused(c.code, c.tool, c.arguments).Meta.Error.Message, c.says)
	}
	a.complete(lowRisk).complete(nil).at("completed")
	if locks := must(os.ReadDir(filepath.Join(w.home, "locks"))); len(locks) != len(locksBefore) {
		t.Errorf("made-up sessions left locks behind: %v", locks)
	}
}

func TestADeclaredListOrContextMayComeAsAJSONString(t *testing.T) {
	w := newWorkspace(t)
	w.write(".lockstep/workflows/quoted.yaml", `id: quoted
inputs: {files: list}
activities:
  - {id: work, do: Work., outputs: {found: context, note: string}}
`)
	a := w.serve().start("quoted", args{"files": ` ["a.go"]`})
	for _, found := range []string{"none", "[1]", `{"n": `, `{"n": ` + string(nested(40)) + "}"} {
		a.refused("OUTPUT_INVALID", "next_activity", a.report(args{"found": found, "note": ""}))
	}
	report := a.report(args{"found": `{"n": 1}`, "note": "[1]"})
	a.ok("next_activity", report)
	a.warned("REPEATED_CALL", "next_activity", report)
	wantText(t, string(must(json.Marshal(a.view.Variables))), `"files":["a.go"]`, `"found":{"n":1}`, `"note":"[1]"`)
}

func TestAnOversizedCallIsRefusedOverHTTPToo(t *testing.T) {
	w := withExamples(t, "change")
	a := w.connectMCPGo(w.goTransport("http"), revisions[1]).toPlan()
	a.refused("LIMIT_EXCEEDED", "next_activity", a.report(args{"summary": strings.Repeat("x", 6<<20)}))
	a.complete(planOutputs)
}

func TestArgumentsAsModelsSendThem(t *testing.T) {
	a := withExamples(t, "change").serve("--strict")
	a.ok("start_session", args{"workflow_id": " change ", "variables": `{"task": "{{ 1 + 1 }}", "id": 9223372036854775807}`, "wait_for_previous": true})
	wantText(t, a.view.Activities[0].Instructions, "Work out how to do this: {{ 1 + 1 }}")
	a.ok("next_activity", args{"activity_handle": a.view.Activities[0].Handle + "\n", "outputs": `{"summary": "Ünïcode 🙂"}`,
		"step_manifest": `[{"step_id": "read", "output": {"files": 2}}, {"step_id": "outline", "output": 3}]`,
		"activity_id":   "", "error": args{"code": "", "message": ""}, "activity_manifest": nil})
	a.ok("get_activity", args{"wait": "false"})
	ended := a.ok("end_session", args{"reason": "Enough."})
	for _, text := range []string{string(ended.Structured), ended.Content[0].Text} {
		wantText(t, text, `"id":9223372036854775807`, "Ünïcode 🙂")
	}
}

func TestOnlyProtocolReachesStandardOutputWhateverComesIn(t *testing.T) {
	w := newWorkspace(t)
	w.write(filepath.Join(w.models, "broken.bpmn"), "<definitions")
	input := "\uFEFF" + initializeRequest + "\r\n\n" + "garbage\n" + strings.Repeat("x", 6<<20) + "\n" +
		`{"jsonrpc":"2.0","method":"tools/call","params":{"arguments":"` + strings.Repeat(`\\`, 3<<20) + `","name":"discover"},"id":"late"}` + "\n" +
		`{"jsonrpc":"2.0","id":3,"method":"tools/call","params":{"name":"discover"}}`
	served := w.runWithInput(input, w.serveArguments()...)
	var ids []string
	for line := range strings.Lines(served.stdout) {
		ids = append(ids, string(decode[struct{ ID json.RawMessage }](t, line).ID))
	}
	slices.Sort(ids)
	if served.code != 0 || strings.Join(ids, " ") != `"late" 1 3 null null` {
		t.Errorf("exit %d, with replies to %q\n%s", served.code, ids, served.stderr)
	}
	wantText(t, served.stdout, "LIMIT_EXCEEDED", "broken.bpmn cannot run")
}
