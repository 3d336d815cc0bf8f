package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/lockstep/lockstep/session/discovery"
	"github.com/lockstep/lockstep/workflows/engine"
)

func (a *agent) titleOf(workflow string) string {
	a.t.Helper()
	return decode[discovery.Overview](a.t, a.ok("get_workflow", args{"session_index": nil, "workflow_id": workflow}).Structured).Title
}

func TestTheFirstPlaceThatHasAnIDWinsAndNeedsNoRestart(t *testing.T) {
	w := newWorkspace(t)
	a := w.serve()
	if got := a.titleOf("change"); got != "Make a change" {
		t.Errorf("the library's is %q", got)
	}
	for _, folder := range []string{filepath.Join(w.home, "workflows"), ".lockstep/workflows/deep/down", w.models} {
		for _, title := range []string{"A " + filepath.Base(folder), "B " + filepath.Base(folder)} {
			w.write(filepath.Join(folder, "any.bpmn"),
				`<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL"><process id="change" name="`+title+`"><task id="t"/></process></definitions>`)
			if got := a.titleOf("change"); got != title {
				t.Errorf("after writing %q, it is %q", title, got)
			}
		}
	}
}

func TestABrokenFileIsNamedAndHidesNoOther(t *testing.T) {
	w := withExamples(t, "change")
	w.write(filepath.Join(w.models, "cut.bpmn"), "<definitions>\n<process")
	w.write(filepath.Join(w.models, "deep.bpmn"), strings.Repeat("<a>", 300))
	w.write(filepath.Join(w.models, "large.bpmn"), strings.Repeat(" ", 17<<20))
	dangling := w.process("dangling", "<startEvent id='start'/>\n<task id='work'/>", "start wurk")
	w.check(os.Symlink(w.models, filepath.Join(w.models, "cycle")))
	a := w.serve().toPlan()
	wantText(t, a.refused("NOT_AVAILABLE", "start_session", args{"workflow_id": "cut"}).Meta.Error.Message, "cut.bpmn:2", "lockstep validate")
	wantText(t, a.refused("NOT_AVAILABLE", "start_session", args{"workflow_id": "dangling"}).Meta.Error.Message, "Did you mean work?")
	a.refused("LIMIT_EXCEEDED", "start_session", args{"workflow_id": "deep"})
	a.refused("LIMIT_EXCEEDED", "start_session", args{"workflow_id": "large"})

	verdict := decode[struct {
		Valid    bool
		Problems []engine.Problem
	}](t, w.exits(1, "validate", "--json", dangling, filepath.Join(examples, "change", "change.bpmn")).stdout)
	found := false
	for _, p := range verdict.Problems {
		found = found || p.File == dangling && p.Line == 2 && p.Element == "start-wurk" && p.Code == "DANGLING_REFERENCE" && p.Severity == engine.Error
	}
	if verdict.Valid || !found {
		t.Errorf("validate says %+v", verdict)
	}
	wantText(t, w.run("validate", filepath.Join(examples, "change", "change.bpmn"), "-json"), `"valid": true`, `"problems": []`)
}

func TestASessionKeepsItsPinnedFiles(t *testing.T) {
	w := withExamples(t, "change")
	a := w.serve().toApproval()
	answer := a.present("approve")
	a.stop()
	w.check(os.RemoveAll(filepath.Join(w.models, "change")))
	a = w.serve().resume(a)
	a.warned("VERSION_DRIFT", "respond_checkpoint", answer)
	wantText(t, a.view.Activities[0].Techniques[0].Text, "Make one edit that you can explain in a sentence. Build.")
	wantText(t, a.ok("get_resource", args{"resource_id": "review-checklist"}).Content[0].Text, "Does stored data still open?")
}

func TestATechniqueIsSentInFullOncePerAgent(t *testing.T) {
	w := newWorkspace(t)
	step := `<extensionElements><ls:step id="s" technique="care"/></extensionElements>`
	w.write(filepath.Join(w.models, "techniques", "care.md"), "Take care.")
	w.process("three", `<task id="a">`+step+`</task><task id="b">`+step+`</task><task id="c">`+step+`</task>`, "a b c")
	a := w.serve()
	sent := func(tool string, arguments args) string {
		technique := a.ok(tool, arguments).View.Activities[0].Techniques[0]
		return technique.Text + technique.Fetch
	}
	got := []string{
		sent("start_session", args{"workflow_id": "three"}),
		sent("next_activity", a.report(nil)),
		sent("get_activity", nil),
		sent("next_activity", a.report(nil, args{"agent_id": "other"})),
	}
	if want := "Take care.|get_technique|Take care.|Take care."; strings.Join(got, "|") != want {
		t.Errorf("got %q", got)
	}
}

func TestEachWorkflowIsAPrompt(t *testing.T) {
	w := withExamples(t, "change")
	a := w.serve()
	w.process("later", `<task id="t"/>`)
	wantText(t, string(must(a.client.Request("prompts/list", args{}))), `"name":"later"`, `"name":"task","description":"What to change.","required":true`)
	raw := must(a.client.Request("prompts/get", args{"name": "change", "arguments": args{"task": `Say "hi"`}}))
	text := must(mcp.ParseGetPromptResult(&raw)).Messages[0].Content.(mcp.TextContent).Text
	wantText(t, text, `start_session with {"workflow_id":"change","variables":{"task":"Say \"hi\""}}`)
}

func TestTheRootFolderIsNeverTakenForAWorkspace(t *testing.T) {
	w := withExamples(t, "change", "bugfix")
	w.env = []string{"HOME=" + w.dir, "USERPROFILE=" + w.dir}
	for _, folder := range []string{string(filepath.Separator), w.dir} {
		cmd := w.command(w.serveArguments()...)
		cmd.Dir = folder
		a := w.connect(cmd, nil).toPlan()
		if got := w.record("latest", "case.started")[0].Attrs.String("workspace"); got != "" {
			t.Errorf("started in %s, the workspace is %s", folder, got)
		}
		wantText(t, a.refused("INVALID_ARGUMENT", "start_session", args{"workflow_id": "bugfix", "variables": args{"bug": "x"}}).Meta.Error.Message, "Pass workspace")
	}
	w.serve("--workspace", w.dir).refused("FORBIDDEN", "start_session", args{"workflow_id": "change", "workspace": ".."})
}
